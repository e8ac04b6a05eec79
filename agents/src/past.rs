//! The sessions that an agent keeps on disk. They are read by the same code as its hooks' payloads.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use memward_config::paths;
use serde_json::Value;

use crate::json;
use crate::report::Report;
use crate::transcript::Entry;

/// How far below the given folder a transcript is looked for.
const SEARCH_DEPTH: usize = 7;
/// How much of a file's start shows whose it is.
const HEAD_BYTES: u64 = 2_048;
const EXTENSIONS: [&str; 4] = ["jsonl", "json", "db", "zst"];

/// Where one agent keeps its past sessions, and how they are read.
pub trait Archive: Sync {
    /// The folders and files in which the agent keeps them.
    fn places(&self) -> Vec<PathBuf>;

    /// Whether the file, which starts with `head`, holds sessions of this agent.
    fn recognises(&self, file: &Path, head: &str) -> bool;

    /// The sessions in these files, oldest first. `select` runs a query, for an agent that keeps a database.
    fn sessions(&self, files: Vec<PathBuf>, select: &dyn Fn(&Query) -> Result<Vec<Value>>) -> Result<Vec<Session>>;

    /// What one transcript tells, in order. Times that it does not give are those of `origin`.
    fn replay(&self, origin: &Origin, lines: &mut dyn Iterator<Item = Value>, seen: &mut Seen) -> Vec<Entry>;
}

/// A session's own transcript, and those of its subagents.
pub struct Session {
    /// The folder in which the session was started. A subagent's own transcript does not show it, because a subagent
    /// starts wherever its session's `cd` has led.
    pub launch: Option<PathBuf>,
    pub transcripts: Vec<Transcript>,
}

pub enum Transcript {
    /// A file with a JSON value on each line.
    Lines(PathBuf),
    /// A file that is one JSON value, which counts as its only line.
    Document(PathBuf),
    Rows(Query),
}

/// A query of an SQLite database. It has one parameter, and each of its rows is one JSON text.
pub struct Query {
    pub database: PathBuf,
    pub sql: &'static str,
    pub parameter: String,
}

/// What is known of a transcript before it is read.
pub struct Origin<'a> {
    /// It stands in for the session's id, until a line gives that.
    pub name: &'a str,
    pub launch: &'a Path,
    pub written: Timestamp,
}

/// The lines that have been read. A forked or resumed session may start with a copy of its parent's.
#[derive(Default)]
pub struct Seen {
    ids: HashSet<[u8; 16]>,
    /// How many lines were copies.
    pub copies: usize,
}

impl Session {
    /// A session that is one file.
    pub(crate) fn of_file(file: PathBuf, launch: Option<PathBuf>) -> Self {
        let is_document = has_extension(&file, "json");
        let transcript = if is_document { Transcript::Document(file) } else { Transcript::Lines(file) };
        Self { launch: launch.filter(|folder| folder.is_absolute()), transcripts: vec![transcript] }
    }
}

impl Transcript {
    pub fn path(&self) -> &Path {
        match self {
            Self::Lines(path) | Self::Document(path) | Self::Rows(Query { database: path, .. }) => path,
        }
    }
}

impl Origin<'_> {
    /// A report that only says where the session is.
    pub(crate) fn report(&self) -> Report {
        Report::new(String::new(), self.name.into(), self.launch.into())
    }
}

impl Seen {
    /// Notes the line's id, and returns whether an earlier line had it.
    pub(crate) fn is_copy(&mut self, id: [u8; 16]) -> bool {
        let is_copy = !self.ids.insert(id);
        self.copies += usize::from(is_copy);
        is_copy
    }
}

/// The files at or below `path` that may hold sessions, in the order of their names. Links to folders are not followed.
pub(crate) fn files_at(path: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(path).standard_filters(false).max_depth(Some(SEARCH_DEPTH)).build();
    let mut files = Vec::from_iter(walk.flatten().map(ignore::DirEntry::into_path));
    files.retain(|file| file == path || EXTENSIONS.iter().any(|extension| has_extension(file, extension)));
    files.retain(|file| file.is_file());
    files.sort();
    files
}

pub(crate) fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

/// The start of the file, or nothing if it cannot be read.
pub(crate) fn head(file: &Path) -> String {
    let mut bytes = Vec::new();
    if let Some(file) = paths::open_regular(file) {
        // A file that cannot be read is reported when its turn comes.
        let _ = file.take(HEAD_BYTES).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into()
}

/// The first thing that `read` finds in a line of the transcript.
pub(crate) fn first<T>(transcript: &Path, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    json::lines(paths::open_regular(transcript)?).find_map(|line| read(&line.value?))
}
