//! memward's entries in Cursor's user settings.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::ID;
use crate::environment;
use crate::settings_file::{LENIENT_JSON, SettingsFile};
use crate::setup::{Entries, Hook, Registration, TIMEOUT_SECONDS, registered_hooks};

const EVENTS: [&str; 9] = [
    "sessionStart",
    "beforeSubmitPrompt",
    "postToolUse",
    "postToolUseFailure",
    "afterFileEdit",
    "afterAgentResponse",
    "subagentStop",
    "stop",
    "sessionEnd",
];

pub fn folder() -> Result<PathBuf> {
    environment::in_home(".cursor")
}

fn hooks_file() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("hooks.json"), LENIENT_JSON)
}

pub fn is_installed() -> bool {
    environment::on_path("cursor").is_some() || folder().is_ok_and(|folder| folder.is_dir())
}

pub fn edits(entries: &Entries) -> Vec<Result<SettingsFile>> {
    vec![edit_hooks(entries), edit_servers(entries)]
}

fn edit_hooks(entries: &Entries) -> Result<SettingsFile> {
    let mut file = hooks_file()?;
    entries.edit_flat_hooks(&mut file, ID, &EVENTS.map(|event| Hook { event, timeout: TIMEOUT_SECONDS }))?;
    Ok(file)
}

fn edit_servers(entries: &Entries) -> Result<SettingsFile> {
    let mut file = SettingsFile::read(&folder()?.join("mcp.json"), LENIENT_JSON)?;
    // Cursor does not start a user's server in the project. `memward mcp` takes its folder from this variable.
    let fresh = json!({"command": "memward", "args": ["mcp"], "env": {"CLAUDE_PROJECT_DIR": "${workspaceFolder}"}});
    entries.edit_server_like(&mut file, "mcpServers", fresh)?;
    Ok(file)
}

pub fn registration() -> Result<Registration> {
    Ok(Registration { hooks: registered_hooks(&hooks_file()?, ID)?, ..Registration::default() })
}
