//! What one person's machines tell each other. The client carries a `Batch` as it is, and only daemons look inside.

use crate::is_false;
use crate::project::Repository;
use crate::record::{Content, Standing};
use crate::revision::Revision;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most that the client may keep in the store.
pub const STATE_BYTES: usize = 2 * 1024 * 1024;

/// The answer of `GET /v1/sync`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SyncState {
    /// What the client last saved. The daemon does not read it.
    pub state: Option<String>,
}

/// The body of `POST /v1/sync`. The state is saved last, so it never claims more than is on disk, and a step that was
/// cut short can be sent again.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SyncStep {
    /// Another machine's changes, to be merged.
    pub batch: Option<Batch>,
    pub state: Option<String>,
    /// This machine leaves its folder, and the state is erased.
    pub end: bool,
}

/// What a merge changed here. Passages are counted as records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Merged {
    pub added: usize,
    pub changed: usize,
    pub forgotten: usize,
    /// Records that were corrected on two machines at once. Each correction is now a record of its own.
    pub conflicts: usize,
    /// The batch holds text that is forgotten or outdated here, so sifting would take something out of it.
    pub is_stale: bool,
}

/// The query string of `GET /v1/sync/changes`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChangeRange {
    /// The `through` of the page before, or 0.
    #[serde(default)]
    pub after: i64,
    /// What came from other machines is listed too. This is for filling a new folder.
    #[serde(default)]
    pub all: bool,
}

/// The changes whose positions are above `after`, and no higher than `through`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChangePage {
    pub batch: Batch,
    pub through: i64,
    pub more: bool,
    /// It changes whenever something is forgotten or corrected, here or by a merge. Earlier batches then need sifting.
    pub erasures: i64,
}

/// The answer of `POST /v1/sync/sift`, whose body is a batch that this machine has made or merged.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Sifted {
    /// The batch without the text that is forgotten or outdated here. It is absent if the batch holds none.
    pub batch: Option<Batch>,
}

/// Each entry is the whole present state of one thing, so batches can be merged in any order and any number of times.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "SyncBatch")]
pub struct Batch {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<SharedProject>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<SharedTurn>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub records: Vec<SharedRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Dropped>,
    /// The fingerprints of forgotten records and turns, in hexadecimal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forgotten: Vec<String>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        let Self { projects, turns, records, dropped, forgotten } = self;
        projects.len() + turns.len() + records.len() + dropped.len() + forgotten.len() == 0
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SharedProject {
    /// One for each machine's project that is known to be this one. Turns and records name it by the first.
    pub uids: Vec<String>,
    /// A machine that does not have the project yet gives it this name.
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<Repository>,
}

/// A turn without its raw events, which stay on the machine that captured them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SharedTurn {
    pub uid: String,
    pub project: String,
    pub session: String,
    pub session_uid: String,
    pub agent: String,
    pub branch: Option<String>,
    /// The uid of the first part, for a later part of a long turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opening: Option<String>,
    #[schemars(with = "crate::when::Rfc3339")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub ended_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub exposed: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub exposed_earlier: bool,
    pub digest: SharedDigest,
}

/// What a turn adds to its session's summary. Of two the greater stands, and the fields are compared in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SharedDigest {
    /// How often forgotten words were taken out of it.
    pub erasures: u32,
    /// How often it has changed.
    pub count: u32,
    pub json: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SharedRecord {
    pub uid: String,
    pub project: String,
    pub content: Content,
    pub standing: Standing,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub branch: Option<String>,
    #[schemars(with = "crate::when::Rfc3339")]
    pub created_at: Timestamp,
    /// `extractor`, `model`, `note`, `import` or `backup`.
    pub maker: String,
    pub provenance: Provenance,
    pub revision: Revision,
}

/// How a record's text came about.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    /// The uid of the turn that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// For a passage, the uid of the record that quotes it whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quoted_by: Option<String>,
    /// The extractor's version when it was made.
    pub version: i64,
    /// If it was corrected, its own time then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub corrected_through: Option<Timestamp>,
    /// It is a summary that came from a file, and is never drawn again.
    #[serde(default, skip_serializing_if = "is_false")]
    pub imported: bool,
}

/// A record that is gone and may be made again: one that its maker took back, or a forgotten summary.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dropped {
    pub uid: String,
    pub revision: Revision,
}
