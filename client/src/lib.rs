//! The library behind `memward`: hook adapters, the MCP server and the commands.
//!
//! It knows no SQL, no ranking and no database key. It does what the daemon must not: it reads the working tree.

mod cli;
mod clock;
mod commands;
mod connection;
mod demo;
mod doctor;
mod hook;
mod instructions;
mod mcp;
mod options;
mod pause;
mod records;
mod service;
mod settings;
mod setup;
mod terminal;
mod transfer;
mod viewer;
mod worker;
mod worktree;

use connection as api;
use connection::{launch, spool, transport, troubles};

use memward_agents::claude_code::{self as claude_files, transcript};
use memward_agents::{json as agent_json, shell};
use worktree::{self as exclusion, self as workspace, freshness, moved_project as kin};

pub use cli::{Cli, main};
