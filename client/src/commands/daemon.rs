//! `daemon start` and `daemon stop`.

use super::as_agent;
use crate::launch::{self, Inherit};
use crate::terminal::say;
use anyhow::Result;
use memward_config::Home;
use memward_protocol::status::Status;
use std::time::{Duration, Instant};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start it with the settings and proxy variables of this shell
    Start,
    /// Stop it, and return once it is gone
    Stop,
}

pub fn run(command: Command) -> Result<()> {
    let home = Home::locate()?;
    match command {
        Command::Start => {
            let was_running = launch::running(&home)?.is_some();
            let Status { pid, .. } = start(&home)?;
            say(format_args!(
                "The daemon {} (pid {pid}).",
                if was_running { "is already running" } else { "has started" }
            ))
        }
        Command::Stop => {
            say(if launch::stop(&home)? { "The daemon has stopped." } else { "The daemon was not running." })
        }
    }
}

pub fn start(home: &Home) -> Result<Status> {
    launch::start(home, Inherit::Settings, Instant::now() + Duration::from_secs(30), || launch::running(home))?;
    Ok(as_agent()?.get("/v1/status", &())?)
}
