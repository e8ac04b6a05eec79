//! What a wish to forget covers, and carrying it out.

pub mod retention;

use crate::retrieve::search::{Hits, Request};
use crate::store::{Db, Doomed, Filter, Reach, Result};
use crate::{derive::extraction, state::State};
use memward_memory::search::Query;

use memward_protocol::admin::{Forget, Forgotten};
use memward_protocol::problem::Problem;
use memward_protocol::record::{Kind, Within};
use memward_protocol::search::Search;
use std::sync::Arc;

const SAMPLE: usize = 30;
/// Erasing from the index is slow, and hooks wait for the store meanwhile.
const PER_JOB: usize = 25;

pub async fn run(state: &Arc<State>, wish: Forget, limit: Reach) -> Result<Forgotten> {
    extraction::settle_all(state).await?;
    let (wish, confirmed) = (Arc::new(wish.clone()), wish.confirmed);
    let asked = Arc::clone(&wish);
    let (doomed, sample) = state
        .store
        .read(move |db| {
            let doomed = select(db, &asked, limit)?;
            let sample =
                db.matching(&Vec::from_iter(doomed.records.iter().copied().take(SAMPLE)), &Filter::new(limit, &[]))?;
            Ok((doomed, sample))
        })
        .await?;
    let told = Forgotten {
        records: doomed.records.len(),
        turns: doomed.turns.len(),
        sample: sample.into_iter().map(|head| head.brief).collect(),
    };
    if confirmed {
        // A summary is drawn again without the turns, and goes only if it is still wanted gone after that.
        erase(state, doomed, false).await?;
        let left = state
            .store
            .read(move |db| select(db, &Forget { confirmed: true, ..(*wish).clone() }, limit).or_else(gone))
            .await?;
        erase(state, left, true).await?;
        state.store.read(Db::scour).await?;
    }
    Ok(told)
}

/// The ids that were named no longer exist, or not all of them.
fn gone(error: crate::store::StoreError) -> Result<Doomed> {
    if matches!(error, crate::store::StoreError::Refused(_)) { Ok(Doomed::default()) } else { Err(error) }
}

/// Without `summaries_too`, one that the extractor keeps up is spared unless it was named by its id.
pub async fn erase(state: &Arc<State>, doomed: Doomed, summaries_too: bool) -> Result<()> {
    // Turns first: after a crash their records are still there to be found and forgotten again.
    for turns in Vec::from_iter(doomed.turns).chunks(PER_JOB) {
        let (turns, shared) = (turns.to_vec(), Arc::clone(state));
        let forget = move |db: &Db| {
            turns.into_iter().try_for_each(|turn| {
                db.forget_turn(turn).and_then(|()| extraction::summarise_after(db, &shared.redactor, turn))
            })
        };
        state.store.write(forget).await?;
    }
    let records =
        Vec::from_iter(doomed.records.into_iter().filter(|id| summaries_too || !doomed.summaries.contains(id)));
    for ids in records.chunks(PER_JOB).map(<[i64]>::to_vec) {
        state.store.write(move |db| db.forget_records(&ids)).await?;
    }
    Ok(())
}

fn select(db: &Db, wish: &Forget, limit: Reach) -> Result<Doomed> {
    if !wish.ids.is_empty() {
        // An id names its record from any folder, but not against a project that was named.
        let named = Within { folder: None, ..wish.within.clone() };
        let heads = db.matching(&wish.ids, &Filter::new(db.reach(&named, limit)?, &[]))?;
        if heads.len() < wish.ids.len() {
            return Err(Problem::not_found("there is no record with one of those ids, so nothing was forgotten").into());
        }
        return db.doomed(&heads, vec![]).map(|doomed| Doomed { summaries: Default::default(), ..doomed });
    }
    // An unset variable in a script gives these, and dropping the condition would forget far more than was meant.
    let Search { session, agent, file, since, until, .. } = &wish.matching;
    if [&wish.within.project, session, agent, file, since, until]
        .into_iter()
        .flatten()
        .any(|text| text.trim().is_empty())
    {
        return Err(
            Problem::invalid("a project or a filter is empty, so nothing was forgotten: give it a value").into()
        );
    }
    let mut filter = Request::filter(&wish.matching, db.reach(&wish.within, limit)?)?;
    let query = wish.matching.query.as_deref().map(Query::of_every_word);
    let by_place_or_time = filter.kinds.is_empty()
        && filter.types.is_empty()
        && filter.origins.is_empty()
        && filter.concepts.is_empty()
        && filter.file.is_none();
    if by_place_or_time
        && query.is_none()
        && filter.session.is_none()
        && filter.agent.is_none()
        && filter.since.or(filter.until).is_none()
        && wish.within.project.is_none()
    {
        return Err(
            Problem::invalid("say what to forget: ids, a query, a session, dates, or a project by its name").into()
        );
    }
    let heads = match &query {
        Some(query) if query.terms.is_empty() => {
            return Err(Problem::invalid("the query has no word in it: give some").into());
        }
        // A search finds any of the words, which here would take far too much.
        Some(query) => {
            filter.kinds = if filter.kinds.is_empty() { Kind::ALL.into() } else { filter.kinds };
            let mut heads = db.matching(&Hits::find(db, query, &filter)?.holding_all(query), &filter)?;
            heads.retain(|head| {
                !query.has_phrases() || db.content(head.brief.id).is_ok_and(|content| query.phrases_occur_in(&content))
            });
            heads
        }
        None => db.oldest(&filter, 0, usize::MAX)?,
    };
    // What a tool showed may be in raw events and in no record.
    let mut turns = Vec::new();
    for turn in if by_place_or_time { db.turns_matching(&filter)? } else { vec![] } {
        if query.as_ref().map_or(Ok(true), |query| db.turn_text(turn).map(|text| query.is_all_in(text)))? {
            turns.push(turn);
        }
    }
    db.doomed(&heads, turns)
}
