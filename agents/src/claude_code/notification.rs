//! The messages in which Claude Code tells the model that a background command or subagent has ended.

use memward_protocol::event::Outcome;
use memward_protocol::private;

use crate::fields::as_label;
use crate::wrapper::element;

pub const TAGS: [&str; 3] = ["task-notification", "agent-notification", "bash-notification"];
const ID_TAGS: [&str; 3] = ["task-id", "agent-id", "shell-id"];

#[derive(Debug, PartialEq)]
pub struct Notification {
    pub task: Option<String>,
    /// This is `None` for news of a task that goes on.
    pub outcome: Option<Outcome>,
    /// A subagent's report.
    pub report: Option<String>,
}

pub fn all_in(text: &str) -> Vec<Notification> {
    let mut notifications = Vec::new();
    for tag in TAGS {
        notifications.extend(text.split(&format!("<{tag}>")).skip(1).map(read));
    }
    notifications
}

fn read(body: &str) -> Notification {
    // The report is the subagent's own text, so the other fields are not looked for in it.
    let fields = body.split("<result>").next().unwrap_or_default();
    Notification {
        task: ID_TAGS.iter().find_map(|tag| as_label(element(fields, tag)?.trim())),
        outcome: element(fields, "status").and_then(outcome_of),
        report: element(body, "result").map(unescaped),
    }
}

/// The outcome that a task's status stands for, if the task has ended.
pub fn outcome_of(status: &str) -> Option<Outcome> {
    match status.trim() {
        "completed" => Some(Outcome::Worked),
        "failed" => Some(Outcome::Failed),
        "killed" | "stopped" => Some(Outcome::Interrupted),
        _ => None,
    }
}

/// Private text is removed again, since its tags were escaped too.
fn unescaped(text: &str) -> String {
    private::strip(&text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).into()
}
