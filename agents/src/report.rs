//! A hook's payload in terms that belong to no one agent.

use std::env;
use std::path::PathBuf;

use memward_config::paths;
use memward_protocol::event::{Action, Outcome, StartSource};
use memward_protocol::fingerprint;
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::fields::{label, string};

/// The event name of what was said in the course of a turn, for which no agent has a hook.
pub(crate) const SAID: &str = "Said";

#[derive(Clone)]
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
    /// The text by which the event is known, where that is not the action's own. It keeps a prompt's id the same
    /// however the prompt is parted.
    pub id_text: Option<String>,
    /// What there is to record. A tool call's files are as the agent named them, without hashes.
    pub action: Option<Action>,
    /// The subagent in which the event happened.
    pub subagent: Option<String>,
    pub starts_subagent: bool,
    /// The session's transcript, as the payload names it. Nothing vouches for the path.
    pub transcript: Option<PathBuf>,
    /// Prompts that the agent has arranged to be sent later. They will then look like ones that the user typed.
    pub schedules: Vec<String>,
    /// What else the payload tells, in order: a selection beside a prompt, or the answers in a dialog.
    pub further: Vec<Report>,
}

impl Report {
    /// Reads the fields that the agents share. Returns `None` if the payload has no event name or no session.
    pub(crate) fn from_shared_fields(payload: &Value) -> Option<Self> {
        let named = PathBuf::from(string(payload, "cwd"));
        let cwd = if named.is_absolute() { named } else { env::current_dir().ok()? };
        let report = Self::new(label(payload, "hook_event_name")?, label(payload, "session_id")?, cwd);
        Some(Self { transcript: payload["transcript_path"].as_str().map(PathBuf::from), ..report })
    }

    /// A report that has nothing to record yet.
    pub(crate) fn new(event_name: String, session: String, launch: PathBuf) -> Self {
        Self {
            event_name,
            session,
            cwd: paths::resolve(&launch),
            launch,
            id: None,
            id_text: None,
            action: None,
            subagent: None,
            starts_subagent: false,
            transcript: None,
            schedules: Vec::new(),
            further: Vec::new(),
        }
    }

    /// Adds to `fields` what every hook payload from this place in this session has.
    pub(crate) fn payload(&self, event_name: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = event_name.into();
        fields["session_id"] = self.session.as_str().into();
        fields["cwd"] = self.cwd.to_string_lossy().into();
        fields
    }

    /// Another report from the same place in the same session.
    pub(crate) fn beside(&self, event_name: &str, id: Option<String>, action: Action) -> Self {
        Self {
            event_name: event_name.into(),
            session: self.session.clone(),
            launch: self.launch.clone(),
            cwd: self.cwd.clone(),
            id,
            id_text: None,
            action: Some(action),
            subagent: self.subagent.clone(),
            starts_subagent: false,
            transcript: None,
            schedules: Vec::new(),
            further: Vec::new(),
        }
    }

    /// Adds something that was said along with the report's own action.
    pub(crate) fn add_said(&mut self, speaker: Speaker, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        // Two questions of one dialog may get the same answer, so the position is part of the id.
        let id = self.id.as_ref().map(|id| format!("{id}/{}", self.further.len()));
        self.further.push(self.beside(SAID, id, Action::Said { text: text.trim().into(), speaker }));
    }

    /// Adds the end of a background command or subagent.
    pub(crate) fn add_task_end(&mut self, task: &str, outcome: Outcome) {
        let id = self.id.as_ref().map(|id| format!("{id}/{task}/{outcome}"));
        self.further.push(self.beside("TaskEnd", id, Action::TaskEnd { task: task.into(), outcome }));
    }

    /// Adds a question of the agent's and its answer. The question is their id, for an agent whose calls have none.
    pub(crate) fn add_answer(&mut self, question: &str, speaker: Speaker, answer: &str) {
        let id = hex::encode(fingerprint(&[question]));
        for (speaker, text) in [(Speaker::Agent, question), (speaker, answer)] {
            self.further.push(self.beside(SAID, Some(id.clone()), Action::Said { text: text.trim().into(), speaker }));
        }
    }

    pub(crate) fn set_launch(&mut self, launch: PathBuf) {
        for report in &mut self.further {
            report.launch.clone_from(&launch);
        }
        self.launch = launch;
    }

    /// This report, and then the further ones.
    pub fn into_all(mut self) -> Vec<Self> {
        let mut all = std::mem::take(&mut self.further);
        all.insert(0, self);
        all
    }

    pub fn starts_session(&self) -> bool {
        matches!(self.action, Some(Action::SessionStart { .. }))
    }
}

/// The agents all say why a session starts in a field called `source`.
pub(crate) fn session_start(payload: &Value) -> Action {
    let source = string(payload, "source").parse().ok();
    // A fork holds its parent's context, with the memory that was given there.
    Action::SessionStart { resumed: matches!(source, Some(StartSource::Resume | StartSource::Fork)), source }
}

/// The end of a turn. Without a message, the last thing that the agent said closes it.
pub(crate) fn turn_end(message: &str) -> Action {
    Action::TurnEnd { message: message.into(), files: Default::default() }
}
