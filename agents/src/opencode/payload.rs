//! What `plugin.js` sends, which `past.rs` also makes of a stored session.
//!
//! Each payload has an `event`, the `sessionID` in which it happened, and as `root` OpenCode's record of the session
//! that the user started. The two differ in a subagent. An `id` is that of the message or of its part.

use std::path::PathBuf;

use memward_protocol::event::{Action, StartSource};
use memward_protocol::record::Speaker;
use serde_json::Value;

use super::tools;
use crate::fields::{items, label, string};
use crate::report::{self, Report};
use crate::{transcript, wrapper};

pub fn read(payload: &Value) -> Option<Report> {
    let root = &payload["root"];
    let launch = Some(PathBuf::from(string(root, "directory"))).filter(|folder| folder.is_absolute())?;
    let mut report = Report::new(label(payload, "event")?, label(root, "id")?, launch);
    report.id = label(payload, "id");
    report.subagent = label(payload, "sessionID").filter(|session| *session != report.session);
    report.starts_subagent = report.subagent.is_some() && report.event_name == "start";
    let sender = sender(root);
    report.action = match report.event_name.as_str() {
        "tool" => {
            let name = label(&payload["part"], "tool")?;
            let server = tools::server_of(&name, &payload["servers"]);
            tools::read(&mut report, &name, server, &payload["part"]["state"], sender).map(Action::Tool)
        }
        // A subagent's task looks like a user's prompt. Its report comes with the call that started it.
        "start" | "prompt" | "text" | "summary" | "idle" if report.subagent.is_some() => None,
        // The plugin holds the start context, so a session that another process resumes needs all of it again.
        "start" => Some(Action::SessionStart { resumed: false, source: Some(StartSource::Startup) }),
        "prompt" => prompt(&payload["parts"], sender),
        "text" => Some(transcript::remark(string(payload, "text"))),
        "summary" => Some(Action::Said { text: string(payload, "text").trim().into(), speaker: Speaker::Recap }),
        "idle" => Some(report::turn_end("")),
        _ => return None,
    };
    Some(report)
}

/// `opencode run` starts a session in which nobody can be asked a question.
fn sender(session: &Value) -> Speaker {
    let is_scripted =
        items(&session["permission"]).any(|rule| rule["permission"] == "question" && rule["action"] == "deny");
    if is_scripted { Speaker::Script } else { Speaker::User }
}

/// OpenCode and its plugins add parts of their own to a message, such as the text of a file that it names.
fn prompt(parts: &Value, sender: Speaker) -> Option<Action> {
    let given = Vec::from_iter(items(parts).filter(|part| part["synthetic"] != true && part["ignored"] != true));
    if !given.iter().any(|part| matches!(string(part, "type"), "text" | "file")) {
        return None;
    }
    let command = given.iter().find_map(|part| part["metadata"]["memwardTyped"].as_str());
    let texts = Vec::from_iter(given.iter().filter_map(|part| part["text"].as_str()));
    let typed = command.map_or(texts.join("\n"), String::from);
    let text = if sender == Speaker::Script { unquoted(typed.trim()) } else { typed.trim().into() };
    Some(Action::Prompt { speaker: wrapper::speaker_of(&text, sender), text })
}

/// `opencode run` puts quotes around an argument that has spaces.
fn unquoted(prompt: &str) -> String {
    match prompt.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) => inside.replace("\\\"", "\""),
        None => prompt.into(),
    }
}
