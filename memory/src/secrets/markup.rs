//! Reads through what a tool adds to a text: colour codes, a diff's signs and line numbers. They stand between a name
//! and its value, and inside keys.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Span, ascii_regex};

/// Raw, or as JSON escapes it. `grep` follows each colour with a code that erases the line.
static COLOUR: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"(?:\x1b|\\+u001[bB])\[[0-9;]*[mK]"));
/// Without these, a diff is the new version of its file.
static NOT_NEW: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"(?m)^-.*\n|^[+ ]"));
static NOT_OLD: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"(?m)^\+.*\n|^[- ]"));
/// As `cat -n`, `grep -n` and the agents write them.
static LINE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(r"(?m)^(?: *\d+(?:\t|\xE2\x86\x92)|(?:[\w./-]+\.\w+[:-])?\d+[:-])"));

/// What `find` sees in the text without its colours, as places in the text with them.
pub fn without_colours(text: &str, find: impl Fn(&str) -> Vec<Span>) -> Vec<Span> {
    see_through(text, &COLOUR, &find).unwrap_or_else(|| find(text))
}

/// What `find` sees in the files that the text shows as a diff or with line numbers.
pub fn in_listed_files(text: &str, find: impl Fn(&str) -> Vec<Span>) -> Vec<Span> {
    let mut margins = vec![&*LINE_NUMBER];
    if text.contains("\n+") || text.contains("\n@@") {
        margins.extend([&*NOT_NEW, &*NOT_OLD]);
    }
    margins.into_iter().filter_map(|margin| see_through(text, margin, &find)).flatten().collect()
}

/// Returns `None` if the text has none of the markup.
fn see_through(text: &str, markup: &Regex, find: impl Fn(&str) -> Vec<Span>) -> Option<Vec<Span>> {
    let mut plain = String::new();
    // Where each piece of markup was in `plain`, and how many bytes are gone up to its end.
    let mut cuts = Vec::new();
    let mut from = 0;
    for piece in markup.find_iter(text.as_bytes()) {
        plain.push_str(&text[from..piece.start()]);
        from = piece.end();
        cuts.push((plain.len(), from - plain.len()));
    }
    if cuts.is_empty() {
        return None;
    }
    plain.push_str(&text[from..]);
    let place =
        |at: usize| at + cuts[..cuts.partition_point(|&(cut, _)| cut <= at)].last().map_or(0, |&(_, gone)| gone);
    let spans = find(&plain).into_iter().filter(|span| !span.is_empty());
    Some(spans.map(|span| place(span.start)..place(span.end - 1) + 1).collect())
}
