//! All that a signed-in page can do. Each request is parsed and built anew, so nothing else reaches the daemon.

use super::{Opening, Site, conversation, reading};
use crate::connection::{Api, spool, troubles};
use crate::records::{context, notes};
use crate::worktree::Workspace;
use crate::{retention, settings, sync};
use anyhow::Result;
use hyper::{Method, Uri};
use memward_config::{Spec, nest};
use memward_protocol::admin::Forget;
use memward_protocol::compression::Provider;
use memward_protocol::feed::{Review, Selection};
use memward_protocol::project::Projects;
use memward_protocol::recall::Moment;
use memward_protocol::record::{Amendment, Within};
use memward_protocol::search::Search;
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

#[derive(Deserialize)]
struct Forgetting {
    ids: Vec<i64>,
    only: bool,
    listing: Option<String>,
}

#[derive(Deserialize)]
struct SettingChange {
    key: String,
    /// The value as the person typed it. `None` removes the saved one.
    typed: Option<String>,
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
        ("GET", "/api/feed") => json!(reading::feed(site, api, &query(uri)?, query(uri)?, &query(uri)?)?),
        ("GET", "/api/record") => reading::record(site, api, id()?)?,
        ("PATCH", "/api/record") => amend(site, api, id()?, serde_json::from_slice(body)?)?,
        ("POST", "/api/forgetting") => forget(api, serde_json::from_slice(body)?)?,
        ("GET", "/api/conversation") => conversation::page(api, &query(uri)?, &query(uri)?)?,
        ("GET", "/api/status") => json!(api.status_of(&query(uri)?)?),
        ("GET", "/api/rules") => reading::rules(api, &query(uri)?)?,
        ("POST", "/api/preview") => preview(site, api, serde_json::from_slice(body)?)?,
        ("GET", "/api/activity") => json!(api.activity(&query(uri)?, &query(uri)?)?),
        ("GET", "/api/audit") => json!(api.audit(&query(uri)?)?),
        ("GET", "/api/settings") => json!({"settings": settings::list(api)?}),
        ("PATCH", "/api/settings") => change_setting(api, serde_json::from_slice(body)?)?,
        ("POST", "/api/retention") => retention_loss(api, serde_json::from_slice(body)?)?,
        ("GET", "/api/keys") => json!(api.secrets()?),
        ("PUT", "/api/keys") => json!(api.set_secret(provider()?, &serde_json::from_slice(body)?)?),
        ("DELETE", "/api/keys") => {
            api.remove_secret(provider()?)?;
            json!({})
        }
        _ => return Err(Problem::not_found("the viewer has no such route").into()),
    })
}

/// Without a listing, nothing is erased and the answer is one. So only what the person was shown can go.
fn forget(api: &mut Api, Forgetting { ids, only, listing }: Forgetting) -> Result<Value> {
    // Drain the spool first, or the text would arrive after it was forgotten.
    spool::drain(api, None)?;
    let request = Forget { ids, only, confirmed: listing.is_some(), listing, whole_list: true, ..Forget::default() };
    let mut forgotten = api.patient().forget(&request)?;
    if request.confirmed {
        sync::start_in_background(&api.home);
    }
    forgotten.sample.iter_mut().for_each(reading::remove_marks);
    Ok(json!(forgotten))
}

fn change_setting(api: &mut Api, SettingChange { key, typed }: SettingChange) -> Result<Value> {
    let value = typed.map(|typed| settings::parse(&key, &typed)).transpose()?;
    Spec::find(&key)?;
    Ok(api.change_settings(&nest([(key, value.unwrap_or_default())].into()))?)
}

/// What a change of retention would erase. Removing a saved value can shorten it too.
fn retention_loss(api: &mut Api, SettingChange { key, typed }: SettingChange) -> Result<Value> {
    let value = match typed {
        Some(typed) => settings::parse(&key, &typed)?,
        None => settings::unsaved(&api.home, &key)?,
    };
    let loss = match value.as_i64() {
        Some(days) => retention::loss(api, &key, days)?,
        None => None,
    };
    Ok(json!({"days": value, "loss": loss}))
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
    let mut count = |review| if status.locked { Ok(0) } else { count_for_review(api, &within, review) };
    let review = json!({"decisions": count(Review::Decisions)?, "pages": count(Review::Pages)?});
    Ok(json!({
        "status": status,
        "projects": projects,
        "opening": opening.map(|project| &project.name),
        "review": review,
        "spooled": spool::waiting(&site.home).len(),
    }))
}

fn count_for_review(api: &mut Api, within: &Within, review: Review) -> Result<usize> {
    let first_only = Search { limit: Some(1), ..Search::default() };
    let feed = api.feed(within, &first_only, &Selection { review: Some(review), ..Selection::default() })?;
    Ok(feed.total.unwrap_or(0))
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
        None => Within { project: Some(project), ..Within::default() },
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
