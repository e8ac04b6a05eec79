//! What a hook looks up in its session's transcript: how the session was started, and a command's exit code.

use std::fs::File;
use std::io::Read;

use super::setup;
use crate::report::Report;
use crate::{json, transcript};

/// How much of either end of a rollout is searched for one line.
const SEARCH_BYTES: u64 = 256 * 1024;

pub fn open(hook: &Report) -> Option<File> {
    transcript::open(&setup::folder().ok()?, hook.transcript.as_ref()?)
}

/// Whether the session was started by `codex exec`.
pub fn is_scripted(hook: &Report) -> bool {
    let first = open(hook).and_then(|file| json::lines(file.take(SEARCH_BYTES)).next()?.value);
    first.is_some_and(|line| line["type"] == "session_meta" && line["payload"]["source"] == "exec")
}

/// The exit code of the command that has just ended, if the rollout has it by now.
pub fn exit_code(hook: &Report, turn: &str, call: &str) -> Option<i64> {
    let tail = transcript::tail(open(hook)?, SEARCH_BYTES)?;
    let candidates = tail.lines().rev().filter(|line| line.contains("\"CommandExecution\"") && line.contains(call));
    candidates.filter_map(|line| json::parse(line.as_bytes())).find_map(|line| {
        let event = &line["payload"];
        if event["turn_id"] == turn && event["item"]["id"] == call { event["item"]["exit_code"].as_i64() } else { None }
    })
}
