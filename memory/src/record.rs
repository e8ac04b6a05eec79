//! Records before they are stored.

use jiff::Timestamp;
use memward_protocol::named_enum;
use memward_protocol::record::{Content, Standing};

named_enum! {
    /// What wrote a record's text. The extractor revises only its own. `Backup` is an import of the user's own.
    Maker, "maker" { Extractor = "extractor", Model = "model", Note = "note", Import = "import", Backup = "backup" }
}

/// A record that has no id yet.
#[derive(Clone, Debug)]
pub struct Draft {
    pub uid: String,
    pub content: Content,
    pub standing: Standing,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub branch: Option<String>,
    pub created_at: Timestamp,
    pub turn: Option<i64>,
    pub maker: Maker,
}
