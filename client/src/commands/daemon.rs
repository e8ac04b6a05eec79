//! `daemon start` and `daemon stop`.

use crate::connection::launch;
use crate::connection::transport::Transport;
use crate::terminal::say;
use anyhow::{Result, ensure};
use memward_config::Home;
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
            let Status { pid, .. } = launch::start_with_settings(&home)?;
            let state = if was_running { "is already running" } else { "has started" };
            say(format_args!("The daemon {state} (pid {pid})."))
        }
        Command::Stop => {
            ensure!(!Transport::of(&home).is_mounted(), "the daemon runs on this container's host: stop it there");
            ensure!(
                !Transport::of(&home).is_system(),
                "root restarts the system service: ask an administrator to run `systemctl restart memward@USER`"
            );
            let was_running = launch::stop(&home)?;
            say(if was_running { "The daemon has stopped." } else { "The daemon was not running." })
        }
    }
}
