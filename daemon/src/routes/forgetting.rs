//! Forgetting what matches, one record, or a whole project.

use super::call::{Call, Done};
use crate::forget;
use memward_protocol::admin::{Forget, Forgotten};
use memward_protocol::{problem::Problem, record::Within, text::counted};

/// How many of the ids the audit log names.
const AUDITED_IDS: usize = 50;

pub async fn matching(call: Call) -> Result<Forgotten, Problem> {
    forget_as(&call, call.json()?).await
}

async fn forget_as(call: &Call, request: Forget) -> Result<Forgotten, Problem> {
    let confirmed = request.confirmed;
    let ids = String::from_iter(request.ids.iter().take(AUDITED_IDS).map(|id| format!(" #{id}")));
    let forgotten = forget::run(&call.state, request, call.allowed()).await?;
    if confirmed {
        let records = counted(forgotten.records, "record");
        let turns = counted(forgotten.turns, "turn");
        call.did(format_args!("forgot {records} and the raw events of {turns}{ids}"));
    }
    Ok(forgotten)
}

pub async fn record(call: Call) -> Result<Forgotten, Problem> {
    let forgotten = forget_as(&call, Forget { ids: vec![call.id()?], confirmed: true, ..Forget::default() }).await?;
    Ok(Forgotten { sample: vec![], ..forgotten })
}

pub async fn project(call: Call) -> Result<Done, Problem> {
    let within = Within { project: Some(call.parameter.clone()), folder: None };
    forget_as(&call, Forget { within, confirmed: true, ..Forget::default() }).await?;
    forget::remove_project(&call.state, call.parameter.clone(), call.allowed()).await?;
    Ok(Done {})
}
