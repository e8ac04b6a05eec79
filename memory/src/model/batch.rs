//! Which turns are worth a call, and how a turn is cut into batches.
//!
//! Only what was said can make a turn take a second batch. Commands, diffs and reads are cut to fit, because a model
//! that sees one piece of work in several calls records it several times.

use super::log;
use crate::conversation::{self, commands};
use crate::terms;
use crate::turn::{Step, Turn, TurnId};
use memward_protocol::event::{Outcome, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use memward_protocol::text;

const BATCH_BYTES: usize = 48_000;
const LEAST_BATCH_BYTES: usize = 4_000;
/// An order to commit or push that has more words than this says something else too.
const WORDS_OF_A_CHORE: usize = 5;
/// With no work behind it, an exchange of fewer words is small talk.
const WORDS_OF_SMALL_TALK: usize = 6;

/// The events of one turn, from `first_event` to `last_event`, that are all external or all not.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub external: bool,
    pub first_event: i64,
    pub last_event: i64,
}

/// A span that is queued.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    pub id: i64,
    pub turn: TurnId,
    pub span: Span,
    /// Calls that failed, for any reason.
    pub faults: u32,
    /// Answers that were of no use.
    pub attempts: u32,
}

impl Span {
    /// The steps within it, of either kind.
    pub fn all_steps(self, turn: &Turn) -> impl Iterator<Item = &Step> {
        turn.steps.iter().filter(move |step| (self.first_event..=self.last_event).contains(&step.id))
    }

    pub fn steps(self, turn: &Turn) -> impl Iterator<Item = &Step> {
        self.all_steps(turn).filter(move |step| step.external == self.external)
    }
}

/// Smaller under a small cap, which a full batch's reservation would never fit.
pub fn size(daily_tokens: u64) -> usize {
    usize::try_from(daily_tokens / 4).unwrap_or(BATCH_BYTES).clamp(LEAST_BATCH_BYTES, BATCH_BYTES)
}

/// Cuts the events after `batched_through` into batches. A chore or small talk gives none.
pub fn plan(turn: &Turn, batched_through: i64, size: usize) -> Vec<Span> {
    if !is_worth_sending(turn) {
        return vec![];
    }
    let mut steps = Vec::from_iter(turn.steps.iter().filter(|step| step.id > batched_through));
    steps.sort_by_key(|step| step.id);
    let mut spans = Vec::new();
    for external in [false, true] {
        let mut open: Option<Span> = None;
        let mut room = 0;
        for step in steps.iter().filter(|step| step.external == external) {
            let bytes = log::entry(step).len();
            let is_evidence = !external && step.call().is_some_and(|call| call.class != ToolClass::Internal);
            if bytes == 0 && !is_evidence {
                continue;
            }
            match &mut open {
                Some(span) if bytes <= room => span.last_event = step.id,
                _ => {
                    spans.extend(open.replace(Span { external, first_event: step.id, last_event: step.id }));
                    room = size - size / 4;
                }
            }
            room = room.saturating_sub(bytes);
        }
        spans.extend(open);
    }
    spans
}

fn is_worth_sending(turn: &Turn) -> bool {
    let calls = || turn.steps.iter().filter_map(Step::call);
    if calls().any(|call| call.class == ToolClass::Edit) {
        return true;
    }
    let said = Vec::from_iter(turn.steps.iter().flat_map(conversation::spoken_in));
    let words_of = |is_wanted: fn(Speaker) -> bool| -> usize {
        let wanted = said.iter().filter(|utterance| is_wanted(utterance.speaker));
        wanted.map(|utterance| terms::meaningful(text::head(&utterance.text, 1_000)).len()).sum()
    };
    let run = Vec::from_iter(turn.steps.iter().filter_map(commands::command_of));
    let is_smooth_chore = |call: &&ToolCall| commands::is_chore(&call.input) && call.outcome() == Outcome::Worked;
    if !run.is_empty() && run.iter().all(is_smooth_chore) {
        return words_of(|speaker| speaker != Speaker::Agent) > WORDS_OF_A_CHORE;
    }
    let has_worked = calls().any(|call| call.class != ToolClass::Internal);
    has_worked || words_of(|_| true) >= WORDS_OF_SMALL_TALK
}
