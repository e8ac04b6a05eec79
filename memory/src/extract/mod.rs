//! The offline extractor: records made from what the user and the agent already wrote. Plain functions of a turn.

pub mod cues;
mod edits;
pub mod prose;
mod rules;
mod summary;
mod trail;
mod work;

pub use summary::{SUMMARY_SLOT, summary};

use crate::trust;
use crate::turn::{Digest, Step, Turn};
use jiff::Timestamp;
use memward_config::Trust;
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::record::{Concept, Content, Kind, Origin, RecordType, Speaker, Standing};
use memward_protocol::text;

/// How a narrative introduces the request that it answers.
pub const ASKED: &str = "Asked: ";
const TITLE_BYTES: usize = 110;
/// About 500 tokens.
const NARRATIVE_BYTES: usize = 2_000;
/// The records that one long message, or one turn's external reading, may become.
const MOST_PARTS: usize = 4;

/// A record in the making.
pub struct Piece {
    /// Its name within the turn, which stays the same as the turn grows.
    pub slot: String,
    pub at: Timestamp,
    pub content: Content,
    pub standing: Standing,
}

impl Piece {
    pub fn new(slot: impl Into<String>, at: Timestamp, standing: Standing, content: Content) -> Self {
        Self { slot: slot.into(), at, content, standing }
    }
}

/// A turn's records, and what it adds to its session's summary.
pub fn turn(turn: &Turn, level: Trust) -> (Vec<Piece>, Option<Digest>) {
    let standing_of = |speaker| trust::standing_of(speaker, turn.exposure, level);
    let mut pieces = Vec::new();
    for (position, step) in turn.steps.iter().enumerate() {
        match &step.action {
            Action::Prompt { text, speaker } if !text.trim().is_empty() => {
                let prompt = Content {
                    kind: Kind::Prompt,
                    title: title(text),
                    narrative: text.trim().into(),
                    ..Content::default()
                };
                pieces.push(Piece::new("prompt", step.at, standing_of(*speaker), prompt));
                if !trust::may_set_rule(&standing_of(*speaker)) {
                    continue;
                }
                let stated = rules::stated_in(text).into_iter().enumerate();
                pieces.extend(
                    stated.map(|(n, rule)| Piece::new(format!("rule{n}"), step.at, standing_of(*speaker), rule)),
                );
            }
            Action::SubagentEnd { message } if prose::says_something(message) => {
                let report = account(prose::headline(message, ""), message);
                pieces.push(Piece::new(format!("subagent{position}"), step.at, standing_of(Speaker::Subagent), report));
            }
            Action::Compaction { summary } if !summary.trim().is_empty() => {
                let headline = format!("Before compaction: {}", prose::headline(summary, "").unwrap_or(summary));
                let recap = account(Some(&headline), summary);
                pieces.push(Piece::new(
                    format!("compaction{position}"),
                    step.at,
                    // A recap retells the whole context, so whatever was read in it counts.
                    trust::standing_of(Speaker::Agent, turn.exposure, Trust::Strict),
                    recap,
                ));
            }
            _ => {}
        }
    }
    pieces.extend(external(turn));
    let work = work::Work::of(turn, standing_of(Speaker::Agent));
    let records = work.records();
    let digest =
        work.digest(records.first().or(
            pieces.iter().find(|piece| piece.standing.origin == Origin::Agent && piece.content.kind != Kind::Prompt),
        ));
    pieces.extend(records);
    (pieces, digest)
}

/// Sorts the paths that a model named into read and modified, with their hashes. A path that the steps never
/// touched is dropped; if none is left, the record is about the files that they changed.
pub fn attach_files(content: &mut Content, steps: &[Step]) {
    let (mut trail, named) = (trail::Trail::of(steps), std::mem::take(&mut content.files_read));
    if trail.read.iter().chain(&trail.modified).any(|path| named.contains(path)) {
        trail.read.retain(|path| named.contains(path));
        trail.modified.retain(|path| named.contains(path));
    }
    content.file_hashes = trail.hashes();
    (content.files_read, content.files_modified) = (trail.read, trail.modified);
}

