//! The three layers of retrieval, and recall for injection.

use super::call::{Call, Done, no_such_record};
use crate::retrieve::{recall, search};
use crate::{access::audit, derive::extraction};
use jiff::Timestamp;
use memward_protocol::admin::{AuditClass, AuditEntry, Given};
use memward_protocol::recall::{Ask, Injection, MomentName, Recall};
use memward_protocol::record::{Record, Records, Within};
use memward_protocol::search::{Brief, Results, Search, Timeline};
use memward_protocol::{limits, problem::Problem};

pub async fn search(call: Call) -> Result<Results, Problem> {
    let (within, wanted, limit): (Within, Search, _) = (call.query()?, call.query()?, call.limit());
    extraction::catch_up(&call.state).await;
    let results = call
        .state
        .store
        .read(move |db| search::run(db, &search::Request::new(&wanted, db.reach(&within, limit)?)?))
        .await?;
    Ok(Results { results })
}

pub async fn timeline(call: Call) -> Result<Records<Brief>, Problem> {
    Ok(Records { records: around(&call, call.query()?, call.query()?).await? })
}

pub async fn around(
    call: &Call,
    within: Within,
    Timeline { anchor, before, after }: Timeline,
) -> Result<Vec<Brief>, Problem> {
    let limit = call.limit();
    let [before, after] = [before, after].map(|depth| depth.unwrap_or(3));
    if before.max(after) > limits::TIMELINE_DEPTH {
        return Err(Problem::invalid(format!(
            "a timeline reaches at most {} records each way",
            limits::TIMELINE_DEPTH
        )));
    }
    let read = move |db: &crate::store::Db| {
        let anchor = db.head(anchor, db.reach(&within, limit)?)?.ok_or_else(no_such_record)?;
        let with_gist = |head: crate::store::Head| {
            Ok(Brief { fragment: memward_memory::search::gist(&db.content(head.brief.id)?), ..head.brief })
        };
        db.around(anchor, before, after)?.into_iter().map(with_gist).collect()
    };
    Ok(call.state.store.read(read).await?)
}

pub async fn record(call: Call) -> Result<Record, Problem> {
    let (id, limit) = (call.id()?, call.limit());
    call.state.store.read(move |db| db.record(id, limit)).await?.ok_or_else(no_such_record)
}

pub async fn recall(call: Call) -> Result<Recall, Problem> {
    let (ask, limit): (Ask, _) = (call.json()?, call.limit());
    let settings = call.state.settings.for_client(&ask.overrides)?;
    // Only a start reports troubles and waits for the extractor. Later moments are on the path of every prompt and read.
    let starting = ask.moment.name() == MomentName::Start;
    if starting || ask.session.is_none() {
        extraction::catch_up(&call.state).await;
    }
    let daemon = std::sync::Arc::clone(&call.state);
    let read = move |db: &crate::store::Db| {
        let troubles =
            if starting { daemon.troubles(crate::derive::model::queue::report(db, &daemon, limit)?.1) } else { vec![] };
        Ok(Recall {
            troubles,
            projects: if starting { db.projects(limit)? } else { vec![] },
            ..recall::run(db, &ask, db.reach(&ask.within, limit)?, &settings.context, Timestamp::now())?
        })
    };
    Ok(call.state.store.read(read).await?)
}

pub async fn injected(call: Call) -> Result<Done, Problem> {
    let (injection, limit): (Injection, _) = (call.json()?, call.limit());
    let labels = [&injection.session].into_iter().chain(&injection.subagent);
    if injection.shown.len() + injection.listed.len() > 2 * limits::RECORDS_AT_ONCE
        || labels.map(String::len).max() > Some(limits::LABEL_BYTES)
    {
        return Err(Problem::invalid("that is more than a session is ever given"));
    }
    let Injection { session, moment, bytes, shown, listed, .. } = &injection;
    // The caller chooses the name, and nothing is ever forgotten from the log.
    let is_id =
        session.len() <= 64 && session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let session = if is_id { call.state.redactor.text(session.clone()).to_string() } else { "(not an id)".into() };
    let action = format!("{bytes} bytes at {moment} to session {session}; {}", told(shown, listed));
    let given =
        Given { project: None, session, moment: *moment, bytes: *bytes, shown: shown.clone(), listed: listed.clone() };
    let entry = AuditEntry { given: Some(given), ..audit::entry(AuditClass::Injection, &call.grant.name, action) };
    let note = move |db: &crate::store::Db| {
        let project = db.project_for(&injection.folder, limit)?;
        db.note_injection(project, &injection, entry.at).and_then(|()| db.audit(&entry, Some(project)))
    };
    call.state.store.write(note).await?;
    Ok(Done {})
}

/// For the audit log.
pub fn told(shown: &[i64], listed: &[i64]) -> String {
    let ids = |ids: &[i64]| {
        if ids.is_empty() { "none".into() } else { Vec::from_iter(ids.iter().map(|id| format!("#{id}"))).join(" ") }
    };
    format!("in full: {}; listed: {}", ids(shown), ids(listed))
}
