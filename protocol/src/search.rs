//! The first two layers of retrieval: search and timeline.

use crate::is_false;
use crate::record::{Kind, Mention, RecordType, Standing};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

crate::named_enum! {
    #[derive(JsonSchema)]
    Order, "order" { Relevance = "relevance", Newest = "newest", Oldest = "oldest" }
}

/// The query string of `GET /v1/search`, beside a `Within`. The lists are separated by commas.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Search {
    pub query: Option<String>,
    pub limit: Option<usize>,
    pub offset: Option<usize>,
    pub order: Option<Order>,
    /// Kinds of record, separated by commas.
    pub kind: Option<String>,
    /// Types of record, separated by commas.
    #[serde(rename = "type")]
    pub record_type: Option<String>,
    /// Origins, separated by commas.
    pub origin: Option<String>,
    pub concept: Option<String>,
    /// Any part of a path.
    pub file: Option<String>,
    pub agent: Option<String>,
    pub session: Option<String>,
    /// A date, a time, or seconds or milliseconds since 1970. Without an offset it is UTC.
    pub since: Option<String>,
    /// As `since`. A bare date includes its whole day.
    pub until: Option<String>,
    /// Only the hidden records. A search or a feed otherwise leaves those out.
    #[serde(skip_serializing_if = "is_false")]
    pub hidden: bool,
}

/// Part of the query string of `GET /v1/search` and `GET /v1/records/{id}`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Asker {
    /// An agent asks through a tool, so `GET /v1/activity` counts it.
    pub by_agent: bool,
}

/// The query string of `GET /v1/timeline`, beside a `Within`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    pub anchor: i64,
    pub before: Option<usize>,
    pub after: Option<usize>,
}

/// Enough of a record to decide whether to fetch it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    pub id: i64,
    pub uid: String,
    pub kind: Kind,
    #[serde(rename = "type")]
    pub record_type: RecordType,
    pub title: String,
    #[schemars(with = "crate::when::Rfc3339")]
    pub created_at: Timestamp,
    pub project: String,
    #[serde(default)]
    pub branch: Option<String>,
    #[serde(flatten)]
    pub standing: Standing,
    /// Comparable within one answer only.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub score: f32,
    /// In a search, the words that matched; in a timeline, the facts.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fragment: String,
    #[serde(default, skip_serializing_if = "is_false")]
    pub dead_end: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub unfinished: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<i64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub file_hashes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Mention>,
    /// It is a piece of the conversation, word for word.
    #[serde(default, skip_serializing_if = "is_false")]
    pub passage: bool,
    /// Another session is working on it at this moment.
    #[serde(default, skip_serializing_if = "is_false")]
    pub ongoing: bool,
    /// A later item of the same answer that returns to its subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revisited_in: Option<i64>,
    /// The client has found that `branch` is not the one that is checked out.
    #[serde(skip)]
    pub is_on_another_branch: bool,
    /// Filled in by the client, as in a `Record`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_since: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    pub results: Vec<Brief>,
}

impl Search {
    /// From the parameters of claude-mem's `search`, but for the limit and the offset.
    pub fn in_claude_mem_terms(parameter: impl Fn(&str) -> Option<String>) -> Self {
        let (kind, record_type) = match parameter("type").as_deref() {
            Some("observations" | "observation") => (Some(Kind::Observation), None),
            Some("sessions" | "summaries" | "summary") => (Some(Kind::Summary), None),
            Some("prompts" | "prompt") => (Some(Kind::Prompt), None),
            // Models often put `obs_type` here.
            other => (None, other.map(String::from)),
        };
        Self {
            query: parameter("query").map(|query| crate::text::head(&query, crate::limits::QUERY_BYTES).into()),
            order: match parameter("orderBy").as_deref() {
                Some("date_desc") => Some(Order::Newest),
                Some("date_asc") => Some(Order::Oldest),
                _ => None,
            },
            kind: kind.map(|kind| kind.to_string()),
            record_type: parameter("obs_type").or(record_type),
            concept: parameter("concept"),
            file: parameter("file"),
            agent: parameter("platformSource")
                .map(|agent| if agent == "claude" { "claude-code".into() } else { agent }),
            since: parameter("dateStart"),
            until: parameter("dateEnd"),
            ..Self::default()
        }
    }
}

fn is_zero(score: &f32) -> bool {
    *score == 0.0
}
