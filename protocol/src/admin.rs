//! Administration: tokens, the database key, forgetting and the audit log.

use crate::recall::MomentName;
use crate::record::Within;
use crate::search::{Brief, Search};
use crate::token::Scope;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Sent with a 423 when the daemon started locked, rather than being locked by hand.
pub const MAY_UNLOCK_HEADER: &str = "memward-may-unlock";

/// A token without its secret; also the body of `POST /v1/tokens`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenTerms {
    pub name: String,
    pub scopes: Vec<Scope>,
    #[serde(default)]
    pub project: Option<String>,
    #[serde(default)]
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TokenList {
    pub tokens: Vec<TokenTerms>,
}

/// The only time that a token is told.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Issued {
    pub token: String,
}

/// The body of `POST /v1/enrolment`. The client makes the tokens and keeps them first, so a lost answer loses nothing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Enrolment {
    /// Root gives none.
    pub agent: Option<String>,
    pub admin: String,
}

/// The body of `POST /v1/key`. `passphrase` is the one in force, where there is one.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum KeyAction {
    Lock,
    Unlock {
        passphrase: Option<String>,
    },
    /// With no `new`, the passphrase is removed.
    SetPassphrase {
        passphrase: Option<String>,
        new: Option<String>,
    },
    Rotate {
        passphrase: Option<String>,
    },
    ShowRecoveryKey {
        passphrase: Option<String>,
    },
    /// The recovery key has been printed, so the user need no longer be told that a rotation has changed it.
    ConfirmRecoveryKey,
    /// Opens the store, and writes the key file again with the passphrase `new`, or with none.
    Recover {
        recovery_key: String,
        new: Option<String>,
    },
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct KeyAnswer {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery_key: Option<String>,
}

/// The body of `POST /v1/forget`: the `ids`, or else whatever passes the filters and holds every word of the query.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forget {
    pub ids: Vec<i64>,
    pub within: Within,
    pub matching: Search,
    /// With `ids`: those records and the passages that they quote, without the rest of their turns.
    #[serde(skip_serializing_if = "crate::is_false")]
    pub only: bool,
    /// Without it, nothing is removed and the answer says what would be.
    pub confirmed: bool,
    /// The `listing` of an earlier answer. Exactly what that listed is then forgotten, whatever has come since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listing: Option<String>,
    /// List every record, and not only the first few.
    #[serde(skip_serializing_if = "crate::is_false")]
    pub whole_list: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Forgotten {
    pub records: usize,
    /// The pieces of the conversation that go, which `records` does not count.
    #[serde(default)]
    pub passages: usize,
    /// The turns whose raw events go too.
    pub turns: usize,
    /// Past injections whose kept words hold the query's, even if no record does any longer.
    #[serde(default)]
    pub injections: usize,
    /// The first few of the records.
    pub sample: Vec<Brief>,
    /// Summaries that stay, and are drawn again without what goes.
    #[serde(default)]
    pub rewritten: Vec<Brief>,
    /// Records that are current again, because what replaced them goes.
    #[serde(default)]
    pub revived: Vec<Brief>,
    /// Names of branches that hold the query's words. What is labelled with them loses the label.
    #[serde(default)]
    pub branches: Vec<String>,
    /// Before it is confirmed, the id by which to confirm this very list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<String>,
}

crate::named_enum! {
    /// Each class has a bound of its own, so that a flood of one pushes out no other.
    #[derive(JsonSchema)]
    AuditClass, "class" { Admin = "admin", Refusal = "refusal", Injection = "injection", Provider = "provider" }
}

/// It holds no captured or stored text, unless `given.text` was asked for.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    #[schemars(with = "crate::when::Rfc3339")]
    pub at: Timestamp,
    pub class: AuditClass,
    /// A token's name, or what is known of a caller without one.
    pub actor: String,
    pub action: String,
    /// How often it happened in a row.
    pub count: u32,
    /// On an entry of the class `injection`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Given>,
}

/// What a session was given.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Given {
    /// Null once the project is forgotten.
    pub project: Option<String>,
    pub session: String,
    pub moment: MomentName,
    pub bytes: usize,
    pub shown: Vec<i64>,
    pub listed: Vec<i64>,
    /// The words as they were then. They are kept for a project's latest injections, until anything there is forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// The query string of `GET /v1/audit`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AuditQuery {
    pub class: Option<AuditClass>,
    pub limit: Option<usize>,
    /// Only what was given to this project's sessions, or done to its records.
    pub project: Option<String>,
    /// The `at` of the last entry of the page before.
    pub before: Option<String>,
    /// Include `given.text`.
    #[serde(default)]
    pub text: bool,
}

/// Newest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditLog {
    pub entries: Vec<AuditEntry>,
}

/// The answer of `GET /v1/spool-key`, in hexadecimal.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpoolKey {
    pub public_key: String,
}
