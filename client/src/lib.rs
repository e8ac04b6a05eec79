//! The library behind `memward`: hook adapters, the MCP server and the commands.
//!
//! It knows no SQL, no ranking and no database key. It does what the daemon must not: it reads the working tree.

mod agent_json;
mod claude_files;
mod cli;
mod clock;
mod commands;
mod connection;
mod credentials;
mod demo;
mod doctor;
mod exclusion;
mod freshness;
mod hook;
mod instructions;
mod kin;
mod mcp;
mod options;
mod pause;
mod records;
mod service;
mod settings;
mod setup;
mod shell;
mod terminal;
mod transcript;
mod transfer;
mod viewer;
mod worker;
mod workspace;

use connection as api;
use connection::{launch, spool, transport, troubles};
use records::context;

pub use cli::{Cli, main};
