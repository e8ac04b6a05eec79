//! Watching memory: the feed, the activity chart, and waiting for a change.

use super::call::Call;
use crate::retrieve::{feed, search::Request};
use crate::store::Db;
use jiff::{Timestamp, tz::TimeZone};
use memward_protocol::feed::{Activity, Feed, Period, Revision, Seen, Selection};
use memward_protocol::{limits, problem::Problem, record::Within, search::Search, when};

pub async fn feed(call: Call) -> Result<Feed, Problem> {
    let within: Within = call.query()?;
    let wanted: Search = call.query()?;
    let selection: Selection = call.query()?;
    let allowed = call.allowed();
    let level = call.state.settings.current().context.trust;
    let meaning = call.state.embedder.for_search(wanted.query.as_deref()).await;
    let read = move |db: &Db| {
        feed::feed(db, Request::new(&wanted, meaning.clone(), db.reach(&within, allowed)?)?, &selection, level)
    };
    Ok(call.state.store.read_long(read).await?)
}

pub async fn activity(call: Call) -> Result<Activity, Problem> {
    let within: Within = call.query()?;
    let Period { since, utc_offset } = call.query()?;
    let since = since
        .as_deref()
        .map(|text| when::since(text, &TimeZone::UTC, Timestamp::now()))
        .transpose()
        .map_err(Problem::invalid)?;
    let allowed = call.allowed();
    let since = since.unwrap_or_default();
    let read = move |db: &Db| {
        let reach = db.reach(&within, allowed)?;
        Ok(Activity { days: db.activity(reach, since, utc_offset)?, usage: db.usage(reach, since, utc_offset)? })
    };
    Ok(call.state.store.read_long(read).await?)
}

pub async fn changes(call: Call) -> Result<Revision, Problem> {
    let Seen { after } = call.query()?;
    let mut revisions = call.state.store.revisions();
    let _ = tokio::time::timeout(limits::CHANGES_WAIT, revisions.wait_for(|now| Some(*now) != after)).await;
    Ok(Revision { revision: *revisions.borrow() })
}
