//! Every route with its scope. The gate serves nothing that is not in this table.

mod call;
mod claude_mem;
mod compression;
mod dispatch;
mod embeddings;
mod events;
mod feed;
mod forgetting;
mod key;
#[cfg(test)]
mod openapi;
mod projects;
mod records;
mod retrieval;
mod settings;
mod status;
mod sync;
mod tokens;
mod transfer;

pub use dispatch::answer;

use crate::access::gate::Resource;
use call::{Call, Reply};
use hyper::Method;
use memward_protocol::{problem::Problem, token::Scope};
use std::pin::Pin;

type Outcome = Result<Reply, Problem>;

pub struct Route {
    pub method: Method,
    /// A segment in braces stands for any one segment.
    pub path: &'static str,
    pub scope: Scope,
    pub resource: Resource,
    handler: fn(Call) -> Pin<Box<dyn Future<Output = Outcome> + Send>>,
    #[cfg(test)]
    describe: fn(&mut openapi::Operation),
}

/// The summary, and the `query` or `body` types that the handler reads, are for `docs/openapi.json`.
macro_rules! routes {
    ($(
        #[doc = $summary:literal]
        $method:ident $path:literal, $scope:ident, $resource:ident, $handler:path $(, $part:ident $($input:ident)+)*;
    )+) => {
        pub static ROUTES: &[Route] = &[$(Route {
            method: Method::$method,
            path: $path,
            scope: Scope::$scope,
            resource: Resource::$resource,
            handler: |call| Box::pin(async move { $handler(call).await.map(call::Answer::into_reply) }),
            #[cfg(test)]
            describe: |operation| {
                operation.summary($summary).answer_of($handler)$($(.$part::<openapi::inputs::$input>())+)*;
            },
        }),+];
    };
}

