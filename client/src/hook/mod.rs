//! `memward hook AGENT`: records one event, and answers with context where the moment calls for it.
//!
//! A hook never harms the agent. It exits 0, keeps its own deadline, and prints strict JSON or nothing.

mod bookmark;
mod capture;
mod event;
mod inject;
mod input;
mod notice;
mod place;
mod transcript;
pub mod unreadable;

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use memward_agents::{Agent, Answer, Report};
use memward_config::{Home, TokenName};
use memward_protocol::event::{Action, StartSource};
use memward_protocol::limits;
use memward_protocol::recall::{Ask, Moment};
use memward_protocol::record::Speaker;
use memward_protocol::text::counted;

use crate::connection::{Api, spool, troubles};
use crate::records::context;
use crate::worktree::{Exclusion, Workspace};
use crate::{pause, sync, worker};
use bookmark::Bookmark;
use capture::Deadlines;
use event::Time;
use place::Place;

pub use event::from_transcript;

/// The part of the deadline that is kept for writing to the spool.
const SPOOL_TIME: Duration = Duration::from_millis(200);

pub fn main(agent_id: &str) {
    if std::env::var_os(worker::GUARD).is_some() {
        return;
    }
    std::panic::set_hook(Box::new(|_| {}));
    let started = Instant::now();
    let outcome = std::panic::catch_unwind(|| run(agent_id, started));
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("the hook met a bug: please report it")));
    if let Err(reason) = outcome
        && let Ok(home) = Home::locate()
    {
        troubles::note_loss(&home, &reason);
    }
}

fn run(agent_id: &str, started: Instant) -> Result<()> {
    // The input is taken in any case, so that the agent does not write to a closed pipe.
    let payload = input::read(started + limits::HOOK_DEADLINE - SPOOL_TIME);
    if pause::is_switched_off() {
        return Ok(());
    }
    if memward_agents::plugin_stands_down() {
        return Ok(());
    }
    let owner = memward_agents::find(agent_id).context("a hook names an unknown agent: run `memward setup`")?;
    let Some(payload) = payload.inspect_err(|_| unreadable::count(owner))? else { return Ok(()) };
    let agent = memward_agents::sender_of(&payload, owner);
    if agent.id() != owner.id() && memward_agents::has_own_hooks(agent) {
        return Ok(());
    }
    let Some(report) = agent.read(&payload) else {
        unreadable::count(agent);
        return Ok(());
    };
    let event_name = report.event_name.clone();
    let answer =
        if report.starts_session() { start_session(agent, report, started) } else { respond(agent, report, started)? };
    if let Some(output) = agent.answer(&event_name, &answer) {
        // An agent that has stopped listening has no use for an error either.
        let _ = writeln!(std::io::stdout(), "{output}");
    }
    Ok(())
}

/// A session's start is the one moment at which the user is told of faults and warnings.
fn start_session(agent: &dyn Agent, report: Report, started: Instant) -> Answer {
    let launch = report.launch.clone();
    let mut answer = respond(agent, report, started)
        .unwrap_or_else(|fault| Answer::status(format!("memward is not working: {fault:#}")));
    if let Some(notice) = instructions_notice(agent, &launch) {
        let line = answer.status_line.as_deref().unwrap_or("memward");
        answer.status_line = Some(format!("{line}; {notice}"));
    }
    answer
}

fn instructions_notice(agent: &dyn Agent, launch: &Path) -> Option<String> {
    let notice = agent.instructions_notice(&Workspace::folders(launch))?;
    notice::if_new(&Home::locate().ok()?, notice)
}

