//! What the daemon reports about itself.

use super::call::Call;
use memward_protocol::{
    problem::Problem,
    status::{Projects, Status},
    version,
};

pub async fn status(call: Call) -> Result<Status, Problem> {
    let limit = call.limit();
    let counts = call.daemon.store.read(move |db| db.counts(limit)).await?;
    Ok(Status {
        pid: std::process::id(),
        version: version::current().into(),
        troubles: call.daemon.troubles(),
        ..counts
    })
}

pub async fn projects(call: Call) -> Result<Projects, Problem> {
    let limit = call.limit();
    Ok(Projects { projects: call.daemon.store.read(move |db| db.projects(limit)).await? })
}
