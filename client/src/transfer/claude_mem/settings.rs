//! Carrying over claude-mem's settings and its provider's key.

use crate::connection::as_admin;
use crate::settings;
use crate::terminal::{self, remark};
use anyhow::Result;
use memward_config::Spec;
use memward_protocol::compression::{NewSecret, Provider, Secrets};
use memward_protocol::settings::{Setting, Source};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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

/// What could be carried over.
struct Offer {
    changes: Vec<(&'static str, Value)>,
    key: Option<(Provider, String)>,
}

/// `folder` is the one that holds claude-mem's database.
pub fn offer(folder: Option<&Path>, yes: bool) -> Result<()> {
    let mut values = Values::new();
    let mut files_with_keys = Vec::new();
    for file in folder.map(settings_files).into_iter().flatten() {
        let in_file = read(&file);
        if in_file.keys().any(|name| name.ends_with("_KEY") || name.ends_with("_TOKEN")) {
            files_with_keys.push(file);
        }
        values.extend(in_file);
    }
    values.extend(variables());
    values.retain(|name, value| !ITS_DEFAULTS.contains(&(name, value)));

    let offer = Offer::of(&values)?;
    if !offer.is_empty() {
        if offer.is_accepted(yes)? {
            offer.carry_over()?;
        } else {
            remark("They were not carried over. The same command with --yes does that.");
        }
    }
    for file in files_with_keys {
        remark(format_args!(
            "{} still holds a key in the clear: delete it there, and replace the key if others could read it.",
            file.display()
        ));
    }
    Ok(())
}

/// The later file wins.
fn settings_files(folder: &Path) -> [PathBuf; 2] {
    [folder.join(".env"), folder.join("settings.json")]
}

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, value)| name.starts_with("CLAUDE_MEM_") && !value.is_empty())
}

/// Whether the user has yet to save a value for the setting.
fn is_unset(in_force: &[Setting], key: &str) -> bool {
    in_force.iter().any(|setting| setting.key == key && matches!(setting.source, Source::Default | Source::Environment))
}

/// claude-mem's provider, unless the user has chosen another one here.
fn provider(values: &Values, in_force: &[Setting]) -> Option<Provider> {
    let provider: Provider = values.get("CLAUDE_MEM_PROVIDER")?.parse().ok()?;
    let is_chosen = in_force.iter().any(|setting| setting.key == PROVIDER && setting.value == provider.as_str());
    (is_chosen || is_unset(in_force, PROVIDER)).then_some(provider)
}

/// Each of memward's settings, with claude-mem's name for it.
fn counterparts(provider: Option<Provider>) -> Vec<(&'static str, String)> {
    let mut pairs = vec![
        ("context.observations", "CLAUDE_MEM_CONTEXT_OBSERVATIONS".to_string()),
        ("context.full_count", "CLAUDE_MEM_CONTEXT_FULL_COUNT".into()),
        ("capture.skip_tools", "CLAUDE_MEM_SKIP_TOOLS".into()),
        (EXCLUDE, "CLAUDE_MEM_EXCLUDED_PROJECTS".into()),
    ];
    if let Some(provider) = provider {
        let prefix =
            if provider.is_remote() { format!("CLAUDE_MEM_{provider}").to_uppercase() } else { "CLAUDE_MEM".into() };
        pairs.push(("compression.model", format!("{prefix}_MODEL")));
        pairs.push(("compression.base_url", format!("{prefix}_BASE_URL")));
        // The provider comes last, so that nothing is sent before its address is in place.
        pairs.push((PROVIDER, "CLAUDE_MEM_PROVIDER".into()));
    }
    pairs
}

fn key_for(provider: Provider, values: &Values) -> Option<&String> {
    let name = format!("{provider}_API_KEY").to_uppercase();
    values.get(&format!("CLAUDE_MEM_{name}")).or_else(|| values.get(&name))
}

