//! Copilot CLI's hook payloads. They have no ids, so an event is known by its time.

use memward_protocol::event::{Action, StartSource};
use memward_protocol::fingerprint;
use memward_protocol::record::Speaker;
use serde_json::Value;

use super::tools;
use crate::fields::{label, string};
use crate::report::{self, Report};
use crate::wrapper;

pub fn read(payload: &Value) -> Option<Report> {
    if payload["hook_event_name"].is_null() || payload["session_id"].is_null() {
        return read_other_spelling(payload);
    }
    let mut report = Report::from_shared_fields(payload)?;
    report.id = label(payload, "timestamp");
    // A subagent sends its events under a session of its own, as if it were a user.
    if let Some(parent) = label(payload, "parent_agent_id") {
        report.subagent = label(payload, "agent_id").or(Some(report.session));
        report.session = parent;
    }
    report.action = match report.event_name.as_str() {
        "SessionStart" => {
            let source = if payload["source"] == "resume" { StartSource::Resume } else { StartSource::Startup };
            // The context of the first start is not kept in the history, so a resumed session needs all of it again.
            Some(Action::SessionStart { resumed: false, source: Some(source) })
        }
        "UserPromptSubmit" | "Stop" | "SessionEnd" if report.subagent.is_some() => None,
        "UserPromptSubmit" => {
            let text = string(payload, "prompt");
            Some(Action::Prompt { text: text.trim().into(), speaker: wrapper::speaker_of(text, Speaker::User) })
        }
        "PostToolUse" | "PostToolUseFailure" => {
            let name = label(payload, "tool_name")?;
            // Parallel calls can end in the same millisecond.
            let call = hex::encode(fingerprint(&[&name, &payload["tool_input"].to_string()]));
            report.id = report.id.map(|time| time + &call);
            tools::read(&mut report, &name, payload).map(Action::Tool)
        }
        // The closing message is only in the transcript.
        "Stop" => Some(report::turn_end("")),
        "SubagentStop" => Some(Action::SubagentEnd { message: string(payload, "last_assistant_message").into() }),
        "SessionEnd" => Some(Action::SessionEnd),
        "PreToolUse" | "PreCompact" | "PermissionRequest" | "ErrorOccurred" => None,
        _ => return None,
    };
    Some(report)
}

/// Two events come with a `sessionId` however their hooks were spelt. A subagent's start has no name either.
fn read_other_spelling(payload: &Value) -> Option<Report> {
    let session = label(payload, "sessionId")?;
    let cwd = payload["cwd"].as_str()?.into();
    if payload["hook_event_name"] == "Notification" {
        return Some(Report::new("Notification".into(), session, cwd));
    }
    let subagent = label(payload, "agentName").and(label(payload, "agent_id"))?;
    let report = Report::new("SubagentStart".into(), session, cwd);
    Some(Report { subagent: Some(subagent), starts_subagent: true, ..report })
}
