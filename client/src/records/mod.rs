//! The client's share of reading and writing records: what needs this working tree or this time zone.
//!
//! Hooks, the MCP server, the viewer and the commands all come through here, so that they agree.

pub mod context;
pub mod filters;
pub mod notes;
