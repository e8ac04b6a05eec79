//! What the daemon reports about itself.

use super::call::Call;
use memward_protocol::{
    problem::Problem,
    status::{Projects, Status},
    version,
};

pub async fn status(call: Call) -> Result<Status, Problem> {
    let (limit, daemon) = (call.limit(), std::sync::Arc::clone(&call.daemon));
    let read = move |db: &crate::store::Db| {
        let (compression, trouble) = crate::model::queue::report(db, &daemon, limit)?;
        let (pid, version, troubles) = (std::process::id(), version::current().into(), daemon.troubles(trouble));
        Ok(Status { pid, version, compression, troubles, ..db.counts(limit)? })
    };
    Ok(call.daemon.store.read(read).await?)
}

pub async fn projects(call: Call) -> Result<Projects, Problem> {
    let limit = call.limit();
    Ok(Projects { projects: call.daemon.store.read(move |db| db.projects(limit)).await? })
}
