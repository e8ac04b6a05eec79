//! `memward service`: has systemd or launchd start the daemon, and lets root enrol a user again.

mod units;

use crate::api::Api;
use crate::{launch, terminal::say, transport::Transport};
use anyhow::{Context, Result, ensure};
use memward_config::{Home, owned};
use memward_protocol::status::Service;
use std::{fs, process};
use units::Manager;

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
        Command::Uninstall if uninstall(&Home::locate()?)? => {
            say("The service is removed. The daemon starts on demand again.")
        }
        Command::Uninstall => say("No service of yours is installed."),
        Command::Reenrol { user } => {
            Api::on_behalf_of(&user)?.delete("/v1/enrolment")?;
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
    let files = manager.files(&launch::daemon_program(), home.root())?;
    manage(&manager.probe())
        .context("no service manager answers, so nothing was changed; memward works without one")?;
    home.prepare()?;
    uninstall(home)?;
    // First, so that no hook starts a daemon of its own in the gap.
    owned::write(&home.service_marker(), Service::User.as_str().as_bytes())?;
    let start = || {
        launch::stop(home)?;
        for (path, text) in &files {
            fs::create_dir_all(path.parent().unwrap_or(path))
                .and_then(|()| fs::write(path, text))
                .map_err(owned::failed("write", path))?;
        }
        manager.start()?.iter().try_for_each(|command| manage(command))?;
        anyhow::Ok(launch::start_with_settings(home)?)
    };
    let status =
        start().inspect_err(|_| drop(uninstall(home))).context("the service does not work, so it was removed again")?;
    files.iter().try_for_each(|(path, _)| say(format_args!("Wrote {}", path.display())))?;
    say(format_args!("The service runs the daemon (pid {}). Its log: {}", status.pid, manager.log(home)))
}

/// Returns whether there was one.
pub fn uninstall(home: &Home) -> Result<bool> {
    if home.service() != Service::User {
        return Ok(false);
    }
    let manager = Manager::of_this_system();
    // It fails for a service that never got as far as being loaded.
    let stopped = manage(&manager.stop());
    ensure!(stopped.is_ok() || launch::running(home)?.is_none(), "{:#}", stopped.unwrap_err());
    for path in manager.paths()?.into_iter().chain([home.service_marker()]).filter(|path| path.exists()) {
        fs::remove_file(&path).map_err(owned::failed("remove", &path))?;
    }
    Ok(true)
}

fn manage(command: &[String]) -> Result<()> {
    let failed = || format!("`{}` failed", command.join(" "));
    let output = process::Command::new(&command[0]).args(&command[1..]).output().with_context(failed)?;
    ensure!(output.status.success(), "{}: {}", failed(), String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
