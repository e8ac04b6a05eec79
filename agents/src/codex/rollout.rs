//! A transcript of Codex, which calls it a rollout, as the hook payloads that were sent at the time. It also has what
//! the hooks lack: remarks between calls, and hosted searches.
//!
//! Newer versions write each finished step as an item. Older ones have only what the model sent and was sent.

use std::collections::HashMap;

use jiff::Timestamp;
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::outside;
use memward_protocol::record::Speaker;
use serde_json::{Value, json};

use super::payload::{self, Lookup};
use crate::fields::{flatten, items, label, string};
use crate::past::Origin;
use crate::report::Report;
use crate::transcript::{Entry, Message, Reader, time_of};
use crate::{json, shell, tool};

const SHELL_TOOLS: [&str; 3] = ["exec_command", "shell_command", "shell"];
/// These lines head the result of a command.
const EXIT_LABELS: [&str; 2] = ["Process exited with code ", "Exit code: "];
const STILL_RUNNING: &str = "Process running with session ID ";

pub struct Rollout {
    place: Report,
    at: Timestamp,
    branch: Option<String>,
    /// This is `None` until the line that describes the session has been read.
    sender: Option<Speaker>,
    turn: String,
    /// The prompt, until anything answers it. Some versions write it twice.
    last_prompt: Option<String>,
    last_message: Option<Message>,
    /// Each call that waits for its result, by id.
    calls: HashMap<String, Value>,
    /// Each command that has not ended, by the number that Codex gave its process.
    running: HashMap<String, Command>,
    /// The exit code of the command that is being reported.
    exit_code: Option<i64>,
    entries: Vec<Entry>,
}

struct Command {
    call_id: String,
    line: String,
    printed: String,
}

/// The session that started a subagent, from the line that describes the subagent's.
pub fn parent_of(meta: &Value) -> Option<&str> {
    meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"].as_str()
}

impl Lookup for Rollout {
    fn sender(&self, _: &Report, _: &Value) -> Speaker {
        self.sender.unwrap_or(Speaker::Script)
    }

    fn exit_code(&self, _: &Report, _: &Value) -> Option<i64> {
        self.exit_code
    }
}

impl Reader for Rollout {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        self.at = time_of(line).unwrap_or(self.at);
        let event = &line["payload"];
        if line["type"] == "session_meta" && self.sender.is_none() {
            self.begin_session(event);
        }
        let item = if event["type"] == "item_completed" { &event["item"] } else { event };
        let spoken = || String::from_iter(items(&item["content"]).map(|part| string(part, "text")));
        match string(item, "type") {
            "task_started" => self.begin_turn(item),
            "UserMessage" => self.prompt(spoken()),
            "user_message" => self.prompt(string(item, "message").into()),
            "AgentMessage" => self.message(spoken()),
            "agent_message" => self.message(string(item, "message").into()),
            "WebSearch" | "web_search_call" => self.mark(string(item, "type")),
            "CommandExecution" => self.command_item(item),
            "McpToolCall" => self.mcp_item(item),
            "function_call_output" | "custom_tool_call_output" => self.result(item),
            "task_complete" => self.end_turn(item["last_agent_message"].as_str()),
            "turn_aborted" | "FileChange" => self.keep_as_remark(),
            kind if kind.ends_with("_call") => {
                self.keep_as_remark();
                self.calls.insert(string(item, "call_id").into(), item.clone());
            }
            _ => {}
        }
        std::mem::take(&mut self.entries)
    }

    fn is_settled(&self) -> bool {
        self.last_message.is_none()
    }
}

impl Rollout {
    /// A reader for the session that `place` is from.
    pub fn new(place: Report) -> Self {
        Self {
            place,
            at: Timestamp::now(),
            branch: None,
            sender: Some(Speaker::Script),
            turn: String::new(),
            last_prompt: None,
            last_message: None,
            calls: HashMap::new(),
            running: HashMap::new(),
            exit_code: None,
            entries: Vec::new(),
        }
    }

    pub fn for_import(origin: &Origin) -> Self {
        Self { at: origin.written, sender: None, ..Self::new(origin.report()) }
    }

    pub fn finish(mut self) -> Vec<Entry> {
        if self.last_message.is_some() {
            self.end_turn(None);
        }
        self.entries
    }

    fn begin_session(&mut self, meta: &Value) {
        self.sender = Some(if meta["source"] == "exec" { Speaker::Script } else { Speaker::User });
        self.branch = label(&meta["git"], "branch");
        let Some(id) = label(meta, "id") else { return };
        match parent_of(meta) {
            Some(parent) => {
                self.place.session = label(meta, "session_id").filter(|root| *root != id).unwrap_or(parent.into());
                self.place.subagent = Some(id);
            }
            None => self.place.session = id,
        }
    }

    fn begin_turn(&mut self, event: &Value) {
        self.keep_as_remark();
        self.turn = string(event, "turn_id").into();
        self.last_prompt = None;
        self.calls.clear();
        self.entries.push(Entry::turn_start(&self.place, self.at));
    }

    fn prompt(&mut self, text: String) {
        if self.last_prompt.as_ref() == Some(&text) {
            return;
        }
        let mut fields = json!({"prompt": text});
        if self.turn.is_empty() {
            // The oldest versions mark neither end of a turn, and give it no id.
            if self.last_message.is_some() {
                self.end_turn(None);
            }
            fields["turn_id"] = self.at.to_string().into();
        }
        self.keep_as_remark();
        self.fire("UserPromptSubmit", fields);
        self.last_prompt = Some(text);
    }

