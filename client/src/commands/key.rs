//! `key`, `lock` and `unlock`. Passphrases come from a prompt or, a line each, from standard input.

use super::Whose;
use crate::connection::{Api, client_setting};
use crate::terminal::{ask_new_passphrase, ask_secret, remark, say};
use anyhow::{Context, Result, ensure};
use memward_protocol::admin::{KeyAction, KeyAnswer};
use memward_protocol::status::Status;
use std::process::{Command as Program, Stdio};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set or change the passphrase that wraps the database key
    Passphrase,
    /// Remove the passphrase
    RemovePassphrase,
    /// Encrypt the database under a new key, and print the new recovery key
    Rotate,
    /// Print the recovery key, which opens the database without the passphrase or the key file
    Recovery,
    /// Open the database with its recovery key
    Recover,
}

fn act(api: &mut Api, action: KeyAction) -> Result<()> {
    let KeyAnswer { recovery_key } = api.patient().post("/v1/key", &action)?;
    recovery_key.map_or(Ok(()), |key| {
        remark("Keep this recovery key away from this machine. Whoever has it can read the database:");
        say(key)
    })
}

fn current(api: &mut Api) -> Result<Option<String>> {
    let found = api.get::<Status>("/v1/status", &())?.protections;
    (found.passphrase && !found.credential).then(|| ask_secret("Current passphrase:")).transpose()
}

fn keeper(whose: &Whose) -> Result<Api> {
    let api = whose.api()?;
    // The daemon refuses too, but only after the passphrase has been typed.
    ensure!(
        whose.user.is_some() || !api.transport.is_system(),
        "under the system service the key is root's: ask an administrator to run this with `--user USER`"
    );
    Ok(api)
}

pub fn run(command: Command, whose: &Whose) -> Result<()> {
    let api = &mut keeper(whose)?;
    match command {
        Command::Passphrase => {
            let action = KeyAction::SetPassphrase {
                passphrase: current(api)?,
                new: Some(ask_new_passphrase("New passphrase:")?),
            };
            act(api, action)?;
            say("The passphrase is set. After each start of the daemon, run `memward unlock`.\n\
                 `memward key recovery` prints a key in case you forget it. If a backup holds the old key file, run `memward key rotate`.")
        }
        Command::RemovePassphrase => {
            let passphrase = current(api)?;
            act(api, KeyAction::SetPassphrase { passphrase, new: None })?;
            say("There is no passphrase now.")
        }
        Command::Rotate => current(api).and_then(|passphrase| act(api, KeyAction::Rotate { passphrase })),
        Command::Recovery => current(api).and_then(|passphrase| act(api, KeyAction::ShowRecoveryKey { passphrase })),
        Command::Recover => {
            let recovery_key = ask_secret("Recovery key:")?;
            let new = Some(ask_new_passphrase("New passphrase (Enter for none):")?).filter(|new| !new.is_empty());
            let outcome = if new.is_some() { "under the new passphrase" } else { "with no passphrase" };
            act(api, KeyAction::Recover { recovery_key, new })?;
            say(format_args!("The database is open again, {outcome}."))
        }
    }
}

pub fn lock(whose: &Whose) -> Result<()> {
    act(&mut keeper(whose)?, KeyAction::Lock)?;
    say("Locked. Events wait in the spool until `memward unlock`.")
}

pub fn unlock(whose: &Whose) -> Result<()> {
    let mut api = keeper(whose)?;
    let Status { locked, protections, .. } = api.get("/v1/status", &())?;
    if !locked {
        return say("Memory is not locked.");
    }
    ensure!(protections.passphrase, "the administrator's policy requires a passphrase: run `memward key passphrase`");
    let passphrase = match client_setting(&api.home, "key.passphrase_command")? {
        _ if protections.credential => {
            return act(&mut api, KeyAction::Unlock { passphrase: None }).and_then(|()| say("Unlocked."));
        }
        Some(command) => {
            let output = Program::new("/bin/sh")
                .args(["-c", &command])
                .current_dir("/")
                .stdin(Stdio::inherit())
                .stderr(Stdio::inherit())
                .output();
            let output = output
                .ok()
                .filter(|output| output.status.success())
                .context("key.passphrase_command failed: try it in a shell")?;
            // Password managers print notes on the lines after the password.
            String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().into()
        }
        None => ask_secret("Passphrase:")?,
    };
    act(&mut api, KeyAction::Unlock { passphrase: Some(passphrase) })?;
    if whose.user.is_none() {
        crate::spool::drain(&mut api, None)?;
    }
    say("Unlocked.")
}
