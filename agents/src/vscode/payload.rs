//! VS Code's hook payloads. The events are Claude Code's, and the tools are its own.

use std::path::Path;

use memward_protocol::event::{Action, Outcome, StartSource, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::fields::{flatten, items, label, string};
use crate::report::{self, Report};
use crate::{diff, edited_file, patch, tool, wrapper};

const SEARCHES: &[&str] = &[
    "file_search",
    "get_changed_files",
    "get_errors",
    "grep_search",
    "list_code_usages",
    "list_dir",
    "read_project_structure",
    "search_workspace_symbols",
    "semantic_search",
    "test_search",
];
/// Tools that only steer VS Code itself.
const BOOKKEEPING: &[&str] = &[
    "create_directory",
    "kill_terminal",
    "manage_todo_list",
    "memory",
    "runSubagent",
    "tool_search",
    "vscode_askQuestions",
];
const EXIT_LABEL: &str = "Command exited with code ";

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = Report::from_shared_fields(payload)?;
    // It may run two agents' hooks for one event, which the time then shows to be one.
    report.id = label(payload, "tool_use_id").or_else(|| label(payload, "timestamp"));
    report.subagent = label(payload, "agent_id");
    report.starts_subagent = report.event_name == "SubagentStart";
    report.action = match report.event_name.as_str() {
        "SessionStart" => Some(Action::SessionStart { resumed: false, source: Some(StartSource::Startup) }),
        "UserPromptSubmit" if report.subagent.is_some() => None,
        "UserPromptSubmit" => {
            let text = string(payload, "prompt");
            Some(Action::Prompt { text: text.trim().into(), speaker: wrapper::speaker_of(text, Speaker::User) })
        }
        "PostToolUse" => {
            let output = flatten(&payload["tool_response"]);
            tool_call(&label(payload, "tool_name")?, &payload["tool_input"], output, &report.cwd).map(Action::Tool)
        }
        "Stop" => Some(report::turn_end("")),
        "SubagentStart" | "SubagentStop" | "PreToolUse" | "PreCompact" => None,
        _ => return None,
    };
    Some(report)
}

/// Returns `None` for a call to memward itself.
fn tool_call(name: &str, input: &Value, output: String, cwd: &Path) -> Option<ToolCall> {
    if let Some((server, _)) = name.strip_prefix("mcp_").and_then(|rest| rest.split_once('_')) {
        return tool::mcp_call(name, server, input, output);
    }
    let call = |class, input, output| tool::call(name, class, input, output);
    let path = string(input, "filePath");
    Some(match name {
        "read_file" => tool::on_file(call(ToolClass::Read, String::new(), output), path),
        "create_file" => {
            tool::on_file(call(ToolClass::Edit, diff::rewrite("", string(input, "content")), String::new()), path)
        }
        "replace_string_in_file" => replacements(name, [input].into_iter(), cwd),
        "multi_replace_string_in_file" => replacements(name, items(&input["replacements"]), cwd),
        "apply_patch" => patch::call(name, string(input, "input"), cwd),
        // These give only a sketch of the change, which cannot be found in the file.
        "insert_edit_into_file" | "edit_notebook_file" => {
            tool::on_file(call(ToolClass::Edit, String::new(), String::new()), path)
        }
        "run_in_terminal" | "get_terminal_output" | "runTests" | "run_task" => command(name, input, output),
        "fetch_webpage" | "github_repo" => call(ToolClass::Web, flatten(input), output),
        _ if SEARCHES.contains(&name) => call(ToolClass::Search, flatten(input), output),
        _ if BOOKKEEPING.contains(&name) => call(ToolClass::Internal, flatten(input), String::new()),
        _ => call(ToolClass::Unknown, flatten(input), output),
    })
}

/// One call may change several files. Only the first one's changes are kept as a diff.
fn replacements<'a>(name: &str, changes: impl Iterator<Item = &'a Value>, cwd: &Path) -> ToolCall {
    let changes = Vec::from_iter(changes);
    let first = changes.first().map_or("", |change| string(change, "filePath"));
    let in_first = changes.iter().filter(|change| change["filePath"] == first);
    let edits = Vec::from_iter(in_first.map(|change| (string(change, "oldString"), string(change, "newString"))));
    let call = tool::call(name, ToolClass::Edit, edited_file::replacements(&cwd.join(first), &edits), String::new());
    changes.iter().fold(call, |call, change| tool::on_file(call, string(change, "filePath")))
}

/// The result names an exit code only when it is not 0.
fn command(name: &str, input: &Value, output: String) -> ToolCall {
    let last_line = output.trim_end().lines().next_back().unwrap_or_default();
    let exit_code = last_line.strip_prefix(EXIT_LABEL).and_then(|code| code.parse().ok());
    let mut call = tool::call(name, ToolClass::Shell, string(input, "command").into(), output);
    if input["isBackground"] == true || input["mode"] == "async" {
        call.ending = Some(Outcome::Background);
    } else {
        tool::settle(&mut call, exit_code.unwrap_or(0));
    }
    call
}
