//! Export and import, a page or a batch at a time.

use super::call::Call;
use crate::access::gate;
use crate::derive::{extraction, rules};
use crate::forget::elsewhere::{self, Witness};
use crate::ingest::backup;
use crate::ingest::import::{self, Owner};
use crate::retrieve::{export, search::Request};
use crate::store::{Db, Reach};
use memward_memory::record::RecordId;
use memward_protocol::record::Within;
use memward_protocol::transfer::{Choice, Cursor, Erased, ExportPage, Fingerprints, Import, Imported, Part};
use memward_protocol::{limits, problem::Problem, search::Search};
use std::sync::Arc;

pub async fn export(call: Call) -> Result<ExportPage, Problem> {
    let within: Within = call.query()?;
    let wanted: Search = call.query()?;
    let Cursor { after } = call.query()?;
    let choice: Choice = call.query()?;
    let allowed = call.allowed();
    if after.is_none() {
        // A failure does not stop the export: a full disk is the very time to take a backup.
        let _ = extraction::settle_all(&call.state).await;
    }
    call.did("exported a page of records");
    let read = move |db: &Db| {
        let filter = Request::filter(&wanted, db.reach(&within, allowed)?)?;
        export::page(db, filter, &choice, RecordId(after.unwrap_or(0)))
    };
    Ok(call.state.store.read_long(read).await?)
}

pub async fn fingerprints(call: Call) -> Result<Fingerprints, Problem> {
    let Part { part } = call.query()?;
    Ok(call.state.store.read(move |db| db.fingerprints(part)).await?)
}

pub async fn add_fingerprints(call: Call) -> Result<Erased, Problem> {
    let Fingerprints { tombstones, events } = call.json()?;
    call.did("restored what a backup knew to be forgotten or captured");
    call.state.store.write(move |db| db.add_seen_events(&events)).await?;
    let tombstones = tombstones.iter().filter_map(|text| hex::FromHex::from_hex(text).ok()).collect();
    let forgotten = elsewhere::run(&call.state, tombstones, Witness::Backup).await?;
    Ok(Erased { forgotten })
}

pub async fn import(call: Call) -> Result<Imported, Problem> {
    let Import { within, records, own, dry_run, from_claude_mem } = if call.body.len() > limits::REQUEST_BYTES {
        let is_lone = |import: &Import| matches!(&import.records[..], [record] if record.is_exported());
        call.json().ok().filter(is_lone).ok_or_else(gate::too_large)?
    } else {
        call.json()?
    };
    let owner = if own { Owner::User } else { Owner::SomebodyElse };
    let allowed = call.allowed();
    let store = &call.state.store;
    let state = Arc::clone(&call.state);
    let addressed = store.read(move |db| import::address(db, &state.redactor, records, &within, allowed)).await?;
    let batch = call.compute(move |state| Ok(import::prepare(&state.redactor, addressed, owner)?)).await?;
    if dry_run {
        return Ok(store.read(move |db| import::count(db, &batch)).await?);
    }
    call.did(if own { "imported a batch of the user's own records" } else { "imported a batch of records" });
    let add = move |db: &Db| {
        let imported = import::store(db, &batch, owner, allowed)?;
        if from_claude_mem && allowed == Reach::All {
            import::note_claude_mems_sessions(db, &batch)?;
        }
        rules::judge_guessed(db)?;
        db.pull_back_future_dates()?;
        Ok(imported)
    };
    let (mut imported, known) = store.write(add).await?;
    if from_claude_mem {
        extraction::settle_all(&call.state).await?;
    }
    let merged = backup::merge(&call.state, known).await?;
    imported.added += merged.added;
    imported.changed = merged.changed;
    // Of two corrections of one record, one is added as a record of its own and has no line.
    let merged_lines = merged.added - merged.conflicts + merged.changed;
    imported.skipped = imported.skipped.saturating_sub(merged_lines);
    Ok(imported)
}
