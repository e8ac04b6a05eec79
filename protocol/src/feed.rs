//! Watching memory: the feed, the activity chart, and waiting for a change.

use crate::record::RecordType;
use crate::search::Brief;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The query string of `GET /v1/feed`, beside a `Within` and a `Search`. A choice of records takes the search's place.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// These records, separated by commas. One that is gone is left out.
    pub ids: Option<String>,
    /// The records that wait for approval.
    pub held_back: bool,
    /// One part of those, in the order in which to review them.
    pub review: Option<Review>,
    /// The passages of this session with their text, oldest first. Hidden ones are among them.
    pub conversation: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

crate::named_enum! {
    #[derive(JsonSchema)]
    Review, "review" {
        /// Proposed rules, then the agent's records, then imported ones.
        Decisions = "decisions",
        /// What was read from outside.
        Pages = "pages",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Feed {
    pub records: Vec<Entry>,
    /// How many records a `Selection` has, on all its pages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
    /// Where the next page begins. The last page has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    #[serde(flatten)]
    pub brief: Brief,
    pub session: Option<String>,
    pub agent: Option<String>,
    /// In a conversation, the whole passage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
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
    #[serde(default)]
    pub usage: Vec<DayUsage>,
}

/// What agents were given on one day, and what they asked for.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DayUsage {
    pub day: String,
    pub injections: u64,
    /// The size of those, estimated at four bytes a token.
    pub tokens: u64,
    pub searches: u64,
    /// Records that were fetched in full.
    pub opens: u64,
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
