//! Drives the rebuild of the search index that a migration asked for.

use crate::state::State;
use crate::store::{Db, Result};

/// Each step is a job of its own, so hooks are answered in between. It returns at once if the index is whole.
pub async fn finish(state: &State) -> Result<()> {
    if state.store.read(Db::unindexed_below).await?.is_none() {
        return Ok(());
    }
    while !state.store.write(Db::reindex_step).await? {}
    state.store.scour().await
}
