//! Permission rules that have Claude Code ask before its tools touch memward's home or run its weightier commands.
//!
//! They match a command's text, so they stop a slip or a plain injection, and not an agent that means to go round them.

use anyhow::Result;
use memward_config::Home;

use super::files::ClaudeFiles;
use crate::settings_file::{JSON, SettingsFile};
use crate::setup::{Permissions, Wanted, edit_rules};

const ASK: Permissions = Permissions { member: "permissions", list: "ask", prefix: "" };
/// These give out keys or the whole memory, change who may reach it or what it keeps, or erase it.
const COMMANDS: [&str; 11] = [
    "key",
    "token",
    "secret",
    "container",
    "config set",
    "config unset",
    "setup",
    "sync setup",
    "export",
    "forget",
    "uninstall",
];

pub fn edit(home: &Home, wanted: Wanted) -> Result<SettingsFile> {
    let mut file = SettingsFile::read(&ClaudeFiles::locate()?.settings, JSON)?;
    let change = format!(
        "rules that ask you before the agent touches {}, or runs memward's {}",
        home.root().display(),
        COMMANDS.join(", ")
    );
    edit_rules(&mut file, &ASK, &rules(home), wanted, change)?;
    Ok(file)
}

fn rules(home: &Home) -> Vec<String> {
    let root = home.root().to_string_lossy();
    // A path in a rule is absolute only with two slashes. A command may name the default home in many ways.
    let folder = if home.is_default() { "~/.memward".into() } else { format!("/{root}") };
    let in_command = if home.is_default() { ".memward" } else { &root };
    let mut rules = vec![format!("Read({folder}/**)"), format!("Edit({folder}/**)"), format!("Bash(*{in_command}*)")];
    rules.extend(COMMANDS.map(|command| format!("Bash(*memward {command}*)")));
    // The shared flags may stand before the command.
    rules.extend(["json", "project", "all-projects"].map(|flag| format!("Bash(*memward --{flag}*)")));
    rules
}
