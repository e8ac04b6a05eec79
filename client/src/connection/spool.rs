//! Events that could not be delivered, sealed so that only the daemon can read them.

use super::Api;
use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use memward_config::{Home, owned};
use memward_protocol::event::{Delivery, Event};
use memward_protocol::{admin::SpoolKey, limits, seal};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Instant;

const WAITING: &str = "sealed";
/// The daemon could not open it. It is kept, since restoring the right database would.
const REJECTED: &str = "rejected";
const FILES_PER_DELIVERY: usize = 50;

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
    let name = format!("{:020}-{}.{WAITING}", event.at.as_microsecond(), hex::encode(memward_protocol::random::<4>()));
    Ok(owned::write(&home.spool().join(name), &envelope)?)
}

fn files(home: &Home, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(home.spool()).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

pub fn waiting(home: &Home) -> Vec<PathBuf> {
    files(home, WAITING)
}

pub fn rejected(home: &Home) -> Vec<PathBuf> {
    files(home, REJECTED)
}

/// Gives the rejected files another try: the database that they were sealed for may be back.
pub fn retry_rejected(home: &Home) {
    for path in rejected(home) {
        let _ = std::fs::rename(&path, path.with_extension(WAITING));
    }
}

/// One's own daemon writes the file itself.
fn fetch_key(api: &mut Api) -> anyhow::Result<()> {
    if !api.transport.is_own() {
        let SpoolKey { public_key } = api.spool_key()?;
        api.home.prepare()?;
        owned::write(&api.home.spool_key(), &hex::decode(public_key)?)?;
    }
    Ok(())
}

/// Delivers the oldest first, and starts no delivery after `stop_at`. A file goes only once its event is durable; if
/// two clients deliver it, the daemon stores it once.
pub fn drain(api: &mut Api, stop_at: Option<Instant>) -> anyhow::Result<()> {
    if !api.home.spool_key().exists() {
        fetch_key(api)?;
    }
    let mut paths = waiting(&api.home);
    // One hook delivers for all. Twenty that sent the same files would slow the daemon until each had to spool too.
    let folder = (stop_at.is_some() && !paths.is_empty()).then(|| File::open(api.home.spool()).ok()).flatten();
    if folder.as_ref().is_some_and(|folder| matches!(folder.try_lock(), Err(TryLockError::WouldBlock))) {
        return Ok(());
    }
    paths.sort_unstable();
    let mut paths = paths.into_iter().peekable();
    while paths.peek().is_some() && stop_at.is_none_or(|stop| Instant::now() < stop) {
        let (mut sent, mut delivery, mut room) = (Vec::new(), Delivery::default(), limits::REQUEST_BYTES * 9 / 10);
        while let Some(path) = paths.peek().filter(|_| sent.len() < FILES_PER_DELIVERY) {
            match owned::read(path).map(|bytes| bytes.map(|bytes| BASE64_STANDARD.encode(bytes))) {
                Ok(Some(envelope)) if envelope.len() <= room => {
                    room -= envelope.len();
                    delivery.sealed.push(envelope);
                    sent.push(path.clone());
                }
                Ok(Some(_)) if !sent.is_empty() => break,
                Ok(None) => {}
                Ok(Some(_)) | Err(_) => drop(std::fs::rename(path, path.with_extension(REJECTED))),
            }
            paths.next();
        }
        let receipt = api.deliver(&delivery)?;
        if !receipt.unreadable.is_empty() {
            fetch_key(api)?;
        }
        for (position, path) in sent.iter().enumerate() {
            // It fails if another client got there first.
            let _ = if receipt.unreadable.contains(&position) {
                std::fs::rename(path, path.with_extension(REJECTED))
            } else {
                std::fs::remove_file(path)
            };
        }
    }
    Ok(())
}
