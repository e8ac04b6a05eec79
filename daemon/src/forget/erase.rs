//! Carrying out a plan, in steps so short that hooks are answered in between.

use crate::derive::{drawing, reindex};
use crate::state::State;
use crate::store::{Cause, Db, ForgetPlan, ProjectId, Reach, Result};
use memward_memory::record::RecordId;
use memward_memory::turn::TurnId;
use std::sync::Arc;

const TURNS_PER_STEP: usize = 10;
const SUMMARIES_PER_STEP: usize = 5;
const RECORDS_PER_STEP: usize = 8;
const RECORDS_PER_BULK_STEP: usize = 200;
const LABELS_PER_STEP: usize = 500;

/// The records go last: after a crash they are still there to be found and forgotten again.
pub async fn run(state: &Arc<State>, plan: ForgetPlan) -> Result<()> {
    let ForgetPlan { cause, mut records, turns, rewritten, unwanted, branches, injections } = plan;
    reindex::finish(state).await?;
    let listed = records.clone();
    let mut projects = state.store.read_long(move |db| db.projects_of(&listed)).await?;
    projects.extend(injections);
    projects.sort_unstable();
    projects.dedup();
    erase_given_texts(state, &projects).await?;
    let is_narrow = turns.is_empty();
    let members = in_steps(state, turns, TURNS_PER_STEP, move |db, _, turn| db.forget_turn(turn, cause)).await?;
    records.extend(members.into_iter().flatten());
    if is_narrow && !rewritten.is_empty() {
        in_steps(state, records.clone(), SUMMARIES_PER_STEP, leave_out_of_summary).await?;
    } else {
        in_steps(state, Vec::from_iter(rewritten.values().copied()), SUMMARIES_PER_STEP, summarise).await?;
    }
    if cause == Cause::Request {
        in_steps(state, rewritten.into_keys(), TURNS_PER_STEP, |db, _, id| db.note_summary_erasure(id)).await?;
    }
    in_steps(state, unwanted, SUMMARIES_PER_STEP, move |db, _, summary| db.forget_digests_of(summary, cause)).await?;
    for labelled in branches.into_values() {
        in_steps(state, labelled.turns, LABELS_PER_STEP, |db, _, turn| db.forget_branch_of_turn(turn)).await?;
        in_steps(state, labelled.records, LABELS_PER_STEP, |db, _, id| db.forget_branch_of_record(id)).await?;
    }

    let records = Vec::from_iter(records);
    let count = records.len();
    let is_bulk = state.store.read(move |db| db.is_bulk(count)).await?;
    let per_step = if is_bulk { RECORDS_PER_BULK_STEP } else { RECORDS_PER_STEP };
    for ids in records.chunks(per_step).map(<[RecordId]>::to_vec) {
        let forget = move |db: &Db| match cause {
            Cause::Request => db.forget_records(&ids),
            Cause::Age => db.expire_records(&ids),
        };
        state.store.write(move |db| if is_bulk { db.in_bulk(forget) } else { forget(db) }).await?;
    }
    // A session may have been given some of it meanwhile.
    erase_given_texts(state, &projects).await
}

/// Any past injection may quote what goes, in words that its record no longer has, so none of a project's is kept.
async fn erase_given_texts(state: &Arc<State>, projects: &[ProjectId]) -> Result<()> {
    let projects = projects.to_vec();
    // A personal note was given in every project.
    let affected = move |db: &Db| match db.personal_project(Reach::All)? {
        Some(personal) if projects.contains(&personal) => db.project_ids(),
        _ => Ok(projects),
    };
    in_steps(state, state.store.read(affected).await?, 1, |db, _, project| db.erase_given_texts(project))
        .await
        .map(drop)
}

/// Does `job` for each item, `per_step` of them in one write, and returns what it gave.
pub(super) async fn in_steps<Item: Copy + Send + Sync + 'static, T: Send + 'static>(
    state: &Arc<State>,
    items: impl IntoIterator<Item = Item>,
    per_step: usize,
    job: impl Fn(&Db, &State, Item) -> Result<T> + Copy + Send + Sync + 'static,
) -> Result<Vec<T>> {
    let items = Vec::from_iter(items);
    let mut results = Vec::new();
    for step in items.chunks(per_step) {
        let step = step.to_vec();
        let shared = Arc::clone(state);
        let write = move |db: &Db| step.into_iter().map(|item| job(db, &shared, item)).collect::<Result<Vec<T>>>();
        results.extend(state.store.write(write).await?);
    }
    Ok(results)
}

fn summarise(db: &Db, state: &State, turn: TurnId) -> Result<()> {
    match db.turn(turn)? {
        Some(stored) => drawing::summarise(db, state, &stored),
        None => Ok(()),
    }
}

fn leave_out_of_summary(db: &Db, state: &State, id: RecordId) -> Result<()> {
    match db.heads_of(&[id])?.pop() {
        Some(head) => drawing::leave_out_of_summary(db, state, &head),
        None => Ok(()),
    }
}
