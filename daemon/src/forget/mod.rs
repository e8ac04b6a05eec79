//! Forgetting, on request and by age.

pub mod elsewhere;
mod erase;
pub mod retention;
mod select;

use crate::access::audit;
use crate::derive::{extraction, reindex};
use crate::state::{Listing, State};
use crate::store::{Db, ForgetPlan, Reach, Result, StoreError};
use memward_memory::record::{Head, RecordId};
use memward_protocol::admin::{AuditClass, Forget, Forgotten};
use memward_protocol::{problem::Problem, text::counted};
use std::sync::Arc;

const SAMPLE: usize = 30;
/// How many of the ids the audit log names.
const AUDITED_IDS: usize = 50;

/// `actor` is the name of the caller's token.
pub async fn run(state: &Arc<State>, request: Forget, allowed: Reach, actor: &str) -> Result<Forgotten> {
    extraction::settle_all(state).await?;
    reindex::finish(state).await?;
    let listing = match &request.listing {
        Some(id) => state.listings.take(id, allowed).ok_or_else(|| {
            Problem::conflict("that list of what would go has expired, so nothing was forgotten: ask for it again")
        })?,
        None => list(state, request.clone(), allowed).await?,
    };
    if !request.confirmed {
        return Ok(state.listings.keep(listing));
    }
    let Listing { plan, forgotten, .. } = listing;
    let records = counted(forgotten.records, "record");
    let turns = counted(forgotten.turns, "turn");
    let ids = String::from_iter(request.ids.iter().take(AUDITED_IDS).map(|id| format!(" #{id}")));
    let entry = audit::entry(AuditClass::Admin, actor, format!("forgot {records} and the raw events of {turns}{ids}"));
    // A task of its own goes on if the client leaves, and the audit log has the entry before anything goes.
    let state = Arc::clone(state);
    let finish = async move {
        audit::flush(&state.audit, &state.store).await;
        let listed = plan.records.clone();
        let projects = state.store.read_long(move |db| db.projects_of(&listed)).await?;
        let project = projects.first().copied().filter(|_| projects.len() == 1);
        state.store.write(move |db| db.audit(&entry, project)).await?;
        erase::run(&state, plan).await?;
        state.store.scour().await
    };
    tokio::spawn(finish).await.map_err(|_| StoreError::Closed)??;
    Ok(forgotten)
}

async fn list(state: &State, request: Forget, allowed: Reach) -> Result<Listing> {
    let most = if request.whole_list { usize::MAX } else { SAMPLE };
    let list = move |db: &Db| {
        let plan = select::plan(db, &request, allowed)?;
        Ok(Listing { forgotten: describe(db, &plan, most)?, plan, allowed })
    };
    state.store.read_long(list).await
}

/// Each list has at `most` so many records.
fn describe(db: &Db, plan: &ForgetPlan, most: usize) -> Result<Forgotten> {
    let briefs = |ids: &[RecordId]| -> Result<_> {
        Ok(db.heads_of(&ids[..ids.len().min(most)])?.into_iter().map(Head::into_brief).collect())
    };
    let records = db.without_passages(&plan.records)?;
    let listed = if records.is_empty() { &Vec::from_iter(plan.records.iter().copied()) } else { &records };
    Ok(Forgotten {
        records: records.len(),
        passages: plan.records.len() - records.len(),
        turns: plan.turns.len(),
        injections: plan.injections.len(),
        sample: briefs(listed)?,
        rewritten: briefs(&Vec::from_iter(plan.rewritten.keys().copied()))?,
        revived: briefs(&db.revived_by(plan)?)?,
        branches: plan.branches.keys().cloned().collect(),
        listing: None,
    })
}

/// Removes a project whose records have been forgotten, and ends the tokens that were held to it.
pub async fn remove_project(state: &State, name: String, allowed: Reach) -> Result<()> {
    state.store.write(move |db| db.remove_project(db.project_named(&name, allowed)?)).await?;
    state.store.scour().await?;
    Ok(state.tokens.keep_only_for(&state.store.read(Db::project_ids).await?)?)
}
