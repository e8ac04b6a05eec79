//! What is done on a schedule: what is past its retention goes, and the file shrinks.

use crate::state::State;
use crate::store::{Db, Filter, Reach, Result};
use jiff::{SignedDuration, Timestamp};
use memward_protocol::{admin::AuditClass, text::counted};
use std::{sync::Arc, time::Duration};

const EVERY: Duration = Duration::from_secs(3_600);
/// Raw events that have become records are kept this long, in case more of their turn comes from the spool.
const SETTLED_EVENTS: SignedDuration = SignedDuration::from_hours(48);
const PER_JOB: usize = 50;

pub async fn keep_up(state: Arc<State>) {
    loop {
        // The store has noted a failure, and `status` shows it.
        let _ = run(&state).await;
        state.model_wake.notify_one();
        tokio::time::sleep(EVERY).await;
    }
}

pub async fn run(state: &Arc<State>) -> Result<()> {
    let (now, retention) = (Timestamp::now(), state.settings.current().retention.clone());
    let oldest_event = now - SignedDuration::from_hours(24 * i64::from(retention.event_days));
    let mut removed = false;
    while state.store.write(move |db| db.expire_events(now - SETTLED_EVENTS, oldest_event, PER_JOB)).await? > 0 {
        removed = true;
    }
    if let Some(days) = retention.record_days {
        let old = Filter {
            until: Some(now - SignedDuration::from_hours(24 * i64::from(days))),
            ..Filter::new(Reach::All, &[])
        };
        let doomed =
            state.store.read(move |db| db.doomed(&db.oldest(&old, 0, usize::MAX)?, db.turns_matching(&old)?)).await?;
        if doomed.records.len() + doomed.turns.len() > 0 {
            removed = true;
            state.audit.note(
                AuditClass::Admin,
                "daemon",
                format!("forgot {} older than {days} days", counted(doomed.records.len(), "record")),
            );
            super::erase(state, doomed, true).await?;
        }
    }
    if removed { state.store.read(Db::scour).await } else { Ok(()) }
}
