//! Edits as diffs without context, and without the text that the user marked as private.

use std::collections::HashSet;

use memward_protocol::{limits, private, text};

/// How much of a file's text one call may search, over all its edits, to learn which of them are private. The edits
/// beyond that are left out, since they may be private too.
pub const PRIVACY_SEARCH_BYTES: usize = 16 << 20;

/// The replacement of `old` by `new`.
pub fn replacement(old: &str, new: &str) -> String {
    marked_lines(old, '-') + &marked_lines(new, '+')
}

/// A whole file written anew, as the lines that it lost and gained.
pub fn rewrite(original: &str, content: &str) -> String {
    let old = private::strip(original);
    let new = private::strip(content);
    replacement(&lines_only_in(&old, &new), &lines_only_in(&new, &old))
}

/// Whether an edit of `old` in the file `original` falls inside a private block, whose tags its diff would not show.
pub fn edits_private_text(original: &str, old: &str) -> bool {
    let public = private::strip(original);
    public.len() != original.len() && public.matches(old).count() != original.matches(old).count()
}

fn marked_lines(text: &str, sign: char) -> String {
    let public = private::strip(text);
    // The text is cut first, because marking millions of lines that the event has no room for would take seconds.
    let kept = text::both_ends(&public, limits::LOOSE_TEXT_BYTES);
    kept.lines().map(|line| format!("{sign}{line}\n")).collect()
}

fn lines_only_in(text: &str, other: &str) -> String {
    let other: HashSet<&str> = other.lines().collect();
    Vec::from_iter(text.lines().filter(|line| !other.contains(line))).join("\n")
}
