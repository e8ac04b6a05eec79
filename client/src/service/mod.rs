//! `memward service`: has systemd or launchd start the daemon, and lets root enrol a user again.

mod units;

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, process};

use anyhow::{Context, Result, ensure};
use memward_config::{Home, owned};
use memward_protocol::status::{Service, Status};

use crate::connection::transport::Transport;
use crate::connection::{Api, launch};
use crate::terminal::say;
use units::Manager;

/// launchd kills a service that has not ended after 20 seconds.
const UNLOADING: Duration = Duration::from_secs(25);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Leave starting the daemon to systemd, or to launchd on macOS
    Install,
    /// Undo `install`; the memory is kept
    Uninstall,
    /// As root: let a user of the system service who has lost their tokens enrol again
    Reenrol { user: String },
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Install => install(&Home::locate()?),
        Command::Uninstall => {
            if uninstall(&Home::locate()?)? {
                say("The service is removed. The daemon starts on demand again.")
            } else {
                say("No service of yours is installed.")
            }
        }
        Command::Reenrol { user } => {
            Api::on_behalf_of(&user)?.end_enrolment()?;
            say(format_args!("The tokens of {user} are ended. Their next command or session enrols them again."))
        }
    }
}

fn install(home: &Home) -> Result<()> {
    ensure!(
        Transport::of(home).is_own(),
        "your daemon runs elsewhere, or as the system service, so there is nothing to install: see `memward doctor`"
    );
    let manager = Manager::of_this_system();
    let files = manager.files(&launch::by_stable_link(launch::daemon_program())?, home.root())?;
    run_manager(&manager.probe())
        .context("no service manager answers, so nothing was changed; memward works without one")?;
    home.prepare()?;
    uninstall(home)?;
    // The marker is written first, so that no hook starts a daemon of its own in the gap.
    owned::write(&home.service_marker(), Service::User.as_str().as_bytes())?;
    let status = match start(manager, &files, home) {
        Ok(status) => status,
        Err(fault) => {
            // The first fault is the one that the user needs to hear of.
            let _ = uninstall(home);
            return Err(fault.context("the service does not work, so it was removed again"));
        }
    };
    for (path, _) in &files {
        say(format_args!("Wrote {}", path.display()))?;
    }
    say(format_args!("The service runs the daemon (pid {}). Its log: {}", status.pid, manager.log(home)))
}

fn start(manager: Manager, files: &[(PathBuf, String)], home: &Home) -> Result<Status> {
    launch::stop(home)?;
    for (path, text) in files {
        fs::create_dir_all(path.parent().unwrap_or(path)).map_err(owned::failed("write", path))?;
        fs::write(path, text).map_err(owned::failed("write", path))?;
    }
    for command in manager.start()? {
        run_manager(&command)?;
    }
    Ok(launch::start_with_settings(home)?)
}

/// Returns whether there was a service to remove.
pub fn uninstall(home: &Home) -> Result<bool> {
    if home.service() != Service::User {
        return Ok(false);
    }
    let manager = Manager::of_this_system();
    // Stopping fails for a service that never got as far as being loaded, which matters only if a daemon runs.
    if let Err(fault) = run_manager(&manager.stop())
        && launch::running(home)?.is_some()
    {
        return Err(fault);
    }
    // launchd refuses to load the service again until it has gone.
    let began = Instant::now();
    while manager.is_loaded().is_some_and(|command| run_manager(&command).is_ok()) {
        ensure!(began.elapsed() < UNLOADING, "launchd has not unloaded the service yet: run this command again");
        std::thread::sleep(Duration::from_millis(100));
    }
    for path in manager.paths()?.into_iter().chain([home.service_marker()]).filter(|path| path.exists()) {
        fs::remove_file(&path).map_err(owned::failed("remove", &path))?;
    }
    Ok(true)
}

fn run_manager(command: &[String]) -> Result<()> {
    let failed = || format!("`{}` failed", command.join(" "));
    let output = process::Command::new(&command[0]).args(&command[1..]).output().with_context(failed)?;
    ensure!(output.status.success(), "{}: {}", failed(), String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
