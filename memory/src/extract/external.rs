//! What a turn read from outside. It is kept in records of its own, so that it never passes for the agent's words.

use super::{Piece, title};
use crate::trust;
use crate::turn::{Step, Turn};
use jiff::Timestamp;
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::record::{Concept, Content};
use memward_protocol::text;

const MOST_RECORDS: usize = 4;
/// About 500 tokens.
const NARRATIVE_BYTES: usize = 2_000;

type Reading<'a> = (Timestamp, &'a ToolCall);

pub fn records(turn: &Turn) -> Vec<Piece> {
    let readings = Vec::from_iter(turn.steps.iter().filter_map(reading));
    let groups = readings.chunks(readings.len().div_ceil(MOST_RECORDS).max(1));
    groups.enumerate().map(|(number, group)| record(number, group)).collect()
}

fn reading(step: &Step) -> Option<Reading<'_>> {
    let Action::Tool(call) = &step.action else { return None };
    let has_text = !call.output.trim().is_empty() && (!call.failed || call.class == ToolClass::Shell);
    (step.external && has_text).then_some((step.at, call))
}

fn source(call: &ToolCall) -> String {
    format!("{} {}", call.name, text::shorten(&text::one_line(&call.input), 200))
}

fn record(number: usize, group: &[Reading]) -> Piece {
    let excerpt = |(_, call): &Reading| {
        text::shorten(&format!("{}\n{}", source(call), call.output.trim()), NARRATIVE_BYTES / group.len()).into_owned()
    };
    let (at, first) = group[0];
    let content = Content {
        title: title(&format!("From {}", source(first))),
        narrative: Vec::from_iter(group.iter().map(excerpt)).join("\n\n"),
        concepts: vec![Concept::HowItWorks.to_string()],
        ..Content::default()
    };
    Piece::new(format!("external{number}"), at, trust::external_standing(), content)
}
