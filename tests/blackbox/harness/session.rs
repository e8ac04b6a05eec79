//! A Claude Code session without Claude Code: its hook calls, in the shapes that the real one sends.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::run::parse;
use super::{Run, Sandbox};

pub struct Session<'a> {
    sandbox: &'a Sandbox,
    id: String,
    folder: PathBuf,
    env: Vec<(String, String)>,
    prompt: AtomicU64,
}

/// What a hook told the agent.
#[derive(Debug, Default)]
pub struct HookOutput {
    /// For the model.
    pub context: String,
    /// For the user.
    pub message: String,
}

impl HookOutput {
    /// Runs a hook and holds it to the agents' contract: exit 0, and nothing or strict JSON with known keys.
    #[track_caller]
    pub fn of(hook: Run, event: &str) -> Self {
        let stdout = hook.text();
        if stdout.is_empty() {
            return Self::default();
        }
        let output = parse(&stdout);
        for key in output.as_object().expect("a hook prints an object").keys() {
            assert!(["hookSpecificOutput", "systemMessage"].contains(&key.as_str()), "unknown key in {output}");
        }
        if let Some(specific) = output.get("hookSpecificOutput") {
            assert_eq!(specific["hookEventName"], event);
            // Context makes a stopping agent continue, and fails validation around compaction.
            assert!(!event.ends_with("Stop") && !event.ends_with("Compact"), "{event} printed {output}");
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            context: text(&output["hookSpecificOutput"]["additionalContext"]),
            message: text(&output["systemMessage"]),
        }
    }
}

impl Sandbox {
    /// A session launched in the project.
    pub fn session(&self, id: &str) -> Session<'_> {
        self.session_in(id, &self.shop)
    }

    pub fn session_in(&self, id: &str, folder: &Path) -> Session<'_> {
        let prompt = AtomicU64::new(next_id());
        Session { sandbox: self, id: id.into(), folder: folder.into(), env: Vec::new(), prompt }
    }
}

impl Session<'_> {
    /// Adds a variable to the agent's environment, which its hooks inherit.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// The hook command, with no input yet.
    pub fn hook(&self) -> Run {
        let hook = self.sandbox.memward(&["hook", "claude-code"]).cwd(&self.folder);
        self.env.iter().fold(hook.env("CLAUDE_PROJECT_DIR", &self.folder), |hook, (name, value)| hook.env(name, value))
    }

    /// The fields that every event has, overlaid with `fields`.
    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let mut payload = json!({
            "session_id": self.id,
            "transcript_path": self.sandbox.home.join(format!("{}.jsonl", self.id)),
            "cwd": self.folder,
            "hook_event_name": event,
        });
        if event != "SessionStart" {
            payload["prompt_id"] = format!("prompt-{}", self.prompt.load(Ordering::Relaxed)).into();
        }
        if event.starts_with("PostToolUse") {
            payload["tool_use_id"] = format!("toolu_{:06}", next_id()).into();
        }
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload
    }

    #[track_caller]
    pub fn send(&self, payload: &Value) -> HookOutput {
        HookOutput::of(self.hook().stdin(payload.to_string()), payload["hook_event_name"].as_str().unwrap())
    }

    #[track_caller]
    pub fn fire(&self, event: &str, fields: Value) -> HookOutput {
        self.send(&self.payload(event, fields))
    }

    pub fn start(&self) -> HookOutput {
        self.fire("SessionStart", json!({"source": "startup"}))
    }

    pub fn prompt(&self, text: &str) -> HookOutput {
        self.prompt.store(next_id(), Ordering::Relaxed);
        self.fire("UserPromptSubmit", json!({"prompt": text}))
    }

    pub fn tool(&self, name: &str, input: Value, response: Value) -> HookOutput {
        self.fire("PostToolUse", json!({"tool_name": name, "tool_input": input, "tool_response": response}))
    }

    pub fn read(&self, path: &str, content: &str) -> HookOutput {
        let file = self.folder.join(path);
        let response = json!({"type": "text", "file": {"filePath": file, "content": content}});
        self.tool("Read", json!({"file_path": file}), response)
    }

    pub fn write(&self, path: &str, content: &str) -> HookOutput {
        let file = self.folder.join(path);
        let response = json!({"type": "create", "filePath": file, "content": content, "structuredPatch": []});
        self.tool("Write", json!({"file_path": file, "content": content}), response)
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> HookOutput {
        let file = self.folder.join(path);
        let patch = json!([{"oldStart": 1, "newStart": 1, "lines": [format!("-{old}"), format!("+{new}")]}]);
        let response = json!({"filePath": file, "oldString": old, "newString": new, "originalFile": old, "structuredPatch": patch});
        self.tool("Edit", json!({"file_path": file, "old_string": old, "new_string": new}), response)
    }

    pub fn shell(&self, command: &str, stdout: &str) -> HookOutput {
        self.tool("Bash", json!({"command": command}), json!({"stdout": stdout, "stderr": "", "interrupted": false}))
    }

    pub fn shell_fails(&self, command: &str, output: &str) -> HookOutput {
        let error = format!("Exit code 1\n{output}");
        let call =
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "error": error, "is_interrupt": false});
        self.fire("PostToolUseFailure", call)
    }

    /// Delivers a remark between two calls, as the hook does once it has read the transcript.
    pub fn says(&self, text: &str) {
        let said = json!({"kind": "said", "speaker": "agent", "text": text});
        let mut event = self.sandbox.event(&self.id, &format!("said-{}", next_id()), said);
        event["folder"] = json!(self.folder);
        assert_eq!(self.sandbox.deliver(&[event]).status, 200);
    }

    pub fn stop(&self, closing_message: &str) -> HookOutput {
        self.fire("Stop", json!({"stop_hook_active": false, "last_assistant_message": closing_message}))
    }

    pub fn end(&self) -> HookOutput {
        self.fire("SessionEnd", json!({"reason": "other"}))
    }

    /// A whole turn of three events: the request, one edit and the closing message.
    pub fn turn(&self, request: &str, edited: &str, closing_message: &str) {
        self.prompt(request);
        self.edit(edited, "before()", "after()");
        self.stop(closing_message);
    }
}

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
