//! Finds secrets in text and replaces them.
//!
//! Each finder is a function from text to byte ranges, linear in the text. They share nothing, so what one misses
//! another may catch, and overlapping finds become one replacement.

mod assignment;
mod catalogue;
mod edit;
mod kubernetes;
mod markup;
mod name;
mod nearby;
mod pattern;
mod private_key;
mod setter;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use anyhow::Context;
use regex::Regex;

pub use edit::without_doubtful;

const MARKER: &str = "[redacted]";

/// A replacement can expose a neighbour that it was glued to, so passes repeat until nothing changes. Ordinary text
/// settles in two; the limit keeps text built to need one pass for each secret from taking quadratic time.
const MAX_PASSES: usize = 8;

type Span = Range<usize>;

/// Replaces secrets with `[redacted]`. The built-in rules are compiled when text first calls for them.
pub struct Scrubber {
    extra: Vec<Regex>,
}

impl Scrubber {
    /// `extra` holds an administrator's additional regular expressions. All that one matches is replaced.
    pub fn new(extra: &[String]) -> anyhow::Result<Scrubber> {
        let compile = |pattern: &String| {
            Regex::new(pattern).with_context(|| {
                format!("the secret pattern `{pattern}` is not a usable regular expression: correct or remove it")
            })
        };
        Ok(Scrubber { extra: extra.iter().map(compile).collect::<anyhow::Result<_>>()? })
    }

    /// The text with each secret replaced by `[redacted]`, and how many were replaced.
    pub fn scrub<'a>(&self, text: &'a str) -> (Cow<'a, str>, usize) {
        let mut text = Cow::Borrowed(text);
        let mut count = 0;
        for _ in 0..MAX_PASSES {
            let secrets = self.find(&text);
            if secrets.is_empty() {
                return (text, count);
            }
            count += secrets.len();
            text = Cow::Owned(replace(&text, &secrets));
        }
        // Text that never settles may still hold a secret, so none of it is kept.
        (Cow::Borrowed(MARKER), count)
    }

    /// Ordered, disjoint spans that each hold something not yet redacted.
    fn find(&self, text: &str) -> Vec<Span> {
        let mut spans = markup::without_colours(text, |plain| self.find_in_plain(plain));
        // An administrator's pattern may count on a colour code to end a word.
        spans.extend(self.find_extra(text));
        if spans.is_empty() {
            return spans;
        }
        // Merging with the markers already there stops a rule from matching part of one and nesting them.
        spans.extend(text.match_indices(MARKER).map(|(at, _)| at..at + MARKER.len()));
        let mut spans = merge(spans);
        spans.retain(|span| text[span.clone()] != *MARKER);
        spans
    }

    fn find_in_plain(&self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        private_key::find(text, &mut spans);
        spans.extend(find_by_context(text));
        spans.extend(markup::in_listed_files(text, find_by_context));
        spans.extend(self.find_extra(text));
        let mut spans = merge(spans);
        let known = spans.clone();
        catalogue::find(text, &known, &mut spans);
        spans
    }

    fn find_extra(&self, text: &str) -> impl Iterator<Item = Span> {
        self.extra.iter().flat_map(move |regex| regex.find_iter(text)).map(|found| found.range())
    }
}

/// The finders whose rules may span lines.
fn find_by_context(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    pattern::find(text, &mut spans);
    assignment::find(text, &mut spans);
    kubernetes::find(text, &mut spans);
    setter::find(text, &mut spans);
    nearby::find(text, &mut spans);
    spans
}

fn merge(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| !span.is_empty());
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    spans
}

fn replace(text: &str, spans: &[Span]) -> String {
    let mut scrubbed = String::with_capacity(text.len());
    let mut from = 0;
    for span in spans {
        scrubbed.push_str(&text[from..span.start]);
        scrubbed.push_str(MARKER);
        from = span.end;
    }
    scrubbed + &text[from..]
}

/// Compiles a built-in rule. Unicode classes are off because they cost megabytes and no key format needs them.
fn ascii_regex(pattern: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(pattern).unicode(false).build().expect("the tests compile every built-in rule")
}
