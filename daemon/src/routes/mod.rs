//! Every route with its scope. The gate serves nothing that is not in this table.

mod admin;
mod call;
mod claude_mem;
mod compression;
mod events;
mod feed;
mod projects;
mod records;
mod retrieval;
mod settings;
mod status;
mod transfer;

pub use call::{Call, Reply, json, refusal};

use hyper::Method;
use memward_protocol::{problem::Problem, token::Scope};
use std::pin::Pin;

type Outcome = Result<Reply, Problem>;

/// What a route concerns, beyond the scope that it needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    /// Records. The handler keeps to the caller's project, if it is held to one.
    Project,
    /// The whole store, so a token that is held to a project is refused.
    Store,
    /// Access itself, so only the client's own token is accepted, and only on the socket.
    Owner,
    /// The key: as `Owner`, but under the system service only root is accepted.
    Keeper,
}

pub struct Route {
    pub method: Method,
    /// A segment in braces stands for any one segment.
    pub path: &'static str,
    pub scope: Scope,
    pub span: Span,
    pub handler: fn(Call) -> Pin<Box<dyn Future<Output = Outcome> + Send>>,
}

macro_rules! routes {
    ($($method:ident $path:literal, $scope:ident, $span:ident, $handler:path;)+) => {
        pub static ROUTES: &[Route] = &[$(Route {
            method: Method::$method,
            path: $path,
            scope: Scope::$scope,
            span: Span::$span,
            handler: |call| Box::pin(async move { $handler(call).await.map(call::Answer::into_reply) }),
        }),+];
    };
}

routes! {
    POST "/v1/events", Capture, Project, events::deliver;
    GET "/v1/turn-files", Capture, Project, events::turn_files;
    POST "/v1/flush", Capture, Project, events::flush;
    POST "/v1/records", Capture, Project, records::remember;
    GET "/v1/status", Read, Project, status::status;
    GET "/v1/projects", Read, Project, projects::list;
    GET "/v1/search", Read, Project, retrieval::search;
    GET "/v1/timeline", Read, Project, retrieval::timeline;
    GET "/v1/records/{id}", Read, Project, retrieval::record;
    GET "/v1/feed", Read, Project, feed::feed;
    GET "/v1/activity", Read, Project, feed::activity;
    GET "/v1/changes", Read, Store, feed::changes;
    POST "/v1/recall", Read, Project, retrieval::recall;
    POST "/v1/injections", Capture, Project, retrieval::injected;
    PATCH "/v1/records/{id}", Admin, Project, records::amend;
    DELETE "/v1/records/{id}", Admin, Project, admin::forget_record;
    DELETE "/v1/projects/{name}", Admin, Project, admin::forget_project;
    POST "/v1/projects", Admin, Store, projects::place;
    PATCH "/v1/projects/{name}", Admin, Store, projects::change;
    GET "/v1/export", Admin, Project, transfer::export;
    POST "/v1/import", Admin, Project, transfer::import;
    GET "/v1/fingerprints", Admin, Store, transfer::fingerprints;
    POST "/v1/fingerprints", Admin, Store, transfer::add_fingerprints;
    GET "/v1/settings", Admin, Store, settings::values;
    PATCH "/v1/settings", Admin, Store, settings::change;
    GET "/v1/settings/sources", Admin, Store, settings::sources;
    GET "/v1/secrets", Admin, Store, compression::secrets;
    PUT "/v1/secrets/{provider}", Admin, Store, compression::set_secret;
    DELETE "/v1/secrets/{provider}", Admin, Store, compression::remove_secret;
    POST "/v1/compression/test", Admin, Store, compression::test;
    POST "/v1/leases", Admin, Store, compression::lease;
    POST "/v1/leases/{id}", Admin, Store, compression::hand_back;
    GET "/v1/spool-key", Capture, Project, events::spool_key;
    POST "/v1/forget", Admin, Project, admin::forget;
    GET "/v1/audit", Admin, Store, admin::audit;
    GET "/v1/tokens", Admin, Store, admin::tokens;
    POST "/v1/tokens", Admin, Owner, admin::create_token;
    DELETE "/v1/tokens/{name}", Admin, Owner, admin::revoke_token;
    POST "/v1/tokens/{name}/rotation", Admin, Owner, admin::rotate_token;
    POST "/v1/key", Admin, Keeper, admin::key;
    DELETE "/v1/enrolment", Admin, Keeper, admin::end_enrolment;

    GET "/api/search", Read, Project, claude_mem::search;
    GET "/api/timeline", Read, Project, claude_mem::timeline;
    GET "/api/observations", Read, Project, claude_mem::observations;
    GET "/api/observation/{id}", Read, Project, claude_mem::observation;
    POST "/api/observations/batch", Read, Project, claude_mem::batch;
    GET "/api/context/inject", Read, Project, claude_mem::context;
    POST "/api/memory/save", Capture, Project, claude_mem::save;
}

/// The route for a request, and the decoded segment that stood for its parameter.
pub fn find(method: &Method, path: &str) -> Result<(&'static Route, String), Problem> {
    let mut known_path = false;
    for route in ROUTES {
        match parameter(route.path, path) {
            Some(found) if route.method == method => {
                return Ok((route, percent_encoding::percent_decode_str(found).decode_utf8_lossy().into()));
            }
            found => known_path |= found.is_some(),
        }
    }
    if known_path {
        Err(Problem::wrong_method("this route does not take that method: see docs/api.md"))
    } else {
        Err(Problem::not_found("there is no such route: see docs/api.md"))
    }
}

fn parameter<'a>(pattern: &str, path: &'a str) -> Option<&'a str> {
    let Some((before, rest)) = pattern.split_once('{') else { return (pattern == path).then_some("") };
    let found = path.strip_prefix(before)?.strip_suffix(rest.split_once('}')?.1)?;
    (!found.is_empty() && !found.contains('/')).then_some(found)
}
