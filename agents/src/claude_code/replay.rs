//! A transcript's lines as the hook payloads that Claude Code would have sent at the time, and what was said between
//! them, for which it has no hook.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memward_protocol::event::Action;
use memward_protocol::record::Speaker;
use memward_protocol::{fingerprint, private};
use serde_json::{Value, json};

use super::queue::Queue;
use super::{dialog, payload, prompt};
use crate::fields::{items, label, string};
use crate::report::{Report, SAID};
use crate::transcript::{Entry, Message, Reader, time_of};

/// Claude Code puts this beside a result, where the user's remark on allowing a call stands too.
const TOOL_LOADED: &str = "Tool loaded.";

/// One file's way through.
pub struct Replay {
    /// What the payloads share: the session, the folder and the prompt's id.
    shared: Value,
    launch: PathBuf,
    at: Timestamp,
    branch: Option<String>,
    /// How Claude Code was started.
    entrypoint: String,
    /// The subagent that the current line belongs to.
    subagent: Option<String>,
    /// Each call that waits for its result, by id.
    calls: HashMap<String, Value>,
    /// The agent's last message. What follows it decides whether it was a remark or the end of the turn.
    last_message: Option<Message>,
    /// The same for the subagent, whose last message is its report.
    last_subagent_message: Option<Message>,
    /// The line of a slash command, until the model answers it. It never answers Claude Code's own, for which no hook
    /// fires, and their names change with each version.
    command: Option<Value>,
    queue: Queue,
    /// The prompts that the agent has scheduled.
    scheduled: HashSet<String>,
    in_turn: bool,
    entries: Vec<Entry>,
}

/// The id of a line that `Replay::take` has a use for. Its copies in forked and resumed sessions share it.
pub fn line_id(line: &Value) -> Option<[u8; 16]> {
    if is_queue_operation(line) && line["timestamp"].is_string() && line["operation"] == "enqueue" {
        return Some(fingerprint(&[string(line, "timestamp"), &text_of(&line["content"])]));
    }
    line["uuid"].as_str().filter(|_| is_conversation(line)).map(|id| fingerprint(&[id]))
}

fn is_queue_operation(line: &Value) -> bool {
    line["type"] == "queue-operation"
}

fn is_conversation(line: &Value) -> bool {
    line["type"] == "user" || line["type"] == "assistant" || line["subtype"] == "local_command" || is_queued(line)
}

/// Whether the line shows a message that arrived while the agent was working.
fn is_queued(line: &Value) -> bool {
    line["attachment"]["type"] == "queued_command"
}

/// The queue also holds what Claude Code tells itself.
fn is_from_user(attachment: &Value) -> bool {
    attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt")
        && attachment["isMeta"] != true
        && (attachment["origin"].is_null() || attachment["origin"]["kind"] == "human")
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(content).filter(move |block| block["type"] == kind)
}

fn text_of(content: &Value) -> String {
    let texts = content.as_str().into_iter().chain(blocks(content, "text").filter_map(|block| block["text"].as_str()));
    Vec::from_iter(texts).join("\n")
}

impl Reader for Replay {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        if is_queue_operation(line) {
            self.queue.apply(line, text_of(&line["content"]), time_of(line).unwrap_or(self.at));
        } else if is_conversation(line) {
            self.take_conversation(line);
        }
        std::mem::take(&mut self.entries)
    }

    fn is_settled(&self) -> bool {
        self.last_message.is_none() && self.command.is_none() && self.calls.is_empty() && self.queue.is_empty()
    }
}

impl Replay {
    /// `session` and `at` stand in until a line gives its own.
    pub fn new(session: &str, launch: &Path, at: Timestamp) -> Self {
        Self {
            shared: json!({"session_id": session, "prompt_id": "start"}),
            launch: launch.into(),
            at,
            branch: None,
            entrypoint: String::new(),
            subagent: None,
            calls: HashMap::new(),
            last_message: None,
            last_subagent_message: None,
            command: None,
            queue: Queue::default(),
            scheduled: HashSet::new(),
            in_turn: false,
            entries: Vec::new(),
        }
    }

