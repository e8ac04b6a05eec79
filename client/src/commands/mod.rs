//! The commands that talk to the daemon and print its answer. Nothing but the command line imports this module.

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

use crate::connection::{Api, as_admin};
use anyhow::Result;

/// Whose daemon a command is for.
#[derive(clap::Args)]
pub struct Whose {
    /// As root: act on this user's system service
    #[arg(long, global = true)]
    pub user: Option<String>,
}

impl Whose {
    pub fn api(&self) -> Result<Api> {
        match &self.user {
            Some(user) => Api::on_behalf_of(user),
            None => as_admin(),
        }
    }
}

/// A record's id, with or without the `#` that lists print.
fn parse_id(text: &str) -> Result<i64, String> {
    text.trim_start_matches('#').parse().map_err(|_| "an id is a number, as `memward search` lists them".into())
}
