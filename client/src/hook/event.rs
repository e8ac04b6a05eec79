//! From an agent's report to the event that may leave the client.

use std::path::Path;

use memward_agents::{Agent, Report};
use memward_config::{Layer, Write};
use memward_protocol::event::{Action, Event, ToolCall, ToolClass};
use memward_protocol::{diff, fingerprint, limits, outside, private, text};

use crate::worktree::{Exclusion, Workspace, credentials, freshness, resolve};

/// When the reported event happened.
#[derive(Clone, Copy)]
pub enum Time {
    Now,
    /// What the files held then is not known, so they get no hashes: today's would vouch for an old record.
    Past,
}

/// The launch folder decides the project. If the agent has since entered another worktree of it, paths and the
/// branch are that worktree's.
pub fn workspace(report: &Report) -> Workspace {
    let launched = Workspace::of(&report.launch);
    if report.cwd == launched.root {
        return launched;
    }
    let entered = Workspace::of(&report.cwd);
    if entered.folder == launched.folder { entered } else { launched }
}

pub fn is_excluded(report: &Report, workspace: &Workspace, exclusion: &Exclusion) -> bool {
    exclusion.covers(&report.cwd) || exclusion.covers_workspace(workspace)
}

/// The events for a report that was rebuilt from a transcript. Returns `None` if its folder is excluded.
pub fn from_transcript(agent: &dyn Agent, report: Report, exclusion: &Exclusion) -> Option<Vec<Event>> {
    let workspace = workspace(&report);
    if is_excluded(&report, &workspace, exclusion) {
        return None;
    }
    Some(build_all(agent, report, &workspace, exclusion, Time::Past))
}

/// The events of a report and of its further reports, in order.
pub fn build_all(
    agent: &dyn Agent,
    report: Report,
    workspace: &Workspace,
    exclusion: &Exclusion,
    time: Time,
) -> Vec<Event> {
    let mut events = Vec::new();
    for mut report in report.into_all() {
        screen_call(&mut report, exclusion);
        events.extend(build(agent, report, workspace, time));
    }
    events
}

/// Classifies a call, and only then drops it if it names an excluded folder. One that read outside text leaves a mark.
fn screen_call(report: &mut Report, exclusion: &Exclusion) {
    let Some(Action::Tool(call)) = &mut report.action else { return };
    call.outside = outside::reads_outside(call);
    let cwd = &report.cwd;
    let lists_paths = matches!(call.class, ToolClass::Search | ToolClass::Shell);
    let names_excluded = call.files.keys().any(|path| exclusion.covers(&cwd.join(path)))
        || (call.class != ToolClass::Edit && exclusion.is_named_in_command(&call.input, cwd))
        || (lists_paths && exclusion.is_named_in_output(&call.output, cwd));
    if names_excluded {
        report.action = call.outside.then(|| Action::Tool(ToolCall::mark(call.server.take())));
    }
}

/// Returns `None` if the report has nothing to record.
fn build(agent: &dyn Agent, report: Report, workspace: &Workspace, time: Time) -> Option<Event> {
    let mut action = report.action?;
    let is_edit = matches!(action, Action::Tool(ToolCall { class: ToolClass::Edit, .. }));
    for (position, text) in action.texts_mut().into_iter().enumerate() {
        let bytes = if is_edit && position == 0 { limits::EDIT_BYTES } else { limits::LOOSE_TEXT_BYTES };
        *text = text::both_ends(&private::strip(text), bytes).into();
    }
    if let Action::Tool(call) = &mut action {
        // An old edit that cannot be placed may have stood in a private block that has gone since.
        if is_edit && matches!(time, Time::Past) {
            call.input = diff::placed_hunks(&call.input);
        }
        // Credentials are withheld twice: by the names that the agent used, and by the files that links led to.
        credentials::withhold(call);
        locate_files(call, &report.cwd, workspace, time);
        credentials::withhold(call);
        // memward's JSON and its exports have no fence by which they could be known as memory.
        if call.class == ToolClass::Shell && runs_memward(&call.input) {
            call.output.clear();
            // The command would store again the words that it has just had erased.
            if call.input.split_whitespace().any(|word| word == "forget") {
                call.input = "memward forget".into();
            }
        }
    }
    let (overrides, _) = Layer::from_environment(|spec| spec.key.starts_with("capture.") && spec.write == Write::Api);
    Some(Event {
        id: event_id(report.id.as_deref(), &report.event_name, report.id_text.as_deref(), &mut action),
        folder: workspace.folder.clone(),
        repository: Default::default(),
        session: report.session,
        subagent: report.subagent,
        agent: agent.id().into(),
        branch: workspace.branch.clone(),
        at: jiff::Timestamp::now(),
        overrides: overrides.values().clone(),
        action,
    })
}

/// A call's id names one event. A prompt's id is shared by all that its turn says, so those events add their text.
fn event_id(agents_id: Option<&str>, event_name: &str, id_text: Option<&str>, action: &mut Action) -> String {
    hex::encode(match (agents_id, id_text, action) {
        (None, ..) => memward_protocol::random(),
        (Some(id), _, Action::Tool(_)) => fingerprint(&[id]),
        (Some(id), Some(text), _) => fingerprint(&[id, event_name, &text::both_ends(text, limits::LOOSE_TEXT_BYTES)]),
        (Some(id), None, action) => fingerprint(&[id, event_name, action.texts_mut().first().map_or("", |text| text)]),
    })
}

/// Replaces the paths that the agent gave with the names that records use, and hashes the files.
fn locate_files(call: &mut ToolCall, cwd: &Path, workspace: &Workspace, time: Time) {
    let names = std::mem::take(&mut call.files)
        .into_keys()
        .filter(|path| path.len() <= limits::PATH_BYTES)
        .map(|path| workspace.name(&resolve(&cwd.join(&*private::strip(&path)))))
        .filter(|name| !name.is_empty() && name.len() <= limits::PATH_BYTES)
        .take(limits::EVENT_FILES);
    for name in names {
        let hash = match time {
            Time::Now => freshness::hash(&workspace.root, &name),
            Time::Past => None,
        };
        call.files.insert(name, hash);
    }
}

fn runs_memward(command: &str) -> bool {
    let parts = command.split(['|', ';', '&', '\n', '(', '`']);
    let mut programs = parts.filter_map(|part| part.split_whitespace().find(|word| !word.contains('=')));
    programs.any(|program| Path::new(program.trim_matches(['"', '\''])).ends_with("memward"))
}
