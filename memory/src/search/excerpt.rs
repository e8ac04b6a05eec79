//! A record's text within a size: whole if it fits, and otherwise one unbroken part of it.

use super::{Query, body, terms_in, weight_of};
use crate::conversation::cut;
use crate::{extract, prose};
use memward_protocol::record::Content;
use memward_protocol::text;

/// The text that is looked through. A longer record is matched whole, and excerpted from its two ends.
const READ_BYTES: usize = 16 * 1024;
const PREAMBLE_BYTES: usize = 80;

/// What is left of the room for a record's own beginning, however much of it was corrected.
const LEAST_BYTES: usize = 300;

pub fn title_says_all(content: &Content) -> bool {
    let body = body(content);
    let said = text::one_line(text::head(extract::answer_in(&body), 400));
    said.is_empty() || said.trim_end_matches(['.', '。']) == content.title.trim_end_matches('.')
}

/// How the record begins, for a reader with no question yet. It is empty if the title says all.
pub fn opening(content: &Content, bytes: usize) -> String {
    if title_says_all(content) {
        return String::new();
    }
    let body = body(content);
    let is_a_closing_message = body.starts_with(extract::ASKED);
    let mut said = body.as_str();
    if is_a_closing_message {
        said = without_preamble(extract::answer_in(said));
        said = after_title(said, &content.title);
    }
    whole_sentences(said.trim(), bytes).unwrap_or_default().into()
}

/// "All tests pass. Here is a summary:" comes before many an answer, and says nothing.
fn without_preamble(answer: &str) -> &str {
    let says_nothing = |line: &&str| {
        prose::heading_of(line).is_some() || (line.len() < PREAMBLE_BYTES && !extract::is_informative(line))
    };
    let preamble: usize = answer.split_inclusive('\n').take_while(says_nothing).map(str::len).sum();
    if preamble == answer.len() { answer } else { &answer[preamble..] }
}

/// The reader has just seen the title, so an answer that opens with that sentence goes on after it.
fn after_title<'a>(answer: &'a str, title: &str) -> &'a str {
    let Some((before, after)) = answer.split_once(title) else { return answer };
    // At most a word such as "Done." may come first.
    let before = before.trim();
    let opens_the_answer = before.is_empty() || (before.ends_with(['.', '!']) && !before.contains(char::is_whitespace));
    let Some(rest) = after.strip_prefix(['.', ':']) else { return answer };
    let ends_the_sentence = rest.is_empty() || rest.starts_with(char::is_whitespace);
    if opens_the_answer && ends_the_sentence { rest } else { answer }
}

/// A part of a note, followed by the corrections that the cut would lose. `part` cuts it to a size.
pub fn with_corrections(content: &Content, bytes: usize, part: impl Fn(usize) -> String) -> String {
    let lost = |text: &str| Vec::from_iter(content.facts.iter().filter(|fact| !text.contains(*fact)).cloned());
    let whole = part(bytes);
    if lost(&whole).is_empty() {
        return whole;
    }
    let corrections: usize = content.facts.iter().map(|fact| fact.len() + 1).sum();
    let start = part(bytes.saturating_sub(corrections).max(LEAST_BYTES));
    let rest = lost(&start).join("\n");
    format!("{start}\n…\n{}", text::shorten(&rest, bytes))
}

/// The part of the record that holds most of the query's weight.
pub fn bearing_on(content: &Content, query: &Query, weights: &[f32], bytes: usize) -> String {
    let body = body(content);
    if body.len() <= bytes {
        return if body.trim_end_matches('.') == content.title { String::new() } else { body };
    }
    let body = text::both_ends(&body, READ_BYTES);
    let passages = cut::passages(&body);
    let weighed = passages.iter().map(|passage| weight_of(terms_in(passage, query), weights)).enumerate();
    let best = weighed.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(position, _)| position);
    let part = passages[best..].concat();
    whole_sentences(part.trim(), bytes).map_or_else(|| text::shorten(part.trim(), bytes).into(), String::from)
}

/// The start of `text`, up to the end of a sentence that does not lead into what is left out.
fn whole_sentences(text: &str, bytes: usize) -> Option<&str> {
    if text.len() <= bytes {
        return Some(text);
    }
    let start = text::head(text, bytes + 4);
    let sentences = prose::sentences(start).into_iter().filter(|sentence| sentence.form != prose::Form::Verbatim);
    let closed = sentences.filter(|sentence| !sentence.text.trim_end_matches('*').ends_with(':'));
    let ends = closed.map(|sentence| sentence.text.as_ptr() as usize - start.as_ptr() as usize + sentence.text.len());
    let end = ends.filter(|end| *end <= bytes && *end < start.trim_end().len()).max()?;
    Some(&text[..end])
}
