//! `daemon start` and `daemon stop`.

use crate::launch::{self, Inherit};
use crate::{api::Api, terminal::say, transport::Transport};
use anyhow::{Result, ensure};
use memward_config::{Home, TokenName};
use memward_protocol::status::Status;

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
            let was_running = launch::running(&home)?.is_some() || !Transport::of(&home).is_own();
            let Status { pid, .. } = start(&home)?;
            say(format_args!(
                "The daemon {} (pid {pid}).",
                if was_running { "is already running" } else { "has started" }
            ))
        }
        Command::Stop => {
            ensure!(
                !Transport::of(&home).is_system(),
                "root restarts the system service: ask an administrator to run `systemctl restart memward@USER`"
            );
            say(if launch::stop(&home)? { "The daemon has stopped." } else { "The daemon was not running." })
        }
    }
}

pub fn start(home: &Home) -> Result<Status> {
    Ok(Api::new(home.clone(), TokenName::Agent).starting_with(Inherit::Settings).get("/v1/status", &())?)
}
