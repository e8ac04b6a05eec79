//! Records as the page reads them: lists without raw marks, and one record in full with its surroundings.

use super::conversation::Message;
use super::{Site, markdown};
use crate::connection::Api;
use crate::worktree::freshness;
use anyhow::Result;
use hyper::StatusCode;
use memward_protocol::feed::{Entry, Feed, Selection};
use memward_protocol::private;
use memward_protocol::record::Within;
use memward_protocol::search::{Brief, Search, Timeline};
use serde_json::{Value, json};

pub fn feed(site: &Site, api: &mut Api, within: &Within, mut search: Search, selection: &Selection) -> Result<Feed> {
    search.query = search.query.map(|typed| private::strip(&typed).into());
    let mut feed = api.feed(within, &search, selection)?;
    freshness::mark(api, &site.here, &mut feed.records)?;
    for entry in &mut feed.records {
        remove_marks(&mut entry.brief);
    }
    Ok(feed)
}

pub fn rules(api: &mut Api, within: &Within) -> Result<Value> {
    let mut rules = api.rules(within)?.results;
    rules.iter_mut().for_each(remove_marks);
    Ok(json!({"records": rules}))
}

pub fn remove_marks(brief: &mut Brief) {
    brief.title = markdown::plain(&brief.title);
    brief.fragment = markdown::plain(&brief.fragment);
}

/// `null` for a record that is gone, as one in an open page or a saved link often is.
pub fn record(site: &Site, api: &mut Api, id: i64) -> Result<Value> {
    let mut record = match api.record(id) {
        Err(fault) if fault.has_status(StatusCode::NOT_FOUND) => return Ok(Value::Null),
        found => found?,
    };
    freshness::mark(api, &site.here, std::slice::from_mut(&mut record))?;
    let mut timeline = api.timeline(&Timeline { anchor: id, ..Timeline::default() })?.records;
    timeline.iter_mut().for_each(remove_marks);
    let successor = match record.superseded_by {
        Some(id) => entry(site, api, id)?,
        None => None,
    };
    let content = &record.content;
    // The extractor's facts are sentences of the narrative, some of them cut short.
    let own_facts = content.facts.iter().filter(|fact| !content.narrative.contains(fact.trim_end_matches('…')));
    let sections = content.summary.labelled().map(|(label, text)| (label, markdown::tree(text)));
    Ok(json!({
        "record": record,
        "title": markdown::plain(&content.title),
        "sections": Vec::from_iter(sections),
        "facts": Vec::from_iter(own_facts.map(|fact| markdown::tree(fact))),
        "narrative": markdown::tree(&content.narrative),
        "before": Vec::from_iter(record.said_before.iter().map(Message::beside_a_record)),
        "after": Vec::from_iter(record.said_after.iter().map(Message::beside_a_record)),
        "timeline": timeline,
        "successor": successor,
    }))
}

fn entry(site: &Site, api: &mut Api, id: i64) -> Result<Option<Entry>> {
    let selection = Selection { ids: Some(id.to_string()), ..Selection::default() };
    Ok(feed(site, api, &Within::default(), Search::default(), &selection)?.records.pop())
}
