//! Lists in which each record comes with its gist: the feed and the timeline.

use super::search::{self, Request};
use crate::store::{Db, Direction, Filter, Reach, Result, no_such_record};
use jiff::Timestamp;
use memward_config::Trust;
use memward_memory::record::{Head, RecordId};
use memward_memory::search::{body, gist};
use memward_protocol::feed::{Entry, Feed, Review, Selection};
use memward_protocol::record::{Kind, Origin, Speaker, Standing};
use memward_protocol::search::{Brief, Order, Timeline};
use memward_protocol::{limits, problem::Problem};

const DEFAULT_DEPTH: usize = 3;

/// A place in a list: what the list is sorted by, and the id that breaks a tie. It holds while records come and go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    key: i64,
    id: RecordId,
}

impl Cursor {
    fn parse(text: &str) -> Result<Self> {
        let parts = text.split_once('_');
        let cursor = parts.and_then(|(key, id)| Some(Self { key: key.parse().ok()?, id: RecordId(id.parse().ok()?) }));
        Ok(cursor.ok_or_else(bad_cursor)?)
    }

    fn to_text(self) -> String {
        format!("{}_{}", self.key, self.id.0)
    }
}

fn bad_cursor() -> Problem {
    Problem::invalid("`after` must be the `next` of an earlier page of the same list")
}

pub fn feed(db: &Db, request: Request, selection: &Selection, level: Trust) -> Result<Feed> {
    let reach = request.filter.reach;
    let after = selection.after.as_deref().map(Cursor::parse).transpose()?;
    if let Some(session) = &selection.conversation {
        return conversation(db, request, session, after);
    }
    let origins: &[Origin] = match (selection.review, &selection.ids) {
        (Some(Review::Decisions), _) => &[Origin::Agent, Origin::Imported],
        (Some(Review::Pages), _) => &[Origin::External],
        (None, _) if selection.held_back => &[Origin::External, Origin::Agent, Origin::Imported],
        (None, Some(ids)) => return selected(db, &request, parse_ids(ids)?, after),
        (None, None) if request.query.is_some() => return found(db, request, after),
        (None, None) => return by_time(db, &request, after),
    };
    let key = |standing: &Standing| selection.review.map_or(0, |_| urgency(standing));
    let held = db.held_back_of(origins, reach, level)?.into_iter();
    let mut places = Vec::from_iter(held.map(|(id, standing)| Cursor { key: key(&standing), id }));
    places.sort_unstable_by(|a, b| b.cmp(a));
    selected(db, &request, places, after)
}

fn urgency(standing: &Standing) -> i64 {
    match standing.origin {
        _ if standing.speaker == Some(Speaker::Proposal) => 2,
        Origin::Agent => 1,
        _ => 0,
    }
}

/// They keep the order in which they were named.
fn parse_ids(ids: &str) -> Result<Vec<Cursor>> {
    let mut places = Vec::new();
    for (position, id) in (0_i64..).zip(ids.split_terminator(',')) {
        let id = id.parse().map_err(|_| Problem::invalid("ids are numbers, separated by commas"))?;
        places.push(Cursor { key: -position, id: RecordId(id) });
    }
    Ok(places)
}

/// `places` are in descending order.
fn selected(db: &Db, request: &Request, mut places: Vec<Cursor>, after: Option<Cursor>) -> Result<Feed> {
    let total = Some(places.len());
    places.retain(|place| after.is_none_or(|after| *place < after));
    let rest = places.get(request.offset..).unwrap_or_default();
    let page = Vec::from_iter(rest.iter().take(request.limit).map(|place| place.id));
    let next = (rest.len() > page.len()).then(|| rest[page.len() - 1].to_text());
    let heads = db.matching(&page, &Filter::new(request.filter.reach, &[]))?;
    Ok(Feed { records: entries(db, heads)?, total, next })
}

fn by_time(db: &Db, request: &Request, after: Option<Cursor>) -> Result<Feed> {
    let Request { filter, offset, limit, order, .. } = request;
    let side = if *order == Order::Oldest { Direction::Later } else { Direction::Earlier };
    // One more is read, to see whether there is another page.
    let mut heads = match (after, side) {
        (Some(Cursor { key, id }), _) => {
            let at = Timestamp::from_microsecond(key).map_err(|_| bad_cursor())?;
            db.beyond(filter, at, id, side, limit + 1)?
        }
        (None, Direction::Later) => db.oldest(filter, *offset, limit + 1)?,
        (None, Direction::Earlier) => db.newest(filter, *offset, limit + 1)?,
    };
    let has_more = heads.len() > *limit;
    heads.truncate(*limit);
    let last = heads.last().filter(|_| has_more);
    let next = last.map(|head| Cursor { key: head.created_at.as_microsecond(), id: head.id }.to_text());
    Ok(Feed { records: entries(db, heads)?, total: None, next })
}

fn conversation(db: &Db, request: Request, session: &str, after: Option<Cursor>) -> Result<Feed> {
    let filter = Filter { session: Some(session.into()), ..Filter::new(request.filter.reach, &[Kind::Passage]) };
    let mut feed = by_time(db, &Request { filter, order: Order::Oldest, ..request }, after)?;
    for entry in &mut feed.records {
        entry.text = Some(body(&db.content(RecordId(entry.brief.id))?));
    }
    Ok(feed)
}

/// A ranking has no key that lasts, so its cursor is a position.
fn found(db: &Db, mut request: Request, after: Option<Cursor>) -> Result<Feed> {
    if let Some(after) = after {
        request.offset = after.key.try_into().map_err(|_| bad_cursor())?;
    }
    let hits = search::run(db, &request)?;
    let position = i64::try_from(request.offset.saturating_add(hits.len())).unwrap_or(i64::MAX);
    let last = hits.last().filter(|_| hits.len() == request.limit);
    let next = last.map(|hit| Cursor { key: position, id: RecordId(hit.id) }.to_text());
    let mut records = Vec::new();
    for hit in hits {
        let Some(head) = db.head(RecordId(hit.id), Reach::All)? else { continue };
        let brief = if hit.fragment.is_empty() { with_gist(db, head.clone())? } else { Brief { score: 0.0, ..hit } };
        records.push(entry(head, brief));
    }
    Ok(Feed { records, total: None, next })
}

fn entries(db: &Db, heads: Vec<Head>) -> Result<Vec<Entry>> {
    heads.into_iter().map(|head| Ok(entry(head.clone(), with_gist(db, head)?))).collect()
}

fn entry(head: Head, brief: Brief) -> Entry {
    Entry { brief, session: head.session, agent: head.agent, text: None }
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
