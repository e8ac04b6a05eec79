//! Events that could not be delivered, sealed so that only the daemon can read them.

use super::Api;
use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use memward_config::{Home, owned};
use memward_protocol::admin::SpoolKey;
use memward_protocol::event::{Delivery, Event};
use memward_protocol::{limits, random, seal};
use std::collections::VecDeque;
use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The extension of a file that waits to be delivered.
const WAITING: &str = "sealed";
/// The extension of a file that the daemon could not open. The file is kept, since restoring the right database would.
const REJECTED: &str = "rejected";
const FILES_PER_DELIVERY: usize = 50;
/// A tenth of the request is left for the JSON around the envelopes.
const ENVELOPE_BYTES_PER_DELIVERY: usize = limits::REQUEST_BYTES * 9 / 10;

pub fn put(home: &Home, event: &Event) -> anyhow::Result<()> {
    owned::check_folder(&home.spool())?;
    ensure!(
        waiting(home).len() < limits::SPOOL_FILES,
        "the spool is full at {} events: run `memward doctor`",
        limits::SPOOL_FILES
    );
    let key = owned::read(&home.spool_key())?
        .context("the daemon has never run here, so there is no key to seal to: run `memward doctor`")?;
    let envelope = seal::seal(&key, &serde_json::to_vec(event)?).with_context(|| {
        format!("{} is damaged: run `memward daemon stop`, and it is written again", home.spool_key().display())
    })?;
    let name = format!("{:020}-{}.{WAITING}", event.at.as_microsecond(), hex::encode(random::<4>()));
    Ok(owned::write(&home.spool().join(name), &envelope)?)
}

fn files(home: &Home, extension: &str) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(home.spool()) else { return Vec::new() };
    let paths = entries.flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// The files that have not been delivered yet, including those `from_later_version`.
pub fn waiting(home: &Home) -> Vec<PathBuf> {
    files(home, WAITING)
}

pub fn rejected(home: &Home) -> Vec<PathBuf> {
    files(home, REJECTED)
}

/// The waiting files that only a later memward can deliver, oldest first.
pub fn from_later_version(home: &Home) -> Vec<PathBuf> {
    let mut paths = waiting(home);
    paths.retain(|path| first_byte(path).is_some_and(|byte| seal::is_from_later_version(&[byte])));
    paths.sort_unstable();
    paths
}

fn first_byte(path: &Path) -> Option<u8> {
    let mut byte = [0];
    owned::open(path).ok()??.read_exact(&mut byte).ok()?;
    Some(byte[0])
}

/// Gives the rejected files another try: the database that they were sealed for may be back.
pub fn retry_rejected(home: &Home) {
    for path in rejected(home) {
        let _ = fs::rename(&path, path.with_extension(WAITING));
    }
}

/// Delivers the oldest files first, and starts no delivery after `stop_at`. A file goes only once its event is durable.
/// If two clients deliver it, the daemon stores it once.
pub fn drain(api: &mut Api, stop_at: Option<Instant>) -> anyhow::Result<()> {
    if !api.home.spool_key().exists() {
        fetch_key(api)?;
    }
    let mut paths = waiting(&api.home);
    if paths.is_empty() {
        return Ok(());
    }
    // One hook delivers for all. Twenty that sent the same files would slow the daemon until each had to spool too.
    let is_hook = stop_at.is_some();
    let folder_lock = if is_hook { File::open(api.home.spool()).ok() } else { None };
    if let Some(folder) = &folder_lock
        && let Err(TryLockError::WouldBlock) = folder.try_lock()
    {
        return Ok(());
    }
    paths.sort_unstable();
    let mut queue = VecDeque::from(paths);
    while !queue.is_empty() && stop_at.is_none_or(|stop| Instant::now() < stop) {
        Batch::take_from(&mut queue).deliver(api)?;
    }
    Ok(())
}

/// Fetches the key to seal to. The user's own daemon writes that file itself.
pub fn fetch_key(api: &mut Api) -> anyhow::Result<()> {
    if !api.transport.is_own() {
        let SpoolKey { public_key } = api.spool_key()?;
        api.home.prepare()?;
        owned::write(&api.home.spool_key(), &hex::decode(public_key)?)?;
    }
    Ok(())
}

/// As many files as fit in one request.
#[derive(Default)]
struct Batch {
    paths: Vec<PathBuf>,
    delivery: Delivery,
}

impl Batch {
    fn take_from(queue: &mut VecDeque<PathBuf>) -> Self {
        let mut batch = Self::default();
        let mut room = ENVELOPE_BYTES_PER_DELIVERY;
        while batch.paths.len() < FILES_PER_DELIVERY
            && let Some(path) = queue.pop_front()
        {
            let envelope = match owned::read(&path) {
                // This version cannot tell whether the file is sound, so it leaves the file as it is.
                Ok(Some(bytes)) if seal::is_from_later_version(&bytes) => continue,
                Ok(Some(bytes)) => BASE64_STANDARD.encode(bytes),
                // Another client has delivered the file.
                Ok(None) => continue,
                Err(_) => {
                    reject(&path);
                    continue;
                }
            };
            if envelope.len() > ENVELOPE_BYTES_PER_DELIVERY {
                reject(&path);
            } else if envelope.len() > room {
                queue.push_front(path);
                break;
            } else {
                room -= envelope.len();
                batch.delivery.sealed.push(envelope);
                batch.paths.push(path);
            }
        }
        batch
    }

    fn deliver(self, api: &mut Api) -> anyhow::Result<()> {
        if self.paths.is_empty() {
            return Ok(());
        }
        let receipt = api.deliver(&self.delivery)?;
        if !receipt.unreadable.is_empty() {
            fetch_key(api)?;
        }
        for (position, path) in self.paths.iter().enumerate() {
            if receipt.unreadable.contains(&position) {
                reject(path);
            } else {
                // The removal fails if another client got there first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn reject(path: &Path) {
    // The renaming fails if another client got there first.
    let _ = fs::rename(path, path.with_extension(REJECTED));
}
