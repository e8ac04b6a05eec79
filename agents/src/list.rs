//! The list of agents.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::Agent;
use crate::{claude_code, codex, copilot, cursor, gemini, opencode, past, vscode};

pub const AGENTS: &[&dyn Agent] = &[
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini::Gemini,
    &copilot::Copilot,
    &opencode::OpenCode,
    &cursor::Cursor,
    &vscode::VsCode,
];

#[derive(Debug, thiserror::Error)]
#[error("the agent must be one of {}", ids())]
pub struct UnknownAgent;

/// Every agent's id, for a help text.
pub fn ids() -> String {
    Vec::from_iter(AGENTS.iter().map(|agent| agent.id())).join(", ")
}

/// The agent that a command line names.
pub fn find(id: &str) -> Result<&'static dyn Agent, UnknownAgent> {
    AGENTS.iter().copied().find(|agent| agent.id().eq_ignore_ascii_case(id.trim())).ok_or(UnknownAgent)
}

/// The agent that sent a payload to the hook that was registered for `owner`.
pub fn sender_of(payload: &Value, owner: &'static dyn Agent) -> &'static dyn Agent {
    AGENTS.iter().copied().find(|agent| agent.has_borrowed(owner.id(), payload)).unwrap_or(owner)
}

/// Whether memward's plugin started this process although the hooks that setup registered already do its work.
pub fn plugin_stands_down() -> bool {
    AGENTS.iter().find(|agent| agent.is_plugin_host()).is_some_and(|host| has_own_hooks(*host))
}

/// Whether the hooks that setup registered with this agent are in force.
pub fn has_own_hooks(agent: &dyn Agent) -> bool {
    let Ok(registration) = agent.registration() else { return false };
    !registration.is_overruled && registration.hooks.is_some_and(|invocation| invocation.program_exists())
}

/// Each agent that has transcripts at or below `path`, with those. Without a path, each is looked for in its own places.
pub fn transcripts_at(path: Option<&Path>) -> Vec<(&'static dyn Agent, Vec<PathBuf>)> {
    let mut found = Vec::from_iter(AGENTS.iter().map(|agent| (*agent, Vec::new())));
    if let Some(path) = path {
        for file in past::files_at(path) {
            let head = past::head(&file);
            let is_owner = |agent: &dyn Agent| agent.archive().is_some_and(|archive| archive.recognises(&file, &head));
            // Claude Code's transcripts have no heading to be known by, so it is asked last and takes what is left.
            match found.iter().rposition(|(agent, _)| is_owner(*agent)) {
                Some(position) => found[position].1.push(file),
                None if file == path => found[0].1.push(file),
                None => {}
            }
        }
    } else {
        for (agent, files) in &mut found {
            let Some(archive) = agent.archive() else { continue };
            files.extend(archive.places().iter().flat_map(|place| past::files_at(place)));
            files.retain(|file| archive.recognises(file, &past::head(file)));
        }
    }
    found.retain(|(_, files)| !files.is_empty());
    found
}
