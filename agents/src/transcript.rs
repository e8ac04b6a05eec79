//! What the agents' transcript readers share.

use jiff::Timestamp;
use memward_protocol::when;
use serde_json::Value;

use crate::report::Report;

/// Something that a transcript tells.
pub struct Entry {
    pub at: Timestamp,
    pub branch: Option<String>,
    pub report: Report,
    /// A hook reports this too, so it is news only to an import.
    pub has_hook: bool,
    /// An earlier line holds it, and the latest line only showed what it was.
    pub is_of_earlier_line: bool,
}

/// The time that a line gives in its `timestamp`.
pub(crate) fn time_of(line: &Value) -> Option<Timestamp> {
    when::parse(line["timestamp"].as_str()?).ok()
}
