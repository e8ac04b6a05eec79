//! All that a signed-in page can do. Each request is parsed and built anew, so nothing else reaches the daemon.

use super::{Opening, Site};
use crate::connection::{Api, spool, troubles};
use crate::records::{context, notes};
use crate::settings;
use crate::worktree::{Workspace, freshness};
use anyhow::Result;
use hyper::{Method, StatusCode, Uri};
use memward_protocol::admin::Forget;
use memward_protocol::compression::Provider;
use memward_protocol::feed::{Entry, Selection};
use memward_protocol::project::Projects;
use memward_protocol::recall::Moment;
use memward_protocol::record::{Amendment, Within};
use memward_protocol::search::{Search, Timeline};
use memward_protocol::{layout::Layout, limits, private, problem::Problem};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::path::Path;

#[derive(Deserialize)]
struct RecordQuery {
    id: i64,
}

#[derive(Deserialize)]
struct ProviderQuery {
    provider: Provider,
}

#[derive(Deserialize)]
struct Preview {
    project: String,
    prompt: Option<String>,
}

fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    Ok(serde_urlencoded::from_str(uri.query().unwrap_or_default())?)
}

pub fn handle(site: &Site, method: &Method, uri: &Uri, body: &[u8]) -> Result<Value> {
    let api = &mut site.api();
    // An open page must not bring back a daemon that the user has stopped, until they ask it to.
    api.never_start();
    let id = || query(uri).map(|RecordQuery { id }| id);
    let provider = || query(uri).map(|ProviderQuery { provider }| provider);
    Ok(match (method.as_str(), uri.path()) {
        ("POST", "/api/daemon") => json!(site.api().status()?),
        ("GET", "/api/changes") => json!(api.changes(&query(uri)?)?),
        ("GET", "/api/situation") => situation(site, api, query(uri)?)?,
        ("GET", "/api/feed") => feed(site, api, uri)?,
        ("GET", "/api/record") => record(site, api, id()?)?,
        ("PATCH", "/api/record") => amend(site, api, id()?, serde_json::from_slice(body)?)?,
        ("GET", "/api/forgetting") => forget(api, &Forget { ids: vec![id()?], ..Forget::default() })?,
        ("DELETE", "/api/forgetting") => {
            forget(api, &Forget { ids: vec![id()?], confirmed: true, ..Forget::default() })?
        }
        ("POST", "/api/preview") => preview(site, api, serde_json::from_slice(body)?)?,
        ("GET", "/api/activity") => json!(api.activity(&query(uri)?, &query(uri)?)?),
        ("GET", "/api/audit") => json!(api.audit(&query(uri)?)?),
        ("GET", "/api/settings") => json!({"settings": settings::list(api)?}),
        ("PATCH", "/api/settings") => api.change_settings(&serde_json::from_slice(body)?)?,
        ("GET", "/api/keys") => json!(api.secrets()?),
        ("PUT", "/api/keys") => json!(api.set_secret(provider()?, &serde_json::from_slice(body)?)?),
        ("DELETE", "/api/keys") => {
            api.remove_secret(provider()?)?;
            json!({})
        }
        _ => return Err(Problem::not_found("the viewer has no such route").into()),
    })
}

fn feed(site: &Site, api: &mut Api, uri: &Uri) -> Result<Value> {
    let mut search: Search = query(uri)?;
    search.query = search.query.map(|typed| private::strip(&typed).into());
    let mut feed = api.feed(&query(uri)?, &search, &query(uri)?)?;
    freshness::mark(api, &site.here, &mut feed.records)?;
    Ok(json!(feed))
}

fn forget(api: &mut Api, request: &Forget) -> Result<Value> {
    // Drain the spool first, or the text would arrive after it was forgotten.
    spool::drain(api, None)?;
    Ok(json!(api.patient().forget(request)?))
}

