//! Forgetting, on request and by age.

pub mod retention;
mod select;

use crate::derive::{drawing, extraction, reindex};
use crate::state::State;
use crate::store::{Db, ForgetPlan, Reach, Result, StoreError};
use memward_memory::record::{Head, RecordId};
use memward_memory::turn::TurnId;
use memward_protocol::admin::{Forget, Forgotten};
use std::sync::Arc;

const SAMPLE: usize = 30;
/// Erasing from the index is slow, and hooks wait for the store meanwhile.
const PER_JOB: usize = 25;

pub async fn run(state: &Arc<State>, request: Forget, allowed: Reach) -> Result<Forgotten> {
    extraction::settle_all(state).await?;
    reindex::finish(state).await?;
    let first_request = request.clone();
    let list = move |db: &Db| {
        let plan = select::plan(db, &first_request, allowed)?;
        let forgotten = describe(db, &plan)?;
        Ok((plan, forgotten))
    };
    let (mut plan, forgotten) = state.store.read(list).await?;
    if !request.confirmed {
        return Ok(forgotten);
    }
    // A summary is drawn again without the turns, and goes only if the request still covers it after that.
    plan.records.retain(|id| !plan.summaries.contains(id));
    erase(state, plan).await?;
    match state.store.read(move |db| select::plan(db, &request, allowed)).await {
        Ok(left) => erase(state, left).await?,
        // The ids that were named are gone.
        Err(StoreError::Refused(_)) => {}
        Err(fault) => return Err(fault),
    }
    state.store.read(Db::scour).await?;
    Ok(forgotten)
}

fn describe(db: &Db, plan: &ForgetPlan) -> Result<Forgotten> {
    let records = db.without_passages(&plan.records)?;
    let listed = if records.is_empty() { &Vec::from_iter(plan.records.iter().copied()) } else { &records };
    let sample = db.heads_of(&listed[..listed.len().min(SAMPLE)])?;
    Ok(Forgotten {
        records: records.len(),
        passages: plan.records.len() - records.len(),
        turns: plan.turns.len(),
        sample: sample.into_iter().map(Head::into_brief).collect(),
    })
}

/// Removes a project whose records have been forgotten, and ends the tokens that were held to it.
pub async fn remove_project(state: &State, name: String, allowed: Reach) -> Result<()> {
    state.store.write(move |db| db.remove_project(db.project_named(&name, allowed)?)).await?;
    state.store.read(Db::scour).await?;
    Ok(state.tokens.keep_only_for(&state.store.read(Db::project_ids).await?)?)
}

async fn erase(state: &Arc<State>, plan: ForgetPlan) -> Result<()> {
    reindex::finish(state).await?;
    // The turns go first: after a crash their records are still there to be found and forgotten again.
    for turns in Vec::from_iter(plan.turns).chunks(PER_JOB).map(<[TurnId]>::to_vec) {
        let shared = Arc::clone(state);
        state.store.write(move |db| turns.into_iter().try_for_each(|turn| erase_turn(db, &shared, turn))).await?;
    }
    for ids in Vec::from_iter(plan.records).chunks(PER_JOB).map(<[RecordId]>::to_vec) {
        state.store.write(move |db| db.forget_records(&ids)).await?;
    }
    Ok(())
}

fn erase_turn(db: &Db, state: &State, turn: TurnId) -> Result<()> {
    db.forget_turn(turn)?;
    match db.turn(turn)? {
        Some(stored) => drawing::summarise(db, state, &stored),
        None => Ok(()),
    }
}
