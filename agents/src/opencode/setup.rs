//! memward's plugin and MCP server in OpenCode's user settings. It loads every file in `plugins`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::ID;
use crate::environment;
use crate::settings_file::{LENIENT_JSON, SettingsFile};
use crate::setup::{Entries, Invocation, Registration};

const PLUGIN: &str = include_str!("plugin.js");
/// The plugin's line that says how to run the hook, up to the command, which is a JSON string.
const COMMAND_LINE: &str = "const COMMAND = ";

fn folder() -> Result<PathBuf> {
    Ok(environment::folder("XDG_CONFIG_HOME", ".config")?.join("opencode"))
}

fn plugin_file() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("plugins/memward.js"), LENIENT_JSON)
}

pub fn is_installed() -> bool {
    environment::on_path("opencode").is_some() || folder().is_ok_and(|folder| folder.is_dir())
}

/// OpenCode merges both settings files. The server goes into the stronger one, and is removed from either.
pub fn edits(entries: &Entries) -> Vec<Result<SettingsFile>> {
    let is_commented = folder().is_ok_and(|folder| folder.join("opencode.jsonc").exists());
    let without_memward = Entries { invocation: None, ..entries.clone() };
    let mut files = vec![edit_plugin(entries)];
    if is_commented {
        files.push(edit_settings(entries, "opencode.jsonc"));
    }
    files.push(edit_settings(if is_commented { &without_memward } else { entries }, "opencode.json"));
    files
}

fn edit_plugin(entries: &Entries) -> Result<SettingsFile> {
    let mut file = plugin_file()?;
    let is_ours = invocation_in(&file).is_some();
    if let Some(invocation) = entries.invocation {
        ensure!(is_ours || file.text().is_empty(), "{} is somebody else's plugin: rename it", file.path().display());
        let command = invocation.hook_command(ID);
        let plugin = PLUGIN.replacen("\"memward hook opencode\"", &json!(command).to_string(), 1);
        file.replace(plugin, format!("a plugin that runs: {command}"));
    } else if is_ours {
        file.replace(String::new(), "memward's plugin".into());
    }
    Ok(file)
}

fn edit_settings(entries: &Entries, name: &str) -> Result<SettingsFile> {
    let mut file = SettingsFile::read(&folder()?.join(name), LENIENT_JSON)?;
    entries.edit_server_like(&mut file, "mcp", json!({"type": "local", "command": ["memward", "mcp"]}))?;
    Ok(file)
}

fn invocation_in(plugin: &SettingsFile) -> Option<Invocation> {
    let literal = plugin.text().lines().find_map(|line| line.strip_prefix(COMMAND_LINE)?.strip_suffix(';'))?;
    Invocation::from_hook_command(&serde_json::from_str::<String>(literal).ok()?, ID)
}

pub fn registration() -> Result<Registration> {
    Ok(Registration { hooks: invocation_in(&plugin_file()?), ..Registration::default() })
}
