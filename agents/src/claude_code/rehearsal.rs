//! Invented hook payloads, with which setup and the demo play Claude Code's part.

use std::path::Path;

use serde_json::{Value, json};

pub use super::payload::LAUNCH_VARIABLE;

pub fn prompt(text: &str) -> Value {
    json!({"hook_event_name": "UserPromptSubmit", "prompt": text})
}

pub fn edit(file: &str, old: &str, new: &str) -> Value {
    let input = json!({"file_path": file, "old_string": old, "new_string": new});
    json!({"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": input, "tool_response": {}})
}

/// Places a payload in a session and a project, and makes the path of its file absolute.
pub fn complete(payload: &mut Value, session: &str, project: &Path) {
    payload["session_id"] = session.into();
    payload["cwd"] = project.to_string_lossy().into();
    if let Some(Value::String(path)) = payload.pointer_mut("/tool_input/file_path") {
        *path = project.join(&path).to_string_lossy().into();
    }
}
