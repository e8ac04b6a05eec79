//! Finding Claude Code's transcripts. The format is its own and may change, so what is not understood is passed over.

use std::path::{Path, PathBuf};

use memward_config::paths;

use crate::json;

/// How far below the given folder a transcript is looked for.
const SEARCH_DEPTH: usize = 7;

/// The transcripts at or below `path`, subagents' included. Links to folders are not followed.
pub fn find(path: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(path).standard_filters(false).max_depth(Some(SEARCH_DEPTH)).build();
    let files = walk.flatten().filter(|entry| entry.depth() == 0 || entry.path().extension() == Some("jsonl".as_ref()));
    files.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// Puts a session before the forks that copy it, and a session's own transcript before those of its subagents.
pub fn sort(transcripts: &mut [PathBuf]) {
    transcripts.sort_by_cached_key(|transcript| {
        let parent = parent_session(transcript);
        let session = parent.as_ref().unwrap_or(transcript);
        let started = session.metadata().and_then(|file| file.created().or(file.modified())).ok();
        (started, parent.is_some(), transcript.clone())
    });
}

/// The transcript's first `cwd`. Later ones follow the agent's `cd`.
pub fn launch_folder(transcript: &Path) -> Option<PathBuf> {
    let mut lines = json::lines(paths::open_regular(transcript)?);
    let first = lines.find_map(|line| line.value?["cwd"].as_str().map(PathBuf::from));
    first.filter(|folder| folder.is_absolute())
}

/// The launch folder of the session that a transcript belongs to. A subagent's own transcript does not show it,
/// because a subagent starts wherever its session's `cd` has led.
pub fn session_launch_folder(transcript: &Path) -> Option<PathBuf> {
    parent_session(transcript).and_then(|session| launch_folder(&session)).or_else(|| launch_folder(transcript))
}

/// For a subagent's transcript, the transcript of the session that started it.
fn parent_session(transcript: &Path) -> Option<PathBuf> {
    let subagents = transcript.parent().filter(|folder| folder.ends_with("subagents"))?;
    Some(subagents.parent()?.with_extension("jsonl"))
}
