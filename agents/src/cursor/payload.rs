//! Cursor's hook payloads.

use std::path::{Path, PathBuf};

use memward_config::paths;
use memward_protocol::event::{Action, Outcome, StartSource, ToolCall, ToolClass};
use memward_protocol::fingerprint;
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::edited_file::{self, EditedFile};
use crate::fields::{flatten, items, label, string};
use crate::report::{self, Report};
use crate::{diff, json, tool, transcript, wrapper};

/// `postToolUse` tells of the same commands and MCP calls as their own events do, and has a command's exit code.
const UNUSED_EVENTS: &[&str] = &[
    "afterAgentThought",
    "afterMCPExecution",
    "afterShellExecution",
    "beforeMCPExecution",
    "beforeReadFile",
    "beforeShellExecution",
    "preCompact",
    "preToolUse",
    "subagentStart",
];
/// Tools that only steer Cursor itself.
const BOOKKEEPING: &[&str] = &["AskQuestion", "Await", "CreatePlan", "SwitchMode", "Task", "TodoWrite"];

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = place(payload)?;
    report.id = label(payload, "generation_id");
    report.action = match report.event_name.as_str() {
        "sessionStart" => {
            report.id = Some(report.session.clone());
            Some(Action::SessionStart { resumed: false, source: Some(StartSource::Startup) })
        }
        "beforeSubmitPrompt" => {
            let text = string(payload, "prompt");
            Some(Action::Prompt { text: text.trim().into(), speaker: wrapper::speaker_of(text, Speaker::User) })
        }
        "postToolUse" | "postToolUseFailure" => {
            let call = tool_call(&label(payload, "tool_name")?, payload, &report.cwd);
            report.id = label(payload, "tool_use_id");
            (payload["failure_type"] != "permission_denied").then_some(Action::Tool(call))
        }
        "afterFileEdit" => Some(Action::Tool(edit("Write", payload, &report.cwd))),
        "afterAgentResponse" => Some(transcript::remark(string(payload, "text"))),
        "subagentStop" => {
            report.subagent = label(payload, "subagent_id");
            Some(Action::SubagentEnd { message: string(payload, "summary").into() })
        }
        "stop" => {
            // Only the first of two hooks finds the closing message new in the transcript.
            report.id_text = Some(String::new());
            Some(report::turn_end(""))
        }
        "sessionEnd" => Some(Action::SessionEnd),
        name if UNUSED_EVENTS.contains(&name) => None,
        _ => return None,
    };
    if let Some(Action::Tool(call)) = &report.action
        && call.class == ToolClass::Edit
        && !call.failed
    {
        report.id = Some(edit_id(call, payload, &report.cwd));
    }
    Some(report)
}

/// A hook does not run in the project, and its `cwd` is often missing or empty. A chat with no folder open has none.
fn place(payload: &Value) -> Option<Report> {
    let session = label(payload, "conversation_id").or_else(|| label(payload, "session_id"))?;
    let absolute = |value: &Value| value.as_str().map(PathBuf::from).filter(|path| path.is_absolute());
    let cwd = absolute(&payload["cwd"]);
    let launch = absolute(&payload["workspace_roots"][0]).or(cwd.clone()).or_else(std::env::home_dir)?;
    let mut report = Report::new(label(payload, "hook_event_name")?, session, launch);
    report.cwd = cwd.map_or(report.cwd, |cwd| paths::resolve(&cwd));
    report.transcript = absolute(&payload["transcript_path"]);
    Some(report)
}

/// `afterFileEdit` and `postToolUse` both tell of an edit, and share nothing but the file as it has left it.
fn edit_id(edit: &ToolCall, payload: &Value, cwd: &Path) -> String {
    let path = cwd.join(edit.files.keys().next().map_or("", String::as_str));
    let text = EditedFile::read(&path).public;
    hex::encode(fingerprint(&[string(payload, "generation_id"), &path.to_string_lossy(), &text]))
}

fn tool_call(name: &str, payload: &Value, cwd: &Path) -> ToolCall {
    let input = unwrapped(&payload["tool_input"]);
    let result = unwrapped(&payload["tool_output"]);
    let call = |class, input, output| tool::call(name, class, input, output);
    let mut call = match name {
        "Shell" => command(name, &input, &result),
        "Read" => tool::on_file(call(ToolClass::Read, String::new(), flatten(&result["content"])), path_in(&input)),
        "Write" | "Edit" | "StrReplace" | "Delete" => edit(name, &input, cwd),
        "Grep" | "Glob" | "List" | "SemanticSearch" | "ReadLints" => {
            call(ToolClass::Search, flatten(&input), flatten(&result))
        }
        "WebSearch" | "WebFetch" | "Fetch" => call(ToolClass::Web, flatten(&input), flatten(&result)),
        _ if BOOKKEEPING.contains(&name) => call(ToolClass::Internal, flatten(&input), String::new()),
        // The name does not say whose tool it is, so memward's own count as outside text too.
        _ if name.starts_with("MCP:") => call(ToolClass::Mcp, flatten(&input), flatten(&result)),
        _ => call(ToolClass::Unknown, flatten(&input), flatten(&result)),
    };
    if let Some(error) = payload["error_message"].as_str() {
        tool::fail(&mut call, error);
        let was_stopped = payload["is_interrupt"] == true || payload["failure_type"] == "timeout";
        call.ending = (was_stopped && call.class == ToolClass::Shell).then_some(Outcome::Interrupted);
    }
    call
}

/// Cursor sends a tool's result, and some inputs, as JSON inside a string.
fn unwrapped(value: &Value) -> Value {
    value.as_str().and_then(|text| json::parse(text.as_bytes())).unwrap_or_else(|| value.clone())
}

fn path_in(input: &Value) -> &str {
    input["file_path"].as_str().unwrap_or(string(input, "path"))
}

fn command(name: &str, input: &Value, result: &Value) -> ToolCall {
    let streams = ["output", "stdout", "stderr"].map(|stream| result[stream].clone());
    let output = result.as_str().map_or_else(|| flatten(&streams.into()), String::from);
    let mut call = tool::call(name, ToolClass::Shell, string(input, "command").into(), output);
    tool::settle(&mut call, result["exitCode"].as_i64().unwrap_or(0));
    call
}

fn edit(name: &str, input: &Value, cwd: &Path) -> ToolCall {
    let path = path_in(input);
    let listed = Vec::from_iter(items(&input["edits"]).chain([input]).filter(|edit| edit["new_string"].is_string()));
    let edits = Vec::from_iter(listed.iter().map(|edit| (string(edit, "old_string"), string(edit, "new_string"))));
    let diff = match input["content"].as_str() {
        Some(content) => diff::rewrite("", content),
        None => edited_file::replacements(&cwd.join(path), &edits),
    };
    tool::on_file(tool::call(name, ToolClass::Edit, diff, String::new()), path)
}
