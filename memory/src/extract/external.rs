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

/// Readings are dealt out in the order of their arrival, so that a record keeps its pages and its title as the turn grows.
pub fn records(turn: &Turn) -> Vec<Piece> {
    let mut steps = Vec::from_iter(&turn.steps);
    steps.sort_by_key(|step| step.id);
    let readings = Vec::from_iter(steps.into_iter().filter_map(reading));
    let group = |number: usize| Vec::from_iter(readings.iter().copied().skip(number).step_by(MOST_RECORDS));
    (0..readings.len().min(MOST_RECORDS)).map(|number| record(number, &group(number))).collect()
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
