//! The agents that memward can be registered with.

use anyhow::Result;
use serde_json::Value;

use super::{claude_code::ClaudeCode, codex::Codex, file::SettingsFile, gemini::Gemini, invocation::Invocation};
use crate::hook::Agent;

/// A backstop well beyond the hook's own deadline. The agents' defaults are a minute and more.
pub const TIMEOUT_SECONDS: u32 = 10;

impl Agent {
    pub fn integration(self) -> &'static dyn Integration {
        match self {
            Self::ClaudeCode => &ClaudeCode,
            Self::Codex => &Codex,
            Self::Gemini => &Gemini,
        }
    }
}

/// What `setup`, `uninstall` and `doctor` need to know about one agent.
pub trait Integration {
    fn name(&self) -> &'static str;

    fn is_installed(&self) -> bool;

    /// The agent's files, unsaved, with our entries set to `invocation`, or removed when there is none.
    fn edits(&self, invocation: Option<&Invocation>) -> Vec<Result<SettingsFile>>;

    fn registration(&self) -> Result<Registration>;

    /// The settings, each with its file, that keep the agent from running registered hooks in this folder.
    fn obstacles(&self) -> Vec<String>;

    /// A step that the agent reserves for the user, and that memward never takes for them.
    fn left_to_the_user(&self, _just_changed: bool) -> Option<&'static str> {
        None
    }
}

/// The routes by which an agent's settings lead to memward.
pub struct Registration {
    /// What the hooks that setup registered run.
    pub hooks: Option<Invocation>,
    pub plugin: bool,
}

/// Whether an agent's table of plugins has ours, switched on.
pub fn has_plugin(plugins: &Value, is_on: impl Fn(&Value) -> bool) -> bool {
    plugins.as_object().into_iter().flatten().any(|(name, entry)| name.starts_with("memward@") && is_on(entry))
}
