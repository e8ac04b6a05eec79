//! Reading and changing settings and provider keys, for `config`, `secret`, `setup`, `import` and the viewer.
//!
//! The daemon keeps most settings. Those that it must not be able to change for itself go to `config.toml`.

use crate::connection::transport::Transport;
use crate::connection::{Api, as_admin, launch};
use crate::terminal::{remark, say};
use crate::worktree;
use anyhow::{Context, Result, bail};
use memward_config::{Home, Layer, Layers, Policy, Spec, Write, nest, owned};
use memward_protocol::compression::{NewSecret, Provider, Secret};
use memward_protocol::settings::{Setting, SettingList, Source};
use serde::Serialize;
use serde_json::Value;

/// The daemon's settings under the variables that this client would add to its requests.
pub fn list(api: &mut Api) -> Result<Vec<Setting>> {
    let (variables, errors) = Layer::from_environment(Spec::follows_the_client);
    if let Some(error) = errors.into_iter().next() {
        return Err(error.into());
    }
    let local = Layers { policy: Policy::load()?, file: Layer::from_file(&api.home.config())?, ..Layers::default() };
    let local = local.explain();
    let SettingList { mut settings } = api.setting_sources()?;
    for setting in &mut settings {
        let is_the_clients = Spec::find(&setting.key).is_ok_and(|spec| spec.write == Write::File);
        if is_the_clients && let Some(own) = local.iter().find(|own| own.key == setting.key) {
            *setting = own.clone();
        }
        if let Some(value) = variables.values().get(&setting.key) {
            memward_config::apply_variable(setting, value);
        }
    }
    Ok(settings)
}

pub fn in_force(key: &str) -> Result<Setting> {
    Spec::find(key)?;
    list(&mut as_admin()?)?
        .into_iter()
        .find(|setting| setting.key == key)
        .context("the running daemon is older than this setting: run `memward daemon stop`")
}

/// A value as a person would type it.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Like `change`, for a value as a person typed it.
pub fn set(key: &str, typed: &str) -> Result<()> {
    change(key, parse(key, typed)?)
}

/// The value that a person means by what they typed.
pub fn parse(key: &str, typed: &str) -> Result<Value> {
    Ok(Layer::new([(key.into(), typed.into())].into())?.values()[key].clone())
}

/// The value that applies once a saved one is removed.
pub fn unsaved(home: &Home, key: &str) -> Result<Value> {
    Spec::find(key)?;
    let local = Layers { policy: Policy::load()?, file: Layer::from_file(&home.config())?, ..Layers::default() };
    Ok(local.in_force().remove(key).unwrap_or_default())
}

/// Saves the value, and prints the one that is then in force. `Null` removes the value.
pub fn change(key: &str, value: Value) -> Result<()> {
    apply(key, value.clone())?;
    // The daemon has no say in a setting of the client's, and may not be reachable yet.
    if Spec::find(key)?.write == Write::File {
        return say(format_args!("{key} = {}", plain(&value)));
    }
    let setting = in_force(key)?;
    if setting.source >= Source::Environment {
        remark(format_args!("Saved, but the {} sets {key} too, and wins.", setting.source));
    }
    say(format_args!("{key} = {}", plain(&setting.value)))
}

/// Saves the value where it belongs, and prints nothing.
pub fn apply(key: &str, value: Value) -> Result<()> {
    let home = Home::locate()?;
    let policy = Policy::load()?;
    let file = Layer::from_file(&home.config()).unwrap_or_default();
    let local = Layers { policy, file, ..Layers::default() };
    local.policy.check_change(&local.in_force(), key, &value).map_err(anyhow::Error::msg)?;

    let write = Spec::find(key)?.write;
    let is_cloud_model = key == "compression.model" && value.as_str().is_some_and(memward_config::is_cloud_model);
    if (write == Write::Restart || is_cloud_model) && Transport::of(&home).is_system() {
        bail!(
            "under the system service root sets {key}, in {}: ask an administrator",
            memward_config::system_config("USER").display()
        );
    }
    match write {
        Write::Api if is_cloud_model => {
            write_file(&home, &[(key, value)])?;
            save_in_daemon(key, Value::Null)?;
        }
        Write::Api => save_in_daemon(key, value)?,
        Write::File => write_file(&home, &[(key, value)])?,
        Write::Restart => {
            write_file(&home, &[(key, value)])?;
            launch::stop(&home)?;
            launch::start_with_settings(&home)?;
        }
    }
    Ok(())
}

fn save_in_daemon(key: &str, value: Value) -> Result<()> {
    as_admin()?.change_settings(&nest([(key.into(), value)].into()))?;
    Ok(())
}

/// Edits `config.toml` and keeps its comments and order. `Null` removes a key.
pub fn write_file(home: &Home, changes: &[(&str, Value)]) -> Result<()> {
    home.prepare()?;
    Layer::read_unchecked(&home.config())?;
    // The file may be a link into a repository of dotfiles, and should stay one.
    let path = worktree::resolve(&home.config());
    let mut document: toml_edit::DocumentMut = std::fs::read_to_string(&path).unwrap_or_default().parse()?;
    for (key, value) in changes {
        let (section, name) = key.split_once('.').context("every key has a section")?;
        let table = document
            .entry(section)
            .or_insert(toml_edit::table())
            .as_table_like_mut()
            .with_context(|| format!("{}: `{section}` must be a table; correct the file", path.display()))?;
        if value.is_null() {
            table.remove(name);
        } else {
            let value = value.serialize(toml_edit::ser::ValueSerializer::new())?;
            *table.entry(name).or_insert(toml_edit::Item::None) = value.into();
        }
    }
    Ok(owned::write(&path, document.to_string().as_bytes())?)
}

/// Has the daemon seal a provider's key, and prints where the key may go.
pub fn set_secret(provider: Provider, key: String) -> Result<()> {
    let Secret { origin, .. } = as_admin()?.set_secret(provider, &NewSecret { key })?;
    say(format_args!("The key for {provider} is sealed, and is only ever sent to {origin}."))
}
