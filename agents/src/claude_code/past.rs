//! Claude Code's past sessions. The format is its own and may change, so what is not understood is passed over.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::branches::Branches;
use super::files::ClaudeFiles;
use super::replay::{self, Replay};
use crate::fields::label;
use crate::past::{self, Archive, Origin, Query, Seen, Session, Transcript, first};
use crate::transcript::{Entry, Reader, time_of};

/// How far above a subagent's transcript its `subagents` folder is looked for.
const SUBAGENT_DEPTH: usize = 4;

pub(super) struct Projects;

impl Archive for Projects {
    fn places(&self) -> Vec<PathBuf> {
        Vec::from_iter(ClaudeFiles::locate().map(|files| files.projects()))
    }

    fn recognises(&self, file: &Path, _: &str) -> bool {
        past::has_extension(file, "jsonl")
    }

    /// A fork begins with a copy of its parent's lines, and follows it.
    fn sessions(&self, files: Vec<PathBuf>, _: &dyn Fn(&Query) -> Result<Vec<Value>>) -> Result<Vec<Session>> {
        let mut groups: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for file in files {
            groups.entry(parent_session(&file).unwrap_or(file.clone())).or_default().push(file);
        }
        let mut sessions = Vec::new();
        for (main, mut files) in groups {
            files.sort_by_key(|file| (*file != main, file.clone()));
            let created = files[0].metadata().and_then(|file| file.created().or(file.modified())).ok();
            let began = first(&files[0], time_of);
            let launch = launch_folder(&main).or_else(|| launch_folder(&files[0]));
            let transcripts = files.into_iter().map(Transcript::Lines).collect();
            sessions.push(((began, created), Session { launch, transcripts }));
        }
        sessions.sort_by_key(|(age, _)| *age);
        Ok(sessions.into_iter().map(|(_, session)| session).collect())
    }

    fn replay(&self, origin: &Origin, lines: &mut dyn Iterator<Item = Value>, seen: &mut Seen) -> Vec<Entry> {
        let mut replay = Replay::new(origin.name, origin.launch, origin.written);
        let mut branches = Branches::default();
        let mut placed = Vec::new();
        for line in lines {
            let before = branches.latest();
            let position = branches.add(&line);
            if replay::line_id(&line).is_some_and(|id| seen.is_copy(id)) {
                continue;
            }
            for entry in replay.take(&line) {
                placed.push((if entry.is_of_earlier_line { before } else { position }, entry));
            }
        }
        placed.extend(replay.finish().into_iter().map(|entry| (branches.latest(), entry)));

        let rewound = branches.rewound();
        placed.into_iter().filter(|(position, _)| !rewound.contains(*position)).map(|(_, entry)| entry).collect()
    }
}

/// All of the transcripts that Claude Code keeps.
pub fn files() -> Vec<PathBuf> {
    let files = Projects.places().into_iter().flat_map(|place| past::files_at(&place));
    files.filter(|file| past::has_extension(file, "jsonl")).collect()
}

/// The transcript's first `cwd`. Later ones follow the agent's `cd`.
pub fn launch_folder(transcript: &Path) -> Option<PathBuf> {
    first(transcript, |line| line["cwd"].as_str().map(PathBuf::from)).filter(|folder| folder.is_absolute())
}

/// For a subagent's transcript, the transcript of the session that started it.
fn parent_session(transcript: &Path) -> Option<PathBuf> {
    if !transcript.file_name()?.to_string_lossy().starts_with("agent-") {
        return None;
    }
    if let Some(subagents) = transcript.ancestors().take(SUBAGENT_DEPTH).find(|folder| folder.ends_with("subagents")) {
        return Some(subagents.parent()?.with_extension("jsonl"));
    }
    // Older versions keep it beside the session's.
    let session = first(transcript, |line| label(line, "sessionId")).filter(|name| !name.contains('/'))?;
    Some(transcript.with_file_name(format!("{session}.jsonl")))
}
