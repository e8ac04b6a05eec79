//! What a shorter retention would cost, said before it is saved.

use crate::connection::{Api, as_admin};
use crate::{clock, settings, terminal};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use memward_protocol::text::counted;

/// Returns only if the change loses nothing, if the person agrees, or if there is nobody to ask.
pub fn confirm(key: &str, typed: &str) -> Result<()> {
    if !key.starts_with("retention.") {
        return Ok(());
    }
    let Some(days) = settings::parse(key, typed)?.as_i64() else { return Ok(()) };
    let oldest_kept = Timestamp::now() - SignedDuration::from_hours(24 * days);
    let mut api = as_admin()?;
    let loss = match key {
        "retention.record_days" => records_lost(&mut api, oldest_kept)?,
        _ => batches_lost(&mut api, oldest_kept)?,
    };
    let Some(loss) = loss else { return Ok(()) };
    terminal::remark(loss);
    terminal::confirm("Go on?", !terminal::has_person())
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
