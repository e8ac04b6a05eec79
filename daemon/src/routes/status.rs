//! What the daemon reports about itself.

use super::call::Call;
use crate::store::{Db, StoreError};
use crate::{access::audit, derive::model::queue};
use memward_protocol::admin::{AuditLog, AuditQuery};
use memward_protocol::status::Protections;
use memward_protocol::{problem::Problem, status::Status, version};
use std::sync::Arc;

pub async fn status(call: Call) -> Result<Status, Problem> {
    let (limit, daemon) = (call.limit(), Arc::clone(&call.state));
    let read = move |db: &Db| {
        let (compression, trouble) = queue::report(db, &daemon, limit)?;
        Ok((Status { compression, ..db.counts(limit)? }, trouble))
    };
    let (status, trouble) = match call.state.store.read(read).await {
        Err(StoreError::Locked | StoreError::NeedsPassphrase) => (Status { locked: true, ..Status::default() }, None),
        read => read?,
    };
    let protections = Protections {
        passphrase: call.daemon.vault.has_passphrase(),
        credential: call.daemon.vault.has_credential(),
        ..call.state.protections.clone()
    };
    Ok(Status {
        pid: std::process::id(),
        version: version::current().into(),
        protections,
        troubles: call.state.troubles(trouble),
        ..status
    })
}

pub async fn audit(call: Call) -> Result<AuditLog, Problem> {
    let AuditQuery { class, limit } = call.query()?;
    audit::flush(&call.state.audit, &call.state.store).await;
    Ok(AuditLog { entries: call.state.store.read(move |db| db.audit_log(class, limit.unwrap_or(100))).await? })
}
