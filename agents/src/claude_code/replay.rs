//! A transcript's lines as the hook payloads that Claude Code would have sent at the time.

use jiff::Timestamp;
use memward_protocol::{private, when};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;

use crate::report::Report;

/// Claude Code writes these in the user's name.
const NOT_TYPED: &[&str] =
    &["<local-command-", "<bash-", "<task-notification>", "[Request interrupted", "Caveat: The messages below"];

pub struct Firing {
    pub at: Timestamp,
    pub branch: Option<String>,
    payload: Value,
}

impl Firing {
    /// What the hook would have made of the payload, in a session that was started in `launch`.
    pub fn report(&mut self, launch: &Path) -> Option<Report> {
        if self.payload["cwd"].is_null() {
            self.payload["cwd"] = launch.to_string_lossy().into();
        }
        Some(Report { launch: launch.into(), ..super::payload::read(&self.payload)? })
    }
}

/// The id of a line, which its copies in forked and resumed sessions share.
pub fn line_id(line: &Value) -> Option<&str> {
    line["uuid"].as_str()
}

/// One file's way through.
pub struct Replay {
    /// What the payloads share: the session, the folder and the prompt's id.
    shared: Value,
    at: Timestamp,
    branch: Option<String>,
    /// Each call that waits for its result, by id.
    calls: HashMap<String, Value>,
    /// The id and the text of the last message, if no call has followed it.
    closing: Option<(Value, String)>,
    /// The line of a slash command, until the model answers it. It never answers Claude Code's own, for which no hook
    /// fires, and their names change with each version.
    command: Option<Value>,
    in_turn: bool,
    firings: Vec<Firing>,
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

fn text_of(content: &Value) -> String {
    let texts = content.as_str().into_iter().chain(blocks(content, "text").filter_map(|block| block["text"].as_str()));
    Vec::from_iter(texts).join("\n")
}

/// What the user sent while the agent was working. The same queue holds what Claude Code tells itself.
fn queued(line: &Value) -> Option<&Value> {
    let attachment = &line["attachment"];
    let is_users = attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt")
        && attachment["isMeta"] != true
        && (attachment["origin"].is_null() || attachment["origin"]["kind"] == "human");
    (attachment["type"] == "queued_command" && is_users).then(|| &attachment["prompt"])
}

/// Whether `Replay::take` has a use for it.
pub fn matters(line: &Value) -> bool {
    line["type"] == "user"
        || line["type"] == "assistant"
        || line["subtype"] == "local_command"
        || queued(line).is_some()
}

/// What the user typed, if that is what `text` is.
fn typed(text: &str) -> Option<String> {
    let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.rsplit_once(&format!("</{name}>"))?.0);
    if let Some(command) = element("command-name").filter(|_| text.starts_with("<command-")) {
        let typed = format!("{command} {}", element("command-args").unwrap_or_default());
        return Some(typed.trim_end().into());
    }
    let added = ["system-reminder", "ide_opened_file", "ide_selection"];
    let text = added.iter().fold(text.to_string(), |text, name| private::without_element(&text, name).into());
    (!NOT_TYPED.iter().any(|start| text.trim_start().starts_with(start))).then_some(text)
}

impl Replay {
    /// `session` and `at` stand in until a line gives its own.
    pub fn new(session: &str, at: Timestamp) -> Self {
        let shared = json!({"session_id": session, "prompt_id": "start"});
        Self {
            shared,
            at,
            branch: None,
            calls: HashMap::new(),
            closing: None,
            command: None,
            in_turn: false,
            firings: vec![],
        }
    }

    pub fn take(&mut self, line: &Value) -> Vec<Firing> {
        let reached_model = line["type"] == "assistant"
            && (line["message"]["model"] != "<synthetic>" || line["isApiErrorMessage"] == true);
        // A skill's text comes between its command and the answer.
        if let Some(command) = self.command.take_if(|_| line["isMeta"] != true).filter(|_| reached_model) {
            self.read(&command);
        }
        if line["type"] == "user"
            && line["isMeta"] != true
            && text_of(&line["message"]["content"]).starts_with("<command-")
        {
            self.command = Some(line.clone());
        } else if line["type"] != "system" {
            self.read(line);
        }
        std::mem::take(&mut self.firings)
    }

