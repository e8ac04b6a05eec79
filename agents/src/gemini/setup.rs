//! memward's entries in Gemini CLI's user settings.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use super::ID;
use crate::environment;
use crate::settings_file::{COMMENTED_JSON, SettingsFile};
use crate::setup::{Entries, Hook, Invocation, Permissions, Registration, TIMEOUT_SECONDS, registered_hooks};

const EVENTS: [&str; 5] = ["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"];
const TIMEOUT_MILLISECONDS: u32 = TIMEOUT_SECONDS * 1_000;
const PERMISSIONS: Permissions = Permissions { member: "tools", list: "allowed", prefix: "mcp_memward_" };

pub fn folder() -> Result<PathBuf> {
    let home = environment::path_in("GEMINI_CLI_HOME").or_else(env::home_dir);
    Ok(home.context("cannot find Gemini CLI's settings: set HOME")?.join(".gemini"))
}

pub fn settings_file() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("settings.json"), COMMENTED_JSON)
}

pub fn is_installed() -> bool {
    environment::on_path("gemini").is_some() || folder().is_ok_and(|folder| folder.is_dir())
}

pub fn edits(entries: &Entries) -> Vec<Result<SettingsFile>> {
    vec![edit_settings(entries)]
}

fn edit_settings(entries: &Entries) -> Result<SettingsFile> {
    let mut file = settings_file()?;
    entries.edit_hooks(&mut file, ID, &EVENTS.map(|event| Hook { event, timeout: TIMEOUT_MILLISECONDS }))?;
    entries.edit_server(&mut file, "mcpServers")?;
    entries.edit_permissions(&mut file, &PERMISSIONS)?;
    Ok(file)
}

pub fn registration() -> Result<Registration> {
    Ok(Registration { hooks: registered_hooks(&settings_file()?, ID)?, plugin: false })
}

pub fn obstacles() -> Vec<String> {
    let Ok(file) = settings_file() else { return Vec::new() };
    let path = file.path().display();
    let switches = file.get("hooksConfig").unwrap_or_default();
    let mut obstacles = Vec::new();
    if switches["enabled"] == false {
        obstacles.push(format!("`hooksConfig.enabled = false` in {path}"));
    }
    let mut disabled = switches["disabled"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if disabled.any(|command| Invocation::from_hook_command(command, ID).is_some()) {
        obstacles.push(format!("its line of `hooksConfig.disabled` in {path}"));
    }
    obstacles
}
