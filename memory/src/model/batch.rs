//! Cuts a turn into batches and writes each as a log. No batch carries history, so cost is linear in the events.

use crate::turn::{Step, Turn, TurnId};
use memward_protocol::event::{Action, Outcome, ToolClass};
use memward_protocol::text::both_ends;

const BATCH_BYTES: usize = 48_000;
const REQUEST_BYTES: usize = 2_000;
const CALL_TEXT_BYTES: usize = 5_000;
const MESSAGE_BYTES: usize = 8_000;

/// The events of one turn, from `first_event` to `last_event`, that are all external or all not.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    pub id: i64,
    pub turn: TurnId,
    pub external: bool,
    pub first_event: i64,
    pub last_event: i64,
    /// Answers that were of no use.
    pub attempts: u32,
}

/// Smaller under a small cap, which a full batch's reservation would never fit.
pub fn size(daily_tokens: u64) -> usize {
    usize::try_from(daily_tokens / 4).unwrap_or(BATCH_BYTES).min(BATCH_BYTES)
}

/// A turn that gave the extractor nothing and read nothing from outside was a chore or small talk.
pub fn is_worth_sending(turn: &Turn) -> bool {
    turn.digest.is_some() || turn.steps.iter().any(|step| step.external)
}

/// A batch that is not queued yet.
pub struct Planned {
    pub external: bool,
    pub first_event: i64,
    pub last_event: i64,
}

/// Cuts the events after `batched_through` into batches.
pub fn plan(turn: &Turn, batched_through: i64, size: usize) -> Vec<Planned> {
    let mut steps = Vec::from_iter(turn.steps.iter().filter(|step| step.id > batched_through));
    steps.sort_by_key(|step| step.id);
    let mut ranges: Vec<Planned> = Vec::new();
    for external in [false, true] {
        let mut room = 0;
        let entries = steps.iter().filter(|step| step.external == external).map(|step| (step.id, entry(step).len()));
        for (id, bytes) in entries.filter(|(_, bytes)| *bytes > 0) {
            match ranges.last_mut() {
                Some(range) if bytes <= room => range.last_event = id,
                _ => {
                    ranges.push(Planned { external, first_event: id, last_event: id });
                    room = size.saturating_sub(request(turn).len());
                }
            }
            room = room.saturating_sub(bytes);
        }
    }
    ranges
}

pub fn steps<'a>(turn: &'a Turn, batch: &'a Batch) -> impl Iterator<Item = &'a Step> {
    turn.steps
        .iter()
        .filter(|step| step.external == batch.external && (batch.first_event..=batch.last_event).contains(&step.id))
}

pub fn log(turn: &Turn, batch: &Batch, size: usize) -> String {
    both_ends((request(turn) + &steps(turn, batch).map(entry).collect::<String>()).trim_end(), size).into()
}

fn request(turn: &Turn) -> String {
    section("user", turn.request.as_deref().unwrap_or_default(), REQUEST_BYTES)
}

/// Text is indented where it could pass for a heading, so that a file cannot speak as the user.
fn section(heading: &str, text: &str, bytes: usize) -> String {
    match both_ends(text.trim(), bytes).replace("\n[", "\n [") {
        text if text.is_empty() => text,
        text => format!("[{heading}]\n{}{text}\n\n", if text.starts_with('[') { " " } else { "" }),
    }
}

fn entry(step: &Step) -> String {
    match &step.action {
        Action::TurnEnd { message, .. } => section("agent", message, MESSAGE_BYTES),
        Action::Said { text, speaker } => section(speaker.as_str(), text, MESSAGE_BYTES),
        Action::TaskEnd { outcome, .. } => section("background command", outcome.as_str(), MESSAGE_BYTES),
        Action::SubagentEnd { message } => section("subagent's report", message, MESSAGE_BYTES),
        Action::Compaction { summary } => section("agent's recap", summary, MESSAGE_BYTES),
        Action::Tool(call) if step.external && call.output.trim().is_empty() => String::new(),
        Action::Tool(call) => {
            let files = call.files.keys().map(|path| format!("file: {path}\n")).collect::<String>();
            let outcome = match (call.outcome(), call.class) {
                (Outcome::Failed, _) => ", failed",
                (Outcome::Background, _) => ", still running in the background",
                (Outcome::Interrupted, _) => ", interrupted",
                (Outcome::Worked, ToolClass::Shell) => ", succeeded",
                (Outcome::Worked, _) => "",
            };
            let text = format!(
                "{files}{}\n{}",
                both_ends(&call.input, CALL_TEXT_BYTES),
                both_ends(&call.output, CALL_TEXT_BYTES)
            );
            section(&format!("tool {}{outcome}", call.name), &text, 2 * CALL_TEXT_BYTES)
        }
        Action::Prompt { .. } | Action::SessionStart { .. } | Action::SessionEnd => String::new(),
    }
}
