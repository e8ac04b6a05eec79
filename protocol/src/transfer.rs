//! Records on their way out of one store and into another.

use crate::is_false;
use crate::limits::{LABEL_BYTES, RECORD_BYTES, RECORDS_AT_ONCE, STORED_RECORD_BYTES};
use crate::record::{Content, Standing, Within, or_default};
use crate::revision::Revision;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A line of an export or an import. It has no ids, which mean nothing in another store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Portable {
    pub uid: Option<String>,
    #[serde(flatten)]
    pub content: Content,
    #[serde(flatten)]
    pub standing: Standing,
    pub project: Option<String>,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub branch: Option<String>,
    #[serde(default, deserialize_with = "crate::when::lenient")]
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub created_at: Option<Timestamp>,
    /// Uids. A link is written at both its ends, so that it is made whichever arrives last.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    /// The uid of the turn that it belongs to. Only an export with the conversation has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// For a passage, the uid of the record that quotes it whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quoted_by: Option<String>,
    /// It is a note, although it has a session.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub saved: bool,
    /// It lets a later backup merge with an earlier one. Only a record that has changed has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
}

impl Portable {
    /// Whether it has what every exported record has. Such a record may have grown since it was first stored.
    pub fn is_exported(&self) -> bool {
        self.uid.is_some() && self.project.is_some() && self.created_at.is_some()
    }

    /// The client checks each line so that it can name it; the daemon checks again because it trusts no client.
    pub fn check(&self) -> Result<(), String> {
        let labels = [&self.uid, &self.project, &self.session, &self.agent, &self.branch, &self.replaced_by];
        if self.content.prose().chain([self.content.title.as_str()]).all(|text| text.trim().is_empty()) {
            Err("it has no title and no text: give it a title".into())
        } else if self.content.bytes() > if self.is_exported() { STORED_RECORD_BYTES } else { RECORD_BYTES } {
            Err(format!("a record may have {RECORD_BYTES} bytes: split it"))
        } else if labels.into_iter().flatten().chain(&self.replaces).any(|label| label.len() > LABEL_BYTES) {
            Err(format!("a uid, project, session, agent or branch may have {LABEL_BYTES} bytes: shorten it"))
        } else if self.replaces.len() > RECORDS_AT_ONCE {
            Err(format!("a record may name {RECORDS_AT_ONCE} that it replaces: give the others `replaced_by`"))
        } else {
            Ok(())
        }
    }
}

/// The body of `POST /v1/import`. Records that name no project go `within`. An empty title is drawn from the text.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Import {
    #[serde(flatten)]
    pub within: Within,
    pub records: Vec<Portable>,
    /// The records are the user's own, so their origins, pins and approvals are believed.
    #[serde(default)]
    pub own: bool,
    /// Count, and store nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// The records are claude-mem's account of the user's own sessions. Those sessions' transcripts then add their
    /// conversation and no second account, whichever is imported first.
    #[serde(default, skip_serializing_if = "is_false")]
    pub from_claude_mem: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    pub added: usize,
    /// Already present, or forgotten here.
    pub skipped: usize,
    /// Records here that the user's own backup has brought up to date.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub changed: usize,
    /// Records and passages here that the user's own backup knew to be forgotten.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub forgotten: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// The query string of `GET /v1/export`, beside a `Within` and the filters of a `Search`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cursor {
    /// The `next` of the page before.
    pub after: Option<i64>,
}

/// Further parts of the query string of `GET /v1/export`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Choice {
    /// Only these records, separated by commas.
    pub ids: Option<String>,
    /// Only the pinned records.
    pub pinned: bool,
    /// The export is for somebody else, so it leaves out prompts, what records quote of them, and personal notes. What
    /// `ids`, `kind` or `project` names is written all the same.
    pub shared: bool,
}

/// The last page has no `next`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExportPage {
    pub records: Vec<Portable>,
    /// The uids of this page's passages whose words also stand in a prompt or an observation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeated: Vec<String>,
    pub next: Option<i64>,
}

/// What keeps a replay or a second import from bringing anything back. Each is 16 bytes in hexadecimal.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fingerprints {
    /// Of forgotten records.
    pub tombstones: Vec<String>,
    /// Of every event ever stored.
    pub events: Vec<String>,
}

/// The answer of `POST /v1/fingerprints`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Erased {
    /// How many records and passages were here under those tombstones.
    pub forgotten: usize,
}

/// The query string of `GET /v1/fingerprints`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    /// Their first byte.
    pub part: u8,
}
