//! What the daemon offers for injection. The client checks it against the working tree and lays it out.

use crate::{record::Within, search::Brief, settings::Overrides, status::Trouble};
use serde::{Deserialize, Serialize};

/// The body of `POST /v1/recall`. It records nothing.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ask {
    #[serde(flatten)]
    pub within: Within,
    #[serde(default)]
    pub session: Option<String>,
    pub moment: Moment,
    /// The `context.*` variables of the client's environment.
    #[serde(default)]
    pub overrides: Overrides,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Start,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recall {
    /// `None` for a folder in which nothing has been recorded.
    pub project: Option<String>,
    pub summary: Option<Candidate>,
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// How many of the candidates to give with their text.
    pub full_count: usize,
    /// External records that wait for approval.
    pub held_back: u64,
    pub troubles: Vec<Trouble>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    #[serde(flatten)]
    pub brief: Brief,
    pub score: f32,
    /// Empty for a candidate that can only be a line of the index.
    #[serde(default)]
    pub text: String,
}

/// The body of `POST /v1/injections`: what an agent was really given.
#[derive(Debug, Serialize, Deserialize)]
pub struct Injection {
    pub folder: String,
    pub session: String,
    pub moment: MomentName,
    /// Records given with their text.
    pub shown: Vec<i64>,
    /// Records given as a line of the index.
    pub listed: Vec<i64>,
    pub bytes: usize,
}

crate::named_enum! {
    MomentName, "moment" { Start = "start" }
}

impl Moment {
    pub fn name(&self) -> MomentName {
        match self {
            Self::Start => MomentName::Start,
        }
    }
}
