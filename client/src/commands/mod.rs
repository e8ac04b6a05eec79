//! The commands, and the options that they share.

pub mod audit;
pub mod capture;
pub mod config;
pub mod daemon;
pub mod forget;
pub mod key;
pub mod project;
pub mod records;
pub mod retrieve;
pub mod secret;
pub mod status;
pub mod token;

use crate::{api::Api, terminal, workspace::Workspace};
use anyhow::{Result, ensure};
use memward_config::{Home, TokenName};
use memward_protocol::record::Within;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Shared options")]
pub struct Options {
    /// Work on this project instead of the current folder's
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "all_projects", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub project: Option<String>,
    /// Work on every project
    #[arg(long, global = true)]
    pub all_projects: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    pub fn within(&self, here: &Workspace) -> Within {
        match &self.project {
            Some(name) => Within { project: Some(name.clone()), folder: None },
            None if self.all_projects => Within::default(),
            None => here.within(),
        }
    }

    /// For a command that makes no sense across projects.
    pub fn one_project(&self, here: &Workspace) -> Result<Within> {
        ensure!(!self.all_projects, "this command works on one project: leave out --all-projects");
        Ok(self.within(here))
    }

    /// Prints `value` as JSON if that was asked for, and `words` if not.
    pub fn report(&self, value: &impl serde::Serialize, words: impl std::fmt::Display) -> Result<()> {
        if self.json { terminal::say_json(value) } else { terminal::say(words) }
    }
}

/// Whose daemon a command is for.
#[derive(clap::Args)]
pub struct Whose {
    /// As root: act on this user's system service
    #[arg(long, global = true)]
    pub user: Option<String>,
}

impl Whose {
    pub fn api(&self) -> Result<Api> {
        self.user.as_deref().map_or_else(as_admin, Api::on_behalf_of)
    }
}

/// For what an agent may do too.
pub fn as_agent() -> Result<Api> {
    Ok(Api::new(Home::locate()?, TokenName::Agent))
}

pub fn as_admin() -> Result<Api> {
    Ok(Api::new(Home::locate()?, TokenName::Admin))
}

/// A record's id, with or without the `#` that lists print.
pub fn id(text: &str) -> Result<i64, String> {
    text.trim_start_matches('#').parse().map_err(|_| "an id is a number, as `memward search` lists them".into())
}
