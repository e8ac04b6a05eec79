//! What is done on a schedule: old raw events go, and the file shrinks.

use crate::Daemon;
use crate::store::{Db, Result};
use jiff::{SignedDuration, Timestamp};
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
    if removed { daemon.store.read(Db::scour).await } else { Ok(()) }
}
