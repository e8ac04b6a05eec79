//! The library behind `memwardd`: gate, redaction, store, compression and recall.
//!
//! The running daemon never opens a project file, runs a program or talks to a browser.

mod audit;
mod capture;
mod claude_mem;
mod compress;
mod enrolment;
mod extract;
mod forget;
mod gate;
mod keys;
mod listeners;
mod log;
mod model;
mod recall;
mod redact;
mod routes;
mod sandbox;
mod search;
mod secrets;
mod server;
mod service;
mod settings;
mod startup;
mod store;
mod tokens;
mod upkeep;
mod vault;

pub use startup::main;

/// Each route as `(method, path, scope, whether a token that is held to a project may use it)`, for a test that
/// walks them all against the running daemon.
pub fn route_table() -> impl Iterator<Item = (&'static str, &'static str, &'static str, bool)> {
    routes::ROUTES
        .iter()
        .map(|route| (route.method.as_str(), route.path, route.scope.as_str(), route.span == routes::Span::Project))
}

use memward_protocol::status::{Protections, Service, Trouble};

/// What every request and background task shares.
struct Daemon {
    home: memward_config::Home,
    /// The uid that it serves: its own, but for a system service.
    user: u32,
    protections: Protections,
    listener_trouble: Option<Trouble>,
    tokens: tokens::Tokens,
    settings: settings::LiveSettings,
    redactor: redact::Redactor,
    store: store::Store,
    backlog: compress::Backlog,
    compressor: model::Compressor,
    vault: vault::Vault,
    audit: audit::Audit,
    /// Ends the daemon, as a signal would.
    leave: tokio::sync::Notify,
}

impl Daemon {
    fn is_system_service(&self) -> bool {
        self.protections.service == Service::System
    }

    /// `model` is what `model::queue::report` found.
    fn troubles(&self, model: Option<Trouble>) -> Vec<Trouble> {
        self.store
            .closed()
            .or_else(|| self.store.failure())
            .map(Trouble::new)
            .into_iter()
            .chain(self.settings.trouble())
            .chain(self.listener_trouble.clone())
            .chain(model)
            .collect()
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, which SECURITY.md says")]
fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
