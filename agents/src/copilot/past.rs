//! Copilot CLI's past sessions.

use std::path::{Path, PathBuf};

use anyhow::Result;
use memward_protocol::fingerprint;
use serde_json::Value;

use super::setup;
use super::transcript::Events;
use crate::fields::label;
use crate::past::{self, Archive, Origin, Query, Seen, Session};
use crate::transcript::{Entry, Reader, time_of};

pub struct SessionState;

impl Archive for SessionState {
    fn places(&self) -> Vec<PathBuf> {
        Vec::from_iter(setup::folder().map(|folder| folder.join("session-state")))
    }

    fn recognises(&self, file: &Path, head: &str) -> bool {
        past::has_extension(file, "jsonl") && head.contains("\"session.start\"")
    }

    fn sessions(&self, mut files: Vec<PathBuf>, _: &dyn Fn(&Query) -> Result<Vec<Value>>) -> Result<Vec<Session>> {
        files.sort_by_cached_key(|file| past::first(file, time_of));
        let launch = |file: &Path| past::first(file, |line| line["data"]["context"]["cwd"].as_str().map(PathBuf::from));
        Ok(files.into_iter().map(|file| Session::of_file(file.clone(), launch(&file))).collect())
    }

    fn replay(&self, origin: &Origin, lines: &mut dyn Iterator<Item = Value>, seen: &mut Seen) -> Vec<Entry> {
        let Some(start) = lines.next() else { return Vec::new() };
        let mut place = origin.report();
        place.session = label(&start["data"], "sessionId").unwrap_or(place.session);
        let mut events = Events::new(place, origin.written);
        let mut entries = events.take(&start);
        for line in lines {
            if !line["id"].as_str().is_some_and(|id| seen.is_copy(fingerprint(&[id]))) {
                entries.extend(events.take(&line));
            }
        }
        entries
    }
}
