//! The list of agents.

use crate::agent::Agent;
use crate::{claude_code, codex, gemini};

pub const AGENTS: &[&dyn Agent] = &[&claude_code::ClaudeCode, &codex::Codex, &gemini::Gemini];

#[derive(Debug, thiserror::Error)]
#[error("the agent must be one of {}", Vec::from_iter(AGENTS.iter().map(|agent| agent.id())).join(", "))]
pub struct UnknownAgent;

/// The agent that a command line names.
pub fn find(id: &str) -> Result<&'static dyn Agent, UnknownAgent> {
    AGENTS.iter().copied().find(|agent| agent.id().eq_ignore_ascii_case(id.trim())).ok_or(UnknownAgent)
}

/// Whether memward's plugin started this process although the hooks that setup registered already do its work.
pub fn plugin_stands_down() -> bool {
    let Some(host) = AGENTS.iter().find(|agent| agent.is_plugin_host()) else { return false };
    let Ok(registration) = host.registration() else { return false };
    registration.hooks.is_some_and(|invocation| invocation.program_exists())
}
