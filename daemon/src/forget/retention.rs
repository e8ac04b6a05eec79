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
    let now = Timestamp::now();
    let retention = state.settings.current().retention.clone();
    let days_ago = |days: u32| now - SignedDuration::from_hours(24 * i64::from(days));
    let oldest_event = days_ago(retention.event_days);
    let mut has_removed = false;
    while state.store.write(move |db| db.expire_events(now - SETTLED_EVENTS, oldest_event, PER_JOB)).await? > 0 {
        has_removed = true;
    }
    if let Some(days) = retention.record_days {
        let old = Filter { until: Some(days_ago(days)), ..Filter::new(Reach::All, &[]) };
        let select = move |db: &Db| {
            let plan = db.forget_plan(&db.oldest(&old, 0, usize::MAX)?, db.turns_matching(&old)?)?;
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
