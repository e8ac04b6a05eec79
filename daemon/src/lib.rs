//! The library behind `memwardd`: gate, redaction, store, compression and recall.
//!
//! The running daemon never opens a project file, runs a program or talks to a browser.

mod capture;
mod compress;
mod extract;
mod gate;
mod keys;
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

pub use startup::main;

/// What every request and background task shares.
struct Daemon {
    tokens: tokens::Tokens,
    settings: settings::LiveSettings,
    redactor: redact::Redactor,
    store: store::Store,
    backlog: compress::Backlog,
}

impl Daemon {
    fn troubles(&self) -> Vec<memward_protocol::status::Trouble> {
        let store = self.store.failure().map(memward_protocol::status::Trouble::new);
        store.into_iter().chain(self.settings.trouble()).collect()
    }
}
