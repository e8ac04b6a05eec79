//! Claude Code's hook payloads.

use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::private;
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::fields::{flatten, label, string};
use crate::report::{self, Report};
use crate::{diff, environment, tool};

/// A payload's `cwd` follows the agent's `cd`, so the launch folder is taken from this variable.
pub const LAUNCH_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// Tools that only steer Claude Code itself, and bring in nobody else's text.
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
];

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = Report::from_shared_fields(payload)?;
    if let Some(launch) = environment::path_in(LAUNCH_VARIABLE).filter(|path| path.is_absolute()) {
        report.launch = launch;
    }
    let text = |key| string(payload, key).to_string();
    report.id = label(payload, "prompt_id");
    report.subagent = label(payload, "agent_id");
    report.starts_subagent = report.event_name == "SubagentStart";
    report.action = match report.event_name.as_str() {
        "SessionStart" => {
            report.id = None;
            Some(report::session_start(payload))
        }
        // A background task's result arrives as a prompt, but the user did not write it.
        "UserPromptSubmit" if string(payload, "prompt").starts_with("<task-notification>") => None,
        "UserPromptSubmit" => Some(Action::Prompt { text: text("prompt"), speaker: Speaker::User }),
        "PostToolUse" | "PostToolUseFailure" => {
            report.id = label(payload, "tool_use_id");
            tool_call(payload).map(Action::Tool)
        }
        "Stop" => Some(Action::TurnEnd { message: text("last_assistant_message"), files: Default::default() }),
        // Compaction runs as a subagent without a type, and PostCompact brings the same summary.
        "SubagentStop" if string(payload, "agent_type").is_empty() => None,
        "SubagentStop" => {
            report.id = label(payload, "agent_id");
            Some(Action::SubagentEnd { message: text("last_assistant_message") })
        }
        "PostCompact" => Some(Action::Compaction { summary: summary_of(string(payload, "compact_summary")) }),
        "SubagentStart" => None,
        "SessionEnd" => Some(Action::SessionEnd),
        _ => return None,
    };
    Some(report)
}

/// A compaction's summary, without the scratch analysis that comes before it.
fn summary_of(text: &str) -> String {
    // Private text is removed first, or the cut could part it from its opening tag.
    let public = private::strip(text);
    let Some((_, rest)) = public.split_once("<summary>") else { return public.into() };
    rest.rsplit_once("</summary>").map_or(rest, |(summary, _)| summary).into()
}

fn tool_call(payload: &Value) -> Option<ToolCall> {
    let name = label(payload, "tool_name")?;
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    let mut call = match tool::mcp_server(&name) {
        Some(server) if tool::is_our_server(&server) => return None,
        Some(server) => {
            ToolCall { server: Some(server), ..tool::call(&name, ToolClass::Mcp, flatten(input), flatten(response)) }
        }
        None => built_in_call(&name, input, response),
    };
    if let Some(error) = payload["error"].as_str() {
        call.failed = true;
        call.output = error.into();
    }
    if matches!(call.class, ToolClass::Read | ToolClass::Edit) {
        for path in ["file_path", "notebook_path"].iter().filter_map(|key| input[key].as_str()) {
            call.files.insert(path.into(), None);
        }
    }
    Some(call)
}

fn built_in_call(name: &str, input: &Value, response: &Value) -> ToolCall {
    let call = |class, input, output| tool::call(name, class, input, output);
    let argument = |key| string(input, key).to_string();
    match name {
        "Read" => call(ToolClass::Read, String::new(), part(response, "/file/content")),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => call(ToolClass::Edit, edit(input, response), String::new()),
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

/// The diff of an edit. The payload also carries the whole original file, which is only consulted.
fn edit(input: &Value, response: &Value) -> String {
    let original = string(response, "originalFile");
    if let Some(content) = input["content"].as_str().or(input["new_source"].as_str()) {
        return diff::rewrite(original, content);
    }
    // This is asked once, since a call may bring many edits of one large file.
    let has_private_text = private::strip(original).len() != original.len();
    let most_edits = if has_private_text { diff::PRIVACY_SEARCH_BYTES.div_ceil(original.len()) } else { usize::MAX };
    let replacement = |edit: &Value| {
        let old = string(edit, "old_string");
        if has_private_text && diff::edits_private_text(original, old) {
            return String::new();
        }
        diff::replacement(old, string(edit, "new_string"))
    };
    match input["edits"].as_array() {
        Some(edits) => edits.iter().take(most_edits).map(replacement).collect(),
        None => replacement(input),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    #[test]
    fn a_summary_tag_inside_private_text_does_not_expose_it() {
        let text = "<private>a <summary>SECRET</private><summary>kept</summary>";
        let payload = json!({"session_id": "s", "hook_event_name": "PostCompact", "compact_summary": text});
        assert_eq!(read(&payload).unwrap().action, Some(Action::Compaction { summary: "kept".into() }));
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let text = "[a-z é/]{0,4}(<private><summary>SECRET(</private>)?)?".prop_map(Value::from);
        let leaf = prop_oneof![1 => Just(Value::Null), 1 => any::<bool>().prop_map(Value::from), 1 => any::<i64>().prop_map(Value::from), 4 => text];
        leaf.prop_recursive(3, 24, 5, |inner| {
            let key =
                "type|text|file|content|command|stdout|stderr|edits|old_string|new_string|originalFile|url|result";
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((key, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn fields_of_any_type_are_read_and_private_text_stays_removable(
            event in "UserPromptSubmit|PostToolUse|PostToolUseFailure|Stop|PostCompact|SessionStart",
            tool in "Read|Edit|Write|Bash|Grep|WebFetch|Agent|mcp__a__b|Other",
            values in prop::collection::vec(any_json(), 9),
        ) {
            let keys = ["cwd", "prompt", "source", "tool_use_id", "tool_input", "tool_response", "error", "last_assistant_message", "compact_summary"];
            let named = [("session_id", json!("s")), ("hook_event_name", json!(event)), ("tool_name", json!(tool))];
            let payload = Value::from_iter(keys.into_iter().zip(values).chain(named));
            for text in read(&payload).unwrap().action.unwrap().texts_mut() {
                prop_assert!(!private::strip(text).contains("SECRET"), "{text}");
            }
        }

        #[test]
        fn json_that_names_no_event_is_ignored(payload in any_json()) {
            prop_assert!(read(&payload).is_none());
        }
    }
}
