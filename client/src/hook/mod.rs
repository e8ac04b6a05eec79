//! `memward hook AGENT`: records one event, and answers with context where the moment calls for it.
//!
//! A hook never harms the agent. It exits 0, keeps its own deadline, and prints strict JSON or nothing.

mod capture;
mod event;
mod inject;
mod input;
mod notice;

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use memward_agents::{Agent, Answer, Report};
use memward_config::{Home, TokenName};
use memward_protocol::event::Event;
use memward_protocol::limits;
use memward_protocol::recall::{Ask, Moment};
use memward_protocol::text::counted;

use crate::connection::{Api, spool, troubles};
use crate::records::context;
use crate::worktree::{Exclusion, Workspace};
use crate::{pause, worker};
use capture::Outcome;
use event::Time;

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

/// The events for a report that was rebuilt from a transcript. Returns `None` if its folder is excluded.
pub fn past_events(agent: &dyn Agent, report: Report, exclusion: &Exclusion) -> Option<Vec<Event>> {
    let workspace = event::workspace(&report);
    if event::is_excluded(&report, &workspace, exclusion) {
        return None;
    }
    Some(event::build_all(agent, report, &workspace, exclusion, Time::Past))
}

fn run(agent_id: &str, started: Instant) -> Result<()> {
    let payload = input::read(started + limits::HOOK_DEADLINE - SPOOL_TIME)?;
    if memward_agents::plugin_stands_down() {
        return Ok(());
    }
    let agent = memward_agents::find(agent_id).context("a hook names an unknown agent: run `memward setup`")?;
    let Some(report) = payload.as_ref().and_then(|payload| agent.read(payload)) else { return Ok(()) };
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

fn respond(agent: &dyn Agent, report: Report, started: Instant) -> Result<Answer> {
    let home = Home::locate()?;
    let starts_session = report.starts_session();
    let workspace = event::workspace(&report);
    let exclusion = Exclusion::load(&home)?;
    if event::is_excluded(&report, &workspace, &exclusion) {
        let status_line = starts_session.then(|| "memward: this folder is excluded, so nothing is recorded".into());
        return Ok(Answer { status_line, ..Answer::default() });
    }
    let deadline = if starts_session { limits::SESSION_START_DEADLINE } else { limits::HOOK_DEADLINE };
    let time_allowed = deadline - SPOOL_TIME;
    let mut api = Api::new(home.clone(), TokenName::Agent);
    api.until(started + time_allowed);

    let session = report.session.clone();
    let subagent = report.subagent.clone();
    let starts_subagent = report.starts_subagent;
    let events = event::build_all(agent, report, &workspace, &exclusion, Time::Now);
    let moment = if starts_subagent { Some(Moment::Subagent) } else { events.first().and_then(inject::moment_of) };
    if !events.is_empty() && !pause::is_on(&home) {
        let drain_until = started + time_allowed / 3;
        if let Outcome::Spooled(fault) = capture::record(&mut api, &workspace, events, drain_until)? {
            let status_line = starts_session.then(|| spooled_line(&home, &fault));
            return Ok(Answer { status_line, ..Answer::default() });
        }
    }
    let Some(moment) = moment else { return Ok(Answer::default()) };
    let ask = Ask { session: Some(session), subagent, ..context::ask(workspace.within(), &workspace, moment) };
    match inject::answer(&mut api, &workspace, ask) {
        Ok(answer) => Ok(answer),
        Err(fault) if starts_session => Err(fault.into()),
        // The event is safe, and the agent goes on without a recollection.
        Err(_) => Ok(Answer::default()),
    }
}

fn spooled_line(home: &Home, fault: &anyhow::Error) -> String {
    let waiting = counted(spool::waiting(home).len(), "event");
    format!("memward: no memory for now ({waiting} kept for later): {fault:#}")
}
