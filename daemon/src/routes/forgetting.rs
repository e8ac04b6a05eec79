//! Forgetting what matches, one record, or a whole project.

use super::call::{Call, Done};
use crate::forget;
use memward_protocol::admin::{Forget, Forgotten};
use memward_protocol::{problem::Problem, record::Within};

pub async fn matching(call: Call) -> Result<Forgotten, Problem> {
    forget_as(&call, call.json()?).await
}

async fn forget_as(call: &Call, request: Forget) -> Result<Forgotten, Problem> {
    Ok(forget::run(&call.state, request, call.allowed(), &call.grant.name).await?)
}

pub async fn record(call: Call) -> Result<Forgotten, Problem> {
    let forgotten = forget_as(&call, Forget { ids: vec![call.id()?], confirmed: true, ..Forget::default() }).await?;
    Ok(Forgotten { sample: vec![], ..forgotten })
}

pub async fn project(call: Call) -> Result<Done, Problem> {
    let within = Within { project: Some(call.parameter.clone()), ..Within::default() };
    forget_as(&call, Forget { within, confirmed: true, ..Forget::default() }).await?;
    forget::remove_project(&call.state, call.parameter.clone(), call.allowed()).await?;
    Ok(Done {})
}
