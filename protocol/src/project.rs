//! Projects, and the folders that lead to them.

use crate::problem::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The project that holds the personal notes, which lead sessions in every other. It has no folder, and the slash keeps
/// any folder's name from being taken for it.
pub const PERSONAL: &str = "personal/everywhere";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub name: String,
    /// Empty for a project that an import made and nobody has linked yet.
    pub folders: Vec<String>,
    pub records: u64,
    /// Each remote and first commit that it has been seen with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<Repository>,
}

/// What tells one repository from another. Each part has up to 64 hexadecimal digits, and is left out if it is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Repository {
    /// A fingerprint of the remote's address. The address itself is never sent, as it may hold a credential.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// A fingerprint of the commit with which the history begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_commit: Option<String>,
    /// A fingerprint of the `.git` directory, which differs for each clone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<String>,
}

impl Repository {
    const MOST_DIGITS: usize = 64;

    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Refuses anything but digits, so that these fields hold no text to redact.
    pub fn check(&self) -> Result<(), Problem> {
        let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let is_hexadecimal =
            |part: &String| (1..=Self::MOST_DIGITS).contains(&part.len()) && part.bytes().all(is_digit);
        if [&self.remote, &self.first_commit, &self.checkout].into_iter().flatten().all(is_hexadecimal) {
            return Ok(());
        }
        Err(Problem::invalid(
            "remote, first_commit and checkout take up to 64 lower-case hexadecimal digits: leave out what you do not know",
        ))
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Projects {
    pub projects: Vec<Project>,
}

/// The body of `POST /v1/projects`, which answers with the project that imported records go to: that of the folder,
/// or else the one of this name if that has no folder, or else a new one.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    pub name: String,
    pub folder: Option<String>,
    /// The tool that calls it so. Its later imports find the project again, whatever its name is by then.
    pub source: Option<String>,
}

/// The body of `PATCH /v1/projects/{name}`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProjectChange {
    /// To this name.
    Rename(String),
    /// This folder. A project that had only that folder is merged into this one, unless the query shows that another
    /// repository is there now.
    Link(String),
    /// The project of this name.
    MergeInto(String),
}
