//! What the agents send and write becomes a conversation, with the right speaker and the true outcome.

mod live;
mod past;
mod payloads;

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::Sandbox;

const FINDING: &str = "Found it: the okapi client retries on its own, so our wrapper multiplies the attempts.";
const CLOSING: &str = "The wrapper no longer retries, and the gateway accepts our calls again.";
const RULE: &str = "From now on, always run the migration tests before you commit.";

/// Every passage as `speaker: text`, in the order in which they were said.
fn conversation(sandbox: &Sandbox) -> Vec<String> {
    let mut passages = sandbox.records_of("passage");
    passages.sort_by_key(|passage| passage["created_at"].as_str().unwrap().parse::<Timestamp>().unwrap());
    let line = |passage: &Value| {
        let speaker = passage["speaker"].as_str().or(passage["origin"].as_str()).unwrap();
        format!("{speaker}: {}", passage["narrative"].as_str().unwrap().trim())
    };
    passages.iter().map(line).collect()
}

/// The speakers of the passages that hold `words`.
fn speakers_of(sandbox: &Sandbox, words: &str) -> Vec<String> {
    let lines = conversation(sandbox).into_iter().filter(|line| line.contains(words));
    lines.map(|line| line.split(':').next().unwrap().into()).collect()
}

/// A transcript of Claude Code's session "one", which grows on disk line by line.
struct Transcript<'a> {
    sandbox: &'a Sandbox,
    file: String,
    lines: Vec<Value>,
    /// The `uuid` that the next line follows.
    parent: Value,
    /// Fields that every further line gets.
    shared: Value,
}

impl<'a> Transcript<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        Self::at(sandbox, "~/.claude/projects/-shop/one.jsonl")
    }

    fn at(sandbox: &'a Sandbox, file: &str) -> Self {
        let shared = json!({"sessionId": "one", "cwd": sandbox.shop});
        Self { sandbox, file: file.into(), lines: Vec::new(), parent: Value::Null, shared }
    }

    fn path(&self) -> PathBuf {
        self.sandbox.path(&self.file)
    }

    /// Adds a line that is no part of the chain.
    fn note(&mut self, mut line: Value) {
        for (name, value) in self.shared.as_object().unwrap() {
            line[name] = value.clone();
        }
        line["timestamp"] = json!(Timestamp::now().to_string());
        self.lines.push(line);
        self.sandbox.write(&self.file, String::from_iter(self.lines.iter().map(|line| format!("{line}\n"))));
    }

    /// Returns the line's `uuid`.
    fn add(&mut self, mut line: Value) -> Value {
        let id = json!(format!("{}-{}", self.file, self.lines.len()));
        line["uuid"] = id.clone();
        line["parentUuid"] = std::mem::replace(&mut self.parent, id.clone());
        self.note(line);
        id
    }

    fn user(&mut self, text: &str) -> Value {
        self.add(json!({"type": "user", "message": {"content": text}}))
    }

    fn says(&mut self, text: &str) -> Value {
        let id = format!("message-{}", self.lines.len());
        self.add(json!({"type": "assistant", "message": {"id": id, "content": [{"type": "text", "text": text}]}}))
    }

    /// Returns the call's id.
    fn begins_call(&mut self, name: &str, input: Value) -> String {
        let id = format!("call-{}-{}", self.file, self.lines.len());
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        self.add(json!({"type": "assistant", "message": {"id": id, "content": [block]}}));
        id
    }

    fn ends_call(&mut self, id: &str, details: Value) {
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": "ok"});
        self.add(json!({"type": "user", "message": {"content": [block]}, "toolUseResult": details}));
    }

    fn calls(&mut self, name: &str, input: Value, details: Value) {
        let id = self.begins_call(name, input);
        self.ends_call(&id, details);
    }

    fn refused(&mut self, name: &str, reason: &str) {
        let id = self.begins_call(name, json!({}));
        let text = format!("The user doesn't want to proceed. To tell you how to proceed, the user said:\n{reason}");
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": true});
        self.add(json!({"type": "user", "message": {"content": [block]}}));
    }

    /// Says something between two calls.
    fn remarks(&mut self, text: &str) {
        self.says(text);
        self.calls("Glob", json!({"pattern": "*.py"}), json!({}));
    }

    fn queue(&mut self, operation: &str, content: Option<&str>) {
        self.note(json!({"type": "queue-operation", "operation": operation, "content": content}));
    }
}

fn notification(task: &str, status: &str, more: &str) -> String {
    format!("<task-notification>\n<task-id>{task}</task-id>\n<status>{status}</status>\n{more}</task-notification>")
}
