//! The command line, and the commands that only call the daemon and print its answer. No other module imports this one.

mod audit;
mod capture;
mod cli;
mod config;
mod daemon;
mod demo;
mod forget;
mod key;
mod project;
mod records;
mod retention;
mod retrieve;
mod secret;
mod shared_flags;
mod status;
mod token;

pub use cli::{command_line, main};

use crate::connection::{Api, as_admin};
use crate::options::parse_id;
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
