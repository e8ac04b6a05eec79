//! `config`.

use super::{Options, as_admin};
use crate::api::{Api, Done};
use crate::terminal::{remark, say};
use anyhow::{Context, Result, bail};
use hyper::Method;
use memward_config::{Home, Layer, Layers, Policy, PolicyError, Spec, Write, nest, owned};
use memward_protocol::settings::{Setting, SettingList, Source};
use serde_json::Value;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print one setting's value
    Get {
        /// Such as context.observations
        key: String,
    },
    /// Change a setting; a list is written with commas
    Set {
        /// Such as context.observations
        key: String,
        /// `config list --json` says what is allowed
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Undo `set`
    Unset {
        /// Such as context.observations
        key: String,
    },
    /// Print every setting with its value and where that comes from
    List,
}

pub fn run(options: &Options, command: Command) -> Result<()> {
    match command {
        Command::Get { key } => {
            let setting = in_force(&key)?;
            options.report(&setting, plain(&setting.value))
        }
        Command::Set { key, value } => set(&key, &value),
        Command::Unset { key } => change(&key, Value::Null),
        Command::List => {
            let settings = list(&mut as_admin()?)?;
            let line = |setting: &Setting| {
                let Setting { key, value, source, help, locked, .. } = setting;
                format!(
                    "{key} = {}  ({source}{})\n  {help}",
                    plain(value),
                    if locked.is_some() { ", locked" } else { "" }
                )
            };
            let lines = settings.iter().map(line).collect::<Vec<_>>().join("\n");
            options.report(&SettingList { settings }, lines)
        }
    }
}

/// The daemon's settings under the variables that this client would add to its requests.
pub fn list(api: &mut Api) -> Result<Vec<Setting>> {
    let (variables, errors) = Layer::from_environment(Spec::follows_the_client);
    errors.into_iter().try_for_each(Err)?;
    let own = Layers { policy: Policy::load()?, file: Layer::from_file(&api.home.config())?, ..Layers::default() };
    let SettingList { mut settings } = api.get("/v1/settings/sources", &())?;
    for own in own.explain().into_iter().filter(|own| Spec::find(&own.key).is_ok_and(|spec| spec.write == Write::File))
    {
        settings.iter_mut().filter(|setting| setting.key == own.key).for_each(|setting| *setting = own.clone());
    }
    for setting in settings.iter_mut().filter(|setting| setting.source < Source::Environment) {
        if let Some(value) = variables.values().get(&setting.key) {
            setting.shadows.extend(Some(setting.source).filter(|source| *source != Source::Default));
            (setting.value, setting.source) = (value.clone(), Source::Environment);
        }
    }
    Ok(settings)
}

/// A setting that the client applies itself. No variable can give it, since a project's settings can set those.
pub fn client_setting(home: &Home, key: &str) -> Result<Option<String>, PolicyError> {
    let value = Policy::load()?.fixed(key).or_else(|| Layer::read_unchecked(&home.config()).ok()?.remove(key));
    Ok(value.and_then(|value| value.as_str().map(String::from)))
}

fn in_force(key: &str) -> Result<Setting> {
    Spec::find(key)?;
    list(&mut as_admin()?)?
        .into_iter()
        .find(|setting| setting.key == key)
        .context("the running daemon is older than this setting: run `memward daemon stop`")
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

pub fn set(key: &str, value: &str) -> Result<()> {
    change(key, Layer::new([(key.into(), value.into())].into())?.values()[key].clone())
}

/// `Null` removes the value.
pub fn change(key: &str, value: Value) -> Result<()> {
    apply(key, value.clone())?;
    // The daemon has no say in such a one, and may not be reachable yet.
    if Spec::find(key)?.write == Write::File {
        return say(format_args!("{key} = {}", plain(&value)));
    }
    let setting = in_force(key)?;
    if setting.source >= Source::Environment {
        remark(format_args!("Saved, but the {} sets {key} too, and wins.", setting.source));
    }
    say(format_args!("{key} = {}", plain(&setting.value)))
}

/// `change`, without a word.
pub fn apply(key: &str, value: Value) -> Result<()> {
    let home = Home::locate()?;
    let (policy, file) = (Policy::load()?, Layer::from_file(&home.config()).unwrap_or_default());
    let own = Layers { policy, file, ..Layers::default() };
    own.policy.check_change(&own.in_force(), key, &value).map_err(anyhow::Error::msg)?;
    let is_cloud_model = value.as_str().is_some_and(memward_config::is_cloud_model) && key == "compression.model";
    let save = |value| {
        as_admin()?
            .send::<Done>(Method::PATCH, "/v1/settings", &nest([(key.into(), value)].into()))
            .map(drop)
            .map_err(anyhow::Error::from)
    };
    match Spec::find(key)?.write {
        write if (write == Write::Restart || is_cloud_model) && crate::transport::Transport::of(&home).is_system() => {
            bail!(
                "under the system service root sets {key}, in {}: ask an administrator",
                memward_config::system_config("USER").display()
            )
        }
        Write::Api if is_cloud_model => write_file(&home, &[(key, value)]).and_then(|()| save(Value::Null))?,
        Write::Api => save(value)?,
        Write::File => write_file(&home, &[(key, value)])?,
        Write::Restart => {
            write_file(&home, &[(key, value)])?;
            crate::launch::stop(&home)?;
            super::daemon::start(&home)?;
        }
    }
    Ok(())
}

/// Edits `config.toml` and keeps its comments and order. `Null` removes a key.
pub fn write_file(home: &Home, changes: &[(&str, Value)]) -> Result<()> {
    home.prepare()?;
    Layer::read_unchecked(&home.config())?;
    // It may be a link into a repository of dotfiles, and should stay one.
    let path = crate::workspace::resolve(&home.config());
    let mut document: toml_edit::DocumentMut = std::fs::read_to_string(&path).unwrap_or_default().parse()?;
    for (key, value) in changes {
        let (section, name) = key.split_once('.').context("every key has a section")?;
        let table = document.entry(section).or_insert(toml_edit::table()).as_table_like_mut();
        let table =
            table.with_context(|| format!("{}: `{section}` must be a table; correct the file", path.display()))?;
        if value.is_null() {
            table.remove(name);
        } else {
            let value = serde::Serialize::serialize(value, toml_edit::ser::ValueSerializer::new())?;
            *table.entry(name).or_insert(toml_edit::Item::None) = value.into();
        }
    }
    Ok(owned::write(&path, document.to_string().as_bytes())?)
}
