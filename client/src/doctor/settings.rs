//! `config.toml`, and the lines and variables that have no effect.

use std::env;

use memward_config::{Home, Layer, Spec, TABLE, TokenName, Write};
use memward_protocol::settings::{Setting, SettingList, Source};

use super::{Finding, Subject, daemon, or_ok};
use crate::connection::transport::Transport;

pub fn check(Subject { home, status, .. }: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    let file = match Layer::from_file(&home.config()) {
        Ok(file) => file,
        Err(fault) => {
            findings.push(Finding::fail(fault));
            Layer::default()
        }
    };
    let names = env::vars_os().filter(|(_, value)| !value.is_empty()).filter_map(|(name, _)| name.into_string().ok());
    findings.extend(names.filter_map(|name| idle_variable(&name)).map(Finding::warn));
    if status.is_ok()
        && let Ok(SettingList { settings }) = daemon::api(home, TokenName::Admin).setting_sources()
    {
        let (variables, _) = Layer::from_environment(Spec::follows_the_client);
        findings.extend(settings.iter().filter_map(|setting| idle_line(setting, &variables)).map(Finding::warn));
    }
    if Transport::of(home).is_system() {
        for key in file.values().keys().filter(|key| Spec::find(key).is_ok_and(|spec| spec.write != Write::File)) {
            findings.push(Finding::warn(format!(
                "{key} in config.toml has no effect, because the system service does not read your home: \
                 use `memward config set`"
            )));
        }
    }
    or_ok(findings, "valid, and each one has effect")
}

/// Warns of a variable that has no effect. The warning never quotes its value, which may be a key.
fn idle_variable(name: &str) -> Option<String> {
    if let Some(spec) = TABLE.iter().find(|spec| spec.claude_mem == Some(name)) {
        let ours = spec.variable();
        let overruled = env::var_os(&ours).is_some_and(|value| !value.is_empty());
        return overruled.then(|| format!("{name} has no effect, because {ours} is set: unset one"));
    }
    let known = name == Home::VARIABLE || TABLE.iter().any(|spec| spec.has_variable() && spec.variable() == name);
    let meant_for_us = name.starts_with("MEMWARD_") || name.starts_with("CLAUDE_MEM_");
    (meant_for_us && !known)
        .then(|| format!("{name} has no effect on memward: `memward config list` shows the settings"))
}

fn idle_line(setting: &Setting, variables: &Layer) -> Option<String> {
    let mut setting = setting.clone();
    if let Some(variable) = variables.values().get(&setting.key) {
        // A variable only narrows or widens a list that was set, so the list's line keeps its effect.
        if !variable.is_array() {
            memward_config::apply_variable(&mut setting, variable);
        }
    }
    let Setting { key, source, shadows, .. } = setting;
    // Excluded folders from all sources add up, so that line always has effect.
    (shadows.contains(&Source::File) && key != "capture.exclude")
        .then(|| format!("{key} in config.toml has no effect, because the {source} value wins: remove one of the two"))
}
