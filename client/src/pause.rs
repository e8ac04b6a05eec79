//! The times in which the user wanted nothing recorded.

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use memward_config::{Home, owned};

pub fn is_on(home: &Home) -> bool {
    home.pause_marker().exists()
}

pub fn begin(home: &Home) -> Result<()> {
    home.prepare()?;
    if !is_on(home) {
        owned::write(&home.pause_marker(), b"")?;
    }
    Ok(())
}

/// Returns whether there was a pause.
pub fn end(home: &Home) -> Result<bool> {
    let Some(began) = began(home) else { return Ok(false) };
    writeln!(owned::append(&home.past_pauses())?, "{began} {}", Timestamp::now())?;
    std::fs::remove_file(home.pause_marker()).map_err(owned::failed("remove", &home.pause_marker()))?;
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
    Ok(())
}

fn began(home: &Home) -> Option<Timestamp> {
    home.pause_marker().metadata().and_then(|marker| marker.modified()).ok()?.try_into().ok()
}

/// The past pauses, and the one that may be going on.
pub fn all(home: &Home) -> Result<Vec<Range<Timestamp>>> {
    let past = String::from_utf8(owned::read(&home.past_pauses())?.unwrap_or_default())?;
    let mut pauses = Vec::from_iter(past.lines().filter_map(parse));
    if let Some(began) = began(home) {
        pauses.push(began..Timestamp::MAX);
    }
    Ok(pauses)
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
