//! The library behind `memwardd`: gate, redaction, store, compression and recall.
//!
//! The running daemon never opens a project file, runs a program or talks to a browser.

mod access;
mod anchors;
mod claude_mem;
mod daemon;
mod derive;
mod download;
mod embedder;
mod foreign_database;
mod forget;
mod ingest;
mod log;
mod retrieve;
mod routes;
mod sandbox;
mod settings;
mod startup;
mod state;
mod status;
mod store;
mod sync;
mod tls;
mod vault;

pub fn main() -> std::process::ExitCode {
    startup::main(routes::answer)
}

/// Each route as `(method, path, scope, whether a token that is held to a project may use it)`, for a test that
/// walks them all against the running daemon.
pub fn route_table() -> impl Iterator<Item = (&'static str, &'static str, &'static str, bool)> {
    routes::ROUTES.iter().map(|route| {
        (route.method.as_str(), route.path, route.scope.as_str(), route.resource == access::gate::Resource::Project)
    })
}
