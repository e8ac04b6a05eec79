//! Lists in which each record comes with its gist: the feed and the timeline.

use super::search::{self, Request};
use crate::store::{Db, Filter, Reach, Result, no_such_record};
use memward_config::Trust;
use memward_memory::record::{Head, RecordId};
use memward_memory::search::gist;
use memward_protocol::feed::{Entry, Feed, Selection};
use memward_protocol::search::{Brief, Timeline};
use memward_protocol::{limits, problem::Problem};

const DEFAULT_DEPTH: usize = 3;

pub fn feed(db: &Db, request: &Request, selection: &Selection, level: Trust) -> Result<Feed> {
    let reach = request.filter.reach;
    let selected = match &selection.ids {
        _ if selection.held_back => db.held_back(reach, level)?,
        Some(ids) => parse_ids(ids)?,
        None => return found(db, request),
    };
    let page = Vec::from_iter(selected.iter().copied().skip(request.offset).take(request.limit));
    let mut records = Vec::new();
    for head in db.matching(&page, &Filter::new(reach, &[]))? {
        records.push(entry(head.clone(), with_gist(db, head)?));
    }
    Ok(Feed { records, total: Some(selected.len()) })
}

fn parse_ids(ids: &str) -> Result<Vec<RecordId>> {
    let ids: std::result::Result<_, _> = ids.split_terminator(',').map(|id| id.parse().map(RecordId)).collect();
    ids.map_err(|_| Problem::invalid("ids are numbers, separated by commas").into())
}

fn found(db: &Db, request: &Request) -> Result<Feed> {
    let mut records = Vec::new();
    for hit in search::run(db, request)? {
        let Some(head) = db.head(RecordId(hit.id), Reach::All)? else { continue };
        let brief = if hit.fragment.is_empty() { with_gist(db, head.clone())? } else { Brief { score: 0.0, ..hit } };
        records.push(entry(head, brief));
    }
    Ok(Feed { records, total: None })
}

fn entry(head: Head, brief: Brief) -> Entry {
    Entry { brief, session: head.session, agent: head.agent }
}

fn with_gist(db: &Db, head: Head) -> Result<Brief> {
    Ok(Brief { fragment: gist(&db.content(head.id)?), ..head.into_brief() })
}

pub fn timeline(db: &Db, wanted: &Timeline, reach: Reach) -> Result<Vec<Brief>> {
    let before = wanted.before.unwrap_or(DEFAULT_DEPTH);
    let after = wanted.after.unwrap_or(DEFAULT_DEPTH);
    if before.max(after) > limits::TIMELINE_DEPTH {
        let why = format!("a timeline reaches at most {} records each way", limits::TIMELINE_DEPTH);
        return Err(Problem::invalid(why).into());
    }
    let anchor = db.head(RecordId(wanted.anchor), reach)?.ok_or_else(no_such_record)?;
    db.around(anchor, before, after)?.into_iter().map(|head| with_gist(db, head)).collect()
}
