//! OpenCode's tool calls.

use std::path::Path;

use memward_protocol::event::{Action, Outcome, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::fields::{flatten, items, label, string};
use crate::report::Report;
use crate::{diff, edited_file, patch, tool, wrapper};

/// Tools that only steer OpenCode itself.
const BOOKKEEPING: &[&str] = &["invalid", "plan_enter", "plan_exit", "question", "skill", "todoread", "todowrite"];
const REFUSAL: &str = "The user rejected permission to use this specific tool call";
const FEEDBACK: &str = " with the following feedback: ";

/// A tool of an MCP server is named `SERVER_TOOL`, and either part may have further underscores. A past session does
/// not list its `servers`, so there only memward's own is recognised.
pub fn server_of(name: &str, servers: &Value) -> Option<String> {
    let spelled = |server: &str| server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let known = items(servers).filter_map(Value::as_str).chain(["memward"]).map(spelled);
    known.filter(|server| name.starts_with(&format!("{server}_"))).max_by_key(String::len)
}

/// Adds to `report` what else the call tells. Returns `None` for a call that was refused, or was to memward itself.
pub fn read(
    report: &mut Report,
    name: &str,
    server: Option<String>,
    state: &Value,
    sender: Speaker,
) -> Option<ToolCall> {
    let mut call = call(name, server, state, &report.cwd)?;
    let Some(error) = state["error"].as_str() else {
        add_what_the_call_tells(report, name, state, sender);
        return Some(call);
    };
    // An MCP server or a web page words its own errors, and could word one like a refusal.
    if let Some(rest) = error.strip_prefix(REFUSAL)
        && !matches!(call.class, ToolClass::Mcp | ToolClass::Web | ToolClass::Unknown)
    {
        report.add_said(sender, rest.strip_prefix(FEEDBACK).unwrap_or_default());
        return None;
    }
    tool::fail(&mut call, error);
    if call.class == ToolClass::Shell && state["metadata"]["interrupted"] == true {
        call.ending = Some(Outcome::Interrupted);
    }
    Some(call)
}

fn add_what_the_call_tells(report: &mut Report, name: &str, state: &Value, sender: Speaker) {
    let metadata = &state["metadata"];
    if name == "question" {
        for (question, answer) in items(&state["input"]["questions"]).zip(items(&metadata["answers"])) {
            report.add_answer(string(question, "question"), sender, &flatten(answer));
        }
    }
    if name == "task"
        && let Some(message) = wrapper::element(string(state, "output"), "task_result")
    {
        let subagent = label(metadata, "sessionId");
        let end =
            report.beside("SubagentStop", subagent.clone(), Action::SubagentEnd { message: message.trim().into() });
        report.further.push(Report { subagent, ..end });
    }
}

fn call(name: &str, server: Option<String>, state: &Value, cwd: &Path) -> Option<ToolCall> {
    let input = &state["input"];
    let metadata = &state["metadata"];
    let path = string(input, "filePath");
    // While it runs, an MCP tool's result is a list of parts.
    let output = flatten(state.get("output").unwrap_or(&state["content"]));
    let call = |class, input, output| tool::call(name, class, input, output);
    let edit = |diff| tool::on_file(call(ToolClass::Edit, diff, String::new()), path);
    Some(match name {
        "read" => {
            let text = metadata["display"]["text"].as_str().map_or(output, String::from);
            tool::on_file(call(ToolClass::Read, String::new(), text), path)
        }
        "edit" => edit(edited_file::replacements(
            &cwd.join(path),
            &[(string(input, "oldString"), string(input, "newString"))],
        )),
        "write" => edit(diff::rewrite("", string(input, "content"))),
        "apply_patch" => patch::call(name, string(input, "patchText"), cwd),
        "bash" => {
            let mut command = call(ToolClass::Shell, string(input, "command").into(), output.trim_end().into());
            // A command that timed out or was stopped has a null in place of its code.
            if let Some(exit) = metadata.get("exit") {
                tool::settle(&mut command, exit.as_i64().unwrap_or(-1));
            }
            command
        }
        "grep" | "glob" | "list" | "lsp" => call(ToolClass::Search, flatten(input), output),
        "webfetch" | "websearch" | "codesearch" => call(ToolClass::Web, flatten(input), output),
        "task" => call(ToolClass::Internal, string(input, "description").into(), String::new()),
        _ if BOOKKEEPING.contains(&name) => call(ToolClass::Internal, flatten(input), String::new()),
        _ => match server {
            Some(server) => tool::mcp_call(name, &server, input, output)?,
            None => call(ToolClass::Unknown, flatten(input), output),
        },
    })
}
