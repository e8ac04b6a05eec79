//! The library behind `memward`: hook adapters, the MCP server and the commands.
//!
//! It knows no SQL, no ranking and no database key. It does what the daemon must not: it reads the working tree.

mod clock;
mod commands;
mod connection;
mod container;
mod doctor;
mod embeddings;
mod hook;
mod instructions;
mod mcp;
mod options;
mod pause;
mod promote;
mod records;
mod retention;
mod service;
mod settings;
mod setup;
mod sync;
mod terminal;
mod transfer;
mod viewer;
mod worker;
mod worktree;

pub use commands::{command_line, main};
