//! Drives the rebuild of the search index that a migration asked for.

use crate::state::State;
use crate::store::{Db, Result};
use std::sync::Arc;

/// Each step is a job of its own, so hooks are answered in between. It returns at once if the index is whole.
pub async fn finish(state: &State) -> Result<()> {
    if state.store.read(Db::unindexed_below).await?.is_none() {
        return Ok(());
    }
    while !state.store.write(Db::reindex_step).await? {}
    state.store.read(Db::scour).await
}

/// Waits for the store to be open, which a passphrase may delay, and then rebuilds.
pub async fn run(state: Arc<State>) {
    let mut revisions = state.store.revisions();
    while finish(&state).await.is_err() && revisions.changed().await.is_ok() {}
}
