//! Black-box tests: each drives the two real binaries in a scratch home, as a user or an agent would.

pub mod harness;

mod capture;
mod claude_code;
mod code;
mod compression;
mod context;
mod daemon;
mod disk;
mod durability;
mod forgetting;
mod gate;
mod hook_input;
mod instructions;
mod listener;
mod mcp;
mod other_agents;
mod passphrase;
mod poisoning;
mod policy;
mod privacy;
mod projects;
mod recall;
mod records;
mod search;
mod service;
mod settings;
mod setup;
mod switching;
mod system_service;
mod tokens;
mod transcripts;
mod transfer;
mod users;
mod viewer;
