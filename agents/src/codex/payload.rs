//! Codex's hook payloads.

use std::path::Path;

use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::private;
use memward_protocol::record::Speaker;
use serde_json::Value;

use super::{shell, transcript};
use crate::fields::{flatten, items, label, string};
use crate::report::{self, Report};
use crate::{json, outcome, patch, tool, wrapper};

/// Tools that only steer Codex itself.
const BOOKKEEPING: &[&str] = &["update_plan", "request_user_input", "tool_search", "view_image", "send_input", "wait"];
/// An editor puts its context first, under headings, and then this one.
const REQUEST_HEADING: &str = "## My request for Codex:";
const CONTEXT_HEADING: &str = "# Context from my IDE setup:";
const SELECTION_HEADING: &str = "## Active selection of the file:";
const TABS_HEADING: &str = "\n## Open tabs:";

/// What Codex's payloads lack and its transcript has.
pub trait Lookup {
    /// Who writes the session's prompts and answers.
    fn sender(&self, report: &Report, payload: &Value) -> Speaker;

    fn exit_code(&self, report: &Report, payload: &Value) -> Option<i64>;
}

/// Looks in the transcript that the payload names.
struct OnDisk;

impl Lookup for OnDisk {
    /// Codex runs tasks of its own in the background, and keeps no transcript of those.
    fn sender(&self, report: &Report, payload: &Value) -> Speaker {
        let is_background_task = payload.get("transcript_path") == Some(&Value::Null);
        if is_background_task || transcript::is_scripted(report) { Speaker::Script } else { Speaker::User }
    }

    fn exit_code(&self, report: &Report, payload: &Value) -> Option<i64> {
        transcript::exit_code(report, string(payload, "turn_id"), string(payload, "tool_use_id"))
    }
}

pub fn read(payload: &Value) -> Option<Report> {
    read_with(payload, &OnDisk)
}

pub fn read_with(payload: &Value, lookup: &dyn Lookup) -> Option<Report> {
    let mut report = Report::from_shared_fields(payload)?;
    let text = |key| string(payload, key).to_string();
    report.id = label(payload, "turn_id");
    report.subagent = label(payload, "agent_id");
    report.starts_subagent = report.event_name == "SubagentStart";
    report.action = match report.event_name.as_str() {
        "SessionStart" => Some(report::session_start(payload)),
        // A subagent's prompt was written by the agent, not the user.
        "UserPromptSubmit" if report.subagent.is_some() => None,
        "UserPromptSubmit" => {
            let sender = lookup.sender(&report, payload);
            Some(read_prompt(&mut report, string(payload, "prompt"), sender))
        }
        "PostToolUse" => {
            // Some providers number the calls of each turn from one.
            report.id = label(payload, "tool_use_id").map(|call| text("turn_id") + &call);
            if label(payload, "tool_name")? == "request_user_input" {
                let sender = lookup.sender(&report, payload);
                add_answers(&mut report, payload, sender);
            }
            let mut call = tool_call(payload, &report.cwd);
            if let Some(call) = call.as_mut().filter(|call| call.class == ToolClass::Shell) {
                settle(call, lookup.exit_code(&report, payload));
            }
            call.map(Action::Tool)
        }
        "Stop" => Some(report::turn_end(string(payload, "last_assistant_message"))),
        "SubagentStart" | "PreToolUse" | "PreCompact" | "PostCompact" | "PermissionRequest" => None,
        "SubagentStop" => Some(Action::SubagentEnd { message: text("last_assistant_message") }),
        "SessionEnd" => Some(Action::SessionEnd),
        _ => return None,
    };
    Some(report)
}

fn read_prompt(report: &mut Report, prompt: &str, sender: Speaker) -> Action {
    // Private text goes first, or a cut could part it from its opening tag.
    let public = private::strip(prompt);
    let text = wrapper::trim_start(&public);
    // The selection may imitate the heading, so the last one counts, unless private text has swallowed it.
    let hides_heading = prompt.matches(REQUEST_HEADING).count() > text.matches(REQUEST_HEADING).count();
    let request = match text.rsplit_once(REQUEST_HEADING) {
        Some((context, request)) if context.starts_with('#') && !hides_heading => {
            if let Some((_, selection)) = context.split_once(SELECTION_HEADING) {
                report
                    .add_said(Speaker::Pasted, selection.rsplit_once(TABS_HEADING).map_or(selection, |(text, _)| text));
            }
            request
        }
        _ if text.starts_with(CONTEXT_HEADING) => {
            return Action::Prompt { text: text.into(), speaker: Speaker::Pasted };
        }
        _ => text,
    };
    Action::Prompt { text: request.trim().into(), speaker: wrapper::speaker_of(request, sender) }
}

fn add_answers(report: &mut Report, payload: &Value, sender: Speaker) {
    let response = &payload["tool_response"];
    let parsed = response.as_str().and_then(|text| json::parse(text.as_bytes()));
    let answers = &parsed.as_ref().unwrap_or(response)["answers"];
    for question in items(&payload["tool_input"]["questions"]) {
        let answer = flatten(&answers[string(question, "id")]["answers"]);
        if !answer.is_empty() && question["isSecret"] != true {
            report.add_said(Speaker::Agent, string(question, "question"));
            report.add_said(sender, &answer);
        }
    }
}

/// Without an exit code the outcome can only be guessed from the output.
fn settle(call: &mut ToolCall, exit_code: Option<i64>) {
    match exit_code {
        Some(code) => tool::settle(call, code),
        None => {
            call.failed =
                shell::looks_failed(&call.input, &call.output) || outcome::hides_failure(&call.input, &call.output);
        }
    }
}

fn tool_call(payload: &Value, cwd: &Path) -> Option<ToolCall> {
    let name = label(payload, "tool_name")?;
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    match tool::mcp_server(&name) {
        Some(server) => Some(ToolCall {
            failed: response["isError"] == true,
            ..tool::mcp_call(&name, &server, input, flatten(response))?
        }),
        None => Some(built_in_call(&name, input, flatten(response), cwd)),
    }
}

fn built_in_call(name: &str, input: &Value, output: String, cwd: &Path) -> ToolCall {
    let command = string(input, "command");
    match name {
        "Bash" => ToolCall {
            files: shell::files_shown(command, cwd).into_iter().map(|path| (path, None)).collect(),
            ..tool::call(name, ToolClass::Shell, command.into(), output)
        },
        "apply_patch" => {
            let mut edit = patch::call(name, command, cwd);
            if !output.contains("Success.") {
                tool::fail(&mut edit, &output);
            }
            edit
        }
        _ if is_bookkeeping(name) => tool::call(name, ToolClass::Internal, flatten(input), String::new()),
        _ => tool::call(name, ToolClass::Unknown, flatten(input), output),
    }
}

fn is_bookkeeping(name: &str) -> bool {
    BOOKKEEPING.contains(&name) || name.ends_with("_agent")
}
