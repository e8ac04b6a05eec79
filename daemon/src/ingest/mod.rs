//! The ways in: events, notes and imports. Each redacts, asks the trust table, and stores.

pub mod backup;
pub mod events;
pub mod import;
pub mod injections;
pub mod merge;
pub mod notes;
pub mod projects;
