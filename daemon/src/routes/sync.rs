//! Sync between one person's machines, a batch at a time.

use super::call::Call;
use crate::derive::extraction;
use crate::store::Db;
use crate::sync::{page, receive, sift};
use memward_protocol::problem::Problem;
use memward_protocol::sync::{Batch, ChangePage, ChangeRange, Merged, STATE_BYTES, Sifted, SyncState, SyncStep};
use std::sync::Arc;

pub async fn state(call: Call) -> Result<SyncState, Problem> {
    Ok(SyncState { state: call.state.store.read(Db::sync_state).await? })
}

pub async fn step(call: Call) -> Result<Merged, Problem> {
    let SyncStep { batch, state, end } = call.json()?;
    if state.as_ref().is_some_and(|state| state.len() > STATE_BYTES) {
        let why = format!("the state of sync may have {STATE_BYTES} bytes: set it up again with a new folder");
        return Err(Problem::too_large(why));
    }
    let store = &call.state.store;
    let mut merged = Merged::default();
    if let Some(batch) = batch {
        let prepared = call.compute(move |state| receive::prepare(&state.redactor, batch)).await?;
        call.did("merged a batch from another machine");
        // A task of its own goes on if the client leaves.
        let shared = Arc::clone(&call.state);
        let merging = tokio::spawn(async move { receive::run(&shared, prepared).await });
        merged =
            merging.await.map_err(|_| Problem::unavailable("the daemon met a bug in a merge: please report it"))??;
    }
    if end {
        call.did("left the sync folder");
        store.write(Db::erase_sync_state).await?;
        store.scour().await?;
    } else if let Some(state) = state {
        store.write(move |db| db.save_sync_state(&state)).await?;
    }
    Ok(merged)
}

pub async fn changes(call: Call) -> Result<ChangePage, Problem> {
    let range: ChangeRange = call.query()?;
    extraction::catch_up(&call.state).await;
    let page = call.state.store.write(move |db| page::read(db, &range)).await?;
    if !page.batch.is_empty() {
        call.did("read a page of changes for other machines");
    }
    Ok(page)
}

pub async fn sift(call: Call) -> Result<Sifted, Problem> {
    let batch: Batch = call.json()?;
    Ok(Sifted { batch: call.state.store.read(move |db| sift::run(db, batch)).await? })
}
