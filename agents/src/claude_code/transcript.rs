//! Finding Claude Code's transcripts. The format is its own and may change, so what is not understood is passed over.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use memward_config::paths;
use serde_json::Value;

use crate::fields::label;
use crate::json;
use crate::transcript::time_of;

/// How far below the given folder a transcript is looked for.
const SEARCH_DEPTH: usize = 7;
/// How far above a subagent's transcript its `subagents` folder is looked for.
const SUBAGENT_DEPTH: usize = 4;

/// The transcripts at or below `path`, subagents' included. Links to folders are not followed.
pub fn find(path: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(path).standard_filters(false).max_depth(Some(SEARCH_DEPTH)).build();
    let files = walk.flatten().filter(|entry| entry.depth() == 0 || entry.path().extension() == Some("jsonl".as_ref()));
    files.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// A session's own transcript, and those of its subagents.
pub struct Session {
    /// The folder in which the session was started. A subagent's own transcript does not show it, because a subagent
    /// starts wherever its session's `cd` has led.
    pub launch: Option<PathBuf>,
    pub files: Vec<PathBuf>,
}

/// Groups transcripts by session, oldest first. A fork begins with a copy of its parent's lines, and follows it.
pub fn sessions(transcripts: Vec<PathBuf>) -> Vec<Session> {
    let mut groups: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for transcript in transcripts {
        groups.entry(parent_session(&transcript).unwrap_or(transcript.clone())).or_default().push(transcript);
    }
    let mut sessions = Vec::new();
    for (main, mut files) in groups {
        files.sort_by_key(|file| (*file != main, file.clone()));
        let created = files[0].metadata().and_then(|file| file.created().or(file.modified())).ok();
        let began = first(&files[0], time_of);
        let launch = launch_folder(&main).or_else(|| launch_folder(&files[0]));
        sessions.push(((began, created), Session { launch, files }));
    }
    sessions.sort_by_key(|(age, _)| *age);
    sessions.into_iter().map(|(_, session)| session).collect()
}

/// The transcript's first `cwd`. Later ones follow the agent's `cd`.
pub fn launch_folder(transcript: &Path) -> Option<PathBuf> {
    first(transcript, |line| line["cwd"].as_str().map(PathBuf::from)).filter(|folder| folder.is_absolute())
}

fn first<T>(transcript: &Path, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    json::lines(paths::open_regular(transcript)?).find_map(|line| read(&line.value?))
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
