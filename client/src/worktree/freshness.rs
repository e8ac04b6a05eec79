//! Whether the files that a record is about are still as it saw them.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use memward_config::paths::open_regular;
use memward_protocol::feed::Entry;
use memward_protocol::project::Project;
use memward_protocol::record::Record;
use memward_protocol::search::Brief;
use ring::digest;

use super::{Workspace, credentials};
use crate::connection::{Api, Result};

/// Of a larger file only this much and the size are hashed, so that a hook keeps its deadline.
const HASHED_BYTES: u64 = 1024 * 1024;
/// This is above the daemon's factor for a superseded record, so that a successor still leads.
const CHANGED_FACTOR: f32 = 0.85;
/// How many of a note's words are tried as paths, and how many of the files that they name are hashed.
const WORDS_TRIED: usize = 50;
const FILES_PER_NOTE: usize = 12;

/// A file that is gone or outside the project has no hash. Nor has a credential file, as it would help a guesser.
pub fn hash(root: &Path, name: &str) -> Option<String> {
    let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    if !is_inside || credentials::is_credential_file(name) {
        return None;
    }
    let file = open_regular(&root.join(name))?;
    let size = file.metadata().ok()?.len();
    let mut bytes = Vec::with_capacity(size_of::<u64>() + size.min(HASHED_BYTES) as usize);
    bytes.extend(size.to_le_bytes());
    file.take(HASHED_BYTES).read_to_end(&mut bytes).ok()?;
    Some(hex::encode(&digest::digest(&digest::SHA256, &bytes).as_ref()[..8]))
}

/// Hashes each file once, however many records name it.
#[derive(Default)]
pub struct Tree {
    hashes: HashMap<PathBuf, Option<String>>,
}

impl Tree {
    /// The files that no longer have the hashes in `recorded`.
    pub fn changed(&mut self, root: &Path, recorded: &BTreeMap<String, String>) -> Vec<String> {
        let mut changed = Vec::new();
        for (name, then) in recorded {
            let now = self.hashes.entry(root.join(name)).or_insert_with(|| hash(root, name));
            if now.as_ref() != Some(then) {
                changed.push(name.clone());
            }
        }
        changed
    }
}

/// The parts of a record that say which files it saw.
pub struct Files<'a> {
    project: &'a str,
    hashes: &'a mut BTreeMap<String, String>,
    changed_since: &'a mut Vec<String>,
}

/// A record, whole or in brief.
pub trait HasFiles {
    fn files(&mut self) -> Files<'_>;
}

impl HasFiles for Record {
    fn files(&mut self) -> Files<'_> {
        Files { project: &self.project, hashes: &mut self.content.file_hashes, changed_since: &mut self.changed_since }
    }
}

impl HasFiles for Brief {
    fn files(&mut self) -> Files<'_> {
        Files { project: &self.project, hashes: &mut self.file_hashes, changed_since: &mut self.changed_since }
    }
}

impl HasFiles for Entry {
    fn files(&mut self) -> Files<'_> {
        self.brief.files()
    }
}

/// Turns each record's hashes into `changed_since`.
pub fn mark<T: HasFiles>(api: &mut Api, here: &Workspace, records: &mut [T]) -> Result<()> {
    if records.iter_mut().all(|record| record.files().hashes.is_empty()) {
        return Ok(());
    }
    let projects = api.projects()?.projects;
    let mut tree = Tree::default();
    for files in records.iter_mut().map(HasFiles::files) {
        let hashes = std::mem::take(files.hashes);
        let project = projects.iter().find(|project| project.name == files.project);
        *files.changed_since = match project.and_then(|project| root_of(project, here)) {
            Some(root) => tree.changed(root, &hashes),
            None => Vec::new(),
        };
    }
    Ok(())
}

/// The current project is compared with this working tree, and any other with its own folder.
fn root_of<'a>(project: &'a Project, here: &'a Workspace) -> Option<&'a Path> {
    if project.folders.contains(&here.folder) {
        return Some(&here.root);
    }
    project.folders.iter().map(Path::new).find(|folder| folder.is_dir())
}

/// Moves records whose files have changed somewhat down a ranked list. They are never dropped: most are still true.
pub fn demote<T>(ranked: &mut [T], brief: impl Fn(&T) -> &Brief) {
    let score = |brief: &Brief| if brief.changed_since.is_empty() { brief.score } else { brief.score * CHANGED_FACTOR };
    ranked.sort_by(|a, b| score(brief(b)).total_cmp(&score(brief(a))));
}

/// The project's files that `text` names, with their hashes.
pub fn files_named_in(text: &str, here: &Workspace) -> BTreeMap<String, String> {
    text.split(|c: char| c.is_whitespace() || "`'\"(),:;".contains(c))
        .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
        .filter(|word| word.contains(['.', '/']))
        .take(WORDS_TRIED)
        .map(|word| here.name(Path::new(word)))
        .filter_map(|name| hash(&here.root, &name).map(|hash| (name, hash)))
        .take(FILES_PER_NOTE)
        .collect()
}