    /// A reader for the new part of a running session's transcript.
    pub fn for_hook(hook: &Report) -> Self {
        let mut replay = Self::new(&hook.session, &hook.launch, Timestamp::now());
        replay.shared["cwd"] = hook.cwd.to_string_lossy().into();
        replay.entrypoint = payload::entrypoint();
        replay
    }

    pub fn finish(mut self) -> Vec<Entry> {
        self.hand_over_queued();
        if let Some(report) = self.last_subagent_message.take() {
            self.fire_subagent_report(self.subagent.clone().as_deref(), &report.text);
        }
        self.close_turn();
        if self.in_turn {
            self.fire("SessionEnd", json!({}));
        }
        self.entries
    }

    fn take_conversation(&mut self, line: &Value) {
        let is_meta = line["isMeta"] == true;
        let reached_model = line["type"] == "assistant"
            && (line["message"]["model"] != "<synthetic>" || line["isApiErrorMessage"] == true);
        // A skill's text comes between its command and the answer.
        if !is_meta
            && let Some(command) = self.command.take()
            && reached_model
        {
            self.read(&command);
        }
        if line["type"] == "user" && !is_meta && text_of(&line["message"]["content"]).starts_with("<command-") {
            self.command = Some(line.clone());
        } else if line["type"] != "system" {
            self.read(line);
        }
    }

    fn read(&mut self, line: &Value) {
        let content = if is_queued(line) { &line["attachment"]["prompt"] } else { &line["message"]["content"] };
        let in_subagent = line["isSidechain"] == true;
        if line["type"] == "assistant" {
            self.hand_over_queued();
            self.answer(line);
        } else if blocks(content, "tool_result").next().is_some() {
            if !in_subagent {
                self.keep_as_remark();
            }
            self.move_to(line);
            self.results(line, content);
        } else if !in_subagent {
            self.message(line, content);
        }
    }

    /// Takes the line's place and time for what follows.
    fn move_to(&mut self, line: &Value) {
        for (ours, theirs) in [("session_id", "sessionId"), ("cwd", "cwd")] {
            if line[theirs].is_string() {
                self.shared[ours] = line[theirs].clone();
            }
        }
        if let Some(branch) = line["gitBranch"].as_str().filter(|name| !["", "HEAD"].contains(name)) {
            self.branch = Some(branch.into());
        }
        if let Some(entrypoint) = line["entrypoint"].as_str() {
            self.entrypoint = entrypoint.into();
        }
        self.subagent = if line["isSidechain"] == true { label(line, "agentId") } else { None };
        self.at = time_of(line).unwrap_or(self.at);
    }

    /// Who writes this session's prompts and answers.
    fn sender(&self) -> Speaker {
        prompt::sender(&self.entrypoint, "")
    }

    /// Reads a line that stands in the user's name.
    fn message(&mut self, line: &Value, content: &Value) {
        let text = text_of(content);
        let has_attachment = blocks(content, "image").chain(blocks(content, "document")).next().is_some();
        if text.trim().is_empty() && !has_attachment {
            return;
        }
        self.queue.shown(&text);
        self.hand_over_queued();
        if text.starts_with(prompt::INTERRUPTION) {
            self.keep_as_remark();
        }
        self.close_turn();
        self.move_to(line);
        if line["isCompactSummary"] == true {
            self.compaction(&text);
            return;
        }

        let is_users = line["isMeta"] != true && (!is_queued(line) || is_from_user(&line["attachment"]));
        let is_scheduled = self.scheduled.contains(text.trim());
        let origin = if is_queued(line) { &line["attachment"]["origin"] } else { &line["origin"] };
        let sender = if is_scheduled {
            Speaker::Script
        } else if is_users && origin["kind"].as_str().is_none_or(|kind| kind == "human") {
            prompt::sender(&self.entrypoint, string(line, "promptSource"))
        } else {
            Speaker::Peer
        };
        let mut payload = json!({"prompt": text});
        if is_users && prompt::id_text(&text).is_some() {
            self.begin_prompt(line);
        } else {
            // The rest is the text of skills and reminders, of which only a message or a notification is worth having.
            let parts = prompt::part(&text, sender);
            if !is_scheduled && parts.peer.is_none() && parts.notifications.is_empty() {
                return;
            }
            let id = line["promptId"].as_str().or(line["uuid"].as_str());
            payload["prompt_id"] = id.map_or_else(|| self.at.to_string(), String::from).into();
        }
        self.fire_from(sender, "UserPromptSubmit", payload);
    }

