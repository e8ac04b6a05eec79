//! Records for text that somebody wrote on purpose.

use super::title;
use crate::{cues, prose};
use memward_protocol::record::{Content, RecordType};

/// A note as short as this is its own title.
pub(super) const WHOLE_TITLE_BYTES: usize = 110;

/// A record for text that somebody chose to save.
pub fn note(text: &str, given_title: Option<String>, given_type: Option<RecordType>) -> Content {
    let text = text.trim();
    let first = prose::sentences(text).first().copied().map_or(text, |sentence| sentence.text);
    let guessed =
        if cues::DECISION.is_match(text) || cues::FROM_NOW_ON.is_match(text) || cues::ALWAYS_OR_NEVER.is_match(text) {
            RecordType::Decision
        } else {
            RecordType::Discovery
        };
    Content {
        record_type: given_type.unwrap_or(guessed),
        title: given_title
            .filter(|title| !title.trim().is_empty())
            .unwrap_or_else(|| title(if text.len() <= WHOLE_TITLE_BYTES { text } else { first })),
        narrative: text.into(),
        concepts: cues::concepts(text),
        dead_end: cues::DEAD_END.is_match(text),
        ..Content::default()
    }
}

/// As much of a title as may be quoted from its record's text: without the names that follow it, or a cut's mark.
pub fn drawn_part(title: &str) -> &str {
    title
        .strip_suffix("`)")
        .and_then(|rest| rest.rsplit_once(" (`"))
        .map_or(title, |(own, _)| own)
        .trim_end_matches('…')
}
