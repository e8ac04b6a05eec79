//! What a request to forget covers.

use crate::derive::curation;
use crate::retrieve::search::{Hits, Request};
use crate::store::{Db, Filter, ForgetPlan, Reach, Result};
use memward_memory::record::{Head, Maker, RecordId};
use memward_memory::search::Query;
use memward_protocol::admin::Forget;
use memward_protocol::problem::Problem;
use memward_protocol::record::{Kind, Origin, Within};
use memward_protocol::search::Search;

pub fn plan(db: &Db, request: &Forget, allowed: Reach) -> Result<ForgetPlan> {
    if request.ids.is_empty() { by_filter(db, request, allowed) } else { by_ids(db, request, allowed) }
}

fn by_ids(db: &Db, request: &Forget, allowed: Reach) -> Result<ForgetPlan> {
    // An id names its record from any folder, but not against a project that was named.
    let named = Within { folder: None, ..request.within.clone() };
    let ids = Vec::from_iter(request.ids.iter().copied().map(RecordId));
    let heads = db.matching(&ids, &Filter::new(db.reach(&named, allowed)?, &[]))?;
    if heads.len() < ids.len() {
        return Err(Problem::not_found("there is no record with one of those ids, so nothing was forgotten").into());
    }
    if request.only {
        return narrowly(db, &heads);
    }
    Ok(with_named_summaries(db.forget_plan(&heads, vec![])?, &heads))
}

/// A summary that was itself asked for goes, and is not merely drawn again.
fn with_named_summaries(mut plan: ForgetPlan, named: &[Head]) -> ForgetPlan {
    named.iter().for_each(|head| plan.add(head));
    plan
}

/// The records, and the passages that are the same words. The rest of their turns stays.
fn narrowly(db: &Db, heads: &[Head]) -> Result<ForgetPlan> {
    let mut plan = ForgetPlan::default();
    for head in heads {
        let passages = curation::sources(db, head)?.into_iter().filter(|source| source.kind == Kind::Passage);
        plan.records.extend(passages.map(|passage| passage.id));
    }
    with_records_alone(db, plan, heads)
}

/// Adds the records without their turns. The summaries that tell of them are drawn again.
pub(super) fn with_records_alone(db: &Db, mut plan: ForgetPlan, heads: &[Head]) -> Result<ForgetPlan> {
    for head in heads {
        if let (Some(turn), Some(session)) = (head.turn, &head.session)
            && head.standing.origin != Origin::External
            && let Some(project) = db.project_of(head.id)?
            && let Some(summary) = db.summary_of(project, session)?
            && matches!(summary.maker, Maker::Extractor | Maker::Note)
        {
            plan.rewritten.insert(summary.id, turn);
        }
    }
    Ok(with_named_summaries(plan, heads))
}

fn by_filter(db: &Db, request: &Forget, allowed: Reach) -> Result<ForgetPlan> {
    if request.only {
        return Err(Problem::invalid("`only` needs ids, so nothing was forgotten: name the records").into());
    }
    // An unset variable in a script gives an empty filter, and dropping it would forget far more than was meant.
    let Search { session, agent, file, since, until, .. } = &request.matching;
    let filters = [&request.within.project, session, agent, file, since, until];
    if filters.into_iter().flatten().any(|text| text.trim().is_empty()) {
        return Err(
            Problem::invalid("a project or a filter is empty, so nothing was forgotten: give it a value").into()
        );
    }
    let filter = Request::filter(&request.matching, db.reach(&request.within, allowed)?)?;
    let query = request.matching.query.as_deref().map(Query::of_every_word);
    let asks_about_records = !filter.kinds.is_empty()
        || !filter.types.is_empty()
        || !filter.origins.is_empty()
        || !filter.concepts.is_empty()
        || filter.file.is_some()
        || filter.hidden.is_some();
    if !asks_about_records && query.is_none() && filters.into_iter().all(Option::is_none) {
        let why = "say what to forget: ids, a query, a session, dates, or a project by its name";
        return Err(Problem::invalid(why).into());
    }
    let heads = match &query {
        Some(query) => holding_every_word(db, query, &filter)?,
        None => db.oldest(&filter, 0, usize::MAX)?,
    };
    // What a tool showed may be in raw events and in no record.
    let mut turns = Vec::new();
    if !asks_about_records {
        for turn in db.turns_matching(&filter)? {
            let is_covered = match &query {
                Some(query) => query.is_all_in(db.turn_text(turn)?),
                None => true,
            };
            if is_covered {
                turns.push(turn);
            }
        }
    }
    let mut plan = db.forget_plan(&heads, turns)?;
    if asks_about_records {
        return Ok(with_named_summaries(plan, &heads));
    }
    if let Some(query) = &query
        && [session, agent, since, until].into_iter().all(Option::is_none)
    {
        plan.branches = db.branches(filter.reach)?;
        plan.branches.retain(|name, _| query.is_all_in(name.clone()));
        for (project, text) in db.given_texts(filter.reach)? {
            plan.injections.extend(query.is_all_in(text).then_some(project));
        }
    }
    Ok(plan)
}

/// A search finds any of the words, which here would take far too much.
fn holding_every_word(db: &Db, query: &Query, filter: &Filter) -> Result<Vec<Head>> {
    if query.terms.is_empty() {
        return Err(Problem::invalid("the query has no word in it: give some").into());
    }
    let mut filter = filter.clone();
    if filter.kinds.is_empty() {
        filter.kinds = Kind::ALL.into();
    }
    let mut heads = Vec::new();
    for head in db.matching(&Hits::find(db, query, &filter)?.holding_all(query), &filter)? {
        if !query.has_phrases() || query.phrases_occur_in(&db.content(head.id)?) {
            heads.push(head);
        }
    }
    Ok(heads)
}
