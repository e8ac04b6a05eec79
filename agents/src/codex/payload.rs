//! Codex's hook payloads.

use std::path::Path;

use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use serde_json::Value;

use super::{patch, shell};
use crate::fields::{flatten, label, string};
use crate::report::{self, Report};
use crate::tool;

/// Tools that only steer Codex itself.
const BOOKKEEPING: &[&str] = &["update_plan", "request_user_input", "tool_search", "view_image", "send_input", "wait"];

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = Report::from_shared_fields(payload)?;
    let text = |key| string(payload, key).to_string();
    report.id = label(payload, "turn_id");
    report.subagent = label(payload, "agent_id");
    report.starts_subagent = report.event_name == "SubagentStart";
    report.action = match report.event_name.as_str() {
        "SessionStart" => Some(report::session_start(payload)),
        // A subagent's prompt was written by the agent, not the user.
        "UserPromptSubmit" if report.subagent.is_some() => None,
        "UserPromptSubmit" => Some(Action::Prompt { text: text("prompt"), speaker: Speaker::User }),
        "PostToolUse" => {
            // Some providers number the calls of each turn from one.
            report.id = label(payload, "tool_use_id").map(|call| text("turn_id") + &call);
            tool_call(payload, &report.cwd).map(Action::Tool)
        }
        "Stop" => Some(Action::TurnEnd { message: text("last_assistant_message"), files: Default::default() }),
        "SubagentStart" => None,
        "SubagentStop" => Some(Action::SubagentEnd { message: text("last_assistant_message") }),
        "SessionEnd" => Some(Action::SessionEnd),
        _ => return None,
    };
    Some(report)
}

fn tool_call(payload: &Value, cwd: &Path) -> Option<ToolCall> {
    let name = label(payload, "tool_name")?;
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    match tool::mcp_server(&name) {
        Some(server) if tool::is_our_server(&server) => None,
        Some(server) => Some(ToolCall {
            server: Some(server),
            failed: response["isError"] == true,
            ..tool::call(&name, ToolClass::Mcp, flatten(input), flatten(response))
        }),
        None => Some(built_in_call(&name, input, flatten(response), cwd)),
    }
}

fn built_in_call(name: &str, input: &Value, output: String, cwd: &Path) -> ToolCall {
    let command = string(input, "command");
    match name {
        "Bash" => ToolCall {
            files: shell::files_shown(command, cwd).into_iter().map(|path| (path, None)).collect(),
            failed: shell::looks_failed(command, &output),
            ..tool::call(name, ToolClass::Shell, command.into(), output)
        },
        "apply_patch" => patch::call(name, command, &output, cwd),
        _ if is_bookkeeping(name) => tool::call(name, ToolClass::Internal, flatten(input), String::new()),
        _ => tool::call(name, ToolClass::Unknown, flatten(input), output),
    }
}

fn is_bookkeeping(name: &str) -> bool {
    BOOKKEEPING.contains(&name) || name.ends_with("_agent")
}
