//! Claude Code's hook payloads.

use std::env;

use memward_protocol::event::{Action, Outcome};
use memward_protocol::private;
use memward_protocol::record::Speaker;
use serde_json::Value;

use super::notification::{self, Notification};
use super::{dialog, prompt, tools};
use crate::environment;
use crate::fields::{items, label, string};
use crate::report::{self, Report};

/// A payload's `cwd` follows the agent's `cd`, so the launch folder is taken from this variable.
pub const LAUNCH_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
/// This says how Claude Code was started: at a terminal, by an editor, or by a script.
const ENTRYPOINT_VARIABLE: &str = "CLAUDE_CODE_ENTRYPOINT";
/// The events for which hooks are registered.
pub const EVENTS: [&str; 9] = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SessionEnd",
    "SubagentStart",
    "SubagentStop",
    "PostCompact",
];
pub const SUBAGENT_STOP: &str = "SubagentStop";

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = read_from(payload, prompt::sender(&entrypoint(), string(payload, "source")))?;
    if let Some(launch) = environment::path_in(LAUNCH_VARIABLE).filter(|path| path.is_absolute()) {
        report.set_launch(launch);
    }
    Some(report)
}

pub fn entrypoint() -> String {
    env::var(ENTRYPOINT_VARIABLE).unwrap_or_default()
}

/// Reads a payload without regard to the environment. `sender` is who writes the session's prompts and answers.
pub fn read_from(payload: &Value, sender: Speaker) -> Option<Report> {
    let mut report = Report::from_shared_fields(payload)?;
    let text = |key| string(payload, key).to_string();
    report.id = label(payload, "prompt_id");
    report.subagent = label(payload, "agent_id");
    report.starts_subagent = report.event_name == "SubagentStart";
    report.action = match report.event_name.as_str() {
        "SessionStart" => {
            report.id = None;
            Some(report::session_start(payload))
        }
        "UserPromptSubmit" => read_prompt(&mut report, string(payload, "prompt"), sender),
        "PostToolUse" | "PostToolUseFailure" => {
            label(payload, "tool_name")?;
            report.id = label(payload, "tool_use_id");
            if payload["error"].is_null() {
                add_what_the_call_tells(&mut report, payload, sender);
            }
            tools::call(payload, &report.cwd).map(Action::Tool)
        }
        "Stop" => {
            report.schedules.extend(items(&payload["session_crons"]).map(|job| string(job, "prompt").into()));
            Some(report::turn_end(string(payload, "last_assistant_message")))
        }
        // Compaction runs as a subagent without a type, and PostCompact brings the same summary.
        SUBAGENT_STOP if string(payload, "agent_type").is_empty() => None,
        SUBAGENT_STOP => {
            report.id = label(payload, "agent_id");
            Some(Action::SubagentEnd { message: text("last_assistant_message") })
        }
        "PostCompact" => Some(Action::Compaction { summary: summary_of(string(payload, "compact_summary")) }),
        "SubagentStart" | "PreToolUse" | "PreCompact" | "Notification" | "PermissionRequest" => None,
        "SessionEnd" => Some(Action::SessionEnd),
        _ => return None,
    };
    Some(report)
}

fn read_prompt(report: &mut Report, text: &str, sender: Speaker) -> Option<Action> {
    let parts = prompt::part(text, sender);
    report.id_text = prompt::id_text(text);
    for pasted in &parts.pasted {
        report.add_said(Speaker::Pasted, pasted);
    }
    for Notification { task, outcome, report: message } in parts.notifications {
        if let (Some(task), Some(outcome)) = (&task, outcome) {
            report.add_task_end(task, outcome);
        }
        add_subagent_report(report, task, &message.unwrap_or_default());
    }
    if parts.peer.is_some() {
        report.subagent = parts.peer;
    }
    parts.request.map(|(speaker, text)| Action::Prompt { text, speaker })
}

fn add_what_the_call_tells(report: &mut Report, payload: &Value, sender: Speaker) {
    let input = &payload["tool_input"];
    let response = &payload["tool_response"];
    match string(payload, "tool_name") {
        "AskUserQuestion" => dialog::add_answers(report, response, sender),
        "ExitPlanMode" => dialog::add_plan(report, input, response),
        "CronCreate" | "ScheduleWakeup" => report.schedules.extend(input["prompt"].as_str().map(String::from)),
        "SubagentHandback" => add_subagent_report(report, report.subagent.clone(), string(input, "message")),
        "TaskOutput" => {
            let task = &response["task"];
            if let Some(id) = label(task, "task_id")
                && let Some(outcome) = notification::outcome_of(string(task, "status"))
            {
                report.add_task_end(&id, outcome);
                add_subagent_report(report, Some(id), string(task, "result"));
            }
        }
        "TaskStop" | "KillShell" | "KillBash" => {
            if let Some(id) = label(input, "task_id").or_else(|| label(input, "shell_id")) {
                report.add_task_end(&id, Outcome::Interrupted);
            }
        }
        _ => {}
    }
}

/// The report gets the id that the subagent's own hook gives it, so that it is stored once however it arrives.
fn add_subagent_report(report: &mut Report, subagent: Option<String>, message: &str) {
    if message.trim().is_empty() {
        return;
    }
    let id = subagent.clone().or_else(|| report.id.clone());
    let end = report.beside(SUBAGENT_STOP, id, Action::SubagentEnd { message: message.into() });
    report.further.push(Report { subagent, ..end });
}

/// A compaction's summary, without the scratch analysis that comes before it.
fn summary_of(text: &str) -> String {
    // Private text is removed first, or the cut could part it from its opening tag.
    let public = private::strip(text);
    let Some((_, rest)) = public.split_once("<summary>") else { return public.into() };
    rest.rsplit_once("</summary>").map_or(rest, |(summary, _)| summary).into()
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
                "type|text|file|content|command|stdout|stderr|edits|old_string|new_string|originalFile|url|result|answers|plan";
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
            tool in "Read|Edit|Write|Bash|Grep|WebFetch|Agent|AskUserQuestion|ExitPlanMode|mcp__a__b|Other",
            values in prop::collection::vec(any_json(), 9),
        ) {
            let keys = ["cwd", "prompt", "source", "tool_use_id", "tool_input", "tool_response", "error", "last_assistant_message", "compact_summary"];
            let named = [("session_id", json!("s")), ("hook_event_name", json!(event)), ("tool_name", json!(tool))];
            let payload = Value::from_iter(keys.into_iter().zip(values).chain(named));
            for mut action in read(&payload).unwrap().into_all().into_iter().filter_map(|report| report.action) {
                for text in action.texts_mut() {
                    prop_assert!(!private::strip(text).contains("SECRET"), "{text}");
                }
            }
        }

        #[test]
        fn json_that_names_no_event_is_ignored(payload in any_json()) {
            prop_assert!(read(&payload).is_none());
        }
    }
}