fn respond(agent: &dyn Agent, mut report: Report, started: Instant) -> Result<Answer> {
    let home = Home::locate()?;
    let starts_session = report.starts_session();
    let mut workspace = event::workspace(&report);
    let exclusion = Exclusion::load(&home)?;
    let mut bookmark = Bookmark::load(&home, agent, &report.session);
    let earlier_place = bookmark.place().filter(|_| place::is_gone(&report)).cloned();
    if earlier_place.is_none() {
        bookmark.set_place(Place::of(&workspace, exclusion.covers_workspace(&workspace)));
    }
    if earlier_place == Some(Place::Excluded) || event::is_excluded(&report, &workspace, &exclusion) {
        // What is said here must not be read later, when the exclusion may have been lifted.
        bookmark.set_offset(None);
        bookmark.save();
        let status_line = starts_session.then(|| "memward: this folder is excluded, so nothing is recorded".into());
        return Ok(Answer { status_line, ..Answer::default() });
    }
    let deadline = if starts_session { limits::SESSION_START_DEADLINE } else { limits::HOOK_DEADLINE };
    let time_allowed = deadline - SPOOL_TIME;
    let mut api = Api::new(home.clone(), TokenName::Agent);
    api.until(started + time_allowed);
    let folder_on_disk = workspace.folder.clone();
    if let Some(folder) = earlier_place.and_then(|place| place.folder(&mut api))
        && folder != folder_on_disk
    {
        workspace = Workspace::removed(&report.launch, folder);
    }

    follow_session(agent, &mut report, &mut bookmark);
    let is_paused = pause::is_on(&home);
    let ends_session = report.action == Some(Action::SessionEnd);
    let ends_turn = ends_session || matches!(report.action, Some(Action::TurnEnd { .. }));
    let mut addition = None;
    if ends_turn && is_paused {
        bookmark.set_offset(None);
        bookmark.save();
    } else if ends_turn && (!ends_session || bookmark.offset().is_some()) {
        addition = transcript::read(agent, &report, bookmark.offset(), &home, &exclusion, started + time_allowed / 4);
    }
    if let Some(Action::TurnEnd { message, .. }) = &mut report.action
        && let Some(closing) = addition.as_mut().and_then(|addition| addition.closing_message.take())
        && (message.is_empty() || message.trim_end().ends_with(&closing))
    {
        *message = closing;
    }

    let session = report.session.clone();
    let subagent = report.subagent.clone();
    let starts_subagent = report.starts_subagent;
    let mut events = event::build_all(agent, report, &workspace, &exclusion, Time::Now);
    let within = workspace.within();
    let from_transcript = addition.iter_mut().flat_map(|addition| &mut addition.events);
    for event in from_transcript.filter(|event| event.folder == folder_on_disk).chain(&mut events) {
        event.folder.clone_from(&workspace.folder);
        event.repository = within.repository.clone();
    }
    let moment = if starts_subagent { Some(Moment::Subagent) } else { events.first().and_then(inject::moment_of) };
    let mut notices = Vec::new();
    if !events.is_empty() && !is_paused {
        let offset = addition.as_ref().map(|addition| addition.offset);
        let earlier = addition.map(|addition| addition.events).unwrap_or_default();
        let deadlines = Deadlines { drain: started + time_allowed / 3, spool: started + deadline - SPOOL_TIME / 2 };
        let outcome = capture::record(&mut api, &workspace, earlier, events, &deadlines)?;
        if outcome.is_complete && offset.is_some() {
            bookmark.set_offset(offset);
            bookmark.save();
        }
        notices = outcome.notices;
        if let Some(fault) = outcome.fault {
            let status_line = starts_session.then(|| spooled_line(&home, &fault));
            return Ok(with_notices(Answer { status_line, ..Answer::default() }, notices));
        }
    }
    if ends_session {
        bookmark::remove_expired(&home);
    }
    if ends_turn {
        sync::start_in_background(&home);
    }
    let Some(moment) = moment else { return Ok(with_notices(Answer::default(), notices)) };
    let ask = Ask { session: Some(session), subagent, ..context::ask(within, &workspace, moment) };
    let answer = match inject::answer(&mut api, &workspace, ask) {
        Ok(answer) => answer,
        Err(fault) if starts_session => return Err(fault.into()),
        // The event is safe, and the agent goes on without a recollection.
        Err(_) => Answer::default(),
    };
    if starts_session {
        sync::start_in_background(&home);
    }
    Ok(with_notices(answer, notices))
}

/// Notes where a session's transcript starts and which prompts it schedules, and tells those from the user's own.
fn follow_session(agent: &dyn Agent, report: &mut Report, bookmark: &mut Bookmark) {
    if let Some(Action::SessionStart { source, .. }) = report.action
        && source != Some(StartSource::Compact)
    {
        bookmark.set_offset(transcript::offset_at_start(agent, report, source));
    }
    for prompt in &report.schedules {
        bookmark.add_schedule(prompt);
    }
    if let Some(Action::Prompt { text, speaker }) = &mut report.action
        && (bookmark.is_scheduled(text) || report.id_text.as_ref().is_some_and(|text| bookmark.is_scheduled(text)))
    {
        *speaker = Speaker::Script;
    }
    bookmark.save();
}

fn with_notices(answer: Answer, notices: Vec<String>) -> Answer {
    if notices.is_empty() {
        return answer;
    }
    let start = answer.status_line.map_or("memward:".into(), |line| line + ";");
    Answer { status_line: Some(format!("{start} {}", notices.join("; "))), ..answer }
}

fn spooled_line(home: &Home, fault: &anyhow::Error) -> String {
    let waiting = counted(spool::waiting(home).len(), "event");
    format!("memward: no memory for now ({waiting} kept for later): {fault:#}")
}
