//! Decides what is kept of an event, and what of it came from outside.

use crate::trust::{self, Courier};
use memward_config::{Capture, Shell};
use memward_protocol::event::{Action, Event, Outcome, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use memward_protocol::{limits, outside, problem::Problem, text};

/// How much of a failed command's output `capture.shell = "commands"` keeps.
const FAILURE_TAIL_BYTES: usize = 2_000;
const HASH_DIGITS: usize = 32;

#[derive(Debug)]
pub struct Captured {
    pub event: Event,
    /// Its output was written by somebody other than the user and the agent.
    pub external: bool,
    /// Nothing of the call is recorded. What is left only marks its turn as having read outside text.
    pub skipped: bool,
}

impl Captured {
    /// Whether it brings the agent what a subagent or a background command has read.
    pub fn relays(&self) -> bool {
        match &self.event.action {
            Action::Prompt { speaker, .. } | Action::Said { speaker, .. } => {
                matches!(speaker, Speaker::Peer | Speaker::Subagent)
            }
            Action::Tool(call) => call.task.is_some() && call.outcome() != Outcome::Background,
            Action::SubagentEnd { .. } | Action::TaskEnd { .. } => true,
            _ => false,
        }
    }

    /// Whether it is something that was said, or a command.
    pub fn is_conversation(&self) -> bool {
        match &self.event.action {
            Action::Tool(call) => call.class == ToolClass::Shell || self.external,
            Action::SessionStart { .. } | Action::SessionEnd => false,
            _ => true,
        }
    }

    /// The subagent or the background command that the event is of.
    pub fn source(&self) -> Option<&str> {
        match &self.event.action {
            Action::Tool(ToolCall { task: Some(task), .. }) | Action::TaskEnd { task, .. } => Some(task),
            _ => self.event.subagent.as_deref(),
        }
    }
}

pub fn check(event: &Event) -> Result<(), Problem> {
    event.repository.check()?;
    let required = [&event.id, &event.session, &event.agent];
    // A turn at the very end of the calendar could not be extracted, and would hold up every turn behind it.
    let year = jiff::tz::Offset::UTC.to_datetime(event.at).year();
    if required.iter().any(|label| label.is_empty()) || !(1970..9999).contains(&year) {
        return Err(Problem::invalid("an event needs an id, a session, an agent and a time from 1970 to 9998"));
    }
    let mut labels = Vec::from_iter(required.into_iter().chain(&event.branch).chain(&event.subagent));
    if let Action::Tool(call) = &event.action {
        labels.push(&call.name);
        labels.extend(call.server.iter().chain(&call.task));
    }
    if let Action::TaskEnd { task, .. } = &event.action {
        labels.push(task);
    }
    if labels.iter().any(|label| label.len() > limits::LABEL_BYTES) {
        return Err(Problem::invalid(format!("an event's ids and names may have {} bytes each", limits::LABEL_BYTES)));
    }
    let Some(files) = event.action.files() else { return Ok(()) };
    let is_hash = |hash: &String| hash.len() <= HASH_DIGITS && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    let are_modest = files.iter().all(|(path, hash)| path.len() <= limits::PATH_BYTES && hash.iter().all(is_hash));
    if files.len() > limits::EVENT_FILES || !are_modest {
        let most = limits::EVENT_FILES;
        return Err(Problem::invalid(format!("an event may name {most} files, each with a short hexadecimal hash")));
    }
    Ok(())
}

/// Returns `None` if the settings skip the event and it leaves no mark.
pub fn admit(mut event: Event, settings: &Capture, courier: Courier) -> Option<Captured> {
    if let Action::Prompt { speaker, .. } | Action::Said { speaker, .. } = &mut event.action {
        *speaker = trust::believed_speaker(*speaker, courier);
    }
    let Action::Tool(call) = &mut event.action else {
        return Some(Captured { event, external: false, skipped: false });
    };
    let is_trusted = call.server.as_ref().is_some_and(|server| settings.trusted_servers.contains(server));
    let external = outside::reads_outside(call) && !is_trusted;
    let is_shell = call.class == ToolClass::Shell;
    let skipped = call.is_mark() || settings.skips(&call.name) || (is_shell && settings.shell == Shell::Off);
    // Reading a background command's output passes on whatever that fetched.
    if skipped && !external && call.task.is_none() {
        return None;
    }
    if skipped {
        *call = ToolCall { task: call.task.take(), ending: call.ending, ..ToolCall::mark(None) };
    } else if is_shell && settings.shell == Shell::Commands {
        call.output = if call.failed { last_lines(&call.output).into() } else { String::new() };
    }
    Some(Captured { event, external, skipped })
}

/// The lines are whole, so that a secret is never parted from the name that gives it away.
pub fn last_lines(output: &str) -> &str {
    let start = output.len() - text::tail(output, FAILURE_TAIL_BYTES).len();
    &output[output[..start].rfind('\n').map_or(0, |newline| newline + 1)..]
}
