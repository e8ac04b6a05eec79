//! What is done on a schedule: what is past its retention goes, and the file shrinks.

use crate::state::State;
use crate::store::{Cause, Db, Filter, ForgetPlan, Reach, Result};
use jiff::{SignedDuration, Timestamp};
use memward_protocol::{admin::AuditClass, text::counted};
use std::collections::HashSet;
use std::{sync::Arc, time::Duration};

const EVERY: Duration = Duration::from_secs(3_600);
/// While the believed time lags, it is saved more often, so that a daemon that runs only briefly still catches up.
const WHILE_CATCHING_UP: Duration = Duration::from_secs(300);
/// Raw events that have become records are kept this long, in case more of their turn comes from the spool.
const SETTLED_EVENTS: SignedDuration = SignedDuration::from_hours(48);
const PER_JOB: usize = 50;

pub async fn keep_up(state: Arc<State>) {
    loop {
        // The store has noted a failure, and `status` shows it.
        let _ = run(&state).await;
        state.model_wake.notify_one();
        let now = Timestamp::now();
        let belief = state.store.read(Db::belief).await;
        let lags = belief.is_ok_and(|belief| belief.surely_past(now) < now);
        tokio::time::sleep(if lags { WHILE_CATCHING_UP } else { EVERY }).await;
    }
}

pub async fn run(state: &Arc<State>) -> Result<()> {
    let running = state.stopwatch.lap();
    let check_clock = move |db: &Db| {
        let belief = db.advance_belief(running)?;
        db.pull_back_future_dates()?;
        Ok(belief.surely_past(Timestamp::now()))
    };
    let now = state.store.write(check_clock).await?;
    let retention = state.settings.current().retention.clone();
    let days_ago = |days: u32| now - SignedDuration::from_hours(24 * i64::from(days));
    let oldest_event = days_ago(retention.event_days);
    let mut has_removed = false;
    while state.store.write(move |db| db.expire_events(now - SETTLED_EVENTS, oldest_event, PER_JOB)).await? > 0 {
        has_removed = true;
    }
    if let Some(days) = retention.record_days {
        let until = days_ago(days);
        let select = move |db: &Db| {
            let plan = older_than(db, until)?;
            Ok((db.without_passages(&plan.records)?.len(), plan))
        };
        let (records, plan) = state.store.read_long(select).await?;
        if !plan.is_empty() {
            has_removed = true;
            let action = format!("forgot {} older than {days} days", counted(records, "record"));
            state.audit.note(AuditClass::Admin, "daemon", action);
            super::erase::run(state, plan).await?;
        }
    }
    if has_removed { state.store.scour().await } else { Ok(()) }
}

/// What is dated up to `until`, less what only a wrong clock has dated so.
fn older_than(db: &Db, until: Timestamp) -> Result<ForgetPlan> {
    let old = Filter { until: Some(until), ..Filter::new(Reach::All, &[]) };
    let young = db.heads_of(&db.misdated_since(until)?)?;
    let young_ids: HashSet<_> = young.iter().map(|head| head.id).collect();
    let young_turns: HashSet<_> = young.iter().filter_map(|head| head.turn).collect();
    let mut heads = db.oldest(&old, 0, usize::MAX)?;
    heads.retain(|head| !young_ids.contains(&head.id) && !head.turn.is_some_and(|turn| young_turns.contains(&turn)));
    let mut turns = db.turns_matching(&old)?;
    turns.retain(|turn| !young_turns.contains(turn));
    Ok(ForgetPlan { cause: Cause::Age, ..db.forget_plan(&heads, turns)? })
}
