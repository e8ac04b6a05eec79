//! Gemini CLI's hook payloads. It gives no id to a prompt or a call.

use super::report::{self, Report, call, flatten, label, string};
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::private;
use serde_json::Value;

/// What follows it in a prompt is the files that the user named with `@`.
const ATTACHMENTS: &str = "--- Content from referenced files ---";
/// Tools that only steer Gemini CLI itself.
const BOOKKEEPING: &[&str] = &[
    "write_todos",
    "ask_user",
    "activate_skill",
    "get_internal_docs",
    "enter_plan_mode",
    "exit_plan_mode",
    "complete_task",
    "update_topic",
    "save_memory",
    "list_mcp_resources",
];

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = Report::of(payload)?;
    report.action = match report.event_name.as_str() {
        "SessionStart" => Some(Action::SessionStart { resumed: payload["source"] == "resume" }),
        "BeforeAgent" => Some(Action::Prompt { text: typed(string(payload, "prompt")) }),
        "AfterTool" => tool_call(payload).map(Action::Tool),
        "AfterAgent" => Some(Action::TurnEnd {
            message: string(payload, "prompt_response").replace("[no response text]", ""),
            files: Default::default(),
        }),
        "SessionEnd" => Some(Action::SessionEnd),
        _ => return None,
    };
    Some(report)
}

/// Without the context that hooks gave, ours included, which comes back inside the prompt.
fn typed(prompt: &str) -> String {
    let prompt = private::strip(prompt);
    private::without_element(&prompt, "hook_context").split(ATTACHMENTS).next().unwrap_or_default().trim().into()
}

fn tool_call(payload: &Value) -> Option<ToolCall> {
    let (name, input, response) = (label(payload, "tool_name")?, &payload["tool_input"], &payload["tool_response"]);
    let (server, shown) = (label(&payload["mcp_context"], "server_name"), &response["returnDisplay"]);
    let seen =
        flatten(&response["llmContent"]).replace("<untrusted_context>\n", "").replace("\n</untrusted_context>", "");
    let original = string(shown, "originalContent");
    let (class, said, answered) = match name.as_str() {
        _ if server.as_deref().is_some_and(report::is_our_server) => return None,
        _ if server.is_some() => (ToolClass::Mcp, flatten(input), seen.clone()),
        // An image comes as an object, with its bytes.
        "read_file" => (ToolClass::Read, String::new(), response["llmContent"].as_str().unwrap_or_default().into()),
        "replace" if report::edits_private_text(original, string(input, "old_string")) => {
            (ToolClass::Edit, String::new(), String::new())
        }
        "replace" => {
            (ToolClass::Edit, report::diff(string(input, "old_string"), string(input, "new_string")), String::new())
        }
        "write_file" => (ToolClass::Edit, report::rewrite(original, string(input, "content")), String::new()),
        "run_shell_command" => (ToolClass::Shell, string(input, "command").into(), shell_output(&seen)),
        "grep_search" | "search_file_content" | "glob" | "list_directory" => {
            (ToolClass::Search, flatten(input), seen.clone())
        }
        // A pattern can take in a credential file, so the contents are left out.
        "read_many_files" => (ToolClass::Search, flatten(input), String::new()),
        "web_fetch" | "google_web_search" => (ToolClass::Web, flatten(input), seen.clone()),
        tool if BOOKKEEPING.contains(&tool) || tool.starts_with("tracker_") => {
            (ToolClass::Internal, flatten(input), String::new())
        }
        _ => (ToolClass::Unknown, flatten(input), seen.clone()),
    };
    let mut call = ToolCall { server, ..call(name, class, said, answered) };
    // The line is there only for a status other than 0.
    call.failed = class == ToolClass::Shell
        && seen.lines().rev().take(4).any(|line| line.strip_prefix("Exit Code: ").is_some_and(|code| code != "0"));
    if response["error"].is_object() && !call.failed {
        (call.failed, call.output) = (true, flatten(&response["error"]["message"]));
    }
    if matches!(class, ToolClass::Read | ToolClass::Edit) {
        call.files.extend(input["file_path"].as_str().map(|path| (path.into(), None)));
    }
    Some(call)
}

fn shell_output(seen: &str) -> String {
    seen.strip_prefix("Output: ")
        .unwrap_or(seen)
        .rsplit_once("\nProcess Group PGID: ")
        .map_or(seen, |(output, _)| output)
        .into()
}
