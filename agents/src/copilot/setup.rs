//! memward's entries in Copilot CLI's user settings. It loads every file in `hooks`, so one of those is all memward's.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::ID;
use crate::environment;
use crate::settings_file::{JSON, LENIENT_JSON, SettingsFile};
use crate::setup::{Entries, Hook, Registration, TIMEOUT_SECONDS, has_plugin, registered_hooks, switch_off};

/// An event's spelling picks its payload. These give the names that Claude Code uses.
const EVENTS: [&str; 8] = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SessionEnd",
    "SubagentStart",
    "SubagentStop",
];

pub fn folder() -> Result<PathBuf> {
    environment::folder("COPILOT_HOME", ".copilot")
}

fn hooks_file() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("hooks/memward.json"), JSON)
}

fn settings_file() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("settings.json"), LENIENT_JSON)
}

pub fn is_installed() -> bool {
    environment::on_path("copilot").is_some() || folder().is_ok_and(|folder| folder.is_dir())
}

/// Whether Copilot CLI started this process, or one of its ancestors.
pub fn is_running() -> bool {
    environment::path_in("COPILOT_CLI").is_some()
}

pub fn is_plugin_host() -> bool {
    environment::path_in("COPILOT_PLUGIN_ROOT").is_some()
}

pub fn edits(entries: &Entries) -> Vec<Result<SettingsFile>> {
    vec![edit_hooks(entries), edit_servers(entries)]
}

fn edit_hooks(entries: &Entries) -> Result<SettingsFile> {
    let mut file = hooks_file()?;
    entries.edit_flat_hooks(&mut file, ID, &EVENTS.map(|event| Hook { event, timeout: TIMEOUT_SECONDS }))?;
    if !file.changes().is_empty() && file.get("hooks")? == json!({}) {
        file.replace(String::new(), "the file itself".into());
    }
    Ok(file)
}

fn edit_servers(entries: &Entries) -> Result<SettingsFile> {
    let mut file = SettingsFile::read(&folder()?.join("mcp-config.json"), LENIENT_JSON)?;
    let fresh = json!({"type": "local", "command": "memward", "args": ["mcp"], "tools": ["*"]});
    entries.edit_server_like(&mut file, "mcpServers", fresh)?;
    Ok(file)
}

pub fn registration() -> Result<Registration> {
    let plugin = has_plugin(&settings_file()?.get("enabledPlugins")?, |enabled| *enabled == true);
    Ok(Registration { hooks: registered_hooks(&hooks_file()?, ID)?, plugin, ..Registration::default() })
}

pub fn obstacles() -> Vec<String> {
    let Ok(file) = settings_file() else { return Vec::new() };
    let is_off = file.get("disableAllHooks").is_ok_and(|value| value == true);
    Vec::from_iter(is_off.then(|| switch_off(format!("\"disableAllHooks\" in {}", file.path().display()))))
}
