//! A record whose text somebody has corrected.

use super::note::{WHOLE_TITLE_BYTES, drawn_part, note};
use super::{answer_in, title};
use crate::{prose, terms};
use memward_protocol::record::{Content, Kind};
use memward_protocol::text;
use std::collections::HashSet;

/// A shorter record is always given whole, so what changed in it needs no pointing out.
const LONG_BYTES: usize = 600;

/// `old` with `text` in place of all that it said. A long record has the sentences that changed as its facts, so that
/// they are given even where the record must be cut.
pub fn corrected(old: Content, text: &str) -> Content {
    let mut new = note(text, Some(title_after(&old, text.trim())), Some(old.record_type));
    if old.kind == Kind::Observation && text.len() > LONG_BYTES {
        new.facts = changed_sentences(&old, text);
    }
    Content { kind: old.kind, files_read: old.files_read, files_modified: old.files_modified, ..new }
}

fn sentences(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    prose::sentences(text).into_iter().map(|sentence| sentence.text)
}

fn plain(text: &str) -> String {
    prose::without_bold(&text::one_line(text)).to_lowercase()
}

/// The latest changes come first, and the old facts that still stand follow, so an earlier correction is not lost.
fn changed_sentences(old: &Content, text: &str) -> Vec<String> {
    let mut known: HashSet<&str> = old.prose().flat_map(sentences).collect();
    let mut changed = Vec::from_iter(sentences(text).filter(|sentence| known.insert(sentence)).map(String::from));
    let standing: HashSet<&str> = sentences(text).collect();
    changed.extend(old.facts.iter().filter(|fact| standing.contains(fact.as_str())).cloned());
    let is_rewritten = 2 * changed.iter().map(String::len).sum::<usize>() > text.len();
    if is_rewritten { vec![] } else { changed }
}

/// The title stays, unless it quotes a sentence that was changed: it would then go on making the old claim.
fn title_after(old: &Content, text: &str) -> String {
    let quoted = plain(drawn_part(&old.title));
    let source = sentences(&old.narrative).rfind(|sentence| plain(sentence).contains(&quoted));
    let still_stands = source.is_some_and(|source| sentences(text).any(|sentence| sentence == source));
    if still_stands || !plain(&old.narrative).contains(&quoted) {
        return old.title.clone();
    }
    let answer = Some(answer_in(text)).filter(|answer| !answer.is_empty()).unwrap_or(text);
    if answer.len() <= WHOLE_TITLE_BYTES {
        return title(answer);
    }
    let subject = terms::meaningful(&old.title);
    let closest =
        sentences(answer).rev().max_by_key(|sentence| terms::meaningful(sentence).intersection(&subject).count());
    title(closest.unwrap_or(answer))
}
