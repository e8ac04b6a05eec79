//! The context that a hook gives the model, and the status line that it gives the user.

use memward_agents::Answer;
use memward_protocol::event::{Action, Event, StartSource, ToolClass};
use memward_protocol::layout::Layout;
use memward_protocol::recall::{Ask, Injection, Moment, MomentName, Recall};
use memward_protocol::{render, text::counted};

use crate::connection::{Api, Result, troubles};
use crate::records::context;
use crate::worktree::{Workspace, moved_project};

/// The moment that an event marks, if it is one at which every agent takes context in answer.
pub fn moment_of(event: &Event) -> Option<Moment> {
    match &event.action {
        // A fork holds what its parent was given, but has an id of its own, under which the daemon knows of nothing.
        Action::SessionStart { source: Some(StartSource::Fork), .. } => None,
        Action::SessionStart { resumed: true, .. } => Some(Moment::Resume),
        Action::SessionStart { resumed: false, .. } => Some(Moment::Start),
        Action::Prompt { text, .. } => Some(Moment::Prompt(text.clone())),
        Action::Tool(call) if matches!(call.class, ToolClass::Read | ToolClass::Shell) && !call.failed => {
            call.files.keys().next().cloned().map(Moment::File)
        }
        Action::Tool(call) if call.class == ToolClass::Shell && !call.output.is_empty() => {
            Some(Moment::Failure(call.output.clone()))
        }
        _ => None,
    }
}

pub fn answer(api: &mut Api, workspace: &Workspace, ask: Ask) -> Result<Answer> {
    let (recall, Layout { text, shown, listed }) = context::recall(api, workspace, &ask)?;
    let moment = ask.moment.name();
    let mut answer = Answer { context: text, status_line: None };
    if moment == MomentName::Start {
        answer.status_line = Some(status_line(api, workspace, &ask, &recall, shown.len() + listed.len()));
        // The status line has now told the user of any event that was lost.
        troubles::forget_loss(&api.home);
    }
    if !answer.context.is_empty() {
        let injection = Injection {
            folder: workspace.folder.clone(),
            repository: ask.within.repository,
            session: ask.session.unwrap_or_default(),
            subagent: ask.subagent,
            moment,
            shown,
            listed,
            bytes: answer.context.len(),
            text: Some(render::unfenced(&answer.context).into()),
        };
        // The agent is better off with the context and no note of it than with neither.
        let _ = api.note_injection(&injection);
    }
    Ok(answer)
}

fn status_line(api: &Api, workspace: &Workspace, ask: &Ask, recall: &Recall, records_given: usize) -> String {
    let mut parts = vec![match &recall.project {
        Some(project) if records_given > 0 => {
            format!("memward: recalled {} for {project}", counted(records_given, "record"))
        }
        None if records_given > 0 => format!("memward: recalled {}", counted(records_given, "personal note")),
        _ => "memward: nothing new to recall here".into(),
    }];
    if recall.held_back > 0 {
        let held_back = counted(recall.held_back, "record");
        parts.push(format!("{held_back} held back until approved (`memward view`, under Review)"));
    }
    for trouble in troubles::local(&api.home).iter().chain(&recall.troubles).chain(&api.trouble()) {
        parts.push(trouble.message.clone());
    }
    // Over TCP the projects' folders are those of another machine.
    if api.transport.is_own() || api.transport.is_system() {
        parts.extend(moved_project::offer(workspace, &ask.within.repository, recall));
    }
    parts.join("; ")
}
