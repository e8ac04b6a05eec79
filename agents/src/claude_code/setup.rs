//! memward's entries in Claude Code's user settings: hooks, the MCP server and its read-only tools.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ID;
use super::files::{ClaudeFiles, managed_folder};
use crate::environment;
use crate::settings_file::{JSON, SettingsFile};
use crate::setup::{Entries, Hook, Permissions, Registration, TIMEOUT_SECONDS, has_plugin, registered_hooks};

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
const PERMISSIONS: Permissions = Permissions { member: "permissions", list: "allow", prefix: "mcp__memward__" };

pub fn is_installed() -> bool {
    environment::on_path("claude").is_some()
        || ClaudeFiles::locate().is_ok_and(|files| files.folder.is_dir() || files.state.exists())
}

/// The variable is set only for a plugin's hooks and servers. Other agents that install Claude Code's plugins set it
/// too, and repeat it in `PLUGIN_ROOT`.
pub fn is_plugin_host() -> bool {
    environment::path_in("CLAUDE_PLUGIN_ROOT").is_some_and(|root| environment::path_in("PLUGIN_ROOT") != Some(root))
}

pub fn edits(entries: &Entries) -> Vec<Result<SettingsFile>> {
    vec![edit_settings(entries), edit_state(entries)]
}

fn edit_settings(entries: &Entries) -> Result<SettingsFile> {
    let mut file = SettingsFile::read(&ClaudeFiles::locate()?.settings, JSON)?;
    entries.edit_hooks(&mut file, ID, &EVENTS.map(|event| Hook { event, timeout: TIMEOUT_SECONDS }))?;
    entries.edit_permissions(&mut file, &PERMISSIONS)?;
    Ok(file)
}

fn edit_state(entries: &Entries) -> Result<SettingsFile> {
    let mut file = SettingsFile::read(&ClaudeFiles::locate()?.state, JSON)?;
    entries.edit_server(&mut file, "mcpServers")?;
    Ok(file)
}

pub fn registration() -> Result<Registration> {
    let settings = SettingsFile::read(&ClaudeFiles::locate()?.settings, JSON)?;
    let plugin = has_plugin(&settings.get("enabledPlugins")?, |enabled| *enabled == true);
    Ok(Registration { hooks: registered_hooks(&settings, ID)?, plugin })
}

pub fn obstacles() -> Vec<String> {
    let Ok(files) = ClaudeFiles::locate() else { return Vec::new() };
    let managed = managed_folder().join("managed-settings.json");
    let project = env::current_dir().unwrap_or_default().join(".claude");
    let by_precedence =
        [managed.clone(), project.join("settings.local.json"), project.join("settings.json"), files.settings];
    let mut obstacles = Vec::new();
    obstacles.extend(switched_on("disableAllHooks", &by_precedence));
    obstacles.extend(switched_on("allowManagedHooksOnly", &[managed]));
    obstacles
}

/// Names the setting and its file if it is on. The first of the files that sets the key decides.
fn switched_on(key: &str, by_precedence: &[PathBuf]) -> Option<String> {
    let (path, is_on) = by_precedence.iter().find_map(|path| Some((path, flag(path, key)?)))?;
    is_on.then(|| format!("\"{key}\" in {}", path.display()))
}

fn flag(path: &Path, key: &str) -> Option<bool> {
    SettingsFile::read(path, JSON).ok()?.get(key).ok()?.as_bool()
}
