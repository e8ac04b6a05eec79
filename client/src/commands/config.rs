//! `config`.

use super::retention;
use crate::connection::as_admin;
use crate::options::Options;
use crate::settings::{self, plain};
use anyhow::Result;
use memward_protocol::settings::{Setting, SettingList};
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
            let setting = settings::in_force(&key)?;
            options.report(&setting, plain(&setting.value))
        }
        Command::Set { key, value } => {
            retention::confirm(&key, &value)?;
            settings::set(&key, &value)
        }
        Command::Unset { key } => settings::change(&key, Value::Null),
        Command::List => {
            let settings = settings::list(&mut as_admin()?)?;
            let lines: Vec<_> = settings.iter().map(describe).collect();
            options.report(&SettingList { settings }, lines.join("\n"))
        }
    }
}

fn describe(setting: &Setting) -> String {
    let Setting { key, value, source, help, locked, .. } = setting;
    let locked = if locked.is_some() { ", locked" } else { "" };
    format!("{key} = {}  ({source}{locked})\n  {help}", plain(value))
}
