//! All that a signed-in page can do. Each request is parsed and built anew, so nothing else reaches the daemon.

use super::{Opening, Site};
use crate::api::{Api, ApiError, segment};
use crate::records::{context, notes};
use crate::settings;
use crate::{freshness, spool, troubles, workspace::Workspace};
use anyhow::Result;
use hyper::{Method, Uri};
use memward_protocol::admin::{AuditQuery, Forget};
use memward_protocol::compression::{NewSecret, Provider};
use memward_protocol::feed::{Feed, Period, Seen, Selection};
use memward_protocol::recall::Moment;
use memward_protocol::record::{Amendment, Record, Records, Within};
use memward_protocol::search::{Brief, Search, Timeline};
use memward_protocol::{layout::Layout, limits, private, problem::Problem};
use memward_protocol::{project::Projects, status::Status};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::path::Path;

#[derive(Deserialize)]
struct Target {
    id: i64,
}

#[derive(Deserialize)]
struct Keyed {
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
    let key_route = || query(uri).map(|Keyed { provider }| format!("/v1/secrets/{}", segment(provider.as_str())));
    Ok(match (method.as_str(), uri.path()) {
        ("POST", "/api/daemon") => site.api().get("/v1/status", &())?,
        ("GET", "/api/changes") => api.get("/v1/changes", &query::<Seen>(uri)?)?,
        ("GET", "/api/situation") => situation(site, api, query(uri)?)?,
        ("GET", "/api/feed") => {
            let mut search: Search = query(uri)?;
            search.query = search.query.map(|typed| private::strip(&typed).into());
            let mut feed: Feed = api.get("/v1/feed", &(query::<Within>(uri)?, search, query::<Selection>(uri)?))?;
            freshness::mark(api, &site.here, &mut feed.records)?;
            json!(feed)
        }
        ("GET", "/api/record") => record(site, api, query::<Target>(uri)?.id)?,
        ("PATCH", "/api/record") => amend(site, api, query::<Target>(uri)?.id, serde_json::from_slice(body)?)?,
        ("GET" | "DELETE", "/api/forgetting") => {
            // Or the text would arrive after it was forgotten.
            spool::drain(api, None)?;
            let (ids, confirmed) = (vec![query::<Target>(uri)?.id], method == Method::DELETE);
            api.patient().post("/v1/forget", &Forget { ids, confirmed, ..Forget::default() })?
        }
        ("POST", "/api/preview") => preview(site, api, serde_json::from_slice(body)?)?,
        ("GET", "/api/activity") => api.get("/v1/activity", &(query::<Within>(uri)?, query::<Period>(uri)?))?,
        ("GET", "/api/audit") => api.get("/v1/audit", &query::<AuditQuery>(uri)?)?,
        ("GET", "/api/settings") => json!({"settings": settings::list(api)?}),
        ("PATCH", "/api/settings") => {
            api.send(Method::PATCH, "/v1/settings", &serde_json::from_slice::<Value>(body)?)?
        }
        ("GET", "/api/keys") => api.get("/v1/secrets", &())?,
        ("PUT", "/api/keys") => api.send(Method::PUT, &key_route()?, &serde_json::from_slice::<NewSecret>(body)?)?,
        ("DELETE", "/api/keys") => api.delete(&key_route()?).map(|_| json!({}))?,
        _ => return Err(Problem::not_found("the viewer has no such route").into()),
    })
}

/// What every view shows. It answers while the store is locked too.
fn situation(site: &Site, api: &mut Api, mut within: Within) -> Result<Value> {
    let mut status: Status = api.get("/v1/status", &())?;
    status.troubles.extend(troubles::local(&site.home).into_iter().chain(api.trouble()));
    let Projects { projects } = if status.locked { Projects::default() } else { api.get("/v1/projects", &())? };
    let opening = projects.iter().find(|project| match &site.opening {
        Opening::Here => project.folders.contains(&site.here.folder),
        Opening::Named(name) => project.name == *name,
        Opening::All => false,
    });
    within.project.take_if(|name| !projects.iter().any(|project| project.name == *name));
    let review = (within, Selection { held_back: true, ids: None }, json!({"limit": 1}));
    let held_back = if status.locked { None } else { api.get::<Feed>("/v1/feed", &review)?.total };
    Ok(json!({
        "status": status,
        "projects": projects,
        "opening": opening.map(|project| &project.name),
        "held_back": held_back.unwrap_or(0),
        "spooled": spool::waiting(&site.home).len(),
    }))
}

/// `null` for a record that is gone, as one in an open page or a saved link often is.
fn record(site: &Site, api: &mut Api, id: i64) -> Result<Value> {
    let mut record = match api.get::<Record>(&format!("/v1/records/{id}"), &()) {
        Err(ApiError::Refused(problem)) if problem.status == 404 => return Ok(Value::Null),
        found => [found?],
    };
    freshness::mark(api, &site.here, &mut record)?;
    let timeline: Records<Brief> = api.get("/v1/timeline", &Timeline { anchor: id, ..Timeline::default() })?;
    let successor = record[0].superseded_by.map(|id| api.get::<Feed>("/v1/feed", &json!({"ids": id}))).transpose()?;
    let successor = successor.and_then(|mut feed| feed.records.pop());
    Ok(json!({"record": record[0], "timeline": timeline.records, "successor": successor}))
}

fn amend(site: &Site, api: &mut Api, id: i64, change: Amendment) -> Result<Value> {
    let route = format!("/v1/records/{id}");
    let project = api.get::<Record>(&route, &())?.project;
    let change = notes::reword(Amendment { by_user: true, ..change }, tree_of(site, api, &project)?.as_ref())?;
    Ok(api.send(Method::PATCH, &route, &change)?)
}

fn preview(site: &Site, api: &mut Api, Preview { project, prompt }: Preview) -> Result<Value> {
    let limit = if prompt.is_some() { limits::RECOLLECTION_BYTES } else { limits::CONTEXT_BYTES };
    let moment = prompt.map_or(Moment::Start, |prompt| Moment::Prompt(private::strip(&prompt).into()));
    let (within, tree) = match tree_of(site, api, &project)? {
        Some(tree) => (tree.within(), tree),
        None => (Within { project: Some(project), folder: None }, site.here.clone()),
    };
    let ask = context::ask(within, &tree, moment);
    let (_, Layout { text, shown, listed }) = context::recall(api, &tree, &ask)?;
    Ok(json!({"context": text, "bytes": text.len(), "limit": limit, "shown": shown, "listed": listed}))
}

/// The project's working tree: this one if it is the project's, else one of its own that still exists.
fn tree_of(site: &Site, api: &mut Api, name: &str) -> Result<Option<Workspace>> {
    let Projects { projects } = api.get("/v1/projects", &())?;
    let folders =
        Vec::from_iter(projects.iter().filter(|project| project.name == name).flat_map(|project| &project.folders));
    let own = folders.iter().map(Path::new).filter(|folder| folder.is_dir()).map(Workspace::of);
    Ok([site.here.clone()].into_iter().chain(own).find(|tree| folders.contains(&&tree.folder)))
}
