//! The lines of a backup that are not records. All but the repeated passages come before the records.

use crate::{connection::Api, pause, terminal};
use anyhow::Result;
use jiff::Timestamp;
use memward_protocol::project::{Project, Projects};
use memward_protocol::transfer::{Fingerprints, Part};
use serde::{Deserialize, Serialize};
use std::io::Write;

/// How each of these lines starts, and no record does.
pub const MARK: &str = r#"{"backup":"#;
/// How a passage begins if a record of the same export has its words too, so that only a restore needs it.
pub const CONVERSATION_MARK: &str = r#"{"backup":"conversation","#;
/// With this many, a line still fits in a request.
const FINGERPRINTS_PER_LINE: usize = 10_000;

#[derive(Serialize, Deserialize)]
#[serde(tag = "backup", rename_all = "snake_case")]
pub enum Line {
    Project(Project),
    Fingerprints(Fingerprints),
    /// A pause with no end was still going on.
    Pause {
        began: Timestamp,
        ended: Option<Timestamp>,
    },
}

pub fn write_preface(api: &mut Api, out: &mut impl Write) -> Result<()> {
    let mut write = |line: Line| -> Result<()> { Ok(writeln!(out, "{}", terminal::json_line(&line)?)?) };
    let Projects { projects } = api.projects()?;
    // `app-2` comes before `app`, so that it has its name by the time an import needs a suffix for the other.
    for project in projects.into_iter().rev() {
        write(Line::Project(project))?;
    }
    for pause in pause::all(&api.home)? {
        write(Line::Pause { began: pause.start, ended: Some(pause.end).filter(|end| *end != Timestamp::MAX) })?;
    }
    // A restore looks through all records for each line of tombstones, so those are gathered into few.
    let mut all_tombstones = Vec::new();
    for part in 0..=u8::MAX {
        let Fingerprints { tombstones, events } = api.fingerprints(&Part { part })?;
        all_tombstones.extend(tombstones);
        for events in events.chunks(FINGERPRINTS_PER_LINE).map(Vec::from) {
            write(Line::Fingerprints(Fingerprints { tombstones: vec![], events }))?;
        }
    }
    for tombstones in all_tombstones.chunks(FINGERPRINTS_PER_LINE).map(Vec::from) {
        write(Line::Fingerprints(Fingerprints { tombstones, events: vec![] }))?;
    }
    Ok(())
}
