//! `memward hook AGENT`: records one event, and answers with context where the moment calls for it.
//!
//! A hook never harms the agent. It exits 0, keeps its own deadline, and prints strict JSON or nothing.

mod claude_code;
mod codex;
mod event;
mod gemini;
mod input;
mod report;

use crate::api::{Api, ApiError, Done};
use crate::{context, exclusion::Exclusion, freshness, kin, spool, troubles, worker, workspace::Workspace};
use anyhow::Context;
use memward_config::{Home, TokenName};
use memward_protocol::event::{Action, Delivery, Event, Receipt, SessionAddress, ToolClass, TurnFiles};
use memward_protocol::recall::{Ask, Injection, Moment, MomentName, Recall};
use memward_protocol::text::{self, counted};
use memward_protocol::{layout::Layout, limits, named_enum, status::Trouble};
use report::Report;
use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

/// The part of the deadline that is kept for writing to the spool.
const SPOOL_TIME: Duration = Duration::from_millis(200);

named_enum! {
    Agent, "agent" { ClaudeCode = "claude-code", Codex = "codex", Gemini = "gemini" }
}

impl Agent {
    /// `None` for an event that memward does not use.
    fn read(self, payload: &Value) -> Option<Report> {
        match self {
            Self::ClaudeCode => claude_code::read(payload),
            Self::Codex => codex::read(payload),
            Self::Gemini => gemini::read(payload),
        }
    }
}

/// The event for a Claude Code payload that was rebuilt from a transcript, unless it is excluded.
pub fn past_event(payload: &Value, launch: &Path, exclusion: &Exclusion) -> Option<Event> {
    let report = Report { launch: launch.into(), ..claude_code::read(payload)? };
    let workspace = report.workspace();
    // What the files held then is not known, and today's hashes would vouch for an old record.
    (!report.is_excluded(&workspace, exclusion))
        .then(|| event::build(Agent::ClaudeCode, report, &workspace, |_| None))?
}

#[derive(Default)]
struct Answer {
    context: String,
    /// For the user, not the model.
    status_line: Option<String>,
}

pub fn main(agent: &str) {
    if std::env::var_os(worker::GUARD).is_some() {
        return;
    }
    std::panic::set_hook(Box::new(|_| {}));
    let started = Instant::now();
    let outcome = std::panic::catch_unwind(|| run(agent, started));
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("the hook met a bug: please report it")));
    if let (Err(reason), Ok(home)) = (outcome, Home::locate()) {
        troubles::note_loss(&home, &reason);
    }
}

fn run(agent: &str, started: Instant) -> anyhow::Result<()> {
    let payload = input::read(started + limits::HOOK_DEADLINE - SPOOL_TIME)?;
    if crate::setup::plugin_stands_down() {
        return Ok(());
    }
    let agent: Agent = agent.parse().context("a hook names an unknown agent: run `memward setup`")?;
    let Some(report) = payload.as_ref().and_then(|payload| agent.read(payload)) else { return Ok(()) };
    let (event_name, starting) = (report.event_name.clone(), report.starts_session());
    let launch = (starting && agent == Agent::ClaudeCode).then(|| report.launch.clone());
    let mut answer = match respond(agent, report, started) {
        Err(fault) if starting => {
            Answer { status_line: Some(format!("memward is not working: {fault:#}")), ..Answer::default() }
        }
        outcome => outcome?,
    };
    if let Some(notice) = launch.and_then(|launch| crate::instructions::shadow_notice(&Home::locate().ok()?, &launch)) {
        answer.status_line = Some(format!("{}; {notice}", answer.status_line.as_deref().unwrap_or("memward")));
    }
    let mut output = serde_json::Map::new();
    if !answer.context.is_empty() {
        output.insert(
            "hookSpecificOutput".into(),
            json!({"hookEventName": event_name, "additionalContext": answer.context}),
        );
    }
    if let Some(line) = answer.status_line {
        output.insert("systemMessage".into(), text::shorten(&text::one_line(&line), 900).into());
    }
    if !output.is_empty() {
        // An agent that has stopped listening has no use for an error either.
        let _ = writeln!(std::io::stdout(), "{}", Value::Object(output));
    }
    Ok(())
}

