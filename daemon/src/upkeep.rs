//! What is done on a schedule: what is past its retention goes, and the file shrinks.

use crate::store::{Db, Filter, Reach, Result};
use crate::{Daemon, forget};
use jiff::{SignedDuration, Timestamp};
use memward_protocol::{admin::AuditClass, text::counted};
use std::{sync::Arc, time::Duration};

const EVERY: Duration = Duration::from_secs(3_600);
/// Raw events that have become records are kept this long, in case more of their turn comes from the spool.
const SETTLED_EVENTS: SignedDuration = SignedDuration::from_hours(48);
const PER_JOB: usize = 50;

pub async fn keep_up(daemon: Arc<Daemon>) {
    loop {
        // The store has noted a failure, and `status` shows it.
        let _ = run(&daemon).await;
        daemon.compressor.wake.notify_one();
        tokio::time::sleep(EVERY).await;
    }
}

pub async fn run(daemon: &Arc<Daemon>) -> Result<()> {
    let (now, retention) = (Timestamp::now(), daemon.settings.current().retention.clone());
    let oldest_event = now - SignedDuration::from_hours(24 * i64::from(retention.event_days));
    let mut removed = false;
    while daemon.store.write(move |db| db.expire_events(now - SETTLED_EVENTS, oldest_event, PER_JOB)).await? > 0 {
        removed = true;
    }
    if let Some(days) = retention.record_days {
        let old = Filter {
            until: Some(now - SignedDuration::from_hours(24 * i64::from(days))),
            ..Filter::new(Reach::All, &[])
        };
        let doomed =
            daemon.store.read(move |db| db.doomed(&db.oldest(&old, 0, usize::MAX)?, db.turns_matching(&old)?)).await?;
        if doomed.records.len() + doomed.turns.len() > 0 {
            removed = true;
            daemon.audit.note(
                AuditClass::Admin,
                "daemon",
                format!("forgot {} older than {days} days", counted(doomed.records.len(), "record")),
            );
            forget::erase(daemon, doomed, true).await?;
        }
    }
    if removed { daemon.store.read(Db::scour).await } else { Ok(()) }
}
