//! memward's entries in Gemini CLI's user settings.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::agent::{Integration, Registration, TIMEOUT_SECONDS};
use super::entries;
use super::file::{COMMENTED_JSON, SettingsFile};
use super::invocation::{Invocation, on_path};
use crate::hook::Agent;

const EVENTS: [&str; 5] = ["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"];

pub struct Gemini;

fn folder() -> Result<PathBuf> {
    let named = std::env::var_os("GEMINI_CLI_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Ok(named.or_else(std::env::home_dir).context("cannot find Gemini CLI's settings: set HOME")?.join(".gemini"))
}

fn settings() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("settings.json"), COMMENTED_JSON)
}

impl Integration for Gemini {
    fn name(&self) -> &'static str {
        "Gemini CLI"
    }

    fn is_installed(&self) -> bool {
        on_path("gemini").is_some() || folder().is_ok_and(|folder| folder.is_dir())
    }

    fn edits(&self, invocation: Option<&Invocation>) -> Vec<Result<SettingsFile>> {
        vec![settings().and_then(|mut file| {
            // Its timeouts are in milliseconds.
            entries::hooks(
                &mut file,
                Agent::Gemini,
                &EVENTS.map(|event| (event, TIMEOUT_SECONDS * 1_000)),
                invocation,
            )?;
            entries::server(&mut file, "mcpServers", invocation)?;
            entries::permissions(&mut file, ["tools", "allowed"], "mcp_memward_", invocation).map(|()| file)
        })]
    }

    fn registration(&self) -> Result<Registration> {
        Ok(Registration { hooks: entries::registered(&settings()?, Agent::Gemini)?, plugin: false })
    }

    fn obstacles(&self) -> Vec<String> {
        let Ok(file) = settings() else { return Vec::new() };
        let switches = file.get("hooksConfig").unwrap_or_default();
        let is_ours = |name: &serde_json::Value| {
            name.as_str().and_then(|name| Invocation::from_hook_command(name, Agent::Gemini)).is_some()
        };
        let found = [
            (switches["enabled"] == false, "`hooksConfig.enabled = false`"),
            (
                switches["disabled"].as_array().is_some_and(|names| names.iter().any(is_ours)),
                "its line of `hooksConfig.disabled`",
            ),
        ];
        found
            .into_iter()
            .filter(|(set, _)| *set)
            .map(|(_, what)| format!("{what} in {}", file.path().display()))
            .collect()
    }
}
