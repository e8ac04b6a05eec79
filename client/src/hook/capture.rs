//! Gets events to the daemon, or else into the spool.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Context, Result};
use memward_protocol::event::{Action, Delivery, Event, SessionAddress};
use memward_protocol::limits;

use crate::connection::{Api, ApiError, spool};
use crate::worker;
use crate::worktree::{Workspace, freshness};

const EVENTS_PER_DELIVERY: usize = 100;
/// The rest of a request is left for the hashes of a turn's files.
const BYTES_PER_DELIVERY: usize = limits::REQUEST_BYTES / 2;

pub struct Outcome {
    /// What the daemon wants the user to be told.
    pub notices: Vec<String>,
    /// Why the daemon did not take everything. The rest waits in the spool.
    pub fault: Option<anyhow::Error>,
    /// Whether every event is on disk. There may be no time to spool all that a transcript added.
    pub is_complete: bool,
}

pub struct Deadlines {
    /// Until then, what already waits in the spool is sent first.
    pub drain: Instant,
    /// After that, nothing more from a transcript is spooled.
    pub spool: Instant,
}

/// `earlier` come from the transcript, and `own` from the payload. An error means that one of `own` is lost.
pub fn record(
    api: &mut Api,
    workspace: &Workspace,
    earlier: Vec<Event>,
    own: Vec<Event>,
    deadlines: &Deadlines,
) -> Result<Outcome> {
    let own_count = own.len();
    let mut waiting = VecDeque::from_iter(earlier.into_iter().chain(own));
    let mut notices = Vec::new();
    let Err(fault) = deliver(api, workspace, &mut waiting, &mut notices, deadlines.drain) else {
        return Ok(Outcome { notices, fault: None, is_complete: true });
    };
    for event in waiting.split_off(waiting.len().saturating_sub(own_count)) {
        spool::put(&api.home, &event).with_context(|| format!("{fault:#}"))?;
    }
    let spools = |event| Instant::now() < deadlines.spool && spool::put(&api.home, event).is_ok();
    Ok(Outcome { notices, fault: Some(fault), is_complete: waiting.iter().all(spools) })
}

/// Takes from `waiting` what the daemon has acknowledged.
fn deliver(
    api: &mut Api,
    workspace: &Workspace,
    waiting: &mut VecDeque<Event>,
    notices: &mut Vec<String>,
    drain_until: Instant,
) -> Result<()> {
    spool::drain(api, Some(drain_until))?;
    if waiting.iter().any(|event| matches!(event.action, Action::SessionStart { .. })) {
        // A rotation may have renewed the key. The earlier one still works, so a failure costs nothing.
        let _ = spool::fetch_key(api);
    }
    for event in waiting.iter_mut() {
        add_turn_files(api, workspace, event)?;
    }
    while !waiting.is_empty() {
        let delivery = next_delivery(waiting)?;
        let receipt = match api.deliver(&delivery) {
            // The daemon was shutting down, and its successor can take the events now.
            Err(ApiError::HungUp) => api.deliver(&delivery)?,
            outcome => outcome?,
        };
        waiting.drain(..delivery.events.len());
        notices.extend(receipt.notices);
        if receipt.worker_wanted && !api.transport.is_mounted() {
            worker::start_for(&workspace.folder);
        }
    }
    Ok(())
}

fn next_delivery(waiting: &VecDeque<Event>) -> Result<Delivery> {
    let mut delivery = Delivery::default();
    let mut bytes = 0;
    for event in waiting.iter().take(EVENTS_PER_DELIVERY) {
        bytes += serde_json::to_vec(event)?.len();
        if bytes > BYTES_PER_DELIVERY && !delivery.events.is_empty() {
            break;
        }
        delivery.events.push(event.clone());
    }
    Ok(delivery)
}

/// The end of a turn carries the hashes of the turn's files as it left them.
fn add_turn_files(api: &mut Api, workspace: &Workspace, event: &mut Event) -> Result<()> {
    let Action::TurnEnd { files, .. } = &mut event.action else { return Ok(()) };
    let address = SessionAddress {
        folder: event.folder.clone(),
        repository: event.repository.clone(),
        session: event.session.clone(),
    };
    for path in api.turn_files(&address)?.paths {
        let hash = freshness::hash(&workspace.root, &path);
        files.insert(path, hash);
    }
    Ok(())
}
