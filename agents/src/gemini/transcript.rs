//! A transcript of Gemini CLI as the hook payloads that were sent at the time, and the remarks between them.
//!
//! It is a log of changes: a message is written again, under its id, as its calls advance.

use std::collections::HashSet;

use jiff::Timestamp;
use memward_protocol::event::{Action, ToolCall};
use serde_json::{Value, json};

use super::payload;
use crate::fields::{items, string};
use crate::report::Report;
use crate::transcript::{Entry, Message, Reader, time_of};

/// Gemini CLI says these in the user's name: at the start, and when the model stops too early.
const CONTEXT_TAG: &str = "<session_context>";
const NUDGE: &str = "Please continue.";

pub struct Chat {
    place: Report,
    at: Timestamp,
    last_message: Option<Message>,
    /// The ids of the prompts, remarks and calls that have been told, whose later copies say nothing new.
    told: HashSet<String>,
    entries: Vec<Entry>,
}

impl Chat {
    /// A reader for the session that `place` is from. `at` stands in until a line gives its own time.
    pub fn new(place: Report, at: Timestamp) -> Self {
        Self { place, at, last_message: None, told: HashSet::new(), entries: Vec::new() }
    }

    pub fn finish(mut self) -> Vec<Entry> {
        self.end_turn();
        self.entries
    }

    fn answer(&mut self, line: &Value, id: &str, text: String) {
        if !self.told.contains(id) {
            if self.last_message.as_ref().is_some_and(|last| last.id != id) {
                self.keep_as_remark();
            }
            self.last_message = Some(Message { id: id.into(), text, at: self.at });
            if items(&line["toolCalls"]).next().is_some() {
                self.keep_as_remark();
            }
        }
        for call in items(&line["toolCalls"]) {
            let id = format!("{id}/{}", string(call, "id"));
            if matches!(string(call, "status"), "success" | "error") && self.told.insert(id.clone()) {
                if call["name"] == "invoke_agent" {
                    self.mark_for_subagent(&id);
                }
                self.fire("AfterTool", &id, time_of(call).unwrap_or(self.at), payload_of(call));
            }
        }
    }

    /// A subagent's calls reach the hooks but not this transcript, so an import must assume that it read outside text.
    fn mark_for_subagent(&mut self, id: &str) {
        let mark = self.place.beside("AfterTool", Some(format!("{id}/mark")), Action::Tool(ToolCall::mark(None)));
        self.entries.push(Entry::hooked(mark, self.at));
    }

    fn keep_as_remark(&mut self) {
        let Some(message) = self.last_message.take() else { return };
        self.told.insert(message.id.clone());
        if !message.text.trim().is_empty() {
            self.entries.push(message.into_remark(&self.place));
        }
    }

    fn end_turn(&mut self) {
        if let Some(Message { id, text, at }) = self.last_message.take() {
            self.fire("AfterAgent", &id, at, json!({"prompt_response": text}));
            self.told.insert(id);
        }
    }

    /// The hooks give no ids, but a second import must know what the first has stored.
    fn fire(&mut self, event_name: &str, id: &str, at: Timestamp, fields: Value) {
        let Some(mut report) = payload::read(&self.place.payload(event_name, fields)) else { return };
        report.id = Some(id.into());
        for further in &mut report.further {
            further.id.get_or_insert_with(|| id.into());
        }
        self.entries.push(Entry::hooked(report, at));
    }
}

impl Reader for Chat {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        self.at = time_of(line).unwrap_or(self.at);
        let id = string(line, "id");
        let text = text_of(&line["content"]);
        // A user's line without text brings the results of calls.
        let is_typed = !text.is_empty() && text != NUDGE && !text.starts_with(CONTEXT_TAG);
        if line["type"] == "gemini" {
            self.answer(line, id, text);
        } else if line["type"] == "user" && is_typed && self.told.insert(id.into()) {
            self.end_turn();
            self.fire("BeforeAgent", id, self.at, json!({"prompt": text}));
        }
        std::mem::take(&mut self.entries)
    }

    fn is_settled(&self) -> bool {
        self.last_message.is_none()
    }

    fn closing_message(&self) -> Option<&str> {
        self.last_message.as_ref().map(|message| message.text.trim()).filter(|text| !text.is_empty())
    }
}

fn text_of(content: &Value) -> String {
    let spoken = items(content).filter(|part| part["thought"] != true).map(|part| string(part, "text"));
    content.as_str().into_iter().chain(spoken).collect()
}

fn payload_of(call: &Value) -> Value {
    let result = &call["result"][0]["functionResponse"]["response"];
    let mut response = json!({"llmContent": result["output"], "returnDisplay": call["resultDisplay"]});
    if call["status"] == "error" {
        response["error"] = json!({"message": result["error"]});
    }
    let mut fields = json!({"tool_name": call["name"], "tool_input": call["args"], "tool_response": response});
    // An MCP tool is shown as "search (docs MCP Server)".
    if let Some((_, server)) =
        string(call, "displayName").strip_suffix(" MCP Server)").and_then(|name| name.rsplit_once(" ("))
    {
        fields["mcp_context"] = json!({"server_name": server});
    }
    fields
}
