//! `key`, `lock` and `unlock`. Passphrases come from a prompt or, a line each, from standard input.

use super::Whose;
use crate::connection::{Api, client_setting, spool};
use crate::terminal::{ask_new_passphrase, ask_secret, remark, say};
use anyhow::{Result, bail, ensure};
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

pub fn run(command: Command, whose: &Whose) -> Result<()> {
    let api = &mut connect_as_keeper(whose)?;
    match command {
        Command::Passphrase => {
            let passphrase = ask_current_passphrase(api)?;
            let new = ask_new_passphrase("New passphrase:")?;
            act(api, KeyAction::SetPassphrase { passphrase, new: Some(new) })?;
            say("The passphrase is set. After each start of the daemon, run `memward unlock`.\n\
                 `memward key recovery` prints a key in case you forget it. \
                 If a backup holds the old key file, run `memward key rotate`.")
        }
        Command::RemovePassphrase => {
            let passphrase = ask_current_passphrase(api)?;
            act(api, KeyAction::SetPassphrase { passphrase, new: None })?;
            say("There is no passphrase now.")
        }
        Command::Rotate => {
            let passphrase = ask_current_passphrase(api)?;
            remark(
                "This ends the old recovery key even if you interrupt it. `memward key recovery` prints the new one.",
            );
            act(api, KeyAction::Rotate { passphrase })
        }
        Command::Recovery => {
            let passphrase = ask_current_passphrase(api)?;
            act(api, KeyAction::ShowRecoveryKey { passphrase })
        }
        Command::Recover => {
            let recovery_key = ask_secret("Recovery key:")?;
            let typed = ask_new_passphrase("New passphrase (Enter for none):")?;
            let new = if typed.is_empty() { None } else { Some(typed) };
            let outcome = if new.is_some() { "under the new passphrase" } else { "with no passphrase" };
            act(api, KeyAction::Recover { recovery_key, new })?;
            say(format_args!("The database is open again, {outcome}."))
        }
    }
}

pub fn lock(whose: &Whose) -> Result<()> {
    act(&mut connect_as_keeper(whose)?, KeyAction::Lock)?;
    say("Locked. Events wait in the spool until `memward unlock`.")
}

pub fn unlock(whose: &Whose) -> Result<()> {
    let mut api = connect_as_keeper(whose)?;
    let Status { locked, protections, .. } = api.status()?;
    if !locked {
        return say("Memory is not locked.");
    }
    ensure!(protections.passphrase, "the administrator's policy requires a passphrase: run `memward key passphrase`");
    let passphrase_command = client_setting(&api.home, "key.passphrase_command")?;
    if protections.credential {
        act(&mut api, KeyAction::Unlock { passphrase: None })?;
        return say("Unlocked.");
    }
    let passphrase = match passphrase_command {
        Some(command) => run_passphrase_command(&command)?,
        None => ask_secret("Passphrase:")?,
    };
    act(&mut api, KeyAction::Unlock { passphrase: Some(passphrase) })?;
    if whose.user.is_none() {
        spool::drain(&mut api, None)?;
    }
    say("Unlocked.")
}

/// Connects as whoever may manage the key: the user for their own daemon, and root for the system service.
fn connect_as_keeper(whose: &Whose) -> Result<Api> {
    let api = whose.api()?;
    // The daemon refuses too, but only after the passphrase has been typed.
    ensure!(
        whose.user.is_some() || !api.transport.is_system(),
        "under the system service the key is root's: ask an administrator to run this with `--user USER`"
    );
    Ok(api)
}

/// Has the daemon carry out the action, and prints the recovery key if it answers with one.
fn act(api: &mut Api, action: KeyAction) -> Result<()> {
    let KeyAnswer { recovery_key } = api.patient().act_on_key(&action)?;
    if let Some(key) = recovery_key {
        remark("Keep this recovery key away from this machine. Whoever has it can read the database:");
        say(key)?;
        // If this fails, the user is merely reminded once more.
        let _ = api.act_on_key(&KeyAction::ConfirmRecoveryKey);
    }
    Ok(())
}

/// `None` if there is no passphrase, or if the daemon has it as a credential.
fn ask_current_passphrase(api: &mut Api) -> Result<Option<String>> {
    let protections = api.status()?.protections;
    if !protections.passphrase || protections.credential {
        return Ok(None);
    }
    ask_secret("Current passphrase:").map(Some)
}

fn run_passphrase_command(command: &str) -> Result<String> {
    let mut shell = Program::new("/bin/sh");
    shell.args(["-c", command]).current_dir("/").stdin(Stdio::inherit()).stderr(Stdio::inherit());
    let printed = match shell.output() {
        Ok(output) if output.status.success() => output.stdout,
        _ => bail!("key.passphrase_command failed: try it in a shell"),
    };
    // Password managers print notes on the lines after the password.
    Ok(String::from_utf8_lossy(&printed).lines().next().unwrap_or_default().into())
}
