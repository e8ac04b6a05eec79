//! Works through the turns that have new events, without keeping hooks waiting.

use super::drawing;
use crate::state::State;
use crate::store::{Db, OpenTurns, Result};
use memward_memory::turn::TurnId;
use memward_protocol::compression::Provider;
use std::panic::AssertUnwindSafe;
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
        let are_due = open_ones_due.take_if(|due| *due <= Instant::now()).is_some();
        let open = if are_due { OpenTurns::Include } else { OpenTurns::Skip };
        let pace = Pace { jobs: usize::MAX, open, rests: true };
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
    settle(state, Pace { jobs: usize::MAX, open: OpenTurns::Include, rests: false }).await
}

/// Lets a read see the events that were acknowledged before it. If that fails, the read still has the rest.
pub async fn catch_up(state: &Arc<State>) {
    if !state.backlog.settled.load(Ordering::SeqCst) {
        let _ = settle(state, Pace { jobs: CATCH_UP_JOBS, open: OpenTurns::Include, rests: false }).await;
    }
}

#[derive(Clone, Copy)]
struct Pace {
    jobs: usize,
    open: OpenTurns,
    /// Nobody is waiting for the records, so the extractor gives way to events.
    rests: bool,
}

/// Settles the turns that are pending now. It does not chase those that a busy session keeps adding.
async fn settle(state: &Arc<State>, pace: Pace) -> Result<()> {
    let most = pace.jobs.saturating_mul(TURNS_PER_JOB);
    let pending = state.store.read(move |db| db.pending_turns(most, pace.open)).await?;
    let deliveries = || state.backlog.deliveries.load(Ordering::Relaxed);
    for turns in pending.chunks(TURNS_PER_JOB).map(<[TurnId]>::to_vec) {
        let shared = Arc::clone(state);
        let deliveries_before = deliveries();
        let began = Instant::now();
        state.store.write(move |db| turns.into_iter().try_for_each(|turn| settle_turn(db, &shared, turn))).await?;
        if pace.rests && deliveries() != deliveries_before {
            tokio::time::sleep(PATIENCE.min(began.elapsed() * REST_FACTOR)).await;
        }
    }
    let shared = Arc::clone(state);
    let note_settled = move |db: &Db| {
        let left = db.pending_turns(1, OpenTurns::Include)?;
        shared.backlog.settled.store(left.is_empty(), Ordering::SeqCst);
        Ok(())
    };
    state.store.read(note_settled).await
}

fn settle_turn(db: &Db, state: &State, id: TurnId) -> Result<()> {
    let Some(stored) = db.turn(id)?.filter(|stored| stored.pending) else { return Ok(()) };
    // A turn that trips a bug must not stand at the head of the queue for ever. The panic is logged.
    match std::panic::catch_unwind(AssertUnwindSafe(|| drawing::draw(db, state, &stored))) {
        Ok(drawn) => drawn?,
        Err(_) => return db.settle_turn(id, false),
    }
    db.settle_turn(id, state.settings.current().compression.provider != Provider::Offline)?;
    state.model_wake.notify_one();
    // Rewriting a summary is the costliest step, so the last of a session's pending turns does it for all.
    if db.has_pending_turn(stored.session)? { Ok(()) } else { drawing::summarise(db, state, &stored) }
}
