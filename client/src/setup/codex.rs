//! memward's entries in Codex's user settings. Codex runs tools that are marked read-only without asking.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::agent::{Integration, Registration, TIMEOUT_SECONDS, has_plugin};
use super::entries;
use super::file::{JSON, SettingsFile, TOML};
use super::invocation::{Invocation, on_path};
use crate::hook::Agent;

const EVENTS: [(&str, u32); 7] = [
    ("SessionStart", TIMEOUT_SECONDS),
    ("UserPromptSubmit", TIMEOUT_SECONDS),
    ("PostToolUse", TIMEOUT_SECONDS),
    ("Stop", TIMEOUT_SECONDS),
    ("SubagentStart", TIMEOUT_SECONDS),
    ("SubagentStop", TIMEOUT_SECONDS),
    // The most that Codex allows for this one.
    ("SessionEnd", 3),
];

pub struct Codex;

fn folder() -> Result<PathBuf> {
    let named = std::env::var_os("CODEX_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named.or_else(|| Some(std::env::home_dir()?.join(".codex"))).context("cannot find Codex's settings: set HOME")
}

fn hooks() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("hooks.json"), JSON)
}

fn config() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("config.toml"), TOML)
}

/// Codex notes each hook that the user has trusted, by its file, its event and its place there.
fn start_hook_was_trusted() -> Option<bool> {
    let hooks = hooks().ok()?;
    let groups = hooks.get("hooks").ok()?["SessionStart"].take();
    let (group, handler) = groups.as_array()?.iter().enumerate().find_map(|(index, group)| {
        let ours = |handler| entries::our_invocation(handler, Agent::Codex).is_some();
        Some((index, group["hooks"].as_array()?.iter().position(ours)?))
    })?;
    let key = format!("{}:session_start:{group}:{handler}", hooks.path().display());
    Some(config().ok()?.get("hooks").ok()?["state"][key]["trusted_hash"].is_string())
}

impl Integration for Codex {
    fn name(&self) -> &'static str {
        "Codex"
    }

    fn is_installed(&self) -> bool {
        on_path("codex").is_some() || folder().is_ok_and(|folder| folder.is_dir())
    }

    fn edits(&self, invocation: Option<&Invocation>) -> Vec<Result<SettingsFile>> {
        vec![
            hooks().and_then(|mut file| entries::hooks(&mut file, Agent::Codex, &EVENTS, invocation).map(|()| file)),
            config().and_then(|mut file| entries::server(&mut file, "mcp_servers", invocation).map(|()| file)),
        ]
    }

    fn registration(&self) -> Result<Registration> {
        let plugin = has_plugin(&config()?.get("plugins")?, |plugin| plugin["enabled"] != false);
        Ok(Registration { hooks: entries::registered(&hooks()?, Agent::Codex)?, plugin })
    }

    fn obstacles(&self) -> Vec<String> {
        let Ok(file) = config() else { return Vec::new() };
        let features = file.get("features").unwrap_or_default();
        let off = ["hooks", "codex_hooks"].into_iter().filter(|key| features[key] == false);
        off.map(|key| format!("`features.{key} = false` in {}", file.path().display())).collect()
    }

    fn left_to_the_user(&self, changed: bool) -> Option<&'static str> {
        (changed || start_hook_was_trusted() != Some(true)).then_some("Codex skips a new or changed hook until you have reviewed it: start `codex`, type /hooks, and trust memward's")
    }
}