/// What every view shows. It answers while the store is locked too.
fn situation(site: &Site, api: &mut Api, mut within: Within) -> Result<Value> {
    let mut status = api.status()?;
    status.troubles.extend(troubles::local(&site.home));
    status.troubles.extend(api.trouble());
    let projects = if status.locked { Vec::new() } else { api.projects()?.projects };
    let opening = projects.iter().find(|project| match &site.opening {
        Opening::Here => project.folders.contains(&site.here.folder),
        Opening::Named(name) => project.name == *name,
        Opening::All => false,
    });
    // The page may still name a project that has been renamed or forgotten.
    within.project.take_if(|name| !projects.iter().any(|project| project.name == *name));
    let held_back = if status.locked { 0 } else { count_held_back(api, &within)? };
    Ok(json!({
        "status": status,
        "projects": projects,
        "opening": opening.map(|project| &project.name),
        "held_back": held_back,
        "spooled": spool::waiting(&site.home).len(),
    }))
}

fn count_held_back(api: &mut Api, within: &Within) -> Result<usize> {
    let first_only = Search { limit: Some(1), ..Search::default() };
    let feed = api.feed(within, &first_only, &Selection { held_back: true, ..Selection::default() })?;
    Ok(feed.total.unwrap_or(0))
}

/// `null` for a record that is gone, as one in an open page or a saved link often is.
fn record(site: &Site, api: &mut Api, id: i64) -> Result<Value> {
    let mut record = match api.record(id) {
        Err(fault) if fault.has_status(StatusCode::NOT_FOUND) => return Ok(Value::Null),
        found => found?,
    };
    freshness::mark(api, &site.here, std::slice::from_mut(&mut record))?;
    let timeline = api.timeline(&Timeline { anchor: id, ..Timeline::default() })?;
    let successor = match record.superseded_by {
        Some(id) => feed_entry(api, id)?,
        None => None,
    };
    Ok(json!({"record": record, "timeline": timeline.records, "successor": successor}))
}

fn feed_entry(api: &mut Api, id: i64) -> Result<Option<Entry>> {
    let selection = Selection { ids: Some(id.to_string()), ..Selection::default() };
    Ok(api.feed(&Within::default(), &Search::default(), &selection)?.records.pop())
}

fn amend(site: &Site, api: &mut Api, id: i64, change: Amendment) -> Result<Value> {
    let project = api.record(id)?.project;
    let tree = tree_of(site, api, &project)?;
    let change = notes::reword(Amendment { by_user: true, ..change }, tree.as_ref())?;
    Ok(json!(api.amend(id, &change)?))
}

fn preview(site: &Site, api: &mut Api, Preview { project, prompt }: Preview) -> Result<Value> {
    let limit = if prompt.is_some() { limits::PROMPT_BYTES } else { limits::CONTEXT_BYTES };
    let moment = prompt.map_or(Moment::Start, |prompt| Moment::Prompt(private::strip(&prompt).into()));
    let tree = tree_of(site, api, &project)?;
    let within = match &tree {
        Some(tree) => tree.within(),
        None => Within { project: Some(project), folder: None },
    };
    let tree = tree.unwrap_or_else(|| site.here.clone());
    let ask = context::ask(within, &tree, moment);
    let (Layout { text, shown, listed }, _) = context::preview(api, &tree, &ask)?;
    Ok(json!({"context": text, "bytes": text.len(), "limit": limit, "shown": shown, "listed": listed}))
}

/// The project's working tree: this one if it is the project's, else one of its own that still exists.
fn tree_of(site: &Site, api: &mut Api, name: &str) -> Result<Option<Workspace>> {
    let Projects { projects } = api.projects()?;
    let Some(project) = projects.iter().find(|project| project.name == name) else { return Ok(None) };
    if project.folders.contains(&site.here.folder) {
        return Ok(Some(site.here.clone()));
    }
    let existing = project.folders.iter().map(Path::new).filter(|folder| folder.is_dir());
    Ok(existing.map(Workspace::of).find(|tree| project.folders.contains(&tree.folder)))
}
