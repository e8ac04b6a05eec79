//! What the last session really loaded, from its transcript. The format is Claude Code's own and may change.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memward_protocol::version::is_newer;
use serde::Deserialize;
use serde_json::Value;

use super::disk;
use super::rules::Prediction;
use crate::json;
use memward_config::paths::{open_regular, resolve};

/// How many of the newest transcripts are tried.
const TRANSCRIPTS: usize = 20;
/// From this version on, a transcript that lists no instructions is known to mean that none loaded.
const LISTS_INSTRUCTIONS: &str = "2.1.328";

#[derive(Default)]
pub struct Session {
    pub transcript: PathBuf,
    pub version: Option<String>,
    pub at: Option<Timestamp>,
    /// The files that loaded at the start, or `None` if the transcript does not say.
    pub loaded: Option<Vec<PathBuf>>,
    /// The files that loaded as the agent read or wrote others.
    pub later: Vec<PathBuf>,
}

pub struct Difference {
    pub path: PathBuf,
    /// Whether the session had the file. The prediction says the opposite.
    pub loaded: bool,
    /// The file was written after the session took its instructions.
    pub changed_since: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    r#type: String,
    cwd: Option<PathBuf>,
    version: Option<String>,
    timestamp: Option<String>,
    is_sidechain: Option<bool>,
    #[serde(default)]
    attachment: Value,
}

pub fn last_session(transcripts: &Path, launch: &Path) -> Option<Session> {
    let mut files = disk::entries(transcripts, "jsonl");
    files.sort_by_cached_key(|file| std::cmp::Reverse(modified(file)));
    files.iter().take(TRANSCRIPTS).find_map(|file| read(file, launch))
}

fn modified(path: &Path) -> Option<Timestamp> {
    path.metadata().and_then(|file| file.modified()).ok()?.try_into().ok()
}

/// Returns `None` for another folder's session, and for one that ended before anything was sent to the model.
fn read(transcript: &Path, launch: &Path) -> Option<Session> {
    let mut session = Session { transcript: transcript.into(), ..Session::default() };
    let mut launch_is_checked = false;
    let mut answered = false;
    let lines = json::lines(open_regular(transcript)?).filter_map(|line| Line::deserialize(line.value?).ok());
    for line in lines.filter(|line| line.is_sidechain != Some(true)) {
        // Only the first `cwd` is the launch folder: later ones follow the agent's `cd`.
        if !launch_is_checked && let Some(cwd) = &line.cwd {
            if resolve(cwd) != launch {
                return None;
            }
            launch_is_checked = true;
        }
        answered |= line.r#type == "assistant";
        session.take(line);
    }
    let lists_instructions = session.version.as_ref().is_some_and(|version| !is_newer(LISTS_INSTRUCTIONS, version));
    if answered && lists_instructions {
        session.loaded.get_or_insert_default();
    }
    (answered || session.loaded.is_some()).then_some(session)
}

impl Session {
    fn take(&mut self, Line { version, timestamp, attachment, .. }: Line) {
        let at = timestamp.and_then(|at| at.parse().ok());
        self.at = self.at.or(at);
        self.version = version.or(self.version.take());
        let items = |key| attachment[key].as_array().into_iter().flatten();
        match attachment["type"].as_str() {
            Some("instructions") => {
                self.at = at.or(self.at);
                // A resumed session lists only what has changed; a compacted one lists everything again.
                let files = self.loaded.get_or_insert_default();
                if attachment["changed"] != true {
                    files.clear();
                }
                let mut removed = Vec::new();
                add(&mut removed, items("removed").filter_map(Value::as_str));
                files.retain(|file| !removed.contains(file));
                add(files, items("files").filter_map(|file| file["path"].as_str()));
            }
            Some("nested_memory") => add(&mut self.later, attachment["path"].as_str()),
            Some("hook_additional_context") if attachment["hookName"] == "tool.call" => {
                let headings = items("content").filter_map(|text| text.as_str()?.strip_prefix("Contents of "));
                add(&mut self.later, headings.filter_map(|text| Some(text.split_once(":\n")?.0)));
            }
            _ => {}
        }
    }

    /// A subfolder's file that never loaded is no difference: nothing there may have been read.
    pub fn differences(&self, prediction: &Prediction) -> Vec<Difference> {
        let Some(loaded) = &self.loaded else { return Vec::new() };
        let predicted = Vec::from_iter(prediction.loaded.iter().map(|file| &file.path));
        let is_ignored = |path: &&PathBuf| prediction.ignored.iter().any(|file| file.path == **path);
        let mut differences = Vec::new();
        for path in predicted.iter().filter(|path| !loaded.contains(path)) {
            differences.push(Difference { path: path.into(), loaded: false, changed_since: self.predates(path) });
        }
        let unexpected = loaded.iter().filter(|path| !predicted.contains(path));
        for path in unexpected.chain(self.later.iter().filter(is_ignored)) {
            differences.push(Difference { path: path.into(), loaded: true, changed_since: self.predates(path) });
        }
        differences
    }

    /// Whether the file was written or removed after the session took its instructions.
    fn predates(&self, path: &Path) -> bool {
        self.at.is_some_and(|at| modified(path).is_none_or(|written| written > at))
    }
}

fn add<'a>(list: &mut Vec<PathBuf>, paths: impl IntoIterator<Item = &'a str>) {
    for path in paths.into_iter().map(Path::new).filter(|path| path.is_absolute()).map(resolve) {
        if !list.contains(&path) {
            list.push(path);
        }
    }
}
