//! The settings of Claude Code that can keep memward's hooks or its server from running. Most are an administrator's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value, json};

use super::ID;
use super::files::{ClaudeFiles, managed_folder, managed_settings};
use super::payload::EVENTS;
use crate::fields::items;
use crate::json;
use crate::setup::{Invocation, SERVER, TIMEOUT_SECONDS, has_plugin, our_hooks_in, switch_off};

/// On a Mac, an MDM profile puts the settings in this file of a folder for the machine or for the user.
const PROFILE: &str = "com.anthropic.claudecode.plist";
const PROFILE_FOLDER: &str = "/Library/Managed Preferences";

/// One source of settings. One that is missing or malformed is empty.
struct Layer {
    path: PathBuf,
    values: Value,
}

/// The administrator's settings, the strongest first.
pub struct Managed(Vec<Layer>);

impl Layer {
    fn of_file(path: PathBuf) -> Self {
        let values = std::fs::read(&path).ok().and_then(|bytes| json::parse(&bytes)).unwrap_or_default();
        Self { path, values }
    }

    fn of_profile(path: PathBuf) -> Self {
        let converted = Command::new("/usr/bin/plutil").args(["-convert", "json", "-o", "-"]).arg(&path).output();
        Self { values: converted.ok().and_then(|output| json::parse(&output.stdout)).unwrap_or_default(), path }
    }

    fn name(&self, key: &str) -> String {
        format!("\"{key}\" in {}", self.path.display())
    }
}

/// The strongest of the layers that sets the key.
fn deciding<'a>(layers: &'a [Layer], key: &str) -> Option<&'a Layer> {
    layers.iter().find(|layer| !layer.values[key].is_null())
}

impl Managed {
    pub fn read() -> Self {
        // The first is the copy that Claude Code keeps of what the organisation has set on the server.
        let mut layers = Vec::from_iter(
            ClaudeFiles::locate().map(|files| Layer::of_file(files.folder.join("remote-settings.json"))),
        );
        let user = env::var_os("USER").unwrap_or_default();
        let profiles = [Path::new(PROFILE_FOLDER).join(user).join(PROFILE), Path::new(PROFILE_FOLDER).join(PROFILE)];
        layers.extend(profiles.into_iter().filter(|path| path.exists()).map(Layer::of_profile));
        layers.extend(managed_settings().into_iter().rev().map(Layer::of_file));
        Self(layers)
    }

    pub fn has_our_hooks(&self) -> bool {
        self.0.iter().any(|layer| our_hooks_in(&layer.values["hooks"], ID).is_some())
    }

    pub fn enables_plugin(&self) -> bool {
        self.0.iter().any(|layer| has_plugin(&layer.values["enabledPlugins"], |enabled| *enabled == true))
    }

    /// Names the setting if it is `true`, or is a list that has `surface`.
    fn switched_on(&self, key: &str, surface: &str) -> Option<String> {
        let layer = deciding(&self.0, key)?;
        let value = &layer.values[key];
        (*value == true || items(value).any(|item| item == surface)).then(|| layer.name(key))
    }

    /// The setting that keeps a user's own hooks from running.
    pub fn restriction_of_hooks(&self) -> Option<String> {
        self.switched_on("allowManagedHooksOnly", "")
            .or_else(|| self.switched_on("strictPluginOnlyCustomization", "hooks"))
    }
}

pub fn obstacles(invocation: &Invocation) -> Vec<String> {
    let Ok(files) = ClaudeFiles::locate() else { return Vec::new() };
    let project = env::current_dir().unwrap_or_default().join(".claude");
    let own = [project.join("settings.local.json"), project.join("settings.json"), files.settings].map(Layer::of_file);
    let managed = Managed::read();
    let is_own_plugin_on =
        own.iter().any(|layer| has_plugin(&layer.values["enabledPlugins"], |enabled| *enabled == true));
    let is_plugin_on = is_own_plugin_on || managed.enables_plugin();
    let of_hooks = obstacle_to_hooks(&managed, &own, is_plugin_on, invocation);
    of_hooks.into_iter().chain(obstacle_to_server(&managed, &own, is_plugin_on, invocation)).collect()
}

