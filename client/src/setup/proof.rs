//! Setup's last step: an event goes in through the hook command and comes back as context.

use anyhow::{Context, Result, ensure};
use memward_agents::claude_code::rehearsal::{edit, prompt};
use memward_agents::setup::Invocation;
use memward_config::Home;
use memward_protocol::text::counted;

use super::Rehearsal;
use crate::connection::{as_admin, as_agent, launch, spool};
use crate::pause;
use crate::terminal::say;

pub fn run(invocation: Invocation) -> Result<()> {
    let home = Home::locate()?;
    ensure!(!pause::is_on(&home), "capture is paused, so no event can go in: run `memward resume`");
    let pid = launch::start_with_settings(&home)?.pid;
    say(format_args!("\nThe daemon is running (pid {pid}), with its files in {}.", home.root().display()))?;

    // A project takes its folder's name, so erasing by this random one cannot touch a project of the user's.
    let marker = hex::encode(memward_protocol::random::<6>());
    let name = format!("memward-probe-{marker}");
    let scratch = tempfile::tempdir().context("cannot create a temporary folder: set TMPDIR to a writable one")?;
    let rehearsal = Rehearsal::new(invocation, &scratch.path().join(&name))?;
    let recalled = round_trip(&rehearsal, &marker);
    let erased = as_admin()?.forget_project(&name);
    let recalled = recalled.context("the probe did not come back")?;
    erased.with_context(|| format!("the probe came back, but its project {name} could not be erased"))?;
    say(format_args!("  went in through the hook:  a session that fixed probe {marker}"))?;
    say(format_args!("  came back as context:      {recalled}"))?;
    say("Memory works, and the probe is erased. `memward doctor` checks it at any time.")
}

/// Only reads from a daemon that runs at `place`. A token that is held to a project would put the probe in that project,
/// and could not erase it.
pub fn run_without_probe(place: &str) -> Result<()> {
    let mut api = as_agent()?;
    let unreached = "the agents are set up, but the daemon was not reached";
    let projects = api.projects().context(unreached)?.projects;
    // Only a token that may record gets the key, and with it the hooks can spool from their first event on.
    spool::fetch_key(&mut api).context(unreached)?;
    let reach = match projects.as_slice() {
        [only] => format!("the project {}", only.name),
        all => counted(all.len(), "project"),
    };
    say(format_args!("\nThe daemon runs {place}. It answers, and lets this token record and read {reach}."))?;
    say("No probe was sent. After a session, `memward doctor` shows when its events arrived.")
}

/// The first line of the next session's context that holds `marker`.
fn round_trip(rehearsal: &Rehearsal, marker: &str) -> Result<String> {
    rehearsal.fire(marker, prompt(&format!("Fix probe {marker} for setup")))?;
    rehearsal.fire(marker, edit("probe.txt", "untested", "tested"))?;
    // The turn is left open and nothing is flushed, so that no model is sent the probe.
    // The session-start hook is not used here, or `doctor` would report an injection that no agent received.
    let context = rehearsal.memward(&["context"])?;
    let line = context.lines().find(|line| line.contains(&format!("probe {marker}")));
    Ok(line.context("run `memward doctor`, and check that capture.exclude does not cover TMPDIR")?.trim().into())
}
