//! `memward uninstall`: undoes setup, and deletes the memory only when told to.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use memward_agents::setup::Wanted;
use memward_agents::{AGENTS, Agent, SettingsFile};
use memward_config::{Home, Mount, TokenName, owned};

use super::{entries, show_changes};
use crate::connection::transport::Transport;
use crate::connection::{launch, spool};
use crate::service;
use crate::terminal::{confirm, say};

#[derive(clap::Args)]
pub struct Options {
    /// Also delete the memory, its keys and the settings
    #[arg(long)]
    purge: bool,
    /// Do not ask before deleting
    #[arg(short, long)]
    yes: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let home = Home::locate()?;
    let folder = home.root().display();
    if options.purge {
        ensure!(
            !Transport::of(&home).is_system(),
            "the system service holds your memory: use `memward forget`, or ask an administrator"
        );
        ensure!(!Transport::of(&home).is_mounted(), "this container's host holds your memory: run it there");
        confirm(&format!("Delete all memory in {folder} for good?"), options.yes)?;
    }
    let mut faults = Vec::new();
    for &agent in AGENTS {
        faults.extend(unregister(agent, &home)?);
    }
    if service::uninstall(&home)? {
        say("The service is removed.")?;
    }
    if launch::stop(&home)? {
        say("The daemon has stopped.")?;
    }
    ensure!(faults.is_empty(), "{}; then run this command again", faults.join("; "));

    if options.purge {
        purge(&home)?;
        let rest = if home.root().exists() { format!(" What else was in {folder} is still there.") } else { "".into() };
        say(format_args!("The memory is deleted.{rest}"))?;
    } else if home.database().exists() {
        say(format_args!("The memory stays in {folder}: `memward uninstall --purge` deletes it."))?;
    }
    say("The programs stay. Remove them as they were installed, for example with `cargo uninstall memward`.")
}

/// Removes memward's entries from the agent's files. Returns what went wrong with each file that had to be left alone.
fn unregister(agent: &dyn Agent, home: &Home) -> Result<Vec<String>> {
    let mut saved = Vec::new();
    let mut faults = Vec::new();
    let mut save = |file: Result<SettingsFile>| match file.and_then(|file| file.save().map(|()| file)) {
        Ok(file) => saved.push(file),
        Err(fault) => faults.push(format!("{fault:#}")),
    };
    // The rules share a file with the hooks, so that is read again once they are gone.
    agent.safeguards(home, Wanted::Absent).into_iter().for_each(&mut save);
    agent.edits(&entries(None)).into_iter().for_each(&mut save);
    faults.dedup();
    let name = agent.name();
    if saved.iter().any(|file| !file.changes().is_empty()) {
        say(format_args!("Removed from {name}, for the sessions that start from now:"))?;
        show_changes(&saved)?;
    }
    if agent.registration().is_ok_and(|found| found.plugin) {
        say(format_args!(
            "The plugin goes on recording: remove it in {name} (in Claude Code, `/plugin uninstall memward`)."
        ))?;
    }
    Ok(faults)
}

/// Deletes memward's files one by one, because MEMWARD_HOME may be a folder that the user keeps other things in.
fn purge(home: &Home) -> Result<()> {
    // In a folder that memward has never used, a config.toml is another program's.
    let used = home.root().ends_with(".memward") || home.token_hashes().exists() || home.database().exists();
    if !used {
        return Ok(());
    }
    let mut files = Vec::from(["", "-wal", "-shm", "-journal"].map(|suffix| {
        let mut name = home.database().into_os_string();
        name.push(suffix);
        PathBuf::from(name)
    }));
    files.extend(spool::waiting(home).into_iter().chain(spool::rejected(home)));
    files.extend(TokenName::ALL.iter().map(|name| home.token(*name)));
    files.extend([home.database_key(), home.token_hashes(), home.spool_key(), home.config()]);
    files.extend([home.pause_marker(), home.loss_note(), home.socket(), home.daemon_lock(), home.start_lock()]);
    files.extend([home.worker_lock(), home.rotating_database(), home.listener_certificate(), home.listener_key()]);
    files.extend([
        home.shadow_note(),
        home.viewer_link(),
        home.past_pauses(),
        home.unreadable_payloads(),
        home.host_claim(),
    ]);
    files.extend([home.sync_report(), home.sync_note(), home.sync_lock(), home.sync_queue_lock()]);
    files.extend(home.logs());
    files.extend(fs::read_dir(home.bookmarks()).into_iter().flatten().flatten().map(|entry| entry.path()));
    let mounts = Mount::all_on_host(home);
    for mount in &mounts {
        files.extend([mount.token(), mount.socket(), mount.service_socket(), mount.pauses()]);
    }
    for file in files {
        if let Err(cause) = fs::remove_file(&file)
            && cause.kind() != ErrorKind::NotFound
        {
            return Err(owned::failed("remove", &file)(cause).into());
        }
    }
    let inner = mounts.iter().map(|mount| mount.folder().into()).chain([home.containers(), home.bookmarks()]);
    for folder in inner.chain(home.folders()).chain([home.root().into()]) {
        // Removal fails for a folder that still holds something, which is then not memward's.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}