fn obstacle_to_hooks(managed: &Managed, own: &[Layer], is_plugin_on: bool, invocation: &Invocation) -> Option<String> {
    const OFF: &str = "disableAllHooks";
    if let Some(setting) = managed.switched_on(OFF, "") {
        return Some(format!("runs no hook: an administrator must switch off {setting}"));
    }
    // Nothing that the user sets can stop an administrator's hooks.
    if managed.has_our_hooks() || managed.enables_plugin() {
        return None;
    }
    if deciding(&managed.0, OFF).is_none()
        && let Some(layer) = deciding(own, OFF).filter(|layer| layer.values[OFF] == true)
    {
        return Some(switch_off(layer.name(OFF)));
    }
    if is_plugin_on && managed.switched_on("allowManagedHooksOnly", "").is_none() {
        return None;
    }
    let setting = managed.restriction_of_hooks()?;
    let handler = json!({"type": "command", "command": invocation.hook_command(ID), "timeout": TIMEOUT_SECONDS});
    let hooks = Map::from_iter(EVENTS.map(|event| (event.into(), json!([{"hooks": [handler]}]))));
    Some(format!(
        "runs none of your hooks, because of {setting}: an administrator must add this there: {}",
        json!({"hooks": hooks})
    ))
}

fn obstacle_to_server(managed: &Managed, own: &[Layer], is_plugin_on: bool, invocation: &Invocation) -> Option<String> {
    const DENIED: &str = "deniedMcpServers";
    const ALLOWED: &str = "allowedMcpServers";
    let command = json!([invocation.program, "mcp"]);
    let denies_us = |layer: &&Layer| {
        items(&layer.values[DENIED]).any(|entry| entry["serverName"] == SERVER || entry["serverCommand"] == command)
    };
    if let Some(layer) = managed.0.iter().find(denies_us) {
        return Some(format!("starts no memward server: an administrator must take it out of {}", layer.name(DENIED)));
    }
    if let Some(layer) = own.iter().find(denies_us) {
        return Some(format!("starts no memward server: take it out of {}", layer.name(DENIED)));
    }

    // Where this file exists, only its servers run.
    let exclusive = Layer::of_file(managed_folder().join("managed-mcp.json"));
    if exclusive.values["mcpServers"][SERVER].is_object() {
        return None;
    }
    let restriction = if exclusive.path.exists() {
        Some(format!("{} lists the only ones", exclusive.path.display()))
    } else {
        let setting = managed.switched_on("strictPluginOnlyCustomization", "mcp");
        if is_plugin_on { None } else { setting.map(|setting| format!("of {setting}")) }
    };
    if let Some(restriction) = restriction {
        let entry = json!({"mcpServers": {SERVER: {"command": invocation.program, "args": ["mcp"]}}});
        let place = exclusive.path.display();
        return Some(format!(
            "starts no memward server, because {restriction}: an administrator must add this to {place}: {entry}"
        ));
    }

    let layer = deciding(&managed.0, ALLOWED)?;
    let users = if managed.switched_on("allowManagedMcpServersOnly", "").is_some() { &[] } else { own };
    let allowed = Vec::from_iter(managed.0.iter().chain(users).flat_map(|layer| items(&layer.values[ALLOWED])));
    // Once the list names any command, a name no longer admits a server that is a program.
    let goes_by_command = allowed.iter().any(|entry| entry["serverCommand"].is_array());
    let needed = if goes_by_command { json!({"serverCommand": command}) } else { json!({"serverName": SERVER}) };
    if allowed.contains(&&needed) {
        return None;
    }
    Some(format!("starts no memward server: an administrator must add this to {}: {needed}", layer.name(ALLOWED)))
}
