//! Gets an event to the daemon, or else into the spool.

use std::time::Instant;

use anyhow::{Context, Result};
use memward_protocol::event::{Action, Delivery, Event, SessionAddress};

use crate::connection::{Api, ApiError, spool};
use crate::worker;
use crate::worktree::{Workspace, freshness};

pub enum Outcome {
    Delivered,
    /// The daemon did not take the event, for this reason, so it waits in the spool.
    Spooled(anyhow::Error),
}

/// What already waits in the spool is sent first, for as long as `drain_until` allows. An error means that an event
/// is lost.
pub fn record(api: &mut Api, workspace: &Workspace, events: Vec<Event>, drain_until: Instant) -> Result<Outcome> {
    let mut delivery = Delivery { events, ..Delivery::default() };
    let Err(fault) = deliver(api, workspace, &mut delivery, drain_until) else { return Ok(Outcome::Delivered) };
    for event in &delivery.events {
        spool::put(&api.home, event).with_context(|| format!("{fault:#}"))?;
    }
    Ok(Outcome::Spooled(fault))
}

fn deliver(api: &mut Api, workspace: &Workspace, delivery: &mut Delivery, drain_until: Instant) -> Result<()> {
    spool::drain(api, Some(drain_until))?;
    for event in &mut delivery.events {
        add_turn_files(api, workspace, event)?;
    }
    let receipt = match api.deliver(delivery) {
        // The daemon was shutting down, and its successor can take the event now.
        Err(ApiError::HungUp) => api.deliver(delivery)?,
        outcome => outcome?,
    };
    if receipt.worker_wanted {
        worker::start_for(&workspace.folder);
    }
    Ok(())
}

/// The end of a turn carries the hashes of the turn's files as it left them.
fn add_turn_files(api: &mut Api, workspace: &Workspace, event: &mut Event) -> Result<()> {
    let Action::TurnEnd { files, .. } = &mut event.action else { return Ok(()) };
    let address = SessionAddress { folder: event.folder.clone(), session: event.session.clone() };
    for path in api.turn_files(&address)?.paths {
        let hash = freshness::hash(&workspace.root, &path);
        files.insert(path, hash);
    }
    Ok(())
}
