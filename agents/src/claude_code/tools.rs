//! Claude Code's tool calls, and how they ended.

use std::path::Path;

use memward_protocol::event::{Outcome, ToolCall, ToolClass};
use serde_json::Value;

use super::prompt::INTERRUPTION;
use crate::fields::{as_label, flatten, label, string};
use crate::{diff, edited_file, outcome, tool};

/// Tools that only steer Claude Code itself, and bring in nobody else's text. Those that read from a service,
/// such as `Artifact`, `Projects` and `ReadNotifications`, are left out on purpose.
const BOOKKEEPING: &[&str] = &[
    "TodoWrite",
    "AskUserQuestion",
    "ToolSearch",
    "Skill",
    "SlashCommand",
    "EnterPlanMode",
    "ExitPlanMode",
    "EnterWorktree",
    "ExitWorktree",
    "KillShell",
    "SendMessage",
    "StructuredOutput",
    "ListMcpResourcesTool",
    "ScheduleWakeup",
    "ListAgents",
    "SubagentHandback",
    "PushNotification",
    "KillBash",
    "EndConversation",
    "OfferChromeSetup",
    "propose_skills",
    "ReportFindings",
    "SendFeedback",
    "SendUserFile",
    "SendUserMessage",
    "SetGoal",
    "ShareOnboardingGuide",
    "ShowOnboardingRolePicker",
    "WaitForMcpServers",
    "Workflow",
];

/// Returns `None` for a call to memward itself.
pub fn call(payload: &Value, cwd: &Path) -> Option<ToolCall> {
    let name = label(payload, "tool_name")?;
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    let mut call = match tool::mcp_server(&name) {
        Some(server) => tool::mcp_call(&name, &server, input, flatten(response))?,
        None => built_in_call(&name, input, response, cwd),
    };
    if let Some(error) = payload["error"].as_str() {
        tool::fail(&mut call, error);
    }
    if call.class == ToolClass::Read
        && let Some(task) = task_of_output_file(string(input, "file_path"))
    {
        // The file holds what a command printed, so the settings for commands apply to it.
        return Some(ToolCall { class: ToolClass::Shell, task: Some(task), ..call });
    }
    if call.class == ToolClass::Shell {
        settle(&mut call, payload);
    }
    if matches!(call.class, ToolClass::Read | ToolClass::Edit) {
        for path in ["file_path", "notebook_path"].iter().filter_map(|key| input[key].as_str()) {
            call.files.insert(path.into(), None);
        }
    }
    Some(call)
}

/// Gives a command its true outcome, and the background task that it starts or reads.
fn settle(call: &mut ToolCall, payload: &Value) {
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    let error = string(payload, "error");
    let exit_code = error.lines().next().and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
    let started = label(response, "backgroundTaskId").or_else(|| label(response, "taskId"));
    if started.is_some() || (input["run_in_background"] == true && !call.failed) {
        call.ending = Some(Outcome::Background);
    } else if response["interrupted"] == true
        || payload["is_interrupt"] == true
        || error.starts_with(INTERRUPTION)
        || exit_code.map(outcome::of_exit_code) == Some(Outcome::Interrupted)
    {
        call.ending = Some(Outcome::Interrupted);
    } else if outcome::hides_failure(&call.input, &call.output) {
        call.failed = true;
    }
    let named = || label(input, "task_id").or_else(|| label(input, "bash_id"));
    let shown = || call.input.split([' ', '"', '\'', ';']).find_map(task_of_output_file);
    call.task = started.or_else(named).or_else(shown);
}

/// Claude Code writes a background task's output to `…/tasks/ID.output`.
fn task_of_output_file(path: &str) -> Option<String> {
    let (folder, task) = path.strip_suffix(".output")?.rsplit_once('/')?;
    if folder.ends_with("/tasks") { as_label(task) } else { None }
}

fn built_in_call(name: &str, input: &Value, response: &Value, cwd: &Path) -> ToolCall {
    let call = |class, input, output| tool::call(name, class, input, output);
    let argument = |key| string(input, key).to_string();
    match name {
        "Read" => call(ToolClass::Read, String::new(), part(response, "/file/content")),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            call(ToolClass::Edit, edit(input, response, cwd), String::new())
        }
        "Bash" | "PowerShell" => {
            let streams = [part(response, "/stdout"), flatten(&response["stderr"])];
            call(ToolClass::Shell, argument("command"), flatten(&streams.into()))
        }
        "BashOutput" | "TaskOutput" | "Monitor" => call(ToolClass::Shell, argument("command"), flatten(response)),
        "Grep" | "Glob" => {
            let matches = [part(response, "/content"), flatten(&response["filenames"])];
            call(ToolClass::Search, flatten(input), flatten(&matches.into()))
        }
        "LS" | "LSP" => call(ToolClass::Search, flatten(input), flatten(response)),
        "WebFetch" => call(ToolClass::Web, argument("url"), part(response, "/result")),
        "WebSearch" => call(ToolClass::Web, argument("query"), part(response, "/results")),
        // The subagent's report comes with SubagentStop.
        "Agent" | "Task" => call(ToolClass::Internal, argument("description"), String::new()),
        _ if is_bookkeeping(name) => call(ToolClass::Internal, flatten(input), String::new()),
        _ => call(ToolClass::Unknown, flatten(input), flatten(response)),
    }
}

/// One part of a tool's response. A transcript, or an older release, may give a plain string in place of the object.
fn part(response: &Value, pointer: &str) -> String {
    if response.is_string() {
        return flatten(response);
    }
    response.pointer(pointer).map(flatten).unwrap_or_default()
}

fn is_bookkeeping(name: &str) -> bool {
    BOOKKEEPING.contains(&name) || name.starts_with("Task") || name.starts_with("Cron")
}

/// The diff of an edit. The payload also carries the whole original file, unless the call failed or it is large.
fn edit(input: &Value, response: &Value, cwd: &Path) -> String {
    let original = string(response, "originalFile");
    if let Some(content) = input["content"].as_str().or(input["new_source"].as_str()) {
        return diff::rewrite(original, content);
    }
    let edits = input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let edits = Vec::from_iter(edits.iter().map(|edit| (string(edit, "old_string"), string(edit, "new_string"))));
    if original.is_empty() {
        return edited_file::replacements(&cwd.join(string(input, "file_path")), &edits);
    }
    diff::replacements(original, edits)
}
