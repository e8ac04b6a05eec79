//! memward's entries in Claude Code's user settings: hooks, the MCP server and its read-only tools.

use anyhow::Result;

use super::ID;
use super::files::ClaudeFiles;
use super::managed::Managed;
use super::payload::EVENTS;
use crate::environment;
use crate::settings_file::{JSON, SettingsFile};
use crate::setup::{Entries, Hook, Permissions, Registration, TIMEOUT_SECONDS, has_plugin, registered_hooks};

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
    let managed = Managed::read();
    let plugin = has_plugin(&settings.get("enabledPlugins")?, |enabled| *enabled == true) || managed.enables_plugin();
    Ok(Registration {
        hooks: registered_hooks(&settings, ID)?,
        plugin,
        by_administrator: managed.has_our_hooks(),
        is_overruled: managed.restriction_of_hooks().is_some(),
    })
}
