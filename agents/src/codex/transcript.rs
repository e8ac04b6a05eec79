//! Codex's transcripts, which it calls rollouts. They have what its hooks lack: remarks between calls, hosted searches,
//! exit codes, and how the session was started.

use std::fs::File;
use std::io::Read;

use jiff::Timestamp;
use memward_protocol::event::{Action, ToolCall};
use serde_json::Value;

use super::setup;
use crate::fields::{items, string};
use crate::json;
use crate::report::Report;
use crate::transcript::{self, Entry, Message, Reader, time_of};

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

pub struct Rollout {
    hook: Report,
    last_message: Option<Message>,
}

impl Rollout {
    pub fn new(hook: &Report) -> Self {
        Self { hook: hook.clone(), last_message: None }
    }

    fn remark(&mut self) -> Vec<Entry> {
        Vec::from_iter(self.last_message.take().map(|message| message.into_remark(&self.hook)))
    }

    fn message(&mut self, text: String, at: Timestamp) -> Vec<Entry> {
        // Some versions write a message both as an item and as an event.
        if self.last_message.as_ref().is_some_and(|last| last.text == text) {
            return vec![];
        }
        let earlier = self.remark();
        self.last_message = Some(Message { id: at.to_string(), text, at });
        earlier
    }
}

impl Reader for Rollout {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        let at = time_of(line).unwrap_or_else(Timestamp::now);
        let event = &line["payload"];
        let item = if event["type"] == "item_completed" { &event["item"] } else { event };
        match string(item, "type") {
            "AgentMessage" => self.message(items(&item["content"]).map(|part| string(part, "text")).collect(), at),
            "agent_message" => self.message(string(item, "message").into(), at),
            // The provider runs the search, so no hook fires, and the answer would pass for the agent's own.
            "WebSearch" | "web_search_call" => {
                let mut entries = self.remark();
                let id = format!("{} {at}", string(item, "type"));
                entries.push(Entry::unhooked(&self.hook, &id, at, Action::Tool(ToolCall::mark(None))));
                entries
            }
            "task_started" => {
                let mut entries = self.remark();
                entries.push(Entry::prompt(&self.hook, at));
                entries
            }
            "task_complete" => {
                self.last_message = None;
                vec![]
            }
            "turn_aborted" | "CommandExecution" | "FileChange" | "McpToolCall" => self.remark(),
            kind if kind.ends_with("_call") => self.remark(),
            _ => vec![],
        }
    }

    fn is_settled(&self) -> bool {
        self.last_message.is_none()
    }
}
