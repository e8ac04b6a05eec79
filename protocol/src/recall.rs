//! What the daemon offers for injection. The client checks it against the working tree and lays it out.

use crate::{project::Repository, record::Within, search::Brief, settings::Overrides, status::Trouble};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The body of `POST /v1/recall`. It records nothing.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    #[serde(flatten)]
    pub within: Within,
    /// With it, what the session already holds is left out.
    #[serde(default)]
    pub session: Option<String>,
    /// A subagent has a context of its own.
    #[serde(default)]
    pub subagent: Option<String>,
    #[serde(default)]
    pub branch: Option<String>,
    pub moment: Moment,
    /// The `context.*` variables of the client's environment.
    #[serde(default)]
    pub overrides: Overrides,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Start,
    /// A start at which the agent still holds its earlier context.
    Resume,
    Subagent,
    Prompt(String),
    /// The agent has read this file.
    File(String),
    /// A command has failed with this output.
    Failure(String),
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Recall {
    /// Null for a folder in which nothing has been recorded.
    pub project: Option<String>,
    pub summary: Option<Candidate>,
    /// In the order in which to give them. Neighbours with one score are parts of one discussion.
    pub candidates: Vec<Candidate>,
    /// At a start, how many to give with their text, beside pinned records and the user's own.
    pub full_count: usize,
    /// The summary is that of the session which asks.
    #[serde(default)]
    pub is_own_summary: bool,
    /// Why something is offered at this moment, or why nothing is.
    #[serde(default)]
    pub why: String,
    /// Records that wait for approval. Raw pages from outside are not counted.
    pub held_back: u64,
    pub troubles: Vec<Trouble>,
    /// At a start, for the client to see whether one of the others is this folder's.
    pub projects: Vec<crate::project::Project>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    #[serde(flatten)]
    pub brief: Brief,
    /// Empty if the title says all, or if it can only be a line of the index.
    #[serde(default)]
    pub text: String,
    /// The record says more than its title, and `text` has none of that.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub title_only: bool,
    /// Further passages of the same message that `text` holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub continued_in: Vec<i64>,
    /// Somebody saved it on purpose.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub note: bool,
    /// Why it was chosen.
    #[serde(default)]
    pub why: String,
}

/// The body of `POST /v1/injections`: what an agent was really given.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Injection {
    pub folder: String,
    #[serde(default, skip_serializing_if = "Repository::is_unknown")]
    pub repository: Repository,
    pub session: String,
    #[serde(default)]
    pub subagent: Option<String>,
    pub moment: MomentName,
    /// Records given with their text.
    pub shown: Vec<i64>,
    /// Records given as a line of the index.
    pub listed: Vec<i64>,
    pub bytes: usize,
    /// The words, without their fence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

crate::named_enum! {
    #[derive(JsonSchema)]
    MomentName, "moment" { Start = "start", Subagent = "subagent", Prompt = "prompt", File = "file", Failure = "failure" }
}

impl Moment {
    pub fn name(&self) -> MomentName {
        match self {
            Self::Start | Self::Resume => MomentName::Start,
            Self::Subagent => MomentName::Subagent,
            Self::Prompt(_) => MomentName::Prompt,
            Self::File(_) => MomentName::File,
            Self::Failure(_) => MomentName::Failure,
        }
    }
}
