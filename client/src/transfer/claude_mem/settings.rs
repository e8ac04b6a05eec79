//! Carrying over claude-mem's settings and its provider's key.

use crate::api::Done;
use crate::connection::as_admin;
use crate::settings;
use crate::terminal::{self, remark};
use anyhow::Result;
use hyper::Method;
use memward_config::Spec;
use memward_protocol::compression::{NewSecret, Provider, Secrets};
use memward_protocol::settings::Source;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// claude-mem writes its defaults into its file, and they are no choice of the user's.
const ITS_DEFAULTS: &[(&str, &str)] = &[
    ("CLAUDE_MEM_CONTEXT_OBSERVATIONS", "50"),
    ("CLAUDE_MEM_CONTEXT_FULL_COUNT", "0"),
    ("CLAUDE_MEM_SKIP_TOOLS", "ListMcpResourcesTool,SlashCommand,Skill,TodoWrite,AskUserQuestion"),
    ("CLAUDE_MEM_MODEL", "claude-haiku-4-5-20251001"),
];

const PROVIDER: &str = "compression.provider";
const EXCLUDE: &str = "capture.exclude";

type Values = BTreeMap<String, String>;

/// `folder` is the one that holds its database.
pub fn offer(folder: Option<&Path>, yes: bool) -> Result<()> {
    let files =
        Vec::from_iter(folder.iter().flat_map(|folder| [".env", "settings.json"].map(|name| folder.join(name))));
    let files = Vec::from_iter(files.iter().map(|file| (file, read(file))));
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut values = Values::from_iter(files.iter().flat_map(|(_, values)| values.clone()));
    values.extend(variables.filter(|(name, value)| name.starts_with("CLAUDE_MEM_") && !value.is_empty()));
    values.retain(|name, value| !ITS_DEFAULTS.contains(&(name, value)));

    let provider = values.get("CLAUDE_MEM_PROVIDER").and_then(|name| name.parse::<Provider>().ok());
    let own = provider
        .filter(|provider| provider.is_remote())
        .map_or("CLAUDE_MEM".into(), |provider| format!("CLAUDE_MEM_{provider}").to_uppercase());
    let in_force = settings::list(&mut as_admin()?)?;
    let is_open = |key: &str| {
        in_force
            .iter()
            .any(|setting| setting.key == key && matches!(setting.source, Source::Default | Source::Environment))
    };
    let Secrets { secrets } = as_admin()?.get("/v1/secrets", &())?;
    let is_chosen = |provider: Provider| {
        in_force.iter().any(|setting| setting.key == PROVIDER && setting.value == provider.as_str())
    };
    let provider = provider.filter(|provider| is_open(PROVIDER) || is_chosen(*provider));
    let mut wanted = vec![
        ("context.observations", "CLAUDE_MEM_CONTEXT_OBSERVATIONS".to_string()),
        ("context.full_count", "CLAUDE_MEM_CONTEXT_FULL_COUNT".into()),
        ("capture.skip_tools", "CLAUDE_MEM_SKIP_TOOLS".into()),
        (EXCLUDE, "CLAUDE_MEM_EXCLUDED_PROJECTS".into()),
    ];
    // The provider comes last, so that nothing is sent before its address is in place.
    wanted.extend(provider.iter().flat_map(|_| {
        [
            ("compression.model", format!("{own}_MODEL")),
            ("compression.base_url", format!("{own}_BASE_URL")),
            (PROVIDER, "CLAUDE_MEM_PROVIDER".into()),
        ]
    }));
    let mut changes = Vec::new();
    for (key, name) in wanted.into_iter().filter(|(key, _)| is_open(key)) {
        let Some(text) = values.get(&name) else { continue };
        if key == EXCLUDE {
            changes.extend(folders(&name, text)?.map(|folders| (key, folders)));
            continue;
        }
        match Spec::find(key)?.shape.accept(&text.as_str().into()).filter(|_| !text.contains('*')) {
            Some(value) => changes.push((key, value)),
            None => remark(format_args!(
                "{name} cannot be carried over: set {key} yourself, to {}.",
                Spec::find(key)?.shape.describe()
            )),
        }
    }
    let key = [format!("{own}_API_KEY"), format!("{}_API_KEY", own.trim_start_matches("CLAUDE_MEM_"))];
    let key = provider
        .filter(|provider| provider.is_remote() && secrets.iter().all(|secret| secret.provider != *provider))
        .zip(key.iter().find_map(|name| values.get(name)));
    if !changes.is_empty() || key.is_some() {
        carry(changes, key, yes)?;
    }
    for (file, _) in
        files.iter().filter(|(_, values)| values.keys().any(|name| name.ends_with("_KEY") || name.ends_with("_TOKEN")))
    {
        remark(format_args!(
            "{} still holds a key in the clear: delete it there, and replace the key if others could read it.",
            file.display()
        ));
    }
    Ok(())
}

