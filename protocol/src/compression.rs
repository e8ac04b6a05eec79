//! Compression by a model: providers, their keys, and the batches that the client runs for the daemon.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

crate::named_enum! {
    #[derive(Default, JsonSchema)]
    Provider, "provider" {
        #[default]
        Offline = "offline",
        /// The user's own Claude Code, run by the client.
        Claude = "claude",
        Anthropic = "anthropic",
        Gemini = "gemini",
        OpenRouter = "openrouter",
        Ollama = "ollama",
        OpenAiCompatible = "openai-compatible",
    }
}

impl Provider {
    /// The daemon calls it over HTTP.
    pub fn is_remote(self) -> bool {
        !matches!(self, Self::Offline | Self::Claude)
    }

    pub fn needs_key(self) -> bool {
        matches!(self, Self::Anthropic | Self::Gemini | Self::OpenRouter)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CompressionStatus {
    pub provider: Provider,
    pub model: Option<String>,
    /// Batches that wait for the model. Their turns have offline records already.
    pub waiting: u64,
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub oldest_pending_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::when::Rfc3339>")]
    pub last_success_at: Option<Timestamp>,
    /// Since midnight UTC.
    pub tokens_today: u64,
    pub requests_today: u64,
    pub daily_tokens: u64,
}

/// What compressing some turns is likely to take.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    pub requests: u64,
    pub tokens: u64,
}

impl std::ops::AddAssign for Estimate {
    fn add_assign(&mut self, more: Self) {
        self.requests += more.requests;
        self.tokens += more.tokens;
    }
}

/// Batches that were given up. Their turns keep their offline records.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Dropped {
    pub batches: u64,
    /// Why the last of them was.
    pub why: String,
}

/// The body of `PUT /v1/secrets/{provider}`.
// It has no `Debug`, so that it cannot reach a log.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NewSecret {
    pub key: String,
}

/// A key that is set. No route returns the key itself.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Secret {
    pub provider: Provider,
    /// The only origin to which it is ever sent.
    pub origin: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Secrets {
    pub secrets: Vec<Secret>,
}

/// What is put to the model.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub model: String,
    pub system: String,
    pub prompt: String,
    pub schema: Value,
    pub max_output_tokens: u64,
}

/// The body of `POST /v1/leases`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "LeaseWish")]
pub struct LeaseRequest {
    /// Only this project's batches.
    #[serde(default)]
    pub folder: Option<String>,
    /// A person is waiting, so a paused provider is tried again at once.
    #[serde(default)]
    pub insist: bool,
    /// A fixed sample, whose answer is not stored, in place of a batch.
    #[serde(default)]
    pub test: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Lease {
    /// Null when there is nothing to do.
    pub question: Option<Question>,
    /// Names the lease in `POST /v1/leases/{id}`.
    pub id: i64,
}

/// What came of running `claude -p`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkerReport {
    Printed(String),
    /// It printed no result, and this on standard error.
    Complained(String),
    TimedOut,
    NotInstalled,
    /// Its settings lead to an address that the policy does not allow, so it was not run.
    Forbidden,
}
