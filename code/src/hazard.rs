//! Text that makes a grammar abort the process. The Python and Ruby scanners save their state in 1,024 bytes without
//! quite checking that it fits, and Ruby's saves a heredoc name's length in one byte. No real program comes near.
//! Refusing such a file lets a search skip it, where a crash would lose the whole search.

use crate::language::Language;
use crate::source::Source;
use std::collections::HashSet;

/// Python itself stops at 100 levels.
const INDENTATIONS: usize = 300;
const HEREDOC_BYTES: usize = 255;
/// What the Ruby scanner saves for a heredoc besides its name.
const HEREDOC_OVERHEAD_BYTES: usize = 4;

/// What `source` has that its parser may not survive.
pub fn find(source: &Source) -> Option<&'static str> {
    let mut lines = source.text.split(['\n', '\r']);
    match source.language {
        Language::Python => {
            let indentations: HashSet<_> = lines.map(|line| &line[..line.len() - line.trim_start().len()]).collect();
            (indentations.len() > INDENTATIONS).then_some("too many levels of indentation")
        }
        Language::Ruby => {
            lines.any(|line| heredoc_bytes(line) > HEREDOC_BYTES).then_some("too long a line of heredoc names")
        }
        _ => None,
    }
}

/// What the scanner saves for the heredocs that `line` may open.
fn heredoc_bytes(line: &str) -> usize {
    let names = line.split("<<").skip(1).map(heredoc_name_bytes);
    names.filter(|bytes| *bytes > 0).map(|bytes| bytes + HEREDOC_OVERHEAD_BYTES).sum()
}

/// The length of the name at the start of `rest`, which follows a `<<`.
fn heredoc_name_bytes(rest: &str) -> usize {
    let rest = rest.trim_start_matches(['-', '~']);
    let end = match rest.chars().next() {
        Some(quote @ ('\'' | '"' | '`')) => rest[1..].find(quote),
        _ => rest.find(|c: char| !c.is_alphanumeric() && c != '_'),
    };
    end.unwrap_or(rest.len())
}
