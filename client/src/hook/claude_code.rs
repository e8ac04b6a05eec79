//! Claude Code's hook payloads.

use super::report::{self, Report, call, diff, flatten, label, string};
use memward_protocol::event::{Action, ToolCall, ToolClass};
use serde_json::Value;

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = Report::of(payload)?.launched_in("CLAUDE_PROJECT_DIR");
    let text = |key| string(payload, key).to_string();
    report.id = label(payload, "prompt_id");
    (report.subagent, report.starts_subagent) = (label(payload, "agent_id"), report.event_name == "SubagentStart");
    report.action = match report.event_name.as_str() {
        "SessionStart" => {
            report.id = None;
            Some(Action::SessionStart { resumed: payload["source"] == "resume" })
        }
        // A background task's result arrives as a prompt, but the user did not write it.
        "UserPromptSubmit" if text("prompt").starts_with("<task-notification>") => None,
        "UserPromptSubmit" => Some(Action::Prompt { text: text("prompt") }),
        "PostToolUse" | "PostToolUseFailure" => {
            report.id = label(payload, "tool_use_id");
            tool_call(payload).map(Action::Tool)
        }
        "Stop" => Some(Action::TurnEnd { message: text("last_assistant_message"), files: Default::default() }),
        // Compaction runs as a subagent without a type, and PostCompact brings the same summary.
        "SubagentStop" if text("agent_type").is_empty() => None,
        "SubagentStop" => {
            report.id = label(payload, "agent_id");
            Some(Action::SubagentEnd { message: text("last_assistant_message") })
        }
        "PostCompact" => Some(Action::Compaction { summary: summary_of(string(payload, "compact_summary")).into() }),
        "SubagentStart" => None,
        "SessionEnd" => Some(Action::SessionEnd),
        _ => return None,
    };
    Some(report)
}

/// Without the scratch analysis that comes before it.
fn summary_of(text: &str) -> &str {
    text.split_once("<summary>")
        .map_or(text, |(_, rest)| rest.rsplit_once("</summary>").map_or(rest, |(summary, _)| summary))
}

pub fn tool_call(payload: &Value) -> Option<ToolCall> {
    let (name, input, response) = (label(payload, "tool_name")?, &payload["tool_input"], &payload["tool_response"]);
    let server = name.strip_prefix("mcp__").map(|rest| rest.split("__").next().unwrap_or(rest).to_string());
    // A transcript, or an older release, may give a plain string in place of the object.
    let part = |pointer| {
        if response.is_string() {
            flatten(response)
        } else {
            response.pointer(pointer).map(flatten).unwrap_or_default()
        }
    };
    let (class, said, answered) = match name.as_str() {
        _ if server.as_deref().is_some_and(report::is_our_server) => return None,
        _ if server.is_some() => (ToolClass::Mcp, flatten(input), flatten(response)),
        "Read" => (ToolClass::Read, String::new(), part("/file/content")),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => (ToolClass::Edit, edit(input, response), String::new()),
        "Bash" | "PowerShell" => (
            ToolClass::Shell,
            string(input, "command").into(),
            flatten(&[part("/stdout"), flatten(&response["stderr"])].into()),
        ),
        "BashOutput" | "TaskOutput" | "Monitor" => {
            (ToolClass::Shell, string(input, "command").into(), flatten(response))
        }
        "Grep" | "Glob" => {
            (ToolClass::Search, flatten(input), flatten(&[part("/content"), flatten(&response["filenames"])].into()))
        }
        "LS" | "LSP" => (ToolClass::Search, flatten(input), flatten(response)),
        "WebFetch" => (ToolClass::Web, string(input, "url").into(), part("/result")),
        "WebSearch" => (ToolClass::Web, string(input, "query").into(), part("/results")),
        // The subagent's report comes with SubagentStop.
        "Agent" | "Task" => (ToolClass::Internal, string(input, "description").into(), String::new()),
        name if is_bookkeeping(name) => (ToolClass::Internal, flatten(input), String::new()),
        _ => (ToolClass::Unknown, flatten(input), flatten(response)),
    };
    let mut call = ToolCall { server, ..call(name, class, said, answered) };
    if let Some(error) = payload["error"].as_str() {
        (call.failed, call.output) = (true, error.into());
    }
    if matches!(class, ToolClass::Read | ToolClass::Edit) {
        call.files
            .extend(["file_path", "notebook_path"].iter().filter_map(|key| Some((input[key].as_str()?.into(), None))));
    }
    Some(call)
}

/// Tools that only steer Claude Code itself, and bring in nobody else's text.
fn is_bookkeeping(name: &str) -> bool {
    const NAMES: &[&str] = &[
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
    ];
    NAMES.contains(&name) || name.starts_with("Task") || name.starts_with("Cron")
}

/// The change alone. The payload also carries the whole original file, which is only consulted.
fn edit(input: &Value, response: &Value) -> String {
    let original = string(response, "originalFile");
    let replacement = |edit: &Value| match string(edit, "old_string") {
        old if report::edits_private_text(original, old) => String::new(),
        old => diff(old, string(edit, "new_string")),
    };
    match (input["content"].as_str().or(input["new_source"].as_str()), input["edits"].as_array()) {
        (Some(content), _) => report::rewrite(original, content),
        (None, Some(edits)) => edits.iter().map(replacement).collect(),
        (None, None) => replacement(input),
    }
}