    fn message(&mut self, text: String) {
        // Some versions write a message both as an item and as an event.
        if self.last_message.as_ref().is_none_or(|last| last.text != text) {
            self.keep_as_remark();
            self.last_message = Some(Message { id: self.at.to_string(), text, at: self.at });
            self.last_prompt = None;
        }
    }

    fn end_turn(&mut self, closing: Option<&str>) {
        let last = self.last_message.take();
        let closing = closing.or(last.as_ref().map(|last| last.text.as_str()));
        let mut fields = json!({"last_assistant_message": closing});
        if self.turn.is_empty() {
            fields["turn_id"] = self.at.to_string().into();
        }
        self.fire(if self.place.subagent.is_some() { "SubagentStop" } else { "Stop" }, fields);
    }

    /// Outside text was read in a way that fires no hook, and the answer would pass for the agent's own.
    fn mark(&mut self, name: &str) {
        self.keep_as_remark();
        let id = format!("{name} {}", self.at);
        self.push(Entry::unhooked(&self.place, &id, self.at, Action::Tool(ToolCall::mark(None))));
    }

    fn command_item(&mut self, item: &Value) {
        // The user ran this one with `!`.
        if item["source"] == "user_shell" {
            return;
        }
        self.exit_code = item["exit_code"].as_i64();
        let input = json!({"command": command_line(&item["command"])});
        self.finish_call(string(item, "id"), "Bash", input, item["aggregated_output"].clone());
    }

    fn mcp_item(&mut self, item: &Value) {
        let name = format!("mcp__{}__{}", string(item, "server"), string(item, "tool"));
        self.finish_call(string(item, "id"), &name, item["arguments"].clone(), item["result"].clone());
    }

    /// Reports a call that no item has reported.
    fn result(&mut self, result: &Value) {
        let id = string(result, "call_id");
        let Some(call) = self.calls.remove(id) else { return };
        let name = string(&call, "name");
        let arguments = json::parse(string(&call, "arguments").as_bytes()).unwrap_or_default();
        let output = flatten(&result["output"]);
        if SHELL_TOOLS.contains(&name) {
            let line = command_line(arguments.get("cmd").unwrap_or(&arguments["command"]));
            self.advance(Command { call_id: id.into(), line, printed: String::new() }, &output);
        } else if name == "write_stdin" {
            if let Some(command) = self.running.remove(&flatten(&arguments["session_id"])) {
                self.advance(command, &output);
            }
        } else if name == "apply_patch" {
            let patch = call.get("input").unwrap_or(&arguments["input"]);
            self.finish_call(id, name, json!({"command": patch}), output.into());
        } else if !name.is_empty() {
            let name = match string(&call, "namespace").trim_end_matches('_') {
                server if server.starts_with("mcp__") => format!("{server}__{name}"),
                _ => name.into(),
            };
            self.finish_call(id, &name, arguments, result["output"].clone());
        }
    }

    /// Reports the command if `output` is the last of it. Otherwise a call of `write_stdin` will bring more.
    fn advance(&mut self, mut command: Command, output: &str) {
        let (heading, printed) = output.split_once("\nOutput:\n").unwrap_or(("", output));
        let wrapped = json::parse(output.as_bytes()).unwrap_or_default();
        command.printed.push_str(wrapped["output"].as_str().unwrap_or(printed));
        if let Some(number) = heading.lines().find_map(|line| line.strip_prefix(STILL_RUNNING)) {
            // The agent has read what was printed so far, even if the command never ends.
            if outside::reads_outside(&tool::call("Bash", ToolClass::Shell, command.line.clone(), String::new())) {
                self.mark(&command.call_id);
            }
            self.running.insert(number.trim().into(), command);
            return;
        }
        let code_in = |line: &str| EXIT_LABELS.iter().find_map(|label| line.strip_prefix(label)?.parse().ok());
        self.exit_code = heading.lines().find_map(code_in).or(wrapped["metadata"]["exit_code"].as_i64());
        self.finish_call(&command.call_id, "Bash", json!({"command": command.line}), command.printed.into());
    }

    fn finish_call(&mut self, id: &str, name: &str, input: Value, response: Value) {
        self.keep_as_remark();
        self.calls.remove(id);
        self.running.retain(|_, command| command.call_id != id);
        let fields = json!({"tool_use_id": id, "tool_name": name, "tool_input": input, "tool_response": response});
        self.fire("PostToolUse", fields);
    }

    /// The agent's last message turns out not to have ended its turn. Of a subagent only the report is kept.
    fn keep_as_remark(&mut self) {
        if let Some(message) = self.last_message.take()
            && self.place.subagent.is_none()
        {
            self.push(message.into_remark(&self.place));
        }
    }

    fn fire(&mut self, event_name: &str, mut fields: Value) {
        if fields["turn_id"].is_null() {
            fields["turn_id"] = self.turn.as_str().into();
        }
        fields["agent_id"] = self.place.subagent.clone().into();
        if let Some(report) = payload::read_with(&self.place.payload(event_name, fields), self) {
            // Only the line that starts a task begins a turn, since a prompt may also steer one that is under way.
            self.push(Entry {
                begins_turn: self.turn.is_empty() && event_name == "UserPromptSubmit",
                ..Entry::hooked(report, self.at)
            });
        }
    }

    fn push(&mut self, entry: Entry) {
        self.entries.push(Entry { branch: self.branch.clone(), ..entry });
    }
}

/// A command as the model wrote it, without the shell that Codex wraps around it.
fn command_line(command: &Value) -> String {
    let words = Vec::from_iter(items(command).filter_map(Value::as_str));
    match words[..] {
        [] => command.as_str().unwrap_or_default().into(),
        [_, "-lc" | "-c", script] => script.into(),
        _ => Vec::from_iter(words.into_iter().map(shell::quote)).join(" "),
    }
}
