//! `sync setup` and `sync off`.

use super::folder::{Folder, Kind, Listing};
use super::key_files::TRIES_AT_ONCE;
use super::keys::{Key, KeyFault, PassphraseHash};
use super::report::{self, Report};
use super::state::State;
use crate::connection::Api;
use crate::terminal;
use anyhow::{Context, Result, bail, ensure};
use memward_config::{Policy, owned};
use memward_protocol::limits;
use memward_protocol::sync::SyncStep;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

pub enum Start {
    NewFolder,
    ExistingFolder,
}

/// Joins the folder, or starts it if it has no key yet. The caller holds the lock.
pub fn join(api: &mut Api, path: &Path) -> Result<Start> {
    if let Some(objection) = Policy::load()?.objection_to_sync() {
        bail!("{objection}");
    }
    let earlier = State::load(api)?;
    let path = std::path::absolute(path).context("name the folder to sync through")?;
    ensure!(path.to_str().is_some(), "the folder's path is not valid UTF-8: choose another");
    ensure!(path.is_dir() || !path.exists(), "{} is a file: name a folder", path.display());
    let folder = Folder::new(path, "setup");
    let listing = folder.list()?;

    let start = if listing.names(Kind::Key).next().is_some() { Start::ExistingFolder } else { Start::NewFolder };
    let (passphrase, key) = match start {
        Start::ExistingFolder => open(&folder, &listing)?,
        Start::NewFolder => create(&folder, &listing)?,
    };
    let path = fs::canonicalize(&folder.path).map_err(owned::failed("open", &folder.path))?;
    let state = match earlier {
        // The folder has only moved, so nothing needs to be sent again.
        Some(earlier) if earlier.keys.iter().any(|known| known.file_name == key.file_name) => {
            State { folder: path.clone(), ..earlier }
        }
        _ => State::new(path.clone(), passphrase, key),
    };
    // The report comes first: a sync that finds no state says what to do, and one that finds no report never starts.
    Report { folder: path, ..Report::default() }.save(&api.home)?;
    api.sync_step(&SyncStep { state: Some(state.to_json()?), ..SyncStep::default() })?;
    Ok(start)
}

fn open(folder: &Folder, listing: &Listing) -> Result<(PassphraseHash, Key)> {
    let typed = terminal::ask_secret("The folder's passphrase:")?;
    ensure!(!typed.is_empty(), "no passphrase was given: type it at the prompt, or pipe it in");
    let passphrase = PassphraseHash::of(&typed);
    let mut faults = Vec::new();
    for name in listing.names(Kind::Key).take(TRIES_AT_ONCE) {
        let file = folder.read(name).map_err(owned::failed("read", &folder.path.join(name)))?;
        match Key::open(name, &file, &passphrase) {
            Ok(key) => return Ok((passphrase, key)),
            Err(fault) => faults.push(fault),
        }
    }
    if faults.contains(&KeyFault::OtherPassphrase) {
        bail!("the passphrase is wrong: give the one that the first machine was set up with");
    }
    bail!(
        "the key file in {} is half copied or damaged: wait for the copy to finish. If this lasts, delete the file and \
         run `memward sync` on a machine that is set up",
        folder.path.display()
    )
}

fn create(folder: &Folder, listing: &Listing) -> Result<(PassphraseHash, Key)> {
    let shown = folder.path.display();
    ensure!(
        listing.names(Kind::Segment).next().is_none(),
        "{shown} has memward's files but not yet their key: wait for the copy to finish, or run `memward sync` on a \
         machine that is set up"
    );
    ensure!(
        listing.others.is_empty(),
        "{shown} holds other folders: give memward one of its own, such as {}",
        folder.path.join("memward").display()
    );
    let typed = terminal::ask_new_passphrase("Choose a passphrase for the folder:")?;
    ensure!(
        typed.chars().count() >= limits::SHORTEST_PASSPHRASE,
        "a passphrase needs at least {} characters: several unrelated words are best",
        limits::SHORTEST_PASSPHRASE
    );
    let passphrase = PassphraseHash::of(&typed);
    let key = Key::generate(Kind::Key.new_name(), &passphrase)?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder.path)
        .map_err(owned::failed("create", &folder.path))?;
    folder.write(&key.file_name, &key.file())?;
    Ok((passphrase, key))
}

/// Drops the folder's key, and returns the last report if sync was on. The caller holds the lock.
pub fn leave(api: &mut Api) -> Result<Option<Report>> {
    let report = Report::load(&api.home);
    if report.is_some() {
        let path = api.home.sync_report();
        fs::remove_file(&path).map_err(owned::failed("remove", &path))?;
    }
    report::remove_note(&api.home);
    let end = SyncStep { end: true, ..SyncStep::default() };
    api.sync_step(&end).context("sync is off, but the store still has the folder's key")?;
    Ok(report)
}