fn respond(agent: Agent, report: Report, started: Instant) -> anyhow::Result<Answer> {
    let (home, starting) = (Home::locate()?, report.starts_session());
    let (workspace, exclusion) = (report.workspace(), Exclusion::load(&home)?);
    if report.is_excluded(&workspace, &exclusion) {
        let status_line = starting.then(|| "memward: this folder is excluded, so nothing is recorded".into());
        return Ok(Answer { status_line, ..Answer::default() });
    }
    let allowed = if starting { limits::SESSION_START_DEADLINE } else { limits::HOOK_DEADLINE } - SPOOL_TIME;
    let mut api = Api::new(home.clone(), TokenName::Agent);
    api.until(started + allowed);

    let (session, subagent, briefing) =
        (report.session.clone(), report.subagent.clone(), report.starts_subagent.then_some(Moment::Subagent));
    let event = event::build(agent, report, &workspace, |name| freshness::hash(&workspace.root, name));
    let moment = briefing.or_else(|| moment_of(&event.as_ref()?.action));
    if let Some(event) = event.filter(|_| !crate::pause::is_on(&home)) {
        let mut delivery = Delivery { events: vec![event], ..Delivery::default() };
        if let Err(fault) = deliver(&mut api, &workspace, &mut delivery, started + allowed / 3) {
            let kept = spool::put(&home, &delivery.events[0]).with_context(|| format!("{fault:#}"));
            let waiting = || {
                format!(
                    "memward: no memory for now ({} kept for later): {fault:#}",
                    counted(spool::waiting(&home).len(), "event")
                )
            };
            return kept.map(|()| Answer { status_line: starting.then(waiting), ..Answer::default() });
        }
    }
    let ask = moment.map(|moment| Ask {
        session: Some(session),
        subagent,
        ..context::ask(workspace.within(), &workspace, moment)
    });
    match ask.map(|ask| inject(&mut api, &workspace, ask)) {
        Some(Ok(answer)) => Ok(answer),
        Some(Err(fault)) if starting => Err(fault.into()),
        // The event is safe, and the prompt goes on without a recollection.
        _ => Ok(Answer::default()),
    }
}

/// What waits in the spool goes first, for as long as `drain_until` allows.
fn deliver(api: &mut Api, workspace: &Workspace, delivery: &mut Delivery, drain_until: Instant) -> anyhow::Result<()> {
    spool::drain(api, Some(drain_until))?;
    if let Event { action: Action::TurnEnd { files, .. }, folder, session, .. } = &mut delivery.events[0] {
        let TurnFiles { paths } =
            api.get("/v1/turn-files", &SessionAddress { folder: folder.clone(), session: session.clone() })?;
        files.extend(paths.into_iter().map(|path| (path.clone(), freshness::hash(&workspace.root, &path))));
    }
    let receipt = match api.post::<Receipt>("/v1/events", delivery) {
        // It was shutting down, and its successor can take the event now.
        Err(ApiError::HungUp) => api.post::<Receipt>("/v1/events", delivery),
        outcome => outcome,
    }?;
    if receipt.worker_wanted {
        worker::start_for(&workspace.folder);
    }
    Ok(())
}

/// The moments at which every agent takes context in answer.
fn moment_of(action: &Action) -> Option<Moment> {
    match action {
        Action::SessionStart { resumed } => Some(if *resumed { Moment::Resume } else { Moment::Start }),
        Action::Prompt { text } => Some(Moment::Prompt(text.clone())),
        Action::Tool(call) if matches!(call.class, ToolClass::Read | ToolClass::Shell) && !call.failed => {
            call.files.keys().next().cloned().map(Moment::File)
        }
        _ => None,
    }
}

fn inject(api: &mut Api, workspace: &Workspace, ask: Ask) -> Result<Answer, ApiError> {
    let ((recall, Layout { text, shown, listed }), moment) =
        (context::recall(api, workspace, &ask)?, ask.moment.name());
    let status_line =
        (moment == MomentName::Start).then(|| status_line(api, workspace, &recall, shown.len() + listed.len()));
    if !text.is_empty() {
        let (folder, session) = (workspace.folder.clone(), ask.session.unwrap_or_default());
        // The agent is better off with the context and no note of it than with neither.
        let _ = api.post::<Done>(
            "/v1/injections",
            &Injection { folder, session, subagent: ask.subagent, moment, shown, listed, bytes: text.len() },
        );
    }
    Ok(Answer { context: text, status_line })
}

fn status_line(api: &Api, workspace: &Workspace, recall: &Recall, given: usize) -> String {
    let home = &api.home;
    let mut parts = vec![match (&recall.project, given) {
        (Some(project), 1..) => format!("memward: recalled {} for {project}", counted(given, "record")),
        _ => "memward: nothing new to recall here".into(),
    }];
    if recall.held_back > 0 {
        parts.push(format!(
            "{} held back until approved (`memward search --origin external`)",
            counted(recall.held_back, "record")
        ));
    }
    parts.extend(
        troubles::local(home)
            .iter()
            .chain(&recall.troubles)
            .chain(&api.trouble())
            .map(|Trouble { message }| message.clone()),
    );
    // Over TCP the folders are those of another machine.
    parts.extend(
        kin::offer(workspace, &recall.projects).filter(|_| api.transport.is_own() || api.transport.is_system()),
    );
    troubles::forget_loss(home);
    parts.join("; ")
}
