//! memward's entries in Claude Code's user settings: hooks, the MCP server and its read-only tools.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use super::agent::{Integration, Registration, TIMEOUT_SECONDS, has_plugin};
use super::entries;
use super::file::{JSON, SettingsFile};
use super::invocation::{Invocation, on_path};
use crate::claude_files::{ClaudeFiles, managed_folder};
use crate::hook::Agent;

const EVENTS: [&str; 9] = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SessionEnd",
    "SubagentStart",
    "SubagentStop",
    "PostCompact",
];

pub struct ClaudeCode;

impl Integration for ClaudeCode {
    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn is_installed(&self) -> bool {
        on_path("claude").is_some()
            || ClaudeFiles::locate().is_ok_and(|files| files.folder.is_dir() || files.state.exists())
    }

    fn edits(&self, invocation: Option<&Invocation>) -> Vec<Result<SettingsFile>> {
        let settings = || {
            let mut file = SettingsFile::read(&ClaudeFiles::locate()?.settings, JSON)?;
            entries::hooks(&mut file, Agent::ClaudeCode, &EVENTS.map(|event| (event, TIMEOUT_SECONDS)), invocation)?;
            entries::permissions(&mut file, ["permissions", "allow"], "mcp__memward__", invocation).map(|()| file)
        };
        let state = || {
            let mut file = SettingsFile::read(&ClaudeFiles::locate()?.state, JSON)?;
            entries::server(&mut file, "mcpServers", invocation).map(|()| file)
        };
        vec![settings(), state()]
    }

    fn registration(&self) -> Result<Registration> {
        let settings = SettingsFile::read(&ClaudeFiles::locate()?.settings, JSON)?;
        let plugin = has_plugin(&settings.get("enabledPlugins")?, |enabled| *enabled == true);
        Ok(Registration { hooks: entries::registered(&settings, Agent::ClaudeCode)?, plugin })
    }

    fn obstacles(&self) -> Vec<String> {
        let Ok(files) = ClaudeFiles::locate() else { return Vec::new() };
        let managed = managed_folder().join("managed-settings.json");
        let project = env::current_dir().unwrap_or_default().join(".claude");
        let flag = |path: &PathBuf, key| SettingsFile::read(path, JSON).ok()?.get(key).ok()?.as_bool();
        // The first of these files that sets the key decides.
        let by_precedence =
            [&managed, &project.join("settings.local.json"), &project.join("settings.json"), &files.settings];
        let switches = [("disableAllHooks", &by_precedence[..]), ("allowManagedHooksOnly", &by_precedence[..1])];
        let switched_on = switches.into_iter().filter_map(|(key, paths)| {
            let (path, on) = paths.iter().find_map(|path| Some((path, flag(path, key)?)))?;
            on.then(|| format!("\"{key}\" in {}", path.display()))
        });
        switched_on.collect()
    }
}
