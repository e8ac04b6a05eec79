//! A hook's payload in terms that belong to no one agent.

use std::env;
use std::path::PathBuf;

use memward_config::paths;
use memward_protocol::event::{Action, StartSource};
use serde_json::Value;

use crate::fields::{label, string};

pub struct Report {
    /// The agent's name for the event, which the answer must repeat.
    pub event_name: String,
    pub session: String,
    /// The folder in which the agent was started.
    pub launch: PathBuf,
    /// The folder in which the agent is now.
    pub cwd: PathBuf,
    /// The agent's id for the call or the prompt, if it has one.
    pub id: Option<String>,
    /// What there is to record. A tool call's files are as the agent named them, without hashes.
    pub action: Option<Action>,
    /// The subagent in which the event happened.
    pub subagent: Option<String>,
    pub starts_subagent: bool,
}

impl Report {
    /// Reads the fields that the agents share. Returns `None` if the payload has no event name or no session.
    pub(crate) fn from_shared_fields(payload: &Value) -> Option<Self> {
        let named = PathBuf::from(string(payload, "cwd"));
        let cwd = if named.is_absolute() { named } else { env::current_dir().ok()? };
        Some(Self {
            event_name: label(payload, "hook_event_name")?,
            session: label(payload, "session_id")?,
            cwd: paths::resolve(&cwd),
            launch: cwd,
            id: None,
            action: None,
            subagent: None,
            starts_subagent: false,
        })
    }

    pub fn starts_session(&self) -> bool {
        matches!(self.action, Some(Action::SessionStart { .. }))
    }
}

/// The agents all say why a session starts in a field called `source`.
pub(crate) fn session_start(payload: &Value) -> Action {
    let source = string(payload, "source").parse().ok();
    Action::SessionStart { resumed: source == Some(StartSource::Resume), source }
}
