//! Keeps the state's keys and the folder's key files in step.

use super::folder::{Folder, Kind, Listing};
use super::keys::{Key, KeyFault};
use super::segment;
use super::skipped::{Reason, Skipped};
use super::state::State;
use anyhow::Result;
use std::collections::BTreeMap;

/// Each new key file costs a second of scrypt, so a folder full of them is worked off over several syncs.
pub const TRIES_AT_ONCE: usize = 8;

/// Opens the key files of machines that were set up before they saw this one's.
pub fn learn(state: &mut State, folder: &Folder, listing: &Listing, skipped: &mut Skipped) {
    let mut refused = BTreeMap::new();
    let mut tries = 0;
    for name in listing.names(Kind::Key) {
        let Ok(file) = folder.read(name) else {
            skipped.add(Reason::Unreadable, name);
            continue;
        };
        if state.keys.iter().any(|key| key.file() == file) {
            continue;
        }
        let digest = segment::digest(&file);
        let opened = match state.refused_keys.get(&digest) {
            Some(fault) => Err(*fault),
            None if tries == TRIES_AT_ONCE => continue,
            None => {
                tries += 1;
                Key::open(name, &file, &state.passphrase)
            }
        };
        match opened {
            Ok(key) => state.keys.push(key),
            Err(fault) => {
                let was_ours = state.keys.iter().any(|key| key.file_name == *name);
                let is_damaged = was_ours || fault == KeyFault::Damaged;
                skipped.add(if is_damaged { Reason::Unreadable } else { Reason::OtherPassphrase }, name);
                refused.insert(digest, fault);
            }
        }
    }
    state.refused_keys = refused;
}

/// Puts back key files that were deleted, since a new machine needs every one.
pub fn restore(state: &State, folder: &Folder, listing: &Listing) -> Result<()> {
    for key in state.keys.iter().filter(|key| !listing.files.contains_key(&key.file_name)) {
        folder.write(&key.file_name, &key.file())?;
    }
    Ok(())
}
