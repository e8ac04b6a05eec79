//! What the daemon reports about itself.

use crate::daemon::Daemon;
use crate::derive::model::queue;
use crate::embedder::SEARCH_PATIENCE;
use crate::store::{Db, Reach, StoreError};
use memward_protocol::embeddings::{EmbeddingState, EmbeddingStatus};
use memward_protocol::status::{Protections, Status};
use memward_protocol::{problem::Problem, record::Within, version};
use std::sync::Arc;

/// A locked store has no counts to give, and the rest is reported all the same.
pub async fn report(daemon: &Daemon, within: Within, allowed: Reach) -> Result<Status, Problem> {
    let state = Arc::clone(&daemon.state);
    state.embedder.wait_while_loading(SEARCH_PATIENCE).await;
    let read = move |db: &Db| {
        let reach = db.reach(&within, allowed)?;
        let (compression, trouble) = queue::report(db, &state, allowed)?;
        let counts = db.counts(reach)?;
        let embeddings = embeddings(db, state.embedder.state(), &counts, reach)?;
        Ok((Status { compression, embeddings, ..counts }, trouble))
    };
    let (status, trouble) = match daemon.state.store.read(read).await {
        Err(StoreError::Locked | StoreError::NeedsPassphrase) => (Status { locked: true, ..Status::default() }, None),
        read => read?,
    };
    let protections = Protections {
        passphrase: daemon.vault.has_passphrase(),
        credential: daemon.vault.has_credential(),
        ..daemon.state.protections.clone()
    };
    Ok(Status {
        pid: std::process::id(),
        version: version::current().into(),
        protections,
        troubles: daemon.state.troubles(trouble),
        ..status
    })
}

fn embeddings(db: &Db, state: EmbeddingState, counts: &Status, reach: Reach) -> Result<EmbeddingStatus, StoreError> {
    if state == EmbeddingState::Off {
        return Ok(EmbeddingStatus::default());
    }
    let waiting = db.count_unembedded(reach)?;
    let embedded = (counts.observations + counts.summaries + counts.passages).saturating_sub(waiting);
    Ok(EmbeddingStatus { state, embedded, waiting })
}
