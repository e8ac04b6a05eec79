//! A turn: one prompt, and the work that followed it.

use crate::trust::Exposure;
use jiff::Timestamp;
use memward_protocol::event::{Action, ToolCall};
use memward_protocol::record::Content;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TurnId(pub i64);

/// One event of a turn.
pub struct Step {
    pub id: i64,
    pub at: Timestamp,
    /// Its output came from outside.
    pub external: bool,
    pub action: Action,
}

impl Step {
    pub fn call(&self) -> Option<&ToolCall> {
        match &self.action {
            Action::Tool(call) => Some(call),
            _ => None,
        }
    }
}

pub struct Turn {
    pub uid: String,
    pub session_uid: String,
    pub session: String,
    pub agent: String,
    pub branch: Option<String>,
    /// The prompt that it answers, which an earlier part may hold.
    pub request: Option<String>,
    pub exposure: Exposure,
    pub digest: Option<Digest>,
    /// The agent has not ended it, and no turn follows it in its session.
    pub unfinished: bool,
    pub steps: Vec<Step>,
}

/// What one turn adds to the summary.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    pub at: Timestamp,
    pub exposed: bool,
    pub unfinished: bool,
    /// A model wrote its texts.
    #[serde(default)]
    pub by_model: bool,
    /// The model's title for the whole session up to this turn.
    #[serde(default)]
    pub title: String,
    pub request: String,
    pub investigated: Vec<String>,
    pub modified: Vec<String>,
    pub learned: Vec<String>,
    pub completed: Vec<String>,
    pub next_steps: Vec<String>,
}

impl Digest {
    pub fn new(at: Timestamp, exposed: bool) -> Self {
        Self { at, exposed, ..Self::default() }
    }

    /// Tells the turn by `records` alone, which are those of its observations that still stand.
    pub fn retell(&mut self, records: &[Content]) {
        let titles = |has_edits: bool| {
            let records = records.iter().filter(|record| record.files_modified.is_empty() != has_edits);
            records.map(|record| format!("{}.", record.title)).collect()
        };
        self.title.clear();
        self.completed = titles(true);
        self.learned = titles(false);
        self.next_steps.retain(|step| records.iter().any(|record| record.narrative.contains(step)));
    }

    /// What stands when the extractor has read the turn again. A model's account of the finished turn outlasts that.
    pub fn redrawn(old: Option<&Self>, drawn: Option<Self>) -> Option<Self> {
        let Some(old) = old.filter(|old| old.by_model && !old.unfinished).cloned() else { return drawn };
        let Some(Self { at, exposed, unfinished, investigated, modified, .. }) = drawn else { return Some(old) };
        Some(Self { at, exposed, unfinished, investigated, modified, ..old })
    }
}