routes! {
    /// Store events, and answer once they are on disk
    POST "/v1/events", Capture, Project, events::deliver, body Delivery;
    /// List the files of a session's open turn, for the client to hash
    GET "/v1/turn-files", Capture, Project, events::turn_files, query SessionAddress;
    /// Turn pending events into records
    POST "/v1/flush", Capture, Project, events::flush;
    /// Save a note
    POST "/v1/records", Capture, Project, records::remember, body Note;
    /// Report counts, protections and troubles
    GET "/v1/status", Read, Project, status::status, query Within;
    /// List projects
    GET "/v1/projects", Read, Project, projects::list;
    /// Search records, or list the most recent
    GET "/v1/search", Read, Project, retrieval::search, query Within Search Asker;
    /// List the records around one
    GET "/v1/timeline", Read, Project, retrieval::timeline, query Within Timeline;
    /// Fetch a whole record
    GET "/v1/records/{id}", Read, Project, retrieval::record, query Asker;
    /// List the rules, pins and notes that lead every session
    GET "/v1/rules", Read, Project, retrieval::rules, query Within;
    /// Search, with each record's session and gist
    GET "/v1/feed", Read, Project, feed::feed, query Within Search Selection;
    /// Count observations by day and type, and what agents were given and asked for
    GET "/v1/activity", Read, Project, feed::activity, query Within Period;
    /// Wait up to 25 seconds for the store to change
    GET "/v1/changes", Read, Store, feed::changes, query Seen;
    /// Rank candidates for injection
    POST "/v1/recall", Read, Project, retrieval::recall, body Ask;
    /// Note what a session was given
    POST "/v1/injections", Capture, Project, retrieval::injected, body Injection;
    /// Draw a line for an instruction file from a record
    GET "/v1/records/{id}/promotion", Admin, Project, records::promotion, query Within;
    /// Edit, pin, hide, promote or approve a record
    PATCH "/v1/records/{id}", Admin, Project, records::amend, body Amendment;
    /// Forget a record, with the rest of its turn
    DELETE "/v1/records/{id}", Admin, Project, forgetting::record;
    /// Forget a project
    DELETE "/v1/projects/{name}", Admin, Project, forgetting::project;
    /// Find or make the project that an import goes to
    POST "/v1/projects", Admin, Store, projects::place, body Placement;
    /// Rename, link or merge a project
    PATCH "/v1/projects/{name}", Admin, Store, projects::change, query Repository, body ProjectChange;
    /// Export a page of records
    GET "/v1/export", Admin, Project, transfer::export, query Within Search Cursor Choice;
    /// Import a batch of records
    POST "/v1/import", Admin, Project, transfer::import, body Import;
    /// List, for a backup, a part of what was forgotten or captured
    GET "/v1/fingerprints", Admin, Store, transfer::fingerprints, query Part;
    /// Restore those from a backup
    POST "/v1/fingerprints", Admin, Store, transfer::add_fingerprints, body Fingerprints;
    /// Fetch what the client saved about its sync folder
    GET "/v1/sync", Admin, Owner, sync::state;
    /// Merge another machine's batch, or save or erase the state of sync
    POST "/v1/sync", Admin, Owner, sync::step, body SyncStep;
    /// Read a page of what has changed, for other machines
    GET "/v1/sync/changes", Admin, Owner, sync::changes, query ChangeRange;
    /// Take what is forgotten or outdated out of a batch
    POST "/v1/sync/sift", Admin, Owner, sync::sift, body SyncBatch;
    /// Show the settings in force, nested as in config.toml
    GET "/v1/settings", Admin, Store, settings::values;
    /// Save settings, all or none
    PATCH "/v1/settings", Admin, Store, settings::change, body SettingsPatch;
    /// Show each setting's source and range
    GET "/v1/settings/sources", Admin, Store, settings::sources;
    /// List the providers that have a key
    GET "/v1/secrets", Admin, Store, compression::secrets;
    /// Set a provider's key
    PUT "/v1/secrets/{provider}", Admin, Store, compression::set_secret, body NewSecret;
    /// Remove a provider's key
    DELETE "/v1/secrets/{provider}", Admin, Store, compression::remove_secret;
    /// Call the provider once, on sample text
    POST "/v1/compression/test", Admin, Store, compression::test;
    /// Take a batch for the `claude` worker
    POST "/v1/leases", Admin, Store, compression::lease, body LeaseRequest;
    /// Hand back what came of a lease
    POST "/v1/leases/{id}", Admin, Store, compression::hand_back, body WorkerReport;
    /// Send a piece of the embedding model; the last one switches search by meaning on
    PUT "/v1/embeddings", Admin, Store, embeddings::receive, body ModelPart;
    /// Switch search by meaning off, and remove the model and the vectors
    DELETE "/v1/embeddings", Admin, Store, embeddings::switch_off;
    /// Fetch the public key that spooled events are sealed to
    GET "/v1/spool-key", Capture, Project, events::spool_key;
    /// Forget records by id or by search, or list what would go
    POST "/v1/forget", Admin, Project, forgetting::matching, body Forget;
    /// Read the audit log
    GET "/v1/audit", Admin, Store, status::audit, query AuditQuery;
    /// List tokens, without their secrets
    GET "/v1/tokens", Admin, Store, tokens::list;
    /// Create a token. A project or a folder in the query string holds it to that project
    POST "/v1/tokens", Admin, Tokens, tokens::create, body TokenTerms, query Within;
    /// Revoke a token
    DELETE "/v1/tokens/{name}", Admin, Tokens, tokens::revoke;
    /// Replace a token's secret
    POST "/v1/tokens/{name}/rotation", Admin, Tokens, tokens::rotate;
    /// Lock or unlock the store, or manage its key
    POST "/v1/key", Admin, Key, key::act, body KeyAction;
    /// End the user's enrolment with the system service
    DELETE "/v1/enrolment", Admin, Key, tokens::end_enrolment;

    /// Search, as claude-mem does
    GET "/api/search", Read, Project, claude_mem::search, query Listing ClaudeMemTerms;
    /// List the records around one, as claude-mem does
    GET "/api/timeline", Read, Project, claude_mem::timeline, query Around;
    /// List observations, as claude-mem does
    GET "/api/observations", Read, Project, claude_mem::observations, query Listing;
    /// Fetch a record as a claude-mem row
    GET "/api/observation/{id}", Read, Project, claude_mem::observation;
    /// Fetch records as claude-mem rows
    POST "/api/observations/batch", Read, Project, claude_mem::batch, body Batch;
    /// Show what a session would start with, as plain text
    GET "/api/context/inject", Read, Project, claude_mem::context, query Injected;
    /// Save a note, as claude-mem does
    POST "/api/memory/save", Capture, Project, claude_mem::save, body Memory;
}

/// The route for a request, and the decoded segment that stood for its parameter.
pub fn find(method: &Method, path: &str) -> Result<(&'static Route, String), Problem> {
    let mut known_path = false;
    for route in ROUTES {
        let Some(found) = parameter(route.path, path) else { continue };
        if route.method == method {
            let decoded = percent_encoding::percent_decode_str(found).decode_utf8_lossy();
            return Ok((route, decoded.into()));
        }
        known_path = true;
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
