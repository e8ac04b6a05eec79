//! What the daemon reports about itself.

use super::call::Call;
use crate::access::audit;
use crate::store::{AuditFilter, Db};
use jiff::{Timestamp, tz::TimeZone};
use memward_protocol::admin::{AuditLog, AuditQuery};
use memward_protocol::{problem::Problem, record::Within, status::Status, when};

pub async fn status(call: Call) -> Result<Status, Problem> {
    crate::status::report(&call.daemon, call.query()?, call.allowed()).await
}

pub async fn audit(call: Call) -> Result<AuditLog, Problem> {
    let AuditQuery { class, limit, project, before, text } = call.query()?;
    let within = Within { project, ..Within::default() };
    let before = before
        .as_deref()
        .map(|text| when::since(text, &TimeZone::UTC, Timestamp::now()))
        .transpose()
        .map_err(Problem::invalid)?;
    let allowed = call.allowed();
    audit::flush(&call.state.audit, &call.state.store).await;
    let read = move |db: &Db| {
        let filter = AuditFilter { class, reach: db.reach(&within, allowed)?, before, with_text: text };
        db.audit_log(&filter, limit.unwrap_or(100))
    };
    Ok(AuditLog { entries: call.state.store.read_long(read).await? })
}
