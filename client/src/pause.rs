//! The times in which the user wanted nothing recorded.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use memward_config::{Home, Mount, owned};

pub fn is_on(home: &Home) -> bool {
    home.pause_marker().exists() || is_on_at_host(home)
}

/// Whether this is a container whose host has paused capture.
pub fn is_on_at_host(home: &Home) -> bool {
    of_host(home).is_ok_and(|pauses| pauses.iter().any(|pause| pause.end == Timestamp::MAX))
}

fn of_host(home: &Home) -> Result<Vec<Range<Timestamp>>> {
    Mount::used_by(home).map_or(Ok(Vec::new()), |mount| read(&mount.pauses()))
}

/// A pause holds in every project, and so in the containers too, whose hooks cannot see this home.
pub fn tell_containers(home: &Home) -> Result<()> {
    for mount in Mount::all_on_host(home) {
        let lines = String::from_iter(all(home)?.iter().map(|pause| format!("{} {}\n", pause.start, pause.end)));
        owned::write(&mount.pauses(), lines.as_bytes())?;
    }
    Ok(())
}

pub fn begin(home: &Home) -> Result<()> {
    home.prepare()?;
    if !home.pause_marker().exists() {
        owned::write(&home.pause_marker(), b"")?;
    }
    tell_containers(home)
}

/// Returns whether there was a pause.
pub fn end(home: &Home) -> Result<bool> {
    let Some(began) = began(home) else { return tell_containers(home).map(|()| false) };
    writeln!(owned::append(&home.past_pauses())?, "{began} {}", Timestamp::now())?;
    std::fs::remove_file(home.pause_marker()).map_err(owned::failed("remove", &home.pause_marker()))?;
    tell_containers(home)?;
    Ok(true)
}

/// Adds a pause from a backup, unless it is known here. One with no end goes on.
pub fn restore(home: &Home, began: Timestamp, ended: Option<Timestamp>) -> Result<()> {
    let is_known = |known: &Range<Timestamp>| known.start <= began && ended.unwrap_or(began) <= known.end;
    if all(home)?.iter().any(is_known) {
        return Ok(());
    }
    home.prepare()?;
    match ended {
        Some(ended) => writeln!(owned::append(&home.past_pauses())?, "{began} {ended}")?,
        None => {
            let since_1970 = began.duration_since(Timestamp::UNIX_EPOCH).unsigned_abs();
            owned::append(&home.pause_marker())?.set_modified(std::time::UNIX_EPOCH + since_1970)?;
        }
    }
    tell_containers(home)
}

fn began(home: &Home) -> Option<Timestamp> {
    home.pause_marker().metadata().and_then(|marker| marker.modified()).ok()?.try_into().ok()
}

/// The past pauses, and the one that may be going on.
pub fn all(home: &Home) -> Result<Vec<Range<Timestamp>>> {
    let mut pauses = read(&home.past_pauses())?;
    pauses.extend(of_host(home)?);
    if let Some(began) = began(home) {
        pauses.push(began..Timestamp::MAX);
    }
    Ok(pauses)
}

fn read(path: &Path) -> Result<Vec<Range<Timestamp>>> {
    let lines = String::from_utf8(owned::read(path)?.unwrap_or_default())?;
    Ok(lines.lines().filter_map(parse).collect())
}

fn parse(line: &str) -> Option<Range<Timestamp>> {
    let (began, ended) = line.split_once(' ')?;
    Some(began.parse().ok()?..ended.parse().ok()?)
}

/// With `MEMWARD_OFF` set, the hooks of one agent process record nothing and give nothing. Any value but a plain "no"
/// counts, since recording against the user's wish is the worse mistake.
pub fn is_switched_off() -> bool {
    let value = std::env::var_os("MEMWARD_OFF").unwrap_or_default().to_string_lossy().trim().to_lowercase();
    !matches!(value.as_str(), "" | "0" | "false" | "no")
}
