//! The lines of a backup that are not records. They come before the records.

use crate::{api::Api, terminal};
use anyhow::Result;
use memward_protocol::project::{Project, Projects};
use memward_protocol::transfer::{Fingerprints, Part};
use serde::{Deserialize, Serialize};
use std::io::Write;

/// How each of them starts, and no record does.
pub const MARK: &str = r#"{"backup":"#;
/// So that a line fits in a request.
const FINGERPRINTS_PER_LINE: usize = 10_000;

#[derive(Serialize, Deserialize)]
#[serde(tag = "backup", rename_all = "snake_case")]
pub enum Line {
    Project(Project),
    Fingerprints(Fingerprints),
}

pub fn write_preface(api: &mut Api, out: &mut impl Write) -> Result<()> {
    let mut write = |line: Line| terminal::json_line(&line).and_then(|line| Ok(writeln!(out, "{line}")?));
    let Projects { projects } = api.get("/v1/projects", &())?;
    // `app-2` comes before `app`, so that it has its name by the time an import needs a suffix for the other.
    projects.into_iter().rev().map(Line::Project).try_for_each(&mut write)?;
    for part in 0..=u8::MAX {
        let Fingerprints { tombstones, events } = api.get("/v1/fingerprints", &Part { part })?;
        for tombstones in tombstones.chunks(FINGERPRINTS_PER_LINE).map(Vec::from) {
            write(Line::Fingerprints(Fingerprints { tombstones, events: vec![] }))?;
        }
        for events in events.chunks(FINGERPRINTS_PER_LINE).map(Vec::from) {
            write(Line::Fingerprints(Fingerprints { tombstones: vec![], events }))?;
        }
    }
    Ok(())
}