/// The value for `key` that claude-mem's `name` gives. One that cannot be carried over is named instead.
fn convert(key: &str, name: &str, text: &str) -> Result<Option<Value>> {
    if key == EXCLUDE {
        return folders(name, text);
    }
    let shape = Spec::find(key)?.shape;
    let is_pattern = text.contains('*');
    let value = if is_pattern { None } else { shape.accept(&text.into()) };
    if value.is_none() {
        remark(format_args!("{name} cannot be carried over: set {key} yourself, to {}.", shape.describe()));
    }
    Ok(value)
}

/// The entries that are whole folders, if any is. Each of the others is named.
fn folders(name: &str, text: &str) -> Result<Option<Value>> {
    let shape = Spec::find(EXCLUDE)?.shape;
    let mut folders = Vec::new();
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

impl Offer {
    fn of(values: &Values) -> Result<Self> {
        let mut api = as_admin()?;
        let in_force = settings::list(&mut api)?;
        let Secrets { secrets } = api.secrets()?;
        let provider = provider(values, &in_force);

        let mut offer = Self { changes: Vec::new(), key: None };
        for (key, name) in counterparts(provider) {
            if is_unset(&in_force, key)
                && let Some(text) = values.get(&name)
                && let Some(value) = convert(key, &name, text)?
            {
                offer.changes.push((key, value));
            }
        }
        if let Some(provider) = provider
            && provider.is_remote()
            && secrets.iter().all(|secret| secret.provider != provider)
        {
            offer.key = key_for(provider, values).map(|key| (provider, key.clone()));
        }
        Ok(offer)
    }

    fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.key.is_none()
    }

    /// Shows the offer, and asks unless `--yes` was given.
    fn is_accepted(&self, yes: bool) -> Result<bool> {
        remark("\nclaude-mem has these settings:");
        for (key, value) in &self.changes {
            remark(format_args!("  {key} = {value}"));
        }
        if let Some((provider, _)) = &self.key {
            remark(format_args!("  a key for {provider}, which would be sealed"));
        }
        let question = "Carry them over?";
        let starts_sending = self.changes.iter().any(|(key, _)| *key == PROVIDER);
        if starts_sending {
            remark("With a provider, each new turn's prompt, diffs, commands and file reads are sent to it, redacted.");
            // Enter alone never starts sending.
            return Ok(terminal::confirm(question, yes).is_ok());
        }
        Ok(yes || terminal::agrees(question)?)
    }

    fn carry_over(self) -> Result<()> {
        let mut provider_is_whole = true;
        for (name, value) in self.changes {
            // A provider without its own address or model would be another choice than the user made.
            if name == PROVIDER && !provider_is_whole {
                continue;
            }
            // The policy may forbid a setting.
            if let Err(fault) = settings::apply(name, value) {
                remark(format_args!("{name} was not carried over: {fault:#}"));
                if name.starts_with("compression.") {
                    provider_is_whole = false;
                }
            }
        }
        if !provider_is_whole {
            remark("The rest is carried over, without the provider.");
            return Ok(());
        }
        if let Some((provider, key)) = self.key {
            as_admin()?.set_secret(provider, &NewSecret { key })?;
        }
        remark("They are carried over.");
        Ok(())
    }
}

/// The values in the file that are not empty.
fn read(file: &Path) -> Values {
    let bytes = std::fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut values = if file.ends_with(".env") { parse_dotenv(&text) } else { parse_json(file, &text) };
    values.retain(|_, value| !value.trim().is_empty());
    values
}

fn parse_dotenv(text: &str) -> Values {
    let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.trim().into(), value.trim().trim_matches(['"', '\'']).into())).collect()
}

fn parse_json(file: &Path, text: &str) -> Values {
    let Some(tree) = memward_agents::json::parse(text.as_bytes()) else {
        if !text.is_empty() {
            remark(format_args!("{} is not JSON, so its settings are left.", file.display()));
        }
        return Values::new();
    };
    // Early versions kept the values under `env`.
    let entries = [&tree["env"], &tree].into_iter().filter_map(Value::as_object).flatten();
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    entries.map(|(name, value)| (name.clone(), as_text(value))).collect()
}
