//! What a shorter retention would cost, for `config set` and the viewer to say before they save it.

use crate::clock;
use crate::connection::Api;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use memward_protocol::text::counted;

/// A sentence on what goes once the setting `key` is `days`, or `None` if nothing is that old.
pub fn loss(api: &mut Api, key: &str, days: i64) -> Result<Option<String>> {
    let oldest_kept = Timestamp::now() - SignedDuration::from_hours(24 * days);
    match key {
        "retention.record_days" => records_lost(api, oldest_kept),
        "retention.event_days" => batches_lost(api, oldest_kept),
        _ => Ok(None),
    }
}

fn records_lost(api: &mut Api, oldest_kept: Timestamp) -> Result<Option<String>> {
    let plan = api.patient().older_than(oldest_kept)?;
    let records = counted(plan.records, "record");
    let turns = counted(plan.turns, "turn");
    let loss =
        format!("This erases {records} and the conversation of {turns} for good, in all projects, pinned or not.");
    Ok((plan.records + plan.passages > 0).then_some(loss))
}

fn batches_lost(api: &mut Api, oldest_kept: Timestamp) -> Result<Option<String>> {
    let queue = api.status()?.compression;
    let Some(oldest) = queue.oldest_pending_at.filter(|oldest| *oldest < oldest_kept) else { return Ok(None) };
    Ok(Some(format!(
        "Of {} waiting for the model, those from {} to {} are dropped unsent. Their offline records stay.",
        counted(queue.waiting, "request"),
        clock::moment(oldest),
        clock::moment(oldest_kept)
    )))
}
