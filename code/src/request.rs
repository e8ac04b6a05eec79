//! What `memward mcp` asks, as one line of JSON.
//!
//! An unknown field is an error, so that a program of another release never passes over a rule that it does not know.
//! Folders are `OsString`s because their names need not be UTF-8.

use serde::Deserialize;
use std::ffi::OsString;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub confinement: Confinement,
    pub call: Call,
}

/// What the server knows about the current folder, which is the only one that may be read.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confinement {
    /// The current folder as the agent spells it, perhaps through a link.
    pub launch_folder: OsString,
    pub repository: Repository,
    /// The folders of `capture.exclude`, with their links resolved.
    pub excluded_folders: Vec<OsString>,
}

/// Outside a git repository, both paths are the launch folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    /// The top of the working tree.
    pub root: OsString,
    /// The folder whose `.git` all the worktrees share.
    pub folder: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Call {
    Outline { path: String },
    Unfold { path: String, symbol: String },
    Search(Search),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    pub query: String,
    /// A folder or a file.
    pub path: String,
    /// What a file's path must contain, in any case.
    pub file_pattern: String,
    pub max_results: usize,
}
