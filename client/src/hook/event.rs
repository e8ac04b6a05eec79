//! From an adapter's report to the event that may leave the client.

use super::{Agent, report::Report};
use crate::credentials;
use crate::workspace::{self, Workspace};
use memward_config::{Layer, Write};
use memward_protocol::event::{Action, Event, ToolCall, ToolClass};
use memward_protocol::{fingerprint, limits, private, text};
use std::path::Path;

pub fn build(
    agent: Agent,
    report: Report,
    workspace: &Workspace,
    hash: impl Fn(&str) -> Option<String>,
) -> Option<Event> {
    let mut action = report.action?;
    for text in action.texts_mut() {
        *text = text::both_ends(&private::strip(text), limits::LOOSE_TEXT_BYTES).into();
    }
    if let Action::Tool(call) = &mut action {
        // Once for the names that the agent used, and once for the files that links led to.
        credentials::withhold(call);
        locate_files(call, &report.cwd, workspace, hash);
        credentials::withhold(call);
        if call.class == ToolClass::Shell && runs_memward(&call.input) {
            call.output.clear();
        }
    }
    Some(Event {
        id: identity(report.id.as_deref(), &report.event_name, &mut action),
        folder: workspace.folder.clone(),
        session: report.session,
        agent: agent.to_string(),
        branch: workspace.branch.clone(),
        at: jiff::Timestamp::now(),
        overrides: Layer::from_environment(|spec| spec.key.starts_with("capture.") && spec.write == Write::Api)
            .0
            .values()
            .clone(),
        action,
    })
}

/// A call's id names one event. A prompt's id is shared by all that its turn says, so those add what they said.
fn identity(id: Option<&str>, event_name: &str, action: &mut Action) -> String {
    hex::encode(match (id, action) {
        (None, _) => memward_protocol::random(),
        (Some(id), Action::Tool(_)) => fingerprint(&[id]),
        (Some(id), action) => fingerprint(&[id, event_name, action.texts_mut().first().map_or("", |text| text)]),
    })
}

fn locate_files(call: &mut ToolCall, cwd: &Path, workspace: &Workspace, hash: impl Fn(&str) -> Option<String>) {
    let names = std::mem::take(&mut call.files).into_keys().filter(|path| path.len() <= limits::PATH_BYTES);
    let names = names.map(|path| workspace.name(&workspace::resolve(&cwd.join(&*private::strip(&path)))));
    let names = names.filter(|name| !name.is_empty() && name.len() <= limits::PATH_BYTES).take(limits::EVENT_FILES);
    call.files = names.map(|name| (name.clone(), hash(&name))).collect();
}

/// Its JSON and its exports have no fence by which to know them.
fn runs_memward(command: &str) -> bool {
    let program = |part: &str| {
        part.split_whitespace()
            .find(|word| !word.contains('='))
            .map(|word| Path::new(word.trim_matches(['"', '\''])).ends_with("memward"))
    };
    command.split(['|', ';', '&', '\n', '(', '`']).any(|part| program(part) == Some(true))
}
