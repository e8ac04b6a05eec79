//! Forgetting here what another machine, or a later backup, knows to be forgotten.

use super::{erase, select};
use crate::derive::extraction;
use crate::state::State;
use crate::store::{Author, Db, Fingerprint, ForgetPlan, Result};
use memward_memory::record::RecordId;
use memward_protocol::admin::AuditClass;
use memward_protocol::record::Kind;
use memward_protocol::text::counted;
use std::collections::HashSet;
use std::sync::Arc;

const TOMBSTONES_PER_STEP: usize = 500;
const SUMMARIES_PER_STEP: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Witness {
    Machine,
    Backup,
}

/// Returns how many records and passages went. The tombstones are stored last, so that after a crash they are still
/// new, and sending them again finishes the work.
pub async fn run(state: &Arc<State>, tombstones: Vec<Fingerprint>, witness: Witness) -> Result<usize> {
    let new = Arc::new(state.store.read_long(move |db| new_among(db, &tombstones)).await?);
    if new.is_empty() {
        return Ok(0);
    }
    extraction::settle_all(state).await?;
    let erased = erase_turns(state, &new).await? + erase_records(state, &new, witness).await?;
    let author = if witness == Witness::Machine { Author::AnotherMachine } else { Author::ThisMachine };
    let tombstones = Vec::from_iter(new.iter().copied());
    erase::in_steps(state, tombstones, TOMBSTONES_PER_STEP, move |db, _, tombstone| {
        db.add_tombstone(tombstone, author)
    })
    .await?;
    if erased > 0 {
        let place = if witness == Witness::Machine { "another machine" } else { "a backup" };
        let action = format!("forgot {} that {place} knew to be forgotten", counted(erased, "record"));
        state.audit.note(AuditClass::Admin, "daemon", action);
    }
    state.store.scour().await?;
    Ok(erased)
}

fn new_among(db: &Db, tombstones: &[Fingerprint]) -> Result<HashSet<Fingerprint>> {
    let mut new = HashSet::new();
    for &tombstone in tombstones {
        if !db.has_tombstone(tombstone)? {
            new.insert(tombstone);
        }
    }
    Ok(new)
}

/// A turn takes with it what this machine has added meanwhile.
async fn erase_turns(state: &Arc<State>, tombstones: &Arc<HashSet<Fingerprint>>) -> Result<usize> {
    let tombstones = Arc::clone(tombstones);
    let select = move |db: &Db| {
        let mut plan = db.forget_plan(&[], db.turns_under(&tombstones)?)?;
        let summaries = take_summaries(db, &mut plan)?;
        Ok((plan, summaries))
    };
    let (plan, summaries) = state.store.read_long(select).await?;
    let count = plan.records.len() + summaries.len();
    erase::in_steps(state, summaries, SUMMARIES_PER_STEP, |db, _, summary| db.withdraw_summary(summary)).await?;
    if !plan.is_empty() {
        erase::run(state, plan).await?;
    }
    Ok(count)
}

/// Takes out of the plan the summaries that cannot be drawn again here. They must get no tombstone, since the other
/// side may have drawn them again.
fn take_summaries(db: &Db, plan: &mut ForgetPlan) -> Result<Vec<RecordId>> {
    let heads = db.heads_of(&db.without_passages(&plan.records)?)?;
    let summaries = Vec::from_iter(heads.iter().filter(|head| head.kind == Kind::Summary).map(|head| head.id));
    for summary in &summaries {
        plan.records.remove(summary);
    }
    Ok(summaries)
}

async fn erase_records(state: &Arc<State>, tombstones: &Arc<HashSet<Fingerprint>>, witness: Witness) -> Result<usize> {
    let tombstones = Arc::clone(tombstones);
    let select = move |db: &Db| {
        let mut heads = db.heads_of(&db.records_under(&tombstones)?)?;
        // A machine that had seen a record's other correction has said so by now. A backup's records are yet to come.
        let mut next = if witness == Witness::Machine { 0 } else { heads.len() };
        while let Some(head) = heads.get(next) {
            let mut splits = db.heads_of(&db.splits_of(&head.uid)?)?;
            splits.retain(|split| heads.iter().all(|known| known.id != split.id));
            heads.extend(splits);
            next += 1;
        }
        select::with_records_alone(db, ForgetPlan::default(), &heads)
    };
    let plan = state.store.read_long(select).await?;
    let count = plan.records.len();
    if !plan.is_empty() {
        erase::run(state, plan).await?;
    }
    Ok(count)
}
