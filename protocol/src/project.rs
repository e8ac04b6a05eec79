//! Projects, and the folders that lead to them.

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
    /// This folder. A project that had only that folder is merged into this one.
    Link(String),
    /// The project of this name.
    MergeInto(String),
}
