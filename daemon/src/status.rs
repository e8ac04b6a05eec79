//! What the daemon reports about itself.

use crate::daemon::Daemon;
use crate::derive::model::queue;
use crate::store::{Db, Reach, StoreError};
use memward_protocol::status::{Protections, Status};
use memward_protocol::{problem::Problem, version};
use std::sync::Arc;

/// A locked store has no counts to give, and the rest is reported all the same.
pub async fn report(daemon: &Daemon, reach: Reach) -> Result<Status, Problem> {
    let state = Arc::clone(&daemon.state);
    let read = move |db: &Db| {
        let (compression, trouble) = queue::report(db, &state, reach)?;
        Ok((Status { compression, ..db.counts(reach)? }, trouble))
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
