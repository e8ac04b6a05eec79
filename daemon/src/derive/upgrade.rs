//! What a new release does again: judging old rules, drawing records, and building the index.

use super::{reindex, rules};
use crate::state::State;
use crate::store::{Db, Result};
use std::sync::Arc;

/// Waits for the store to be open, which a passphrase may delay.
pub async fn run(state: Arc<State>) {
    let mut revisions = state.store.revisions();
    while finish(&state).await.is_err() && revisions.changed().await.is_ok() {}
}

/// It writes nothing if all is done already.
pub async fn finish(state: &State) -> Result<()> {
    let begin = |db: &Db| {
        rules::judge_guessed(db)?;
        db.queue_outdated_turns()
    };
    if state.store.write(begin).await? {
        state.backlog.grew(true);
    }
    reindex::finish(state).await?;
    // A daemon that was killed while it forgot has left this to do.
    if state.store.read(Db::awaits_scouring).await? { state.store.scour().await } else { Ok(()) }
}
