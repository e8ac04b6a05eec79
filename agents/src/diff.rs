//! Edits as diffs in the form of `memward_protocol::diff`, without the text that the user marked as private.

use std::collections::HashSet;
use std::ops::Range;

use memward_protocol::diff::{ADDED, CONTEXT, NO_NEWLINE, PLACED, REMOVED, UNPLACED};
use memward_protocol::{limits, private, text};

/// How much of a file's text one call may search, over all its edits, to learn where they are and which of them are
/// private. The edits beyond that are left out.
pub const SEARCH_BYTES: usize = 16 << 20;
/// The context before a change has room for a whole private key, whose armour may be all that gives it away.
const BYTES_BEFORE: usize = 6 << 10;
const BYTES_AFTER: usize = 2 << 10;
/// What a change may take of the diff. The rest is left for its context and its signs.
const REMOVED_BYTES: usize = limits::EVENT_TEXT_BYTES / 3;
const ADDED_BYTES: usize = limits::EVENT_TEXT_BYTES - REMOVED_BYTES;
/// How much of a rewritten file is compared, from its first change on.
const COMPARED_BYTES: usize = 512 << 10;
/// An edit that applies in more places than these is not judged in each.
const MOST_PLACES: usize = 8;

/// A diff that ends where it would outgrow an event.
#[derive(Default)]
pub struct Diff(String);

impl Diff {
    /// Adds a hunk, whose pieces each have a sign. A hunk is never cut, since that would take away its context.
    pub fn add<'a>(&mut self, heading: &str, pieces: impl IntoIterator<Item = (char, &'a str)>) {
        let start = self.0.len();
        self.0.push_str(heading);
        for (sign, piece) in pieces {
            for line in piece.split_inclusive('\n') {
                self.0.push(sign);
                self.0.push_str(line);
                if !line.ends_with('\n') {
                    self.0.push('\n');
                    self.0.push_str(NO_NEWLINE);
                }
                if self.0.len() > limits::EDIT_BYTES {
                    return self.0.truncate(start);
                }
            }
        }
    }

    /// Adds the pieces as what has taken the place of `file[place]`.
    pub fn add_at<'a>(
        &mut self,
        file: &'a str,
        place: Range<usize>,
        pieces: impl IntoIterator<Item = (char, &'a str)>,
    ) {
        let before = (CONTEXT, text::tail(&file[..place.start], BYTES_BEFORE));
        let after = (CONTEXT, text::head(&file[place.end..], BYTES_AFTER));
        self.add(PLACED, [before].into_iter().chain(pieces).chain([after]));
    }

    pub fn into_text(self) -> String {
        self.0
    }
}

/// Each pair's first text replaced by its second, one pair after another. `original` is empty if it is not known.
pub fn replacements<'a>(original: &str, edits: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut file = private::strip(original).into_owned();
    let public = (file.len() != original.len()).then(|| file.clone());
    let most_edits = SEARCH_BYTES.div_ceil(original.len().max(1));
    let mut diff = Diff::default();
    for (old, new) in edits.into_iter().take(most_edits) {
        // The diff of an edit inside a private block would not show the block's tags.
        if public.as_ref().is_some_and(|public| public.matches(old).count() != original.matches(old).count()) {
            continue;
        }
        let public_new = private::strip(new);
        let is_large = old.len() > REMOVED_BYTES || new.len() > ADDED_BYTES;
        let has_private_text = public_new.len() != new.len();
        let old = private::strip(old);
        let places = Vec::from_iter(file.match_indices(&*old).take(MOST_PLACES + 1).map(|(at, _)| at));
        if places.is_empty() || places.len() > MOST_PLACES || (old.is_empty() && !file.is_empty()) {
            let removed = (REMOVED, whole_words(&old, REMOVED_BYTES));
            diff.add(UNPLACED, [removed, (ADDED, whole_words(&public_new, ADDED_BYTES))]);
            continue;
        }
        for &at in &places {
            let place = at..at + old.len();
            if is_large {
                let before = text::tail(&file[..at], BYTES_BEFORE);
                add_side(&mut diff, &file, REMOVED, &[place]);
                let added = [before, text::head(&public_new, COMPARED_BYTES)].concat();
                add_side(&mut diff, &added, ADDED, std::slice::from_ref(&(before.len()..added.len())));
                continue;
            }
            // The new text may have opened a private block, in which the rest of the file now lies.
            let known = if has_private_text { &file[..place.end] } else { &file };
            diff.add_at(known, place, [(REMOVED, &*old), (ADDED, &*public_new)]);
        }
        if file.len() + public_new.len() <= SEARCH_BYTES {
            file.replace_range(places[0]..places[0] + old.len(), &public_new);
        }
    }
    diff.into_text()
}

/// At most `bytes` from the start. A word is not cut, because a part of a secret may look harmless.
fn whole_words(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes { text } else { text::head(text, bytes).trim_end_matches(|c: char| !c.is_whitespace()) }
}

/// A whole file written anew, as the lines that it lost and gained.
pub fn rewrite(original: &str, content: &str) -> String {
    let old = private::strip(original);
    let new = private::strip(content);
    let start = same_lines_at_start(&old, &new);
    let mut diff = Diff::default();
    add_side(&mut diff, &old, REMOVED, &lines_only_in(&old, &new, start));
    add_side(&mut diff, &new, ADDED, &lines_only_in(&new, &old, start));
    diff.into_text()
}

/// How many bytes the lines take with which both texts begin, give or take a block that is compared again by lines.
fn same_lines_at_start(old: &str, new: &str) -> usize {
    const BLOCK: usize = 4 << 10;
    let blocks = old.as_bytes().chunks_exact(BLOCK).zip(new.as_bytes().chunks_exact(BLOCK));
    let same = BLOCK * blocks.take_while(|(old, new)| old == new).count();
    old.as_bytes()[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1)
}

/// The runs of lines after `start` that `other` lacks.
fn lines_only_in(text: &str, other: &str, start: usize) -> Vec<Range<usize>> {
    let others: HashSet<&str> = text::head(&other[start..], 2 * COMPARED_BYTES).lines().collect();
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut at = start;
    for line in text[start..].split_inclusive('\n') {
        if at - start > COMPARED_BYTES {
            break;
        }
        let end = at + line.len();
        match runs.last_mut() {
            _ if others.contains(line.trim_end_matches(['\r', '\n'])) => {}
            Some(run) if run.end == at => run.end = end,
            _ => runs.push(at..end),
        }
        at = end;
    }
    runs
}

/// Adds the first of the `changes` of one version of a file. Those that lie close together share a hunk.
fn add_side(diff: &mut Diff, file: &str, sign: char, changes: &[Range<usize>]) {
    let mut room = if sign == REMOVED { REMOVED_BYTES } else { ADDED_BYTES };
    for group in changes.chunk_by(|earlier, later| later.start - earlier.end <= BYTES_BEFORE) {
        let start = group[0].start;
        let mut end = start;
        let mut pieces = Vec::new();
        for change in group {
            let between = &file[end..change.start];
            if between.len() >= room {
                break;
            }
            room -= between.len();
            // What is cut off follows as context, so a secret that the cut parts is still seen whole.
            let changed = text::head(&file[change.clone()], room);
            room -= changed.len();
            end = change.start + changed.len();
            pieces.extend([(CONTEXT, between), (sign, changed)]);
        }
        if end == start {
            return;
        }
        diff.add_at(file, start..end, pieces);
        room = room.saturating_sub(BYTES_AFTER);
    }
}
