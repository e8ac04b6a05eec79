//! Codex's past sessions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use memward_protocol::fingerprint;
use serde_json::Value;

use super::rollout::{self, Rollout};
use super::setup;
use crate::fields::string;
use crate::past::{self, Archive, Origin, Query, Seen, Session, Transcript};
use crate::transcript::{Entry, Reader};

pub struct Rollouts;

impl Archive for Rollouts {
    fn places(&self) -> Vec<PathBuf> {
        let Ok(folder) = setup::folder() else { return Vec::new() };
        vec![folder.join("sessions"), folder.join("archived_sessions")]
    }

    fn recognises(&self, file: &Path, head: &str) -> bool {
        head.contains("\"session_meta\"")
            || file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"rollout-"))
    }

    fn sessions(&self, mut files: Vec<PathBuf>, _: &dyn Fn(&Query) -> Result<Vec<Value>>) -> Result<Vec<Session>> {
        // A file's name starts with its time, so a session comes before its subagents and its forks.
        files.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
        let mut sessions: Vec<Session> = Vec::new();
        let mut positions: BTreeMap<String, usize> = BTreeMap::new();
        for file in files {
            let meta = past::first(&file, |line| Some(line["payload"].clone())).unwrap_or_default();
            let position = match rollout::parent_of(&meta) {
                Some(parent) => positions.get(parent).copied(),
                // Codex's own reviews and upkeep are no session of the user's.
                None if meta["source"].get("subagent").is_some() => continue,
                None => None,
            };
            positions.insert(string(&meta, "id").into(), position.unwrap_or(sessions.len()));
            match position {
                Some(position) => sessions[position].transcripts.push(Transcript::Lines(file)),
                None => sessions.push(Session::of_file(file, meta["cwd"].as_str().map(PathBuf::from))),
            }
        }
        Ok(sessions)
    }

    fn replay(&self, origin: &Origin, lines: &mut dyn Iterator<Item = Value>, seen: &mut Seen) -> Vec<Entry> {
        let mut rollout = Rollout::for_import(origin);
        let mut entries = Vec::new();
        // A fork repeats its parent's turns under their ids, with new times.
        let mut is_in_copied_turn = false;
        for line in lines {
            let event = &line["payload"];
            if event["type"] == "task_started" {
                is_in_copied_turn = event["turn_id"].as_str().is_some_and(|id| seen.is_copy(fingerprint(&[id])));
            }
            if !is_in_copied_turn {
                entries.extend(rollout.take(&line));
            }
        }
        entries.extend(rollout.finish());
        entries
    }
}