/// The entries that are whole folders, if any is. Each of the others is named.
fn folders(name: &str, text: &str) -> Result<Option<Value>> {
    let (shape, mut folders) = (Spec::find(EXCLUDE)?.shape, Vec::new());
    let entries: Vec<String> =
        serde_json::from_str(text).unwrap_or_else(|_| text.split(',').map(String::from).collect());
    for entry in entries.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty()) {
        let folder = entry.strip_suffix("/**").unwrap_or(entry);
        if !folder.contains(['*', '?']) && shape.accept(&[folder].into()).is_some() {
            folders.push(folder);
        } else {
            remark(format_args!(
                "`{entry}` in {name} cannot be carried over, since {EXCLUDE} takes no patterns: add the folders that it \
                 stands for, each starting with / or ~/."
            ));
        }
    }
    // An empty list would be offered as a change.
    Ok((!folders.is_empty()).then(|| folders.into()))
}

fn carry(changes: Vec<(&str, Value)>, key: Option<(Provider, &String)>, yes: bool) -> Result<()> {
    remark("\nclaude-mem has these settings:");
    changes.iter().for_each(|(key, value)| remark(format_args!("  {key} = {value}")));
    key.iter().for_each(|(provider, _)| remark(format_args!("  a key for {provider}, which would be sealed")));
    let sends = changes.iter().any(|(key, _)| *key == PROVIDER);
    if sends {
        remark("With a provider, each new turn's prompt, diffs, commands and file reads are sent to it, redacted.");
    }
    // Enter alone never starts sending.
    let question = "Carry them over?";
    if !yes && !if sends { terminal::confirm(question, false).is_ok() } else { terminal::agrees(question)? } {
        remark("They were not carried over. The same command with --yes does that.");
        return Ok(());
    }
    let mut all = true;
    for (name, value) in changes {
        // The policy may forbid one. A provider without its own address or model would be another choice.
        if (all || name != PROVIDER)
            && let Err(fault) = settings::apply(name, value)
        {
            remark(format_args!("{name} was not carried over: {fault:#}"));
            all &= !name.starts_with("compression.");
        }
    }
    if let Some((provider, key)) = key.filter(|_| all) {
        as_admin()?.send::<Done>(Method::PUT, &format!("/v1/secrets/{provider}"), &NewSecret { key: key.clone() })?;
    }
    remark(if all { "They are carried over." } else { "The rest is carried over, without the provider." });
    Ok(())
}

/// The values that are not empty. Early versions kept them under `env`.
fn read(file: &Path) -> Values {
    let text = String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
    let mut values = if file.ends_with(".env") {
        let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        Values::from_iter(
            pairs.map(|(name, value)| (name.trim().into(), value.trim().trim_matches(['"', '\'']).into())),
        )
    } else {
        let tree = crate::agent_json::parse(text.as_bytes()).unwrap_or_else(|| {
            text.lines()
                .take(1)
                .for_each(|_| remark(format_args!("{} is not JSON, so its settings are left.", file.display())));
            Value::Null
        });
        let entries = [&tree["env"], &tree].into_iter().filter_map(Value::as_object).flatten();
        Values::from_iter(
            entries.map(|(name, value)| (name.clone(), value.as_str().map_or_else(|| value.to_string(), String::from))),
        )
    };
    values.retain(|_, value| !value.trim().is_empty());
    values
}