    fn read(&mut self, line: &Value) {
        let (queued, in_subagent) = (queued(line), line["isSidechain"] == true);
        let content = queued.unwrap_or(&line["message"]["content"]);
        let said = ((line["type"] == "user" || queued.is_some())
            && line["isMeta"] != true
            && !in_subagent
            && blocks(content, "tool_result").next().is_none())
        // Private text goes first, or a cut could part it from its opening tag.
        .then(|| text_of(content))
        .filter(|text| {
            !text.trim().is_empty() || blocks(content, "image").chain(blocks(content, "document")).next().is_some()
        })
        .map(|text| private::strip(&text).into_owned());
        let prompt = said.as_deref().filter(|_| line["isCompactSummary"] != true).and_then(typed);
        if prompt.is_some() {
            self.close_turn();
        }
        for (ours, theirs) in [("session_id", "sessionId"), ("cwd", "cwd")] {
            if line[theirs].is_string() {
                self.shared[ours] = line[theirs].clone();
            }
        }
        self.branch = line["gitBranch"]
            .as_str()
            .filter(|name| !["", "HEAD"].contains(name))
            .map(String::from)
            .or(self.branch.take());
        self.at = line["timestamp"].as_str().and_then(|at| when::parse(at).ok()).unwrap_or(self.at);

        if let Some(prompt) = prompt {
            let id = line["promptId"].as_str().or(line["uuid"].as_str());
            // Without an id it follows from the one before, so that a second import arrives at the same.
            let chained = || hex::encode(memward_protocol::fingerprint(&[&self.shared.to_string()]));
            self.shared["prompt_id"] = id.map_or_else(chained, String::from).into();
            self.in_turn = true;
            self.fire("UserPromptSubmit", json!({"prompt": prompt}));
        } else if let Some(summary) = said.filter(|_| line["isCompactSummary"] == true) {
            let summary = summary.split_once("Summary:").map_or(&*summary, |(_, summary)| summary);
            let summary = summary.split("\n\nIf you need specific details from before compaction").next();
            self.fire("PostCompact", json!({"compact_summary": summary}));
        } else if line["type"] == "assistant" && line["isApiErrorMessage"] != true {
            self.answer(&line["message"], in_subagent);
        } else {
            blocks(content, "tool_result").for_each(|result| self.result(result, line));
        }
    }

    pub fn finish(mut self) -> Vec<Firing> {
        if self.in_turn && self.closing.is_none() {
            self.fire("SessionEnd", json!({}));
        }
        self.close_turn();
        self.firings
    }

    fn answer(&mut self, message: &Value, in_subagent: bool) {
        let text = text_of(&message["content"]);
        if !in_subagent && !text.trim().is_empty() && message["model"] != "<synthetic>" {
            // One message can be spread over several lines.
            let earlier = self.closing.take().filter(|(id, _)| *id == message["id"]);
            self.closing = Some((
                message["id"].clone(),
                earlier.map_or(text.clone(), |(_, earlier)| format!("{earlier}\n{text}")),
            ));
        }
        for call in blocks(&message["content"], "tool_use") {
            self.closing.take_if(|_| !in_subagent);
            self.calls.insert(call["id"].as_str().unwrap_or_default().into(), call.clone());
        }
    }

    fn result(&mut self, result: &Value, line: &Value) {
        let Some(call) = self.calls.remove(result["tool_use_id"].as_str().unwrap_or_default()) else { return };
        let (text, details) = (text_of(&result["content"]), &line["toolUseResult"]);
        let mut fields = json!({"tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]});
        if result["is_error"] == true {
            // A call that was denied, or whose input was refused, never ran.
            if line["toolDenialKind"].is_null()
                && !text.starts_with("<tool_use_error>")
                && !text.starts_with("The user doesn't want to")
            {
                fields["error"] = text.into();
                self.fire("PostToolUseFailure", fields);
            }
            return;
        }
        if call["name"] == "Agent" || call["name"] == "Task" {
            let (id, report) = (details.get("agentId").unwrap_or(&call["id"]), text_of(&details["content"]));
            self.fire(
                "SubagentStop",
                json!({"agent_id": id, "agent_type": "subagent", "last_assistant_message": report}),
            );
        }
        // The details are of one call, and do not say of which.
        let alone = blocks(&line["message"]["content"], "tool_result").count() == 1;
        fields["tool_response"] = if alone && !details.is_null() { details.clone() } else { text.into() };
        self.fire("PostToolUse", fields);
    }

    fn close_turn(&mut self) {
        if let Some((_, message)) = self.closing.take() {
            self.fire("Stop", json!({"last_assistant_message": message}));
        }
    }

    fn fire(&mut self, event: &str, mut payload: Value) {
        for (name, value) in self.shared.as_object().into_iter().flatten() {
            payload[name] = value.clone();
        }
        payload["hook_event_name"] = event.into();
        self.firings.push(Firing { at: self.at, branch: self.branch.clone(), payload });
    }
}
