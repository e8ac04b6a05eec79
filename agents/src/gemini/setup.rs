//! memward's entries in Gemini CLI's user settings.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use super::ID;
use crate::environment;
use crate::fields::items;
use crate::settings_file::{COMMENTED_JSON, SettingsFile, TOML};
use crate::setup::{
    Entries, Hook, Invocation, Permissions, Registration, SERVER, TIMEOUT_SECONDS, Wanted, edit_rules,
    registered_hooks, switch_off,
};

const EVENTS: [&str; 5] = ["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"];
const TIMEOUT_MILLISECONDS: u32 = TIMEOUT_SECONDS * 1_000;
/// Release 0.1.0 wrote these, and Gemini CLI warns of them at each start.
const DEPRECATED_PERMISSIONS: Permissions = Permissions { member: "tools", list: "allowed", prefix: "mcp_memward_" };
const POLICY_HEADING: &str = "# `memward setup` wrote this file. Without this line, it leaves the file to you.\n";
const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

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
    vec![edit_settings(entries), edit_policy(entries)]
}

fn edit_settings(entries: &Entries) -> Result<SettingsFile> {
    let mut file = settings_file()?;
    entries.edit_hooks(&mut file, ID, &EVENTS.map(|event| Hook { event, timeout: TIMEOUT_MILLISECONDS }))?;
    entries.edit_server(&mut file, "mcpServers")?;
    let change = "no entries of memward's in the deprecated `tools.allowed`".into();
    edit_rules(&mut file, &DEPRECATED_PERMISSIONS, &entries.rules(&DEPRECATED_PERMISSIONS), Wanted::Absent, change)?;
    Ok(file)
}

/// Gemini CLI loads every file in `policies`, so one of those is all memward's.
fn edit_policy(entries: &Entries) -> Result<SettingsFile> {
    let mut file = SettingsFile::read(&folder()?.join("policies/memward.toml"), TOML)?;
    let tools = &entries.read_only_tools;
    let is_ours = file.text().is_empty() || file.text().starts_with(POLICY_HEADING);
    if !is_ours || tools.is_empty() {
        return Ok(file);
    }
    let rule = |tool| {
        format!("\n[[rule]]\nmcpName = \"{SERVER}\"\ntoolName = \"{tool}\"\ndecision = \"allow\"\npriority = 100\n")
    };
    let policy = match entries.invocation {
        Some(_) => POLICY_HEADING.to_string() + &String::from_iter(tools.iter().map(rule)),
        None => String::new(),
    };
    file.replace(policy, format!("permission for the read-only tools: {}", tools.join(", ")));
    Ok(file)
}

pub fn registration() -> Result<Registration> {
    Ok(Registration { hooks: registered_hooks(&settings_file()?, ID)?, ..Registration::default() })
}

pub fn obstacles() -> Vec<String> {
    let system = environment::path_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(SYSTEM_SETTINGS.into());
    let mut obstacles = Vec::new();
    if let Ok(file) = settings_file() {
        obstacles.extend(obstacles_in(&file));
    }
    if let Ok(file) = SettingsFile::read(&system, COMMENTED_JSON) {
        obstacles.extend(obstacles_in(&file).into_iter().map(|obstacle| obstacle + ", which takes an administrator"));
    }
    obstacles
}

fn obstacles_in(file: &SettingsFile) -> Vec<String> {
    let path = file.path().display();
    let switches = file.get("hooksConfig").unwrap_or_default();
    let mut obstacles = Vec::new();
    if switches["enabled"] == false {
        obstacles.push(switch_off(format!("`hooksConfig.enabled = false` in {path}")));
    }
    let mut disabled = items(&switches["disabled"]).filter_map(Value::as_str);
    if disabled.any(|command| Invocation::from_hook_command(command, ID).is_some()) {
        obstacles.push(switch_off(format!("its line of `hooksConfig.disabled` in {path}")));
    }
    let servers = file.get("mcp").unwrap_or_default();
    let lists_us = |list: &str| items(&servers[list]).any(|name| name == SERVER);
    if lists_us("excluded") {
        obstacles.push(format!("starts no memward server: take \"{SERVER}\" out of `mcp.excluded` in {path}"));
    } else if servers["allowed"].is_array() && !lists_us("allowed") {
        obstacles.push(format!("starts no memward server: add \"{SERVER}\" to `mcp.allowed` in {path}"));
    }
    obstacles
}
