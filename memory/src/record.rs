//! Records as the store holds them.

use crate::trust::Claim;
use crate::turn::TurnId;
use jiff::Timestamp;
use memward_protocol::named_enum;
use memward_protocol::record::{Content, Kind, Origin, Record, RecordType, Speaker, Standing};
use memward_protocol::search::Brief;
use std::collections::BTreeMap;

/// Raise it when the extractor improves. Every turn's records are then drawn again from its conversation, except those
/// that were pinned, approved or corrected. Version 1, of release 0.1.0, kept no conversation, so its records stay.
pub const EXTRACTOR_VERSION: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordId(pub i64);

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
    pub turn: Option<TurnId>,
    pub maker: Maker,
}

impl Draft {
    /// A note belongs to no turn, and to a session only if an agent saved it there.
    pub fn note(uid: String, content: Content, standing: Standing, created_at: Timestamp) -> Self {
        let maker = Maker::Note;
        Self { uid, content, standing, session: None, agent: None, branch: None, created_at, turn: None, maker }
    }

    pub fn claim(&self) -> Claim<'_> {
        Claim { standing: &self.standing, is_note: self.maker == Maker::Note }
    }
}

/// All that is known of a stored record without reading its text.
#[derive(Clone, Debug)]
pub struct Head {
    pub id: RecordId,
    pub uid: String,
    pub kind: Kind,
    pub record_type: RecordType,
    /// The title, shortened to a line.
    pub title: String,
    pub created_at: Timestamp,
    pub project: String,
    pub standing: Standing,
    pub dead_end: bool,
    pub unfinished: bool,
    pub superseded_by: Option<RecordId>,
    pub file_hashes: BTreeMap<String, String>,
    pub session: Option<String>,
    pub agent: Option<String>,
    pub branch: Option<String>,
    pub turn: Option<TurnId>,
    pub maker: Maker,
    /// The extractor's version when it was stored.
    pub version: i64,
    /// For a passage, the uid of the record that quotes it whole.
    pub quoted_by: Option<String>,
    /// If it was corrected, its own time then. A summary goes on with what its session did later.
    pub corrected_through: Option<Timestamp>,
}

impl Head {
    /// A passage goes out as an observation: see `Kind::Passage`.
    fn public_kind(&self) -> Kind {
        if self.kind == Kind::Passage { Kind::Observation } else { self.kind }
    }

    /// Whether somebody saved or corrected it on purpose. A backup shows a saved note only by its lack of a session.
    pub fn is_note(&self) -> bool {
        self.maker == Maker::Note
            || (self.maker == Maker::Backup && self.session.is_none() && self.standing.origin == Origin::Agent)
    }

    /// Whether the person stated or pinned it.
    pub fn is_the_users_note(&self) -> bool {
        self.standing.pinned || (self.standing.origin == Origin::User && self.kind == Kind::Observation)
    }

    /// Whether it was hidden or promoted, or something has taken its place.
    pub fn is_set_aside(&self) -> bool {
        self.standing.is_withdrawn() || self.superseded_by.is_some()
    }

    /// Whether it is a request, or a passage of one.
    pub fn is_request(&self) -> bool {
        let is_asked = matches!(self.standing.said_by(), Speaker::User | Speaker::Script);
        self.kind == Kind::Prompt || (self.kind == Kind::Passage && is_asked)
    }

    /// Nothing of its turn may then quote the request to an agent.
    pub fn is_request_set_aside(&self) -> bool {
        self.is_request() && self.is_set_aside()
    }

    pub fn claim(&self) -> Claim<'_> {
        Claim { standing: &self.standing, is_note: self.is_note() }
    }

    /// Whether its maker may still rewrite or remove it. A summary follows its session whatever happens.
    pub fn is_open_to_revision(&self) -> bool {
        let is_vouched_for = self.standing.pinned || (self.standing.approved && self.version < EXTRACTOR_VERSION);
        self.kind == Kind::Summary || (self.version > 1 && !is_vouched_for)
    }

    pub fn into_brief(self) -> Brief {
        Brief {
            id: self.id.0,
            kind: self.public_kind(),
            passage: self.kind == Kind::Passage,
            mentions: vec![],
            ongoing: false,
            revisited_in: None,
            is_on_another_branch: false,
            branch: self.branch,
            uid: self.uid,
            record_type: self.record_type,
            title: self.title,
            created_at: self.created_at,
            project: self.project,
            standing: self.standing,
            score: 0.0,
            fragment: String::new(),
            dead_end: self.dead_end,
            unfinished: self.unfinished,
            superseded_by: self.superseded_by.map(|id| id.0),
            file_hashes: self.file_hashes,
            changed_since: vec![],
        }
    }

    pub fn into_record(self, mut content: Content) -> Record {
        content.kind = self.public_kind();
        if content.title.is_empty() {
            content.title = self.title;
        }
        Record {
            passage: self.kind == Kind::Passage,
            version: content.version(),
            said_before: vec![],
            said_after: vec![],
            id: self.id.0,
            uid: self.uid,
            content,
            standing: self.standing,
            project: self.project,
            session: self.session,
            agent: self.agent,
            branch: self.branch,
            created_at: self.created_at,
            superseded_by: self.superseded_by.map(|id| id.0),
            changed_since: vec![],
        }
    }
}
