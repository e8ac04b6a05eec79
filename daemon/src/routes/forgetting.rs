//! Forgetting what matches, one record, or a whole project.

use super::call::{Call, Done};
use crate::forget;
use memward_protocol::admin::{Forget, Forgotten};
use memward_protocol::{problem::Problem, record::Within, text::counted};

pub async fn matching(call: Call) -> Result<Forgotten, Problem> {
    let wish = call.json()?;
    forget_as(&call, wish).await
}

async fn forget_as(call: &Call, wish: Forget) -> Result<Forgotten, Problem> {
    let (confirmed, ids) = (wish.confirmed, wish.ids.iter().take(50).map(|id| format!(" #{id}")).collect::<String>());
    let forgotten = forget::run(&call.state, wish, call.limit()).await?;
    if confirmed {
        call.did(format_args!(
            "forgot {} and the raw events of {}{ids}",
            counted(forgotten.records, "record"),
            counted(forgotten.turns, "turn")
        ));
    }
    Ok(forgotten)
}

pub async fn record(call: Call) -> Result<Forgotten, Problem> {
    let forgotten = forget_as(&call, Forget { ids: vec![call.id()?], confirmed: true, ..Forget::default() }).await?;
    Ok(Forgotten { sample: vec![], ..forgotten })
}

pub async fn project(call: Call) -> Result<Done, Problem> {
    let (name, limit) = (call.parameter.clone(), call.limit());
    forget_as(
        &call,
        Forget { within: Within { project: Some(name.clone()), folder: None }, confirmed: true, ..Forget::default() },
    )
    .await?;
    call.state.store.write(move |db| db.remove_project(db.project_named(&name, limit)?)).await?;
    let left = call.state.store.read(|db| db.scour().and_then(|()| db.project_ids())).await?;
    call.state.tokens.keep_only_for(&left).map(|()| Done {})
}
