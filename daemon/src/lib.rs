//! The library behind `memwardd`: gate, redaction, store, compression and recall.
//!
//! The running daemon never opens a project file, runs a program or talks to a browser.

mod capture;
mod compress;
mod extract;
mod gate;
mod keys;
mod model;
mod recall;
mod redact;
mod routes;
mod search;
mod secrets;
mod server;
mod settings;
mod startup;
mod store;
mod tokens;
mod upkeep;

pub use startup::main;

use memward_protocol::status::Trouble;

/// What every request and background task shares.
struct Daemon {
    tokens: tokens::Tokens,
    settings: settings::LiveSettings,
    redactor: redact::Redactor,
    store: store::Store,
    backlog: compress::Backlog,
    compressor: model::Compressor,
    sealer: model::keys::Sealer,
}

impl Daemon {
    /// `model` is what `model::queue::report` found.
    fn troubles(&self, model: Option<Trouble>) -> Vec<Trouble> {
        self.store.failure().map(Trouble::new).into_iter().chain(self.settings.trouble()).chain(model).collect()
    }
}