/// A record for text that somebody chose to save.
pub fn note(text: &str, given_title: Option<String>, given_type: Option<RecordType>) -> Content {
    let text = text.trim();
    let first = prose::sentences(text).next().map_or(text, |sentence| sentence.text);
    let guessed = if cues::DECISION.is_match(text) || cues::RULE.is_match(text) {
        RecordType::Decision
    } else {
        RecordType::Discovery
    };
    Content {
        record_type: given_type.unwrap_or(guessed),
        title: given_title
            .filter(|title| !title.trim().is_empty())
            .unwrap_or_else(|| title(if text.len() <= TITLE_BYTES { text } else { first })),
        narrative: text.into(),
        concepts: cues::concepts(text),
        dead_end: cues::DEAD_END.is_match(text),
        ..Content::default()
    }
}

/// `old` with `text` in place of all that it said. A title that was drawn from the old text is drawn from the new.
pub fn corrected(old: Content, text: &str) -> Content {
    let drawn = old.narrative.contains(drawn_part(&old.title));
    let new = note(text, Some(old.title).filter(|_| !drawn), Some(old.record_type));
    Content { kind: old.kind, files_read: old.files_read, files_modified: old.files_modified, ..new }
}

/// As much of a title as may be quoted from its record's text: without the names that follow it, or a cut's mark.
pub fn drawn_part(title: &str) -> &str {
    title
        .strip_suffix("`)")
        .and_then(|rest| rest.rsplit_once(" (`"))
        .map_or(title, |(own, _)| own)
        .trim_end_matches('…')
}

pub fn title(text: &str) -> String {
    let line = text::one_line(text::head(text.trim_start(), 4 * TITLE_BYTES)).replace("**", "");
    text::shorten(line.trim_end_matches(['.', ':', '。']), TITLE_BYTES).into()
}

/// A record for a message that stands alone.
fn account(headline: Option<&str>, message: &str) -> Content {
    let headline = headline.unwrap_or(message);
    Content {
        title: title(headline),
        facts: prose::facts(message, headline),
        narrative: text::both_ends(message.trim(), NARRATIVE_BYTES).into(),
        concepts: cues::concepts(message),
        dead_end: cues::DEAD_END.is_match(message),
        ..Content::default()
    }
}

/// What the turn read from outside. It is kept in records of its own, so that it never passes for the agent's words.
fn external(turn: &Turn) -> Vec<Piece> {
    fn reading(step: &Step) -> Option<(Timestamp, &ToolCall)> {
        let Action::Tool(call) = &step.action else { return None };
        (step.external && !call.output.trim().is_empty() && (!call.failed || call.class == ToolClass::Shell))
            .then_some((step.at, call))
    }
    let readings: Vec<_> = turn.steps.iter().filter_map(reading).collect();
    let record = |(part, group): (usize, &[(Timestamp, &ToolCall)])| {
        let source = |call: &ToolCall| format!("{} {}", call.name, text::shorten(&text::one_line(&call.input), 200));
        let excerpt = |(_, call): &(_, &ToolCall)| {
            text::shorten(&format!("{}\n{}", source(call), call.output.trim()), NARRATIVE_BYTES / group.len())
                .into_owned()
        };
        let content = Content {
            title: title(&format!("From {}", source(group[0].1))),
            narrative: group.iter().map(excerpt).collect::<Vec<_>>().join("\n\n"),
            concepts: vec![Concept::HowItWorks.to_string()],
            ..Content::default()
        };
        Piece::new(format!("external{part}"), group[0].0, trust::external_standing(), content)
    };
    readings.chunks(readings.len().div_ceil(MOST_PARTS).max(1)).enumerate().map(record).collect()
}
