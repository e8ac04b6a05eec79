//! The library behind `memward`: hook adapters, the MCP server and the commands.
//!
//! It knows no SQL, no ranking and no database key. It does what the daemon must not: it reads the working tree.

mod agent_json;
mod api;
mod claude_files;
mod cli;
mod clock;
mod code;
mod commands;
mod context;
mod credentials;
mod demo;
mod doctor;
mod enrolment;
mod exclusion;
mod filters;
mod freshness;
mod hook;
mod instructions;
mod kin;
mod launch;
mod mcp;
mod pause;
mod service;
mod setup;
mod shell;
mod spool;
mod terminal;
mod transcript;
mod transfer;
mod transport;
mod troubles;
mod viewer;
mod worker;
mod workspace;

pub use cli::{Cli, main};
