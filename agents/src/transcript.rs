//! What the agents' transcript readers share.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use memward_config::paths;
use memward_protocol::event::Action;
use memward_protocol::record::Speaker;
use memward_protocol::when;
use serde_json::Value;

use crate::report::{Report, SAID};

/// Reads one agent's transcript, line by line, from any line at which an earlier reader was settled.
pub trait Reader {
    fn take(&mut self, line: &Value) -> Vec<Entry>;

    /// Whether nothing that was read waits for a later line to show what it was.
    fn is_settled(&self) -> bool;

    /// The turn's last message, for an agent whose hook leaves it out or runs it together with the remarks before it.
    fn closing_message(&self) -> Option<&str> {
        None
    }
}

/// Something that a transcript tells.
pub struct Entry {
    pub at: Timestamp,
    pub branch: Option<String>,
    pub report: Report,
    /// A hook reports this too, so it is news only to an import.
    pub has_hook: bool,
    pub begins_turn: bool,
    /// An earlier line holds it, and the latest line only showed what it was.
    pub is_of_earlier_line: bool,
}

impl Entry {
    /// What a hook would have reported at that time.
    pub(crate) fn hooked(report: Report, at: Timestamp) -> Self {
        let begins_turn = matches!(report.action, Some(Action::Prompt { .. }));
        Self { at, branch: None, report, has_hook: true, begins_turn, is_of_earlier_line: false }
    }

    /// What a line tells of the session that `hook` is from.
    pub(crate) fn unhooked(hook: &Report, id: &str, at: Timestamp, action: Action) -> Self {
        Self { has_hook: false, ..Self::hooked(hook.beside(SAID, Some(id.into()), action), at) }
    }

    /// A line at which a turn begins, and which tells nothing else.
    pub(crate) fn turn_start(hook: &Report, at: Timestamp) -> Self {
        let report = Report { action: None, ..hook.beside(SAID, None, Action::SessionEnd) };
        Self { begins_turn: true, ..Self::hooked(report, at) }
    }
}

/// A message of the agent's. What follows it decides whether it was a remark or the end of the turn.
pub(crate) struct Message {
    pub id: String,
    pub text: String,
    pub at: Timestamp,
}

impl Message {
    pub fn into_remark(self, hook: &Report) -> Entry {
        Entry { is_of_earlier_line: true, ..Entry::unhooked(hook, &self.id, self.at, remark(&self.text)) }
    }
}

/// Something that the agent said in the course of a turn.
pub(crate) fn remark(text: &str) -> Action {
    Action::Said { text: text.trim().into(), speaker: Speaker::Agent }
}

/// Opens the transcript that a payload names, if it is a regular file of the user's beneath the agent's own folder.
/// Anything else could make a hook hang, or bring another file's text into memory.
pub fn open(agents_folder: &Path, transcript: &Path) -> Option<File> {
    let path = transcript.canonicalize().ok()?;
    if !path.starts_with(agents_folder.canonicalize().ok()?) || !path.metadata().ok()?.is_file() {
        return None;
    }
    let file = paths::open_regular(&path)?;
    let found = file.metadata().ok()?;
    // A second name for the file may lie anywhere.
    (found.uid() == nix::unistd::geteuid().as_raw() && found.nlink() == 1).then_some(file)
}

/// The last `bytes` of a file.
pub(crate) fn tail(mut file: File, bytes: u64) -> Option<String> {
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(bytes))).ok()?;
    let mut tail = Vec::new();
    file.take(bytes).read_to_end(&mut tail).ok()?;
    Some(String::from_utf8_lossy(&tail).into())
}

/// The time that a line gives in its `timestamp`.
pub(crate) fn time_of(line: &Value) -> Option<Timestamp> {
    when::parse(line["timestamp"].as_str()?).ok()
}
