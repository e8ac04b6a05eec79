//! Every route with its scope. The gate serves nothing that is not in this table.

mod call;
mod compression;
mod events;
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

pub struct Route {
    pub method: Method,
    /// A segment in braces stands for any one segment.
    pub path: &'static str,
    pub scope: Scope,
    pub handler: fn(Call) -> Pin<Box<dyn Future<Output = Outcome> + Send>>,
}

macro_rules! routes {
    ($($method:ident $path:literal, $scope:ident, $handler:path;)+) => {
        pub static ROUTES: &[Route] = &[$(Route {
            method: Method::$method,
            path: $path,
            scope: Scope::$scope,
            handler: |call| Box::pin(async move { $handler(call).await.map(|answer| json(&answer)) }),
        }),+];
    };
}

routes! {
    POST "/v1/events", Capture, events::deliver;
    GET "/v1/turn-files", Capture, events::turn_files;
    POST "/v1/flush", Capture, events::flush;
    POST "/v1/records", Capture, records::remember;
    GET "/v1/status", Read, status::status;
    GET "/v1/projects", Read, status::projects;
    GET "/v1/search", Read, retrieval::search;
    GET "/v1/timeline", Read, retrieval::timeline;
    GET "/v1/records/{id}", Read, retrieval::record;
    POST "/v1/recall", Read, retrieval::recall;
    POST "/v1/injections", Capture, retrieval::injected;
    PATCH "/v1/records/{id}", Admin, records::amend;
    DELETE "/v1/records/{id}", Admin, records::delete;
    DELETE "/v1/projects/{name}", Admin, records::delete_project;
    GET "/v1/export", Admin, transfer::export;
    POST "/v1/import", Admin, transfer::import;
    GET "/v1/settings", Admin, settings::values;
    PATCH "/v1/settings", Admin, settings::change;
    GET "/v1/settings/sources", Admin, settings::sources;
    GET "/v1/secrets", Admin, compression::secrets;
    PUT "/v1/secrets/{provider}", Admin, compression::set_secret;
    DELETE "/v1/secrets/{provider}", Admin, compression::remove_secret;
    POST "/v1/compression/test", Admin, compression::test;
    POST "/v1/leases", Admin, compression::lease;
    POST "/v1/leases/{id}", Admin, compression::hand_back;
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
