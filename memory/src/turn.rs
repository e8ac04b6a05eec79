//! A turn: one prompt, and the work that followed it.

use jiff::Timestamp;
use memward_protocol::event::Action;
use serde::{Deserialize, Serialize};

pub struct Step {
    pub id: i64,
    pub at: Timestamp,
    pub external: bool,
    pub action: Action,
}

pub struct Turn {
    pub uid: String,
    pub session_id: i64,
    pub session_uid: String,
    pub session: String,
    pub agent: String,
    pub branch: Option<String>,
    /// The prompt that it answers, which an earlier part may hold.
    pub request: Option<String>,
    /// It, or an earlier part of it, read external text.
    pub exposed: bool,
    /// Some turn of its session read external text.
    pub session_exposed: bool,
    pub pending: bool,
    pub digest: Option<Digest>,
    /// No turn follows it in its session.
    pub last: bool,
    pub steps: Vec<Step>,
}

/// What one turn adds to the summary.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    pub at: Timestamp,
    pub exposed: bool,
    pub unfinished: bool,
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

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let lists =
            [&mut self.investigated, &mut self.modified, &mut self.learned, &mut self.completed, &mut self.next_steps];
        lists.into_iter().flatten().chain([&mut self.request])
    }
}
