//! Watching memory: the feed, the activity chart, and waiting for a change.

use crate::record::RecordType;
use crate::search::Brief;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The query string of `GET /v1/feed`, beside a `Within` and a `Search`. Each field takes the search's place.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// These records, separated by commas. One that is gone is left out.
    pub ids: Option<String>,
    /// The records that wait for approval.
    pub held_back: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Feed {
    pub records: Vec<Entry>,
    /// How many records a `Selection` has, on all its pages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    #[serde(flatten)]
    pub brief: Brief,
    pub session: Option<String>,
    pub agent: Option<String>,
}

/// The query string of `GET /v1/activity`, beside a `Within`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Period {
    pub since: Option<String>,
    /// Where a day begins, in minutes east of UTC.
    pub utc_offset: i16,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    pub days: Vec<DayCount>,
}

/// The observations of one type on one day.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DayCount {
    pub day: String,
    #[serde(rename = "type")]
    pub record_type: RecordType,
    pub count: u32,
}

/// The query string of `GET /v1/changes`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    /// The answer waits while this is the revision.
    pub after: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// It differs after each write, lock, unlock and restart.
    pub revision: u64,
}
