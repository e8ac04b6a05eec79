//! What a turn's calls show about files: which it read and changed, and where the code that it names stood.

use crate::prose;
use crate::turn::Step;
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::record::{Content, Kind, Mention};
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

const LISTED_FILES: usize = 50;
const HASHED_FILES: usize = 12;
const MOST_MENTIONS: usize = 5;
const MOST_NEW_NAMES: usize = 3;
const FILES_OF_A_NAME: usize = 2;

#[derive(Clone, Default)]
pub struct Files {
    pub read: Vec<String>,
    pub modified: Vec<String>,
    hashes: BTreeMap<String, String>,
}

fn calls(steps: &[Step]) -> impl DoubleEndedIterator<Item = &ToolCall> {
    steps.iter().filter_map(|step| match &step.action {
        Action::Tool(call) if !call.failed => Some(call),
        _ => None,
    })
}

impl Files {
    /// `earlier` is the turn's record as it stands, which knows of events that have expired since.
    pub fn of(steps: &[Step], earlier: Option<&Content>) -> Self {
        let mut files = earlier.map_or_else(Self::default, |content| Self {
            read: content.files_read.clone(),
            modified: content.files_modified.clone(),
            hashes: content.file_hashes.clone(),
        });
        for call in calls(steps) {
            let list = if call.class == ToolClass::Edit { &mut files.modified } else { &mut files.read };
            for path in call.files.keys() {
                if !list.contains(path) && list.len() < LISTED_FILES {
                    list.push(path.clone());
                }
            }
        }
        for (path, hash) in steps.iter().filter_map(|step| step.action.files()).flatten() {
            match hash {
                Some(hash) => files.hashes.insert(path.clone(), hash.clone()),
                None => files.hashes.remove(path),
            };
        }
        files.read.retain(|path| !files.modified.contains(path));
        files
    }

    /// Keeps only the files that are named, unless none is.
    pub fn narrow_to(&mut self, is_named: impl Fn(&String) -> bool) {
        if self.read.iter().chain(&self.modified).any(&is_named) {
            self.read.retain(&is_named);
            self.modified.retain(&is_named);
        }
    }

    /// A record has the hashes of the files that its turn changed, or else of those that it read.
    pub fn attach_to(self, content: &mut Content) {
        let about = if self.modified.is_empty() { &self.read } else { &self.modified };
        let hashes = about.iter().filter_map(|path| Some((path.clone(), self.hashes.get(path)?.clone())));
        content.file_hashes = hashes.take(HASHED_FILES).collect();
        content.files_read = self.read;
        content.files_modified = self.modified;
    }
}

/// The code that `text` names, with the project's files in which the turn last saw it.
pub fn mentions(text: &str, steps: &[Step]) -> Vec<Mention> {
    let mention = |name: &str| {
        let mut files = Vec::new();
        let mut judged = Vec::new();
        for call in calls(steps).rev() {
            let Some(path) = call.files.keys().next().filter(|path| !path.starts_with(['/', '~'])) else { continue };
            let is_there = match call.class {
                _ if judged.contains(&path) => continue,
                ToolClass::Read if call.output.contains(name) => true,
                ToolClass::Edit if call.input.contains(name) => {
                    call.input.lines().any(|line| line.starts_with('+') && line.contains(name))
                }
                _ => continue,
            };
            judged.push(path);
            if is_there && files.len() < FILES_OF_A_NAME {
                files.push(path.clone());
            }
        }
        (!files.is_empty()).then(|| Mention { names: vec![name.into()], files })
    };
    prose::code_names(text).into_iter().take(2 * MOST_MENTIONS).filter_map(mention).take(MOST_MENTIONS).collect()
}

/// The constants, settings, types and functions that a turn's edits brought in, outside tests. A turn that brought in
/// more than a few has none that stands out.
pub fn new_names(steps: &[Step]) -> Vec<&str> {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = r"(?:pub |export |async )*(?:def|fn|func|function|class|const|static|type|struct|enum|var) +";
        let pattern = format!(
            r"(?m)^([+-])(?:{keyword}([A-Za-z][A-Za-z0-9_]{{5,60}})|[ \t]*([A-Z][A-Z0-9]*_[A-Z0-9_]{{2,60}}) *[=:])"
        );
        Regex::new(&pattern).expect("a test uses the pattern")
    });
    let mut added = Vec::new();
    let mut removed = Vec::new();
    let is_of_a_test = |call: &ToolCall| call.files.keys().any(|path| path.contains("test") || path.contains(".spec."));
    for call in calls(steps).filter(|call| call.class == ToolClass::Edit && !is_of_a_test(call)) {
        for found in DEFINITION.captures_iter(&call.input) {
            let Some(name) = found.get(2).or(found.get(3)).map(|name| name.as_str()) else { continue };
            let list = if &found[1] == "+" { &mut added } else { &mut removed };
            if !list.contains(&name) && list.len() < LISTED_FILES {
                list.push(name);
            }
        }
    }
    added.retain(|name| !removed.contains(name));
    if added.len() > 2 * MOST_NEW_NAMES { vec![] } else { added.into_iter().take(MOST_NEW_NAMES).collect() }
}

/// What to check in the working tree to see whether the record is stale.
pub fn mentions_in(content: &Content) -> Vec<Mention> {
    if content.mentions.is_empty() { Vec::from_iter(presumed_mention(content)) } else { content.mentions.clone() }
}

/// For a record that came without mentions. Nobody saw which name stood where, so any name in any file vouches for it.
fn presumed_mention(content: &Content) -> Option<Mention> {
    // Where there are hashes, they tell of any change, and a name may be one that the record says is gone.
    if !content.file_hashes.is_empty() || content.kind != Kind::Observation {
        return None;
    }
    let names = content.prose().chain([content.title.as_str()]).flat_map(prose::code_names);
    let names = Vec::from_iter(names.take(2 * MOST_MENTIONS).map(String::from));
    let files = Vec::from_iter(content.files().cloned());
    let can_be_checked =
        (1..=HASHED_FILES).contains(&files.len()) && files.iter().all(|path| !path.starts_with(['/', '~']));
    (!names.is_empty() && can_be_checked).then_some(Mention { names, files })
}
