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

use crate::connection::{Api, as_admin, as_agent};
use crate::options::Options;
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
        self.user.as_deref().map_or_else(as_admin, Api::on_behalf_of)
    }
}

/// A record's id, with or without the `#` that lists print.
pub fn id(text: &str) -> Result<i64, String> {
    text.trim_start_matches('#').parse().map_err(|_| "an id is a number, as `memward search` lists them".into())
}
