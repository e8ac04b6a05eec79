//! A transcript of Copilot CLI as the hook payloads that were sent at the time. No hook has any of the agent's
//! messages, the closing one included, so they all come from here.

use std::collections::HashMap;
use std::fs::File;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use memward_protocol::event::{Action, Outcome};
use memward_protocol::record::Speaker;
use memward_protocol::when;
use serde_json::{Value, json};

use super::{payload, setup, tools};
use crate::fields::{items, label, string};
use crate::report::Report;
use crate::transcript::{self, Entry, Reader, time_of};
use crate::{json, outcome};

/// The transcript was seen to be written up to 27 ms after the hook had started.
const LONGEST_LAG: Duration = Duration::from_millis(120);
const POLL: Duration = Duration::from_millis(5);
const TAIL_BYTES: u64 = 16 * 1024;
/// What hooks gave the model follows a tool's own result, under a line that ends like this.
const GUIDANCE: &str = " Additional guidance from postToolUse";

/// At the end of a turn it first waits until the transcript has caught up with the hook, whose id is its time.
pub fn open(hook: &Report) -> Option<File> {
    let folder = setup::folder().ok()?;
    let path = folder.join("session-state").join(&hook.session).join("events.jsonl");
    let open = || transcript::open(&folder, hook.transcript.as_ref().unwrap_or(&path));
    if !hook.starts_session()
        && let Some(fired) = hook.id.as_ref().and_then(|time| when::parse(time).ok())
    {
        let began = Instant::now();
        while open().and_then(latest_time).is_none_or(|latest| latest < fired) && began.elapsed() < LONGEST_LAG {
            std::thread::sleep(POLL);
        }
    }
    open()
}

fn latest_time(file: File) -> Option<Timestamp> {
    transcript::tail(file, TAIL_BYTES)?.lines().rev().find_map(|line| time_of(&json::parse(line.as_bytes())?))
}

pub struct Events {
    place: Report,
    at: Timestamp,
    branch: Option<String>,
    /// The name and the arguments of each call that waits for its result, by id.
    calls: HashMap<String, Value>,
    /// The last message of each subagent.
    reports: HashMap<String, String>,
    entries: Vec<Entry>,
}

impl Reader for Events {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        self.at = time_of(line).unwrap_or(self.at);
        let data = &line["data"];
        let subagent = label(line, "agentId");
        match (string(line, "type"), subagent) {
            ("session.start" | "session.resume", None) => self.branch = label(&data["context"], "branch"),
            ("session.context_changed", None) => self.branch = label(data, "branch"),
            ("user.message", None) => self.prompt(data),
            ("assistant.message", None) => self.message(line),
            ("assistant.message", Some(subagent)) => {
                self.reports.insert(subagent, string(data, "content").into());
            }
            ("subagent.completed", Some(subagent)) => {
                let report = self.reports.remove(&subagent);
                self.fire("SubagentStop", Some(subagent), json!({"last_assistant_message": report}));
            }
            ("tool.execution_start", _) => {
                let name = tools::hook_name(string(data, "toolName"));
                self.calls.insert(
                    string(data, "toolCallId").into(),
                    json!({"tool_name": name, "tool_input": data["arguments"]}),
                );
            }
            ("tool.execution_complete", subagent) => self.result(data, subagent),
            ("system.notification", _) if data["kind"]["type"] == "shell_completed" => self.task_end(&data["kind"]),
            ("session.task_complete", None) => self.say(line, Speaker::Agent, string(data, "summary")),
            ("session.compaction_complete", None) => self.say(line, Speaker::Recap, string(data, "summaryContent")),
            _ => {}
        }
        std::mem::take(&mut self.entries)
    }

    fn is_settled(&self) -> bool {
        true
    }
}

impl Events {
    /// A reader for the session that `place` is from. `at` stands in until a line gives its own time.
    pub fn new(place: Report, at: Timestamp) -> Self {
        Self { place, at, branch: None, calls: HashMap::new(), reports: HashMap::new(), entries: Vec::new() }
    }

    /// A message with a `source` comes from a skill, a schedule or another agent.
    fn prompt(&mut self, data: &Value) {
        let source = data["source"].as_str().unwrap_or("user");
        let is_scheduled = source.starts_with("schedule");
        if data["isAutopilotContinuation"] == true || (source != "user" && !is_scheduled) {
            return;
        }
        self.fire("UserPromptSubmit", None, json!({"prompt": data["content"]}));
        if is_scheduled
            && let Some(Action::Prompt { speaker, .. }) =
                self.entries.last_mut().and_then(|entry| entry.report.action.as_mut())
        {
            *speaker = Speaker::Script;
        }
    }

    /// A message that asks for no tool ends the turn.
    fn message(&mut self, line: &Value) {
        let data = &line["data"];
        // Older versions mark a subagent's messages only by the call that started it.
        if data["parentToolCallId"].is_string() {
            return;
        }
        self.say(line, Speaker::Agent, string(data, "content"));
        if items(&data["toolRequests"]).next().is_none() && data["phase"] != "commentary" {
            self.fire("Stop", None, json!({}));
        }
    }

    fn result(&mut self, data: &Value, subagent: Option<String>) {
        let Some(mut fields) = self.calls.remove(string(data, "toolCallId")) else { return };
        if data["success"] == true {
            fields["tool_result"] =
                json!({"text_result_for_llm": without_guidance(string(&data["result"], "content"))});
            self.fire("PostToolUse", subagent, fields);
        } else if !matches!(string(&data["error"], "code"), "denied" | "rejected") {
            fields["error"] = without_guidance(string(&data["error"], "message")).into();
            self.fire("PostToolUseFailure", subagent, fields);
        }
    }

    fn task_end(&mut self, notification: &Value) {
        let Some(task) = label(notification, "shellId") else { return };
        let outcome = notification["exitCode"].as_i64().map_or(Outcome::Interrupted, outcome::of_exit_code);
        let report = tools::task_end(&self.place, task, outcome);
        self.push(Entry { has_hook: false, ..Entry::hooked(report, self.at) });
    }

    fn say(&mut self, line: &Value, speaker: Speaker, text: &str) {
        if !text.trim().is_empty() {
            let action = Action::Said { text: text.trim().into(), speaker };
            self.push(Entry::unhooked(&self.place, string(line, "id"), self.at, action));
        }
    }

    fn fire(&mut self, event_name: &str, subagent: Option<String>, mut fields: Value) {
        fields["timestamp"] = self.at.to_string().into();
        if let Some(subagent) = subagent {
            fields["agent_id"] = subagent.into();
            fields["parent_agent_id"] = self.place.session.as_str().into();
        }
        if let Some(report) = payload::read(&self.place.payload(event_name, fields)) {
            self.push(Entry::hooked(report, self.at));
        }
    }

    fn push(&mut self, entry: Entry) {
        self.entries.push(Entry { branch: self.branch.clone(), ..entry });
    }
}

fn without_guidance(result: &str) -> &str {
    let Some((before, _)) = result.rsplit_once(GUIDANCE) else { return result };
    before.rsplit_once("\n\n").map_or(before, |(own, _)| own)
}
