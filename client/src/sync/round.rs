//! One sync, from start to end.

use super::folder::{Folder, Listing};
use super::receive::Received;
use super::replica::Replica;
use super::report::{self, Report};
use super::skipped::{Reason, Skipped};
use super::state::State;
use super::{key_files, receive, send, tidy};
use crate::connection::{Api, ApiError, spool};
use anyhow::{Context, Result, bail, ensure};
use hyper::StatusCode;
use jiff::{SignedDuration, Timestamp};
use memward_agents::shell::quote;
use memward_config::Policy;
use serde::Serialize;

/// The loss of the daemon is noted once no sync has succeeded for this long.
const DAEMON_PATIENCE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize)]
pub struct Outcome {
    /// How many changes this machine wrote to the folder.
    pub sent: usize,
    pub received: Received,
    #[serde(flatten)]
    pub report: Report,
}

/// Syncs, and notes in the report how that went. The caller holds the lock.
pub fn run(api: &mut Api) -> Result<Outcome> {
    let home = api.home.clone();
    let mut report = Report::load(&home).context("sync is off: run `memward sync setup FOLDER`")?;
    match exchange(api, &mut report) {
        Ok((sent, received)) => Ok(Outcome { sent, received, report }),
        Err(fault) => {
            let is_overdue =
                report.last_sync_at.is_some_and(|last| Timestamp::now().duration_since(last) > DAEMON_PATIENCE);
            if is_overdue || !has_lost_the_daemon(&fault) {
                report::note_failure(&home, &fault);
            }
            Err(fault)
        }
    }
}

/// A daemon that was stopped or locked has its own line in `status`, and a note would outlast the cause.
fn has_lost_the_daemon(fault: &anyhow::Error) -> bool {
    match fault.downcast_ref() {
        Some(ApiError::HungUp | ApiError::Unreachable(_)) => true,
        Some(refusal) => refusal.has_status(StatusCode::LOCKED),
        None => false,
    }
}

/// Returns how many changes were sent, and what was received.
fn exchange(api: &mut Api, report: &mut Report) -> Result<(usize, Received)> {
    if let Some(objection) = Policy::load()?.objection_to_sync() {
        bail!("{objection}: run `memward sync off`");
    }
    let Some(mut state) = State::load(api)? else {
        bail!("the store no longer has the folder's key: run `memward sync setup {}`", quoted(&report.folder));
    };
    let saved = state.to_json()?;
    report.folder.clone_from(&state.folder);
    let folder = Folder::new(state.folder.clone(), &state.own.author_id);
    let listing = folder.list()?;
    ensure!(
        is_the_same_folder(&state, &listing),
        "the folder {} is missing or emptied: connect its disk, or run `memward sync setup {}` to fill it again, or \
         `memward sync off`",
        state.folder.display(),
        quoted(&state.folder)
    );
    state.files.retain(|name, _| listing.files.contains_key(name));
    let mut skipped = Skipped::default();
    key_files::learn(&mut state, &folder, &listing, &mut skipped);
    spool::drain(api, None)?;

    let mut replica = Replica::new(api, state, saved, folder);
    let mut sent = 0;
    if !replica.state.own.has_joined {
        // A new machine writes all that it has. It does so first, or it would write back all that it receives.
        sent += send::new_changes(&mut replica)?.changes;
    }
    let received = receive::run(&mut replica, &listing, &mut skipped)?;
    key_files::restore(&replica.state, &replica.folder, &listing)?;
    replica.folder.remove_drafts()?;
    sent += send::lost_changes(&mut replica)?;
    let latest = send::new_changes(&mut replica)?;
    sent += latest.changes;
    tidy::remove_forgotten(&mut replica, latest.erasures)?;
    tidy::remove_duplicates(&mut replica)?;
    tidy::combine_small_files(&mut replica)?;
    send::heartbeat(&mut replica)?;
    replica.save()?;

    let state = &replica.state;
    // A copy that held forgotten text has been removed.
    skipped.retain(|reason, name| reason != Reason::Copy || state.folder.join(name).exists());
    report.machines = report::other_machines(state, &replica.author().home);
    report.skipped = skipped.messages(&state.folder);
    report.note_success(&replica.api.home, skipped.may_hold_memory())?;
    Ok((sent, received))
}

/// The mount point of an unplugged disk is an empty folder, and nothing must be written there.
fn is_the_same_folder(state: &State, listing: &Listing) -> bool {
    let key_files = state.keys.iter().map(|key| &key.file_name);
    key_files.chain(state.files.keys()).any(|name| listing.files.contains_key(name))
}

fn quoted(path: &std::path::Path) -> String {
    quote(&path.to_string_lossy()).to_string()
}
