//! The agents that memward can be registered with.

use anyhow::Result;

use super::claude_code::ClaudeCode;
use super::invocation::Invocation;
use super::json_file::JsonFile;

pub const AGENTS: [&dyn Agent; 1] = [&ClaudeCode];

/// What `setup`, `uninstall` and `doctor` need to know about one agent.
pub trait Agent {
    /// The word after `--agent` and `memward hook`.
    fn id(&self) -> &'static str;

    fn name(&self) -> &'static str;

    fn is_installed(&self) -> bool;

    /// The agent's files, unsaved, with our entries set to `invocation`, or removed when there is none.
    fn edits(&self, invocation: Option<&Invocation>) -> Vec<Result<JsonFile>>;

    fn registration(&self) -> Result<Registration>;

    /// The settings, each with its file, that keep the agent from running registered hooks in this folder.
    fn obstacles(&self) -> Vec<String>;
}

/// The routes by which an agent's settings lead to memward.
pub struct Registration {
    /// What the hooks that setup registered run.
    pub hooks: Option<Invocation>,
    pub plugin: bool,
}
