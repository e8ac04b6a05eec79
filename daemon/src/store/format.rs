//! The JSON that the database holds.
//!
//! These definitions, and not those of the protocol, decide what is on disk. serde checks them against the types that
//! they stand for, so a change on the wire fails to compile here until somebody has decided what it means for a store.

use memward_protocol::admin::Given;
use memward_protocol::event::{Action, FileHashes, Outcome, StartSource, ToolCall, ToolClass};
use memward_protocol::recall::MomentName;
use memward_protocol::record::{Content, Kind, Mention, RecordType, Speaker, SummaryFields};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A row of `bodies`.
#[derive(Serialize, Deserialize)]
pub struct StoredContent(#[serde(with = "ContentFormat")] pub Content);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Content")]
struct ContentFormat {
    kind: Kind,
    #[serde(rename = "type")]
    record_type: RecordType,
    title: String,
    #[serde(default, skip_serializing_if = "is_default")]
    facts: Vec<String>,
    narrative: String,
    #[serde(default, skip_serializing_if = "is_default")]
    concepts: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    files_read: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    files_modified: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    file_hashes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    mentions: Vec<Mention>,
    #[serde(default, skip_serializing_if = "is_default")]
    dead_end: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    unfinished: bool,
    #[serde(flatten, with = "SummaryFormat")]
    summary: SummaryFields,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SummaryFields")]
struct SummaryFormat {
    #[serde(default, skip_serializing_if = "is_default")]
    request: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    investigated: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    learned: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    completed: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    next_steps: Option<String>,
}

/// A row of `events`.
#[derive(Serialize, Deserialize)]
pub struct StoredAction(#[serde(with = "ActionFormat")] pub Action);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Action", tag = "kind", rename_all = "snake_case")]
enum ActionFormat {
    SessionStart {
        resumed: bool,
        source: Option<StartSource>,
    },
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "is_default")]
        speaker: Speaker,
    },
    Said {
        text: String,
        speaker: Speaker,
    },
    Tool(#[serde(with = "CallFormat")] ToolCall),
    TaskEnd {
        task: String,
        outcome: Outcome,
    },
    SubagentEnd {
        message: String,
    },
    Compaction {
        summary: String,
    },
    TurnEnd {
        message: String,
        #[serde(default, skip_serializing_if = "is_default")]
        files: FileHashes,
    },
    SessionEnd,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolCall")]
struct CallFormat {
    name: String,
    class: ToolClass,
    #[serde(default, skip_serializing_if = "is_default")]
    server: Option<String>,
    input: String,
    output: String,
    #[serde(default, skip_serializing_if = "is_default")]
    failed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    ending: Option<Outcome>,
    #[serde(default, skip_serializing_if = "is_default")]
    task: Option<String>,
    /// The row's own column says this.
    #[serde(skip)]
    outside: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    files: FileHashes,
}

/// What a row of `audit` says that a session was given.
#[derive(Serialize, Deserialize)]
pub struct StoredGiven(#[serde(with = "GivenFormat")] pub Given);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Given")]
struct GivenFormat {
    /// The row keeps the project by its id.
    #[serde(skip)]
    project: Option<String>,
    session: String,
    moment: MomentName,
    bytes: usize,
    shown: Vec<i64>,
    listed: Vec<i64>,
    /// The words are in `given_texts`, from which they can be erased.
    #[serde(skip)]
    text: Option<String>,
}
