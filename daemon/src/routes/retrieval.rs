//! The three layers of retrieval, and recall for injection.

use super::call::{Call, Done};
use crate::derive::{extraction, model::queue};
use crate::embedder::HOOK_PATIENCE;
use crate::ingest::injections;
use crate::retrieve::{feed, recall, record, search};
use crate::store::{Db, Reach, Usage, no_such_record};
use jiff::Timestamp;
use memward_memory::record::RecordId;
use memward_protocol::problem::Problem;
use memward_protocol::project::PERSONAL;
use memward_protocol::recall::{Ask, Injection, Moment, MomentName, Recall};
use memward_protocol::record::{Record, Records, Within};
use memward_protocol::search::{Asker, Brief, Results, Search, Timeline};
use std::sync::Arc;

pub async fn search(call: Call) -> Result<Results, Problem> {
    let within: Within = call.query()?;
    let wanted: Search = call.query()?;
    let allowed = call.allowed();
    count_if_by_agent(&call, within.clone(), Usage::Search)?;
    extraction::catch_up(&call.state).await;
    let meaning = call.state.embedder.for_search(wanted.query.as_deref()).await;
    let find = move |db: &Db| {
        let request = search::Request::new(&wanted, meaning.clone(), db.reach(&within, allowed)?)?;
        // A search of the current folder covers all that its sessions are given. One of a named project does not.
        match db.personal_project(allowed)? {
            Some(personal) if within.project.is_none() && request.filter.reach != Reach::All => {
                search::with_personal_notes(db, request, personal)
            }
            _ => search::run(db, &request),
        }
    };
    Ok(Results { results: call.state.store.read_long(find).await? })
}

pub async fn timeline(call: Call) -> Result<Records<Brief>, Problem> {
    Ok(Records { records: around(&call, call.query()?, call.query()?).await? })
}

pub async fn around(call: &Call, within: Within, wanted: Timeline) -> Result<Vec<Brief>, Problem> {
    let allowed = call.allowed();
    Ok(call.state.store.read(move |db| feed::timeline(db, &wanted, db.reach(&within, allowed)?)).await?)
}

pub async fn record(call: Call) -> Result<Record, Problem> {
    let id = RecordId(call.id()?);
    let allowed = call.allowed();
    let found = call.state.store.read(move |db| record::with_surroundings(db, id, allowed)).await?;
    let record = found.ok_or_else(no_such_record)?;
    count_if_by_agent(&call, Within { project: Some(record.project.clone()), ..Within::default() }, Usage::Open)?;
    Ok(record)
}

/// The answer neither waits for the count nor fails with it.
fn count_if_by_agent(call: &Call, within: Within, usage: Usage) -> Result<(), Problem> {
    let Asker { by_agent } = call.query()?;
    if by_agent {
        let allowed = call.allowed();
        let state = Arc::clone(&call.state);
        let count = move |db: &Db| match db.reach(&within, allowed)? {
            Reach::One(project) => db.note_usage(project, usage, Timestamp::now()),
            Reach::All => Ok(()),
        };
        tokio::spawn(async move { state.store.write(count).await });
    }
    Ok(())
}

pub async fn rules(call: Call) -> Result<Results, Problem> {
    let within: Within = call.query()?;
    let allowed = call.allowed();
    let read = move |db: &Db| record::rules(db, db.reach(&within, allowed)?, db.personal_project(allowed)?);
    Ok(Results { results: call.state.store.read(read).await? })
}

pub async fn recall(call: Call) -> Result<Recall, Problem> {
    let ask: Ask = call.json()?;
    let allowed = call.allowed();
    let settings = call.state.settings.for_client(&ask.overrides)?;
    // Only a start reports troubles and waits for the extractor. Later moments are on the path of every prompt and read.
    let is_start = ask.moment.name() == MomentName::Start;
    if is_start || ask.session.is_none() {
        extraction::catch_up(&call.state).await;
    }
    let embedder = &call.state.embedder;
    if is_start {
        // A daemon that this very hook has started has yet to find out whether the model is damaged.
        embedder.wait_while_loading(HOOK_PATIENCE).await;
    }
    let meaning = match &ask.moment {
        Moment::Prompt(prompt) if ask.session.is_none() => embedder.for_search(Some(prompt)).await,
        Moment::Prompt(prompt) if settings.context.on_prompt => embedder.for_hook(prompt).await,
        _ => None,
    };
    let state = Arc::clone(&call.state);
    let read = move |db: &Db| {
        let mut recall = recall::run(
            db,
            &ask,
            meaning.as_ref(),
            db.reach(&ask.within, allowed)?,
            allowed,
            &settings.context,
            Timestamp::now(),
        )?;
        if is_start {
            let (_, model_trouble) = queue::report(db, &state, allowed)?;
            recall.troubles = state.troubles(model_trouble);
            recall.projects = db.projects(allowed)?;
            recall.projects.retain(|project| project.name != PERSONAL);
        }
        Ok(recall)
    };
    Ok(call.state.store.read(read).await?)
}

pub async fn injected(call: Call) -> Result<Done, Problem> {
    let injection: Injection = call.json()?;
    let allowed = call.allowed();
    let actor = call.grant.name.clone();
    let state = Arc::clone(&call.state);
    call.state.store.write(move |db| injections::note(db, &state, &injection, &actor, allowed)).await?;
    Ok(Done {})
}
