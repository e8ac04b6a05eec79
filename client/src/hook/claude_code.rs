//! Claude Code's hook payloads.

use super::report::{self, Report, call, diff, flatten, label, string};
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::private;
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
        "PostCompact" => {
            // Private text goes first, or the cut could part it from its opening tag.
            Some(Action::Compaction { summary: summary_of(&private::strip(string(payload, "compact_summary"))).into() })
        }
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
    let server = report::mcp_server(&name);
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
    // Asked once, since a call may bring many edits of one large file.
    let has_private_text = private::strip(original).len() != original.len();
    let most_edits = if has_private_text { report::PRIVACY_SEARCH_BYTES.div_ceil(original.len()) } else { usize::MAX };
    let replacement = |edit: &Value| match string(edit, "old_string") {
        old if has_private_text && report::edits_private_text(original, old) => String::new(),
        old => diff(old, string(edit, "new_string")),
    };
    match (input["content"].as_str().or(input["new_source"].as_str()), input["edits"].as_array()) {
        (Some(content), _) => report::rewrite(original, content),
        (None, Some(edits)) => edits.iter().take(most_edits).map(replacement).collect(),
        (None, None) => replacement(input),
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