    fn begin_prompt(&mut self, line: &Value) {
        let id = line["promptId"].as_str().or(line["uuid"].as_str());
        // Without an id it follows from the one before, so that a second import arrives at the same.
        let chained = || hex::encode(fingerprint(&[&self.shared.to_string()]));
        self.shared["prompt_id"] = id.map_or_else(chained, String::from).into();
        self.in_turn = true;
        if !is_queued(line) {
            self.queue.note_prompt();
            // These calls were cut short, and will get no result.
            self.calls.clear();
        }
    }

    fn compaction(&mut self, text: &str) {
        // Private text goes first, or a cut could part it from its opening tag.
        let public = private::strip(text);
        let summary = public.split_once("Summary:").map_or(&*public, |(_, summary)| summary);
        let summary = summary.split("\n\nIf you need specific details from before compaction").next();
        self.fire("PostCompact", json!({"compact_summary": summary}));
    }

    /// Records the messages that the model was handed in the middle of its work.
    fn hand_over_queued(&mut self) {
        for (text, at) in self.queue.take_handed_over() {
            let sender = if self.scheduled.contains(text.trim()) { Speaker::Script } else { self.sender() };
            let payload = json!({"prompt": text, "prompt_id": format!("queued {at}")});
            let Some(entry) = self.fire_from(sender, "UserPromptSubmit", payload) else { continue };
            entry.at = at;
            entry.has_hook = false;
            entry.begins_turn = false;
            entry.is_of_earlier_line = true;
            if let Some(Action::Prompt { text, speaker }) = entry.report.action.take() {
                entry.report.action = Some(Action::Said { text, speaker });
            }
        }
    }

    fn answer(&mut self, line: &Value) {
        let message = &line["message"];
        let in_subagent = line["isSidechain"] == true;
        if !in_subagent
            && self.last_message.as_ref().is_some_and(|last| last.id != string(message, "id"))
            && is_models(line)
        {
            self.keep_as_remark();
        }
        self.move_to(line);
        if !is_models(line) {
            return;
        }
        let text = text_of(&message["content"]);
        if !text.trim().is_empty() {
            let last = if in_subagent { &mut self.last_subagent_message } else { &mut self.last_message };
            match last {
                // One message can be spread over several lines.
                Some(last) if last.id == string(message, "id") => last.text += &format!("\n{text}"),
                _ => *last = Some(Message { id: string(message, "id").into(), text, at: self.at }),
            }
        }
        for call in blocks(&message["content"], "tool_use") {
            if in_subagent {
                self.last_subagent_message = None;
            } else {
                self.keep_as_remark();
            }
            self.calls.insert(string(call, "id").into(), call.clone());
        }
    }

    fn results(&mut self, line: &Value, content: &Value) {
        let is_alone = blocks(content, "tool_result").count() == 1;
        for result in blocks(content, "tool_result") {
            let Some(call) = self.calls.remove(string(result, "tool_use_id")) else { continue };
            if result["is_error"] == true {
                self.failure(&call, text_of(&result["content"]), line);
            } else {
                // The details are of one call, and do not say of which.
                let details = if is_alone { &line["toolUseResult"] } else { &Value::Null };
                self.success(&call, text_of(&result["content"]), details);
            }
        }
        let remark = text_of(content);
        if line["isMeta"] != true
            && remark != TOOL_LOADED
            && let Some((speaker, text)) = prompt::part(&remark, self.sender()).request
        {
            self.say(string(&content[0], "tool_use_id"), speaker, &text);
        }
    }

