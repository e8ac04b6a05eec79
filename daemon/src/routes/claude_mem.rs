//! The routes that scripts written for claude-mem call, in its terms.

use super::call::{Call, PlainText};
use super::{records, retrieval};
use crate::ingest::injections;
use crate::retrieve::search::{self, Request};
use crate::store::{Db, Reach, Result as Stored, StoreError, no_such_record};
use crate::{derive::extraction, retrieve::recall};
use jiff::{Timestamp, tz::TimeZone};
use memward_memory::record::RecordId;
use memward_protocol::recall::{Ask, Moment};
use memward_protocol::record::{Kind, Note, Record, Within};
use memward_protocol::search::{Brief, Search, Timeline};
use memward_protocol::{admin::AuditClass, layout, limits, problem::Problem, render};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::collections::HashMap;

/// Where claude-mem saves a note that names no project.
const DEFAULT_PROJECT: &str = "claude-mem";
const DEFAULT_LISTED: usize = 20;
const MOST_LISTED: usize = 100;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Listing {
    project: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
    format: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Around {
    anchor: Option<i64>,
    query: Option<String>,
    project: Option<String>,
    depth_before: Option<usize>,
    depth_after: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Batch {
    ids: Vec<i64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Injected {
    /// Separated by commas.
    #[serde(alias = "project")]
    projects: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Memory {
    text: String,
    title: Option<String>,
    project: Option<String>,
}

/// The query string. Its numbers are checked first, because serde's error does not say which one is wrong.
fn parameters<T: DeserializeOwned>(call: &Call) -> Result<T, Problem> {
    let given: HashMap<String, String> = call.query()?;
    let is_wrong = |name: &&str| given.get(*name).is_some_and(|value| value.parse::<usize>().is_err());
    match ["anchor", "limit", "offset", "depth_before", "depth_after"].into_iter().find(is_wrong) {
        Some("anchor") => Err(Problem::invalid("`anchor` is not a record's id: give the number that a search shows")),
        Some(name) => Err(Problem::invalid(format!("`{name}` is not a whole number: give one, or leave it out"))),
        None => call.query(),
    }
}

/// claude-mem calls a worktree `parent/worktree`, and that shares its parent's memory here.
fn name_here(db: &Db, name: String, allowed: Reach) -> Stored<String> {
    match db.project_named(&name, allowed) {
        Err(StoreError::Refused(_)) => Ok(name.split('/').find(|part| !part.trim().is_empty()).unwrap_or(&name).into()),
        known => known.map(|_| name),
    }
}

/// To claude-mem a project that it has never seen is an empty one.
fn reach(db: &Db, project: Option<String>, allowed: Reach) -> Stored<Reach> {
    let project = project.map(|name| name_here(db, name, allowed)).transpose()?;
    match db.reach(&Within { project, ..Within::default() }, allowed) {
        Err(StoreError::Refused(_)) => Ok(Reach::NOTHING),
        known => known,
    }
}

async fn find(call: &Call, project: Option<String>, wanted: Search) -> Result<Vec<Brief>, Problem> {
    let allowed = call.allowed();
    extraction::catch_up(&call.state).await;
    let meaning = call.state.embedder.for_search(wanted.query.as_deref()).await;
    let find =
        move |db: &Db| search::run(db, &Request::new(&wanted, meaning.clone(), reach(db, project.clone(), allowed)?)?);
    Ok(call.state.store.read_long(find).await?)
}

/// Those that exist within the token's reach.
async fn fetch(call: &Call, ids: impl IntoIterator<Item = i64>) -> Result<Vec<Record>, Problem> {
    let ids = Vec::from_iter(ids);
    let allowed = call.allowed();
    let fetch = move |db: &Db| ids.into_iter().filter_map(|id| db.record(RecordId(id), allowed).transpose()).collect();
    Ok(call.state.store.read(fetch).await?)
}

/// The daemon cannot read the user's time zone.
fn as_text(briefs: &[Brief], bytes: usize) -> Value {
    let text = if briefs.is_empty() {
        "No results found".into()
    } else {
        render::fence(&render::list(briefs, bytes, &TimeZone::UTC))
    };
    json!({"content": [{"type": "text", "text": text}]})
}

/// A row of claude-mem's table for the record's kind, in which lists are JSON text.
fn row(Record { id, content, standing, project, session, created_at, .. }: &Record) -> Value {
    let list = |items: &[String]| json!(items).to_string();
    let summary = &content.summary;
    let read = list(&content.files_read);
    let modified = list(&content.files_modified);
    let mut row = match content.kind {
        Kind::Observation | Kind::Passage => json!({
            "type": content.record_type, "title": content.title, "subtitle": null, "text": null,
            "facts": list(&content.facts), "narrative": content.narrative, "concepts": list(&content.concepts),
            "files_read": read, "files_modified": modified, "discovery_tokens": 0,
        }),
        Kind::Summary => json!({
            "request": summary.request, "investigated": summary.investigated, "learned": summary.learned,
            "completed": summary.completed, "next_steps": summary.next_steps, "notes": content.narrative,
            "files_read": read, "files_edited": modified, "discovery_tokens": 0,
        }),
        Kind::Prompt => json!({"content_session_id": session, "prompt_text": content.narrative}),
    };
    for (name, value) in [
        ("id", json!(id)),
        ("project", json!(project)),
        ("memory_session_id", json!(session)),
        ("prompt_number", Value::Null),
        ("created_at", json!(format!("{created_at:.3}"))),
        ("created_at_epoch", json!(created_at.as_millisecond())),
        ("origin", json!(standing.origin)),
    ] {
        row[name] = value;
    }
    row
}

pub async fn search(call: Call) -> Result<Value, Problem> {
    let Listing { project, limit, offset, format } = parameters(&call)?;
    let terms: HashMap<String, String> = call.query()?;
    let limit = limit.map(|limit| limit.clamp(1, limits::SEARCH_RESULTS));
    let mut wanted = Search { limit, offset, ..Search::in_claude_mem_terms(|name| terms.get(name).cloned()) };
    if format.as_deref() != Some("json") {
        return Ok(as_text(&find(&call, project, wanted).await?, limits::RESULT_BYTES));
    }
    wanted
        .kind
        .get_or_insert_with(|| if wanted.record_type.is_some() { "observation".into() } else { Kind::NAMES.join(",") });
    let found = fetch(&call, find(&call, project, wanted).await?.into_iter().map(|brief| brief.id)).await?;
    let rows = |kind| Vec::from_iter(found.iter().filter(|record| record.content.kind == kind).map(row));
    Ok(json!({
        "observations": rows(Kind::Observation), "sessions": rows(Kind::Summary), "prompts": rows(Kind::Prompt),
        "totalResults": found.len(),
    }))
}

pub async fn timeline(call: Call) -> Result<Value, Problem> {
    let Around { anchor, query, project, depth_before, depth_after } = parameters(&call)?;
    let anchor = match (anchor, query) {
        (None, None) => return Err(Problem::invalid("give an anchor or a query")),
        (None, query) => find(&call, project, Search { query, ..Search::default() }).await?.first().map(|best| best.id),
        (anchor, _) => anchor,
    };
    let Some(anchor) = anchor else { return Ok(as_text(&[], 0)) };
    let [before, after] = [depth_before, depth_after].map(|depth| depth.map(|depth| depth.min(limits::TIMELINE_DEPTH)));
    let records = retrieval::around(&call, Within::default(), Timeline { anchor, before, after }).await?;
    Ok(as_text(&records, limits::TIMELINE_ENTRY_BYTES))
}

pub async fn observations(call: Call) -> Result<Value, Problem> {
    let Listing { project, limit, offset, .. } = parameters(&call)?;
    let limit = limit.unwrap_or(DEFAULT_LISTED).clamp(1, MOST_LISTED);
    let kind = Some(Kind::Observation.to_string());
    let found = find(&call, project, Search { limit: Some(limit + 1), offset, kind, ..Search::default() }).await?;
    let items = Vec::from_iter(fetch(&call, found.iter().take(limit).map(|brief| brief.id)).await?.iter().map(row));
    Ok(json!({"items": items, "hasMore": found.len() > limit, "offset": offset.unwrap_or(0), "limit": limit}))
}

pub async fn observation(call: Call) -> Result<Value, Problem> {
    fetch(&call, [call.id()?]).await?.first().map(row).ok_or_else(no_such_record)
}

pub async fn batch(call: Call) -> Result<Vec<Value>, Problem> {
    let Batch { ids } = call.json()?;
    if ids.len() > limits::RECORDS_AT_ONCE {
        return Err(Problem::invalid(format!("give at most {} ids at a time", limits::RECORDS_AT_ONCE)));
    }
    Ok(fetch(&call, ids).await?.iter().map(row).collect())
}

/// claude-mem lists a worktree after its repository. They are one project here, so the first that has memory is it.
pub async fn context(call: Call) -> Result<PlainText, Problem> {
    let Injected { projects } = call.query()?;
    let allowed = call.allowed();
    let settings = call.state.settings.current();
    extraction::catch_up(&call.state).await;
    let read = move |db: &Db| {
        let ask = Ask {
            within: Within::default(),
            session: None,
            subagent: None,
            branch: None,
            moment: Moment::Start,
            overrides: Default::default(),
        };
        for name in projects.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let recall = recall::run(
                db,
                &ask,
                None,
                reach(db, Some(name.into()), allowed)?,
                allowed,
                &settings.context,
                Timestamp::now(),
            )?;
            let layout = layout::lay_out(&recall, &ask.moment, &TimeZone::UTC);
            if !layout.text.is_empty() {
                return Ok(layout);
            }
        }
        Ok(layout::Layout::default())
    };
    let layout::Layout { text, shown, listed } = call.state.store.read(read).await?;
    let given = format!("{} bytes to a script; {}", text.len(), injections::describe(&shown, &listed));
    call.state.audit.note(AuditClass::Injection, &call.grant.name, given);
    Ok(PlainText(text))
}

pub async fn save(call: Call) -> Result<Value, Problem> {
    let Memory { text, title, project } = call.json()?;
    let project = project.filter(|name| !name.trim().is_empty());
    let allowed = call.allowed();
    let project = call.state.store.read(move |db| project.map(|name| name_here(db, name, allowed)).transpose()).await?;
    let project = project.or_else(|| (allowed == Reach::All).then(|| DEFAULT_PROJECT.into()));
    let saved =
        records::save(&call, Note { within: Within { project, ..Within::default() }, text, title, ..Note::default() })
            .await?;
    Ok(json!({"success": true, "id": saved.id, "title": saved.content.title, "project": saved.project}))
}
