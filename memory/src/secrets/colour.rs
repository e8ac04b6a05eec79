//! Reads through a terminal's colour codes, which stand between a name and its value and inside keys.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Span, ascii_regex};

/// Raw, or as JSON escapes it. `grep` follows each colour with a code that erases the line.
static CODE: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"(?:\x1b|\\+u001[bB])\[[0-9;]*[mK]"));

/// What `find` sees in the text without its colours, as places in the text with them.
pub fn see_through(text: &str, find: impl Fn(&str) -> Vec<Span>) -> Vec<Span> {
    let mut plain = String::new();
    // Where each code was in `plain`, and how many bytes are gone up to its end.
    let mut cuts = Vec::new();
    let mut from = 0;
    for code in CODE.find_iter(text.as_bytes()) {
        plain.push_str(&text[from..code.start()]);
        from = code.end();
        cuts.push((plain.len(), from - plain.len()));
    }
    if cuts.is_empty() {
        return find(text);
    }
    plain.push_str(&text[from..]);
    let place =
        |at: usize| at + cuts[..cuts.partition_point(|&(cut, _)| cut <= at)].last().map_or(0, |&(_, gone)| gone);
    let spans = find(&plain).into_iter().filter(|span| !span.is_empty());
    spans.map(|span| place(span.start)..place(span.end - 1) + 1).collect()
}
