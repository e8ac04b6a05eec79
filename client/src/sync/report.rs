//! What the last sync observed. It is a plain file with no memory in it, so `status` and `doctor` need no key to show it,
//! and a hook learns from its presence that sync is on.

use super::coverage;
use super::state::State;
use crate::clock;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use memward_config::{Home, owned};
use memward_protocol::text;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// A carrier gets this long to finish a file, before the session start tells of it.
const CARRIER_PATIENCE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub folder: PathBuf,
    pub last_sync_at: Option<Timestamp>,
    /// The other machines, the latest first.
    pub machines: Vec<Machine>,
    /// A line for each kind of file that was not applied.
    pub skipped: Vec<String>,
    /// Since when a file that may hold memory has been among those.
    pub waiting_since: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    /// When it last wrote to the folder, by its own clock.
    pub last_heard_at: Timestamp,
    /// Some of its earlier files are not in the folder.
    pub has_gaps: bool,
}

impl Report {
    /// `None` if sync is off. A damaged report counts as an empty one, which the next sync replaces.
    pub fn load(home: &Home) -> Option<Self> {
        let bytes = owned::read(&home.sync_report()).unwrap_or_else(|_| Some(Vec::new()))?;
        Some(serde_json::from_slice(&bytes).unwrap_or_default())
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        Ok(owned::write(&home.sync_report(), &serde_json::to_vec(self)?)?)
    }

    /// Notes a sync that ran to its end. `is_waiting` says that a skipped file may keep memory from arriving.
    pub fn note_success(&mut self, home: &Home, is_waiting: bool) -> Result<()> {
        let now = Timestamp::now();
        self.last_sync_at = Some(now);
        self.waiting_since = is_waiting.then(|| self.waiting_since.unwrap_or(now));
        if self.waiting_since.is_some_and(|since| now.duration_since(since) > CARRIER_PATIENCE) {
            owned::write(&home.sync_note(), b"sync has skipped a file for over a day: `memward sync` says what to do")?;
        } else {
            remove_note(home);
        }
        self.save(home)
    }

    pub fn describe(&self) -> String {
        let last = self.last_sync_at.map_or("never".into(), clock::moment);
        format!("through {}, last {last}", self.folder.display())
    }

    /// One line for each other machine, or one to say that there is none.
    pub fn describe_machines(&self) -> Vec<String> {
        if self.machines.is_empty() {
            return vec!["no other machine has been heard from yet".into()];
        }
        self.machines.iter().map(Machine::describe).collect()
    }
}

impl Machine {
    fn describe(&self) -> String {
        let gaps = if self.has_gaps { "; some of its earlier files have not arrived" } else { "" };
        format!("{} was last heard from {}{gaps}", text::one_line(&self.name), clock::moment(self.last_heard_at))
    }
}

/// Leaves the fault for the session start, `status` and `doctor` to tell, until a sync succeeds.
pub fn note_failure(home: &Home, fault: &anyhow::Error) {
    let note = text::one_line(&format!("the last sync failed: {fault:#}"));
    // The fault that stopped the sync is the one to show, even if the disk will not take the note.
    let _ = owned::write(&home.sync_note(), note.as_bytes());
}

pub fn remove_note(home: &Home) {
    let _ = std::fs::remove_file(home.sync_note());
}

/// A home that was set up twice is listed once.
pub fn other_machines(state: &State, own_home: &str) -> Vec<Machine> {
    let mut heard = Vec::from_iter(state.heard.values());
    heard.sort_by_key(|heard| Reverse(heard.at));
    let mut homes = BTreeSet::from([own_home]);
    let mut machines = Vec::new();
    for heard in heard.into_iter().filter(|heard| homes.insert(&heard.author.home)) {
        let covered = state.coverage(&heard.author.id);
        let end = covered.last().map_or(0, |range| range.1);
        let has_gaps = !coverage::gaps(covered, end).is_empty();
        machines.push(Machine { name: heard.author.name.clone(), last_heard_at: heard.at, has_gaps });
    }
    machines
}
