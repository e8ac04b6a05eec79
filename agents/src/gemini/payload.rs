//! Gemini CLI's hook payloads. It gives no id to a prompt or a call.

use std::path::Path;

use memward_protocol::event::{Action, Outcome, ToolCall, ToolClass};
use memward_protocol::private;
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::fields::{as_label, flatten, items, label, string};
use crate::report::{self, Report};
use crate::{diff, edited_file, json, outcome, tool, wrapper};

/// In a prompt, this line is followed by the files that the user named with `@`.
const ATTACHMENTS: &str = "--- Content from referenced files ---";
/// A command's exit code is within this many lines of the end of its output.
const TRAILER_LINES: usize = 4;
/// How the result of a command starts that is still running.
const BACKGROUND: [&str; 2] = ["Command moved to background (PID: ", "Command is running in background. PID: "];
const CANCELLED: [&str; 2] = ["Command was cancelled", "Command was automatically cancelled"];
const PLAN_POINTER: &str = "\n\nThe plan is stored at: ";
const PLAN_FEEDBACK: &str = "Plan rejected. User feedback: ";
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
    "list_background_processes",
    "invoke_agent",
];

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = Report::from_shared_fields(payload)?;
    report.action = match report.event_name.as_str() {
        "SessionStart" => Some(report::session_start(payload)),
        "BeforeAgent" => {
            let text = typed(string(payload, "prompt"));
            Some(Action::Prompt { speaker: wrapper::speaker_of(&text, Speaker::User), text })
        }
        "AfterTool" => {
            label(payload, "tool_name")?;
            add_what_the_call_tells(&mut report, payload);
            tool_call(payload, &report.cwd).map(Action::Tool)
        }
        "AfterAgent" => Some(report::turn_end(&string(payload, "prompt_response").replace("[no response text]", ""))),
        "SessionEnd" => Some(Action::SessionEnd),
        "BeforeTool" | "BeforeModel" | "AfterModel" | "BeforeToolSelection" | "PreCompress" | "Notification" => None,
        _ => return None,
    };
    Some(report)
}

/// What the user typed. The prompt also brings their attachments, and the context that hooks gave, ours included.
fn typed(prompt: &str) -> String {
    let public = private::strip(prompt);
    let without_context = private::without_element(&public, "hook_context");
    without_context.split(ATTACHMENTS).next().unwrap_or_default().trim().into()
}

fn add_what_the_call_tells(report: &mut Report, payload: &Value) {
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    if !payload["mcp_context"].is_null() || response["error"].is_object() {
        return;
    }
    match string(payload, "tool_name") {
        "ask_user" => {
            let result = json::parse(string(response, "llmContent").as_bytes()).unwrap_or_default();
            for (number, question) in items(&input["questions"]).enumerate() {
                if let Some(answer) = result["answers"][number.to_string()].as_str() {
                    report.add_answer(string(question, "question"), Speaker::User, answer);
                }
            }
        }
        "exit_plan_mode" => {
            if let Some(feedback) = model_text(response).strip_prefix(PLAN_FEEDBACK) {
                report.add_said(Speaker::User, feedback.split(PLAN_POINTER).next().unwrap_or_default());
            }
        }
        "invoke_agent" => {
            let end = report.beside("SubagentStop", None, Action::SubagentEnd { message: model_text(response) });
            report.further.push(end);
        }
        _ => {}
    }
}

fn tool_call(payload: &Value, cwd: &Path) -> Option<ToolCall> {
    let name = label(payload, "tool_name")?;
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    let mut call = match label(&payload["mcp_context"], "server_name") {
        Some(server) => tool::mcp_call(&name, &server, input, model_text(response))?,
        None => built_in_call(&name, input, response, cwd),
    };
    if response["error"].is_object() && !call.failed {
        tool::fail(&mut call, &flatten(&response["error"]["message"]));
    }
    if matches!(call.class, ToolClass::Read | ToolClass::Edit)
        && let Some(path) = input["file_path"].as_str()
    {
        call.files.insert(path.into(), None);
    }
    Some(call)
}

fn built_in_call(name: &str, input: &Value, response: &Value, cwd: &Path) -> ToolCall {
    let call = |class, input, output| tool::call(name, class, input, output);
    let original = string(&response["returnDisplay"], "originalContent");
    match name {
        // Only a string is taken, because an image comes as an object with its bytes.
        "read_file" => call(ToolClass::Read, String::new(), string(response, "llmContent").into()),
        "replace" => call(ToolClass::Edit, replacement(original, input, cwd), String::new()),
        "write_file" => call(ToolClass::Edit, diff::rewrite(original, string(input, "content")), String::new()),
        "run_shell_command" => command(name, string(input, "command"), &model_text(response)),
        "read_background_output" => ToolCall {
            task: as_label(&flatten(&input["pid"])),
            ..call(ToolClass::Shell, String::new(), model_text(response))
        },
        "grep_search" | "search_file_content" | "glob" | "list_directory" => {
            call(ToolClass::Search, flatten(input), model_text(response))
        }
        // A pattern can take in a credential file, so the contents are left out.
        "read_many_files" => call(ToolClass::Search, flatten(input), String::new()),
        "web_fetch" | "google_web_search" => call(ToolClass::Web, flatten(input), model_text(response)),
        _ if is_bookkeeping(name) => call(ToolClass::Internal, flatten(input), String::new()),
        _ => call(ToolClass::Unknown, flatten(input), model_text(response)),
    }
}

fn is_bookkeeping(name: &str) -> bool {
    BOOKKEEPING.contains(&name) || name.starts_with("tracker_")
}

/// What the model was shown of a tool's response, without Gemini CLI's fence.
fn model_text(response: &Value) -> String {
    flatten(&response["llmContent"]).replace("<untrusted_context>\n", "").replace("\n</untrusted_context>", "")
}

fn replacement(original: &str, input: &Value, cwd: &Path) -> String {
    let edits = [(string(input, "old_string"), string(input, "new_string"))];
    if original.is_empty() {
        return edited_file::replacements(&cwd.join(string(input, "file_path")), &edits);
    }
    diff::replacements(original, edits)
}

fn command(name: &str, command: &str, result: &str) -> ToolCall {
    let mut call = tool::call(name, ToolClass::Shell, command.into(), shell_output(result));
    let trailer = |label| result.lines().rev().take(TRAILER_LINES).find_map(|line| str::strip_prefix(line, label));
    // Gemini CLI gives the exit code only when it is not 0.
    let exit = trailer("Exit Code: ").map(|code| code.parse().map_or(Outcome::Failed, outcome::of_exit_code));
    let was_killed = trailer("Signal: ").is_some_and(|signal| signal != "(none)");
    if let Some(rest) = BACKGROUND.iter().find_map(|start| result.strip_prefix(start)) {
        call.ending = Some(Outcome::Background);
        call.task = rest.split(|c: char| !c.is_ascii_digit()).next().and_then(as_label);
    } else if was_killed
        || exit == Some(Outcome::Interrupted)
        || CANCELLED.iter().any(|start| result.starts_with(start))
    {
        call.ending = Some(Outcome::Interrupted);
    } else {
        call.failed = exit == Some(Outcome::Failed) || outcome::hides_failure(command, &call.output);
    }
    call
}

fn shell_output(result: &str) -> String {
    let body = result.strip_prefix("Output: ").unwrap_or(result);
    body.rsplit_once("\nProcess Group PGID: ").map_or(result, |(output, _)| output).into()
}
