//! What the daemon reports about itself.

use super::call::Call;
use crate::access::audit;
use memward_protocol::admin::{AuditLog, AuditQuery};
use memward_protocol::{problem::Problem, status::Status};

pub async fn status(call: Call) -> Result<Status, Problem> {
    crate::status::report(&call.daemon, call.allowed()).await
}

pub async fn audit(call: Call) -> Result<AuditLog, Problem> {
    let AuditQuery { class, limit } = call.query()?;
    audit::flush(&call.state.audit, &call.state.store).await;
    Ok(AuditLog { entries: call.state.store.read(move |db| db.audit_log(class, limit.unwrap_or(100))).await? })
}
