//! memward's entries in Codex's user settings. Codex runs tools that are marked read-only without asking.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ID;
use crate::environment;
use crate::settings_file::{JSON, SettingsFile, TOML};
use crate::setup::{
    Entries, Hook, Registration, TIMEOUT_SECONDS, has_plugin, our_invocation, registered_hooks, switch_off,
};

const REQUIREMENTS: &str = "/etc/codex/requirements.toml";
const HOOKS: [Hook; 7] = [
    Hook { event: "SessionStart", timeout: TIMEOUT_SECONDS },
    Hook { event: "UserPromptSubmit", timeout: TIMEOUT_SECONDS },
    Hook { event: "PostToolUse", timeout: TIMEOUT_SECONDS },
    Hook { event: "Stop", timeout: TIMEOUT_SECONDS },
    Hook { event: "SubagentStart", timeout: TIMEOUT_SECONDS },
    Hook { event: "SubagentStop", timeout: TIMEOUT_SECONDS },
    // Codex allows no more than three seconds for this event.
    Hook { event: "SessionEnd", timeout: 3 },
];

pub fn folder() -> Result<PathBuf> {
    environment::folder("CODEX_HOME", ".codex")
}

fn hooks_file() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("hooks.json"), JSON)
}

fn config_file() -> Result<SettingsFile> {
    SettingsFile::read(&folder()?.join("config.toml"), TOML)
}

pub fn is_installed() -> bool {
    environment::on_path("codex").is_some() || folder().is_ok_and(|folder| folder.is_dir())
}

/// Codex names a plugin's folder in two variables, and only for that plugin's hooks and servers. Copilot CLI uses a
/// third as well.
pub fn is_plugin_host() -> bool {
    let Some(root) = environment::path_in("CLAUDE_PLUGIN_ROOT") else { return false };
    let names_root = |variable| environment::path_in(variable).as_ref() == Some(&root);
    names_root("PLUGIN_ROOT") && !names_root("COPILOT_PLUGIN_ROOT")
}

pub fn edits(entries: &Entries) -> Vec<Result<SettingsFile>> {
    vec![edit_hooks(entries), edit_config(entries)]
}

fn edit_hooks(entries: &Entries) -> Result<SettingsFile> {
    let mut file = hooks_file()?;
    entries.edit_hooks(&mut file, ID, &HOOKS)?;
    Ok(file)
}

fn edit_config(entries: &Entries) -> Result<SettingsFile> {
    let mut file = config_file()?;
    entries.edit_server(&mut file, "mcp_servers")?;
    Ok(file)
}

pub fn registration() -> Result<Registration> {
    let plugin = has_plugin(&config_file()?.get("plugins")?, |plugin| plugin["enabled"] != false);
    Ok(Registration { hooks: registered_hooks(&hooks_file()?, ID)?, plugin, ..Registration::default() })
}

pub fn obstacles() -> Vec<String> {
    let mut obstacles = Vec::new();
    if let Ok(file) = config_file() {
        let features = file.get("features").unwrap_or_default();
        let switched_off = ["hooks", "codex_hooks"].into_iter().filter(|key| features[key] == false);
        obstacles.extend(
            switched_off.map(|key| switch_off(format!("`features.{key} = false` in {}", file.path().display()))),
        );
    }
    let requirements = SettingsFile::read(Path::new(REQUIREMENTS), TOML);
    if requirements.and_then(|file| file.get("allow_managed_hooks_only")).is_ok_and(|value| value == true) {
        obstacles.push(format!(
            "runs none of your hooks, because of `allow_managed_hooks_only` in {REQUIREMENTS}: an administrator must \
             remove that, or copy memward's hooks from your hooks.json into the managed ones"
        ));
    }
    obstacles
}

/// Codex notes each hook that the user has trusted, by its file, its event and its place there.
pub fn start_hook_is_trusted() -> Option<bool> {
    let file = hooks_file().ok()?;
    let hooks = file.get("hooks").ok()?;
    let (group, handler) = hooks["SessionStart"].as_array()?.iter().enumerate().find_map(|(index, group)| {
        let handlers = group["hooks"].as_array()?;
        let ours = handlers.iter().position(|handler| our_invocation(handler, ID).is_some())?;
        Some((index, ours))
    })?;
    let key = format!("{}:session_start:{group}:{handler}", file.path().display());
    let reviews = config_file().ok()?.get("hooks").ok()?;
    Some(reviews["state"][key]["trusted_hash"].is_string())
}
