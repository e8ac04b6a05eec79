//! The daemon's side of sync: telling what has changed here, and merging what has changed elsewhere.
//!
//! The client carries the batches. `memory/src/revision.rs` decides between two states of a record.

pub mod page;
mod projects;
pub mod receive;
pub mod sift;
