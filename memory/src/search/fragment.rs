//! The piece of a record that shows why it was found.

use super::query::Query;
use crate::{extract, prose, terms};
use memward_protocol::{
    record::{Content, Kind},
    text,
};

/// With the id, the date and a title, a result stays within 100 tokens and a line of a timeline within 200.
const FRAGMENT_BYTES: usize = 140;
const GIST_BYTES: usize = 300;

/// A record's text without its title, as it is read.
pub fn body(content: &Content) -> String {
    let summary = content.summary.labelled().map(|(label, text)| format!("{label}: {text}"));
    let facts = content.facts.iter().filter(|fact| !content.narrative.contains(fact.trim_end_matches('…'))).cloned();
    let mut lines = Vec::from_iter(summary.chain(facts));
    // The only fact of a passage is the remedy for the failure that it tells.
    lines.insert(if content.kind == Kind::Passage { 0 } else { lines.len() }, content.narrative.clone());
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// The facts, or else how the text begins.
pub fn gist(content: &Content) -> String {
    // A summary's title is its request, so its outcome says more.
    let outcome =
        [&content.summary.completed, &content.summary.learned].into_iter().flatten().find(|text| !text.is_empty());
    let whole = outcome
        .cloned()
        .unwrap_or_else(|| if content.facts.is_empty() { body(content) } else { content.facts.join(" ") });
    let line = text::one_line(text::head(&whole, 2 * GIST_BYTES));
    if line == content.title { String::new() } else { text::shorten(&line, GIST_BYTES).into() }
}

/// The query's terms that `passage` holds, as bits.
pub fn terms_in(passage: &str, query: &Query) -> u64 {
    let mut found = 0;
    let begins_a_term = |byte| query.terms.iter().any(|term| term.text.as_bytes()[0] == byte);
    terms::each_wanted(passage, begins_a_term, |seen, _| {
        found |= query.terms.iter().position(|term| term.matches(seen)).map_or(0, |position| 1 << position);
    });
    found
}

/// The sum of the weights of the terms whose bits are set.
pub fn weight_of(bits: u64, weights: &[f32]) -> f32 {
    weights.iter().enumerate().filter(|(term, _)| bits >> term & 1 == 1).map(|(_, weight)| weight).sum()
}

pub fn fragment(content: &Content, query: &Query, weights: &[f32]) -> String {
    let title = extract::drawn_part(&content.title);
    let passages = content.prose().flat_map(prose::sentences).map(|sentence| sentence.text);
    let passages = passages.chain(content.files().map(String::as_str)).chain([content.title.as_str()]);
    // The title is shown anyway, so a passage that adds something wins a tie.
    let merit = |passage: &str| {
        weight_of(terms_in(passage, query), weights) * if passage.starts_with(title) { 0.9 } else { 1.0 }
    };
    let best = passages
        .map(|passage| (merit(passage), passage))
        .reduce(|best, next| if next.0 > best.0 { next } else { best });
    let line = text::one_line(best.map_or("", |(_, passage)| passage));
    if line.len() <= FRAGMENT_BYTES {
        return line;
    }
    let word_at = |word: &str| word.as_ptr() as usize - line.as_ptr() as usize;
    let words =
        line.split_inclusive([' ', '，', '、']).map(|word| (weight_of(terms_in(word, query), weights), word_at(word)));
    let rarest = words.reduce(|best, next| if next.0 > best.0 { next } else { best }).map_or(0, |(_, at)| at);
    let lead = line.floor_char_boundary(rarest.saturating_sub(FRAGMENT_BYTES / 3));
    match line[lead..rarest].find(' ') {
        _ if lead == 0 => text::shorten(&line, FRAGMENT_BYTES).into(),
        space => {
            format!("…{}", text::shorten(&line[space.map_or(rarest, |space| lead + space + 1)..], FRAGMENT_BYTES - 3))
        }
    }
}
