//! Who may speak to the daemon: the listeners, the gate, the tokens and the audit log.

pub mod audit;
pub mod enrolment;
pub mod gate;
pub mod listeners;
pub mod peer;
pub mod server;
pub mod service;
pub mod token_admin;
pub mod tokens;
