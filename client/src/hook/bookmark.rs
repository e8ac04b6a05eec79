//! What one hook of a session leaves for the next. It is a number and some hashes, since no text may lie in the clear.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use memward_agents::Agent;
use memward_config::{Home, owned};
use memward_protocol::fingerprint;
use serde::{Deserialize, Serialize};

use super::place::Place;

/// Claude Code's schedules expire by then, and a session that is resumed gets a new offset anyway.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const MOST_SCHEDULES: usize = 1_000;

pub struct Bookmark {
    home: Home,
    path: PathBuf,
    saved: Contents,
    contents: Contents,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Contents {
    offset: Option<u64>,
    schedules: BTreeSet<String>,
    place: Option<Place>,
}

impl Bookmark {
    /// A bookmark that is missing or damaged is empty.
    pub fn load(home: &Home, agent: &dyn Agent, session: &str) -> Self {
        let path = home.bookmarks().join(hex::encode(fingerprint(&[agent.id(), session])));
        let bytes = owned::read(&path).ok().flatten().unwrap_or_default();
        let saved: Contents = serde_json::from_slice(&bytes).unwrap_or_default();
        Self { home: home.clone(), path, contents: saved.clone(), saved }
    }

    /// Where the part of the transcript begins that has not been recorded, if that is known.
    pub fn offset(&self) -> Option<u64> {
        self.contents.offset
    }

    pub fn set_offset(&mut self, offset: Option<u64>) {
        self.contents.offset = offset;
    }

    pub fn place(&self) -> Option<&Place> {
        self.contents.place.as_ref()
    }

    pub fn set_place(&mut self, place: Option<Place>) {
        self.contents.place = place;
    }

    pub fn add_schedule(&mut self, prompt: &str) {
        if self.contents.schedules.len() < MOST_SCHEDULES {
            self.contents.schedules.insert(hash(prompt));
        }
    }

    pub fn is_scheduled(&self, prompt: &str) -> bool {
        self.contents.schedules.contains(&hash(prompt))
    }

    /// A failure is passed over: the next hook then reads the same lines again, and they are stored once.
    pub fn save(&mut self) {
        if self.contents == self.saved {
            return;
        }
        let Ok(bytes) = serde_json::to_vec(&self.contents) else { return };
        let folder = self.home.prepare().and_then(|()| owned::make_folder(&self.home.bookmarks()));
        if folder.and_then(|()| owned::write(&self.path, &bytes)).is_ok() {
            self.saved = self.contents.clone();
        }
    }
}

fn hash(prompt: &str) -> String {
    hex::encode(fingerprint(&[prompt.trim()]))
}

pub fn remove_expired(home: &Home) {
    for entry in fs::read_dir(home.bookmarks()).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|written| written.elapsed().ok());
        if age.is_some_and(|age| age > LIFETIME) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
