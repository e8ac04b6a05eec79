//! What the daemon has observed about itself.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub pid: u32,
    pub version: String,
    pub events: EventCounts,
    pub observations: u64,
    pub summaries: u64,
    pub prompts: u64,
    /// The pieces of the conversation.
    #[serde(default)]
    pub passages: u64,
    pub projects: u64,
    /// Secrets replaced on the way in.
    pub redactions: u64,
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub last_event_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub last_injection_at: Option<Timestamp>,
    pub compression: crate::compression::CompressionStatus,
    #[serde(default)]
    pub embeddings: crate::embeddings::EmbeddingStatus,
    /// While it is, the counts are not known and read as zero.
    pub locked: bool,
    pub protections: Protections,
    pub troubles: Vec<Trouble>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EventCounts {
    /// Each distinct event ever stored.
    pub captured: u64,
    /// Stored, and not yet turned into records.
    pub pending: u64,
}

/// Something that stops memory from working as the user expects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trouble {
    /// One line with the cause and the remedy.
    pub message: String,
}

impl Trouble {
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self { message: crate::text::one_line(&format!("{message:#}")) }
    }
}

/// What the daemon found when it tried, not what it asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Protections {
    pub files_confined: bool,
    pub programs_denied: bool,
    pub network_denied: bool,
    pub core_dumps_off: bool,
    pub tracing_off: bool,
    pub passphrase: bool,
    /// A systemd credential gave the passphrase.
    pub credential: bool,
    /// The administrator's policy is applied.
    pub policy: bool,
    pub service: Service,
    pub port: Option<u16>,
    pub tls: bool,
}

crate::named_enum! {
    /// What starts the daemon.
    #[derive(Default, JsonSchema)]
    Service, "service" {
        /// The client does.
        #[default]
        None = "none",
        User = "user",
        /// It runs under a uid of its own, and root owns its configuration.
        System = "system",
    }
}