    fn failure(&mut self, call: &Value, error: String, line: &Value) {
        let was_denied = !line["toolDenialKind"].is_null();
        if error.starts_with(dialog::REFUSAL) {
            // An MCP server words its own errors, and could word one like a refusal.
            let may_be_forged = !was_denied && string(call, "name").starts_with("mcp__");
            let sender = if may_be_forged { Speaker::Peer } else { self.sender() };
            for (number, (speaker, text)) in dialog::said_in_refusal(&error, sender).iter().enumerate() {
                self.say(&format!("{}/{number}", string(call, "id")), *speaker, text);
            }
        } else if !was_denied && !error.starts_with("<tool_use_error>") {
            // A call that was denied, or whose input was refused, never ran.
            let mut payload = payload_of(call);
            payload["error"] = error.into();
            self.fire("PostToolUseFailure", payload);
        }
    }

    fn success(&mut self, call: &Value, text: String, details: &Value) {
        if call["name"] == "Agent" || call["name"] == "Task" {
            let subagent = details["agentId"].as_str().unwrap_or(string(call, "id"));
            self.fire_subagent_report(Some(subagent), &text_of(&details["content"]));
        }
        let mut payload = payload_of(call);
        payload["tool_response"] = if details.is_null() { text.into() } else { details.clone() };
        let scheduled = self.fire("PostToolUse", payload).map(|entry| entry.report.schedules.clone());
        self.scheduled.extend(scheduled.iter().flatten().map(|prompt| prompt.trim().into()));
    }

    fn fire_subagent_report(&mut self, subagent: Option<&str>, report: &str) {
        if subagent.is_some() && !report.trim().is_empty() {
            let payload = json!({"agent_id": subagent, "agent_type": "subagent", "last_assistant_message": report});
            self.fire(payload::SUBAGENT_STOP, payload);
        }
    }

    /// The agent's last message turns out not to have ended its turn.
    fn keep_as_remark(&mut self) {
        if let Some(Message { id, text, at }) = self.last_message.take() {
            self.subagent = None;
            if let Some(entry) = self.say(&id, Speaker::Agent, &text) {
                entry.at = at;
                entry.is_of_earlier_line = true;
            }
        }
    }

    fn close_turn(&mut self) {
        let Some(Message { text, at, .. }) = self.last_message.take() else { return };
        self.in_turn = false;
        self.subagent = None;
        if let Some(entry) = self.fire("Stop", json!({"last_assistant_message": text})) {
            entry.at = at;
            entry.is_of_earlier_line = true;
        }
    }

    fn say(&mut self, id: &str, speaker: Speaker, text: &str) -> Option<&mut Entry> {
        if text.trim().is_empty() {
            return None;
        }
        // No hook has a payload for this, so the barest one lends its place.
        let entry = self.fire("SessionEnd", json!({}))?;
        entry.report = entry.report.beside(SAID, Some(id.into()), Action::Said { text: text.trim().into(), speaker });
        entry.has_hook = false;
        Some(entry)
    }

    fn fire(&mut self, event: &str, payload: Value) -> Option<&mut Entry> {
        self.fire_from(self.sender(), event, payload)
    }

    /// Adds what the hook would have made of the payload.
    fn fire_from(&mut self, sender: Speaker, event: &str, mut payload: Value) -> Option<&mut Entry> {
        let fields = payload.as_object_mut()?;
        for (name, value) in self.shared.as_object()? {
            fields.entry(name).or_insert_with(|| value.clone());
        }
        fields.entry("cwd").or_insert_with(|| self.launch.to_string_lossy().into());
        fields.entry("agent_id").or_insert_with(|| self.subagent.clone().into());
        fields.insert("hook_event_name".into(), event.into());
        let mut report = payload::read_from(&payload, sender)?;
        report.set_launch(self.launch.clone());
        self.entries.push(Entry { branch: self.branch.clone(), ..Entry::hooked(report, self.at) });
        self.entries.last_mut()
    }
}

/// Claude Code also writes errors and placeholders in the model's name.
fn is_models(line: &Value) -> bool {
    line["isApiErrorMessage"] != true && line["message"]["model"] != "<synthetic>"
}

fn payload_of(call: &Value) -> Value {
    json!({"tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]})
}
