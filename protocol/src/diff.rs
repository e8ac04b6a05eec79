//! How an edit reaches the daemon: as a diff with enough of its file to tell which of its values are secrets.
//!
//! The diff is a list of hunks, each under a heading. Every line of a hunk starts with a sign. The daemon keeps the
//! removed and the added lines, and drops the rest once it has redacted them.

/// The heading of a hunk whose place in its file is known.
pub const PLACED: &str = "@@\n";
/// The heading of a hunk whose file may say anything about it.
pub const UNPLACED: &str = "@@ ?\n";

pub const CONTEXT: char = ' ';
pub const REMOVED: char = '-';
pub const ADDED: char = '+';
/// Follows a line that does not end there, so that an edit can begin and end within a line.
pub const NO_NEWLINE: &str = "\\\n";

/// The diff without the hunks whose place is not known.
pub fn placed_hunks(diff: &str) -> String {
    let mut is_placed = true;
    let mut kept = String::new();
    for line in diff.split_inclusive('\n') {
        if line == PLACED || line == UNPLACED {
            is_placed = line == PLACED;
        }
        if is_placed {
            kept.push_str(line);
        }
    }
    kept
}
