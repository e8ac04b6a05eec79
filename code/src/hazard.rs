//! Text that makes a grammar abort the process. The Python and Ruby scanners save their state in 1,024 bytes without
//! quite checking that it fits, and Ruby's saves a heredoc name's length in one byte. No real program comes near.

use crate::language::Language;
use crate::source::Source;
use std::collections::HashSet;

/// Python itself stops at 100 levels.
const INDENTATIONS: usize = 300;
const HEREDOC_BYTES: usize = 255;

/// What `source` has that its parser may not survive.
pub fn find(source: &Source) -> Option<&'static str> {
    let lines = source.text.split(['\n', '\r']);
    match source.language {
        Language::Python => {
            let indentations: HashSet<_> = lines.map(|line| &line[..line.len() - line.trim_start().len()]).collect();
            (indentations.len() > INDENTATIONS).then_some("too many levels of indentation")
        }
        Language::Ruby => {
            lines.map(heredoc_bytes).any(|bytes| bytes > HEREDOC_BYTES).then_some("too long a line of heredoc names")
        }
        _ => None,
    }
}

/// What the scanner saves for the heredocs that `line` may open.
fn heredoc_bytes(line: &str) -> usize {
    let name_bytes = |rest: &str| {
        let rest = rest.trim_start_matches(['-', '~']);
        match rest.chars().next() {
            Some(quote @ ('\'' | '"' | '`')) => rest[1..].find(quote),
            _ => rest.find(|c: char| !c.is_alphanumeric() && c != '_'),
        }
        .unwrap_or(rest.len())
    };
    line.split("<<").skip(1).map(name_bytes).filter(|bytes| *bytes > 0).map(|bytes| bytes + 4).sum()
}
