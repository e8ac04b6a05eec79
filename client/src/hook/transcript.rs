//! Reads the new part of the agent's transcript at the end of a turn, for what no hook carries.
//!
//! A transcript that is missing, lagging or unknown costs only that text, so nothing here is an error.

use std::io::{Read, Seek, SeekFrom};
use std::time::Instant;

use jiff::Timestamp;
use memward_agents::transcript::Entry;
use memward_agents::{Agent, Report, json};
use memward_config::Home;
use memward_protocol::event::{Event, StartSource};

use super::event;
use crate::pause;
use crate::worktree::Exclusion;

/// Of a longer new part only the end is read.
const WINDOW_BYTES: u64 = 32 << 20;

/// What a transcript adds to the hooks.
pub struct Addition {
    pub events: Vec<Event>,
    pub closing_message: Option<String>,
    /// Where to go on next time, once the events are safe.
    pub offset: u64,
}

/// Where reading starts in a session that starts now. What a resumed session holds already may have been said while
/// memward was off, and a fork's copy of its parent may not have been written yet.
pub fn offset_at_start(agent: &dyn Agent, hook: &Report, source: Option<StartSource>) -> Option<u64> {
    match source? {
        StartSource::Startup | StartSource::Clear => Some(0),
        StartSource::Resume => Some(agent.transcript(hook)?.0.metadata().ok()?.len()),
        StartSource::Fork | StartSource::Compact => None,
    }
}

/// Reads from `offset` until the transcript ends or the time is up. Without an offset only the last turn counts,
/// because nothing says that the earlier ones were meant to be recorded.
pub fn read(
    agent: &dyn Agent,
    hook: &Report,
    offset: Option<u64>,
    home: &Home,
    exclusion: &Exclusion,
    until: Instant,
) -> Option<Addition> {
    let (mut file, mut reader) = agent.transcript(hook)?;
    let pauses = pause::all(home).ok()?;
    let length = file.metadata().ok()?.len();
    // A file that has shrunk was written anew.
    let offset = offset.filter(|offset| *offset <= length);
    let start = offset.unwrap_or(0).max(length.saturating_sub(WINDOW_BYTES));
    file.seek(SeekFrom::Start(start)).ok()?;

    let mut addition = Addition { events: Vec::new(), closing_message: None, offset: start };
    for line in json::lines(file.take(length - start)) {
        // The last line may be half written, and is then read again next time.
        for entry in line.value.iter().flat_map(|value| reader.take(value)) {
            if entry.begins_turn && offset.is_none() {
                addition.events.clear();
            }
            let is_paused = pauses.iter().any(|pause| pause.contains(&entry.at));
            if !entry.has_hook && !is_paused && entry.report.session == hook.session {
                addition.events.extend(events_of(agent, entry, exclusion));
            }
        }
        if line.value.is_some() && reader.is_settled() {
            addition.offset = start + line.end;
        }
        if Instant::now() > until {
            let nothing = Addition { events: Vec::new(), closing_message: None, offset: length };
            return Some(if offset.is_some() { addition } else { nothing });
        }
    }
    addition.closing_message = reader.closing_message().map(String::from);
    Some(addition)
}

fn events_of(agent: &dyn Agent, entry: Entry, exclusion: &Exclusion) -> impl Iterator<Item = Event> {
    // The daemon refuses a whole delivery for one impossible time.
    let at = entry.at.clamp(Timestamp::UNIX_EPOCH, Timestamp::now());
    let events = event::from_transcript(agent, entry.report, exclusion).unwrap_or_default();
    events.into_iter().map(move |event| Event { at, ..event })
}
