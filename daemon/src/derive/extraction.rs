//! Turns pending events into records, with no model.

use super::related;
use crate::state::State;
use crate::store::{Db, Draft, Maker, Result, Turn};
use memward_memory::extract::{self, Piece};
use memward_memory::redact::Redactor;
use memward_protocol::compression::Provider;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::time::Instant;

/// How long a turn that is still going on may wait, so that a burst of calls is read once.
const PATIENCE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(5);
/// Few, because hooks wait for the store meanwhile.
const TURNS_PER_JOB: usize = 4;
/// While events keep coming, the extractor rests this many times as long as it has worked, so that they are not held up.
const REST_FACTOR: u32 = 4;
/// How many jobs a read waits for before it answers with what there is.
const CATCH_UP_JOBS: usize = 16;

/// Runs for the daemon's life, and sleeps without a timer while there is nothing to do.
pub async fn keep_up(state: Arc<State>) {
    let mut open_ones_due = Some(Instant::now());
    loop {
        // Each reading of an open turn rewrites its records, so those wait even when another session's turn ends.
        let open_too = open_ones_due.take_if(|due| *due <= Instant::now()).is_some();
        let pace = Pace { jobs: usize::MAX, open_too, rests: true };
        // The store has noted the cause, and `status` shows it.
        while settle(&state, pace).await.is_err() && state.store.closed().is_none() {
            tokio::time::sleep(RETRY).await;
        }
        if open_ones_due.is_none() {
            state.backlog.grown.notified().await;
        }
        let due = *open_ones_due.get_or_insert_with(|| Instant::now() + PATIENCE);
        let _ = tokio::time::timeout_at(due, state.backlog.turn_ended.notified()).await;
    }
}

pub async fn settle_all(state: &Arc<State>) -> Result<()> {
    settle(state, Pace { jobs: usize::MAX, open_too: true, rests: false }).await
}

/// Lets a read see the events that were acknowledged before it. If that fails, the read still has the rest.
pub async fn catch_up(state: &Arc<State>) {
    if !state.backlog.settled.load(Ordering::SeqCst) {
        let _ = settle(state, Pace { jobs: CATCH_UP_JOBS, open_too: true, rests: false }).await;
    }
}

#[derive(Clone, Copy)]
struct Pace {
    jobs: usize,
    /// Turns that are still going on.
    open_too: bool,
    /// Nobody is waiting for the records.
    rests: bool,
}

/// Settles the turns that are pending now. It does not chase those that a busy session keeps adding.
async fn settle(state: &Arc<State>, Pace { jobs, open_too, rests }: Pace) -> Result<()> {
    let pending = state.store.read(move |db| db.pending_turns(jobs.saturating_mul(TURNS_PER_JOB), open_too)).await?;
    let deliveries = || state.backlog.deliveries.load(Ordering::Relaxed);
    for turns in pending.chunks(TURNS_PER_JOB) {
        let (turns, shared, before, began) = (turns.to_vec(), Arc::clone(state), deliveries(), Instant::now());
        state.store.write(move |db| turns.into_iter().try_for_each(|turn| settle_turn(db, &shared, turn))).await?;
        if rests && deliveries() != before {
            tokio::time::sleep(PATIENCE.min(began.elapsed() * REST_FACTOR)).await;
        }
    }
    let shared = Arc::clone(state);
    state
        .store
        .read(move |db| {
            db.pending_turns(1, true).map(|left| shared.backlog.settled.store(left.is_empty(), Ordering::SeqCst))
        })
        .await
}

fn settle_turn(db: &Db, state: &State, id: i64) -> Result<()> {
    let redactor = &state.redactor;
    let Some(turn) = db.turn(id)?.filter(|turn| turn.pending) else { return Ok(()) };
    // A turn that trips a bug must not stand at the head of the queue for ever. The panic is logged.
    let Ok((pieces, digest)) = std::panic::catch_unwind(|| extract::turn(&turn)) else {
        return db.settle_turn(id, false);
    };
    let mut outdated = db.records_of_turn(id, Maker::Extractor)?;
    for piece in pieces {
        let rules_out = piece.content.dead_end;
        let kept = db.put_record(
            db.project_of_session(turn.session_id)?,
            &redactor.draft(draft(&turn, &turn.uid, Some(id), piece)),
        )?;
        outdated.retain(|id| Some(*id) != kept);
        kept.filter(|_| rules_out).into_iter().try_for_each(|id| related::link_ruled_out(db, id))?;
    }
    db.remove_records(&outdated)?;
    db.set_digest(id, digest.map(|digest| redactor.digest(digest)).as_ref())?;
    db.settle_turn(id, state.settings.current().compression.provider != Provider::Offline)?;
    state.model_wake.notify_one();
    // Rewriting a summary is the costliest step, so the last of a session's pending turns does it for all.
    if db.has_pending_turn(turn.session_id)? { Ok(()) } else { summarise(db, redactor, &turn) }
}

/// Draws a session's summary again, after one of its turns has changed.
pub fn summarise_after(db: &Db, redactor: &Redactor, turn: i64) -> Result<()> {
    db.turn(turn)?.map_or(Ok(()), |turn| summarise(db, redactor, &turn))
}

pub fn summarise(db: &Db, redactor: &Redactor, turn: &Turn) -> Result<()> {
    match extract::summary(&db.digests(turn.session_id)?) {
        Some(piece) => db
            .put_record(
                db.project_of_session(turn.session_id)?,
                &redactor.draft(draft(turn, &turn.session_uid, None, piece)),
            )
            .map(drop),
        None => db.forget_records(db.id_of(&uid(&turn.session_uid, extract::SUMMARY_SLOT))?.as_slice()),
    }
}

/// The same for a slot each time its turn is read, so that the record keeps its id as the turn grows.
fn uid(parent: &str, slot: &str) -> String {
    memward_protocol::uid(&[parent, slot])
}

pub fn draft(turn: &Turn, parent: &str, drawn_from: Option<i64>, piece: Piece) -> Draft {
    Draft {
        uid: uid(parent, &piece.slot),
        content: piece.content,
        standing: piece.standing,
        session: Some(turn.session.clone()),
        agent: Some(turn.agent.clone()),
        branch: turn.branch.clone(),
        created_at: piece.at,
        turn: drawn_from,
        maker: Maker::Extractor,
    }
}
