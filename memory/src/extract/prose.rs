//! Reading Markdown prose: its sentences, and which of them matter.

use super::cues;
use crate::terms;
use memward_protocol::text;

/// About 50 tokens.
const FACTS_BYTES: usize = 240;
const HEADLINE_CANDIDATES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Sentence<'a> {
    pub text: &'a str,
    /// The heading that it stands under.
    pub heading: &'a str,
    /// It is a line of a code block, a table or a quotation, and so not the writer's own sentence.
    pub verbatim: bool,
}

pub fn sentences(text: &str) -> impl Iterator<Item = Sentence<'_>> {
    let (mut fenced, mut heading) = (false, "");
    text.lines().flat_map(move |line| {
        let line = line.trim();
        let bold = line
            .strip_prefix("**")
            .and_then(|rest| rest.trim_end_matches(':').strip_suffix("**"))
            .filter(|inner| !inner.contains("**"));
        let (mut rest, mut verbatim) = (line, true);
        if line.starts_with("```") {
            (fenced, rest) = (!fenced, "");
        } else if fenced || line.starts_with(['>', '|']) {
        } else if let Some(title) =
            bold.or_else(|| line.trim_start_matches('#').strip_prefix(' ')).filter(|title| title.len() < 40)
        {
            (heading, rest) = (title, "");
        } else {
            (rest, verbatim) = (without_bullet(line), false);
        }
        let heading = heading;
        std::iter::from_fn(move || {
            let (text, after) = rest.split_at(if verbatim { rest.len() } else { sentence_length(rest) });
            rest = after.trim_start();
            (!text.is_empty()).then_some(Sentence { text, heading, verbatim })
        })
    })
}

fn without_bullet(line: &str) -> &str {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after = ["- ", "* ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet));
    after.or_else(|| numbered.strip_prefix(". ").or(numbered.strip_prefix(") "))).unwrap_or(line).trim_start()
}

fn sentence_length(line: &str) -> usize {
    let mut in_code = false;
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        in_code ^= c == '`';
        let abbreviated = || ["e.g.", "i.e.", " vs.", " etc."].iter().any(|short| line[..end].ends_with(short));
        if !in_code
            && (matches!(c, '。' | '！' | '？')
                || (matches!(c, '.' | '!' | '?') && line[end..].starts_with(' ') && !abbreviated()))
        {
            return end;
        }
    }
    line.len()
}

fn own_sentences(text: &str) -> impl Iterator<Item = &str> {
    sentences(text).filter(|sentence| !sentence.verbatim).map(|sentence| sentence.text)
}

/// What the writer's own sentences set in backticks.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    own_sentences(text).flat_map(|sentence| sentence.split('`').skip(1).step_by(2)).filter(|name| name.len() > 3)
}

/// More than an acknowledgement.
pub fn says_something(text: &str) -> bool {
    terms::meaningful(text::head(text, 1_000)).len() >= 3 && !cues::SMALL_TALK.is_match(text)
}

/// The sentence that best says what a message is about: early, substantial, and on the subject of the request.
pub fn headline<'a>(message: &'a str, request: &str) -> Option<&'a str> {
    let asked = terms::meaningful(text::head(request, 1_000));
    let merit = |(position, sentence): (usize, &'a str)| {
        let words = terms::meaningful(sentence);
        let substance = words.len().min(5) as f32 / 5.0;
        let on_subject = 1.0 + 0.2 * words.intersection(&asked).count().min(3) as f32;
        let aside = cues::ROUTINE.is_match(sentence)
            || cues::LEFT_TO_DO.is_match(sentence)
            || cues::NO_SUBJECT.is_match(sentence)
            || sentence.ends_with(['?', ':']);
        (words.len() >= 2).then_some((
            substance * on_subject * if aside { 0.5 } else { 1.0 } / (1.0 + 0.45 * position as f32),
            sentence,
        ))
    };
    let candidates = own_sentences(message).take(HEADLINE_CANDIDATES).enumerate().filter_map(merit);
    candidates.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, sentence)| sentence)
}

/// How much a sentence holds that a reader could not guess: names, numbers, reasons, choices.
pub fn salience(sentence: &str) -> f32 {
    let cued = [&cues::REASON, &cues::DECISION, &cues::DEAD_END, &cues::GOTCHA]
        .into_iter()
        .filter(|cue| cue.is_match(sentence))
        .count();
    let names = (sentence.matches('`').count() / 2).min(2) as f32;
    let number = f32::from(u8::from(sentence.contains(|c: char| c.is_ascii_digit())));
    let merit = 0.2 + cued as f32 + 0.8 * names + 0.4 * number;
    if cues::ROUTINE.is_match(sentence) { merit / 4.0 } else { merit }
}

/// The most salient sentences beside the headline, in their order.
pub fn facts(message: &str, headline: &str) -> Vec<String> {
    let others = own_sentences(message)
        .filter(|sentence| *sentence != headline && !sentence.ends_with(':') && says_something(sentence));
    let mut ranked: Vec<_> =
        others.take(200).enumerate().map(|(position, sentence)| (salience(sentence), position, sentence)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut room = FACTS_BYTES;
    ranked.retain(|(_, _, sentence)| {
        room.checked_sub(sentence.len().min(FACTS_BYTES)).inspect(|left| room = *left).is_some()
    });
    ranked.sort_by_key(|(_, position, _)| *position);
    ranked.into_iter().map(|(_, _, sentence)| text::shorten(sentence, FACTS_BYTES).into()).collect()
}

/// `text` in pieces of at most `first` bytes and then `later` bytes, cut between paragraphs where it can be.
pub fn parts(text: &str, first: usize, later: usize) -> Vec<&str> {
    let (mut parts, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let fits = text::head(rest, if parts.is_empty() { first } else { later });
        let cut = |mark: &str| fits.rfind(mark).map(|at| at + mark.len()).filter(|at| *at > fits.len() / 2);
        let end = if fits.len() == rest.len() { None } else { ["\n\n", "\n", ". ", " "].into_iter().find_map(cut) };
        let (part, after) = rest.split_at(end.unwrap_or(fits.len()));
        parts.push(part.trim_end());
        rest = after.trim_start();
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn parts_lose_no_word_and_facts_are_the_writers_own(text in "([a-zé更]{1,8}|[ .。`>#*-]|\n|\\. |```){0,60}", first in 4..40usize, later in 4..40usize) {
            let parts = parts(&text, first, later);
            prop_assert!(parts.iter().enumerate().all(|(at, part)| (1..=if at == 0 { first } else { later }).contains(&part.len())), "{parts:?}");
            prop_assert_eq!(String::from_iter(parts.concat().split_whitespace()), String::from_iter(text.split_whitespace()));
            for fact in facts(&text, headline(&text, "").unwrap_or_default()) {
                prop_assert!(text.contains(fact.trim_end_matches('…')));
            }
        }
    }
}
