//! Whether the files that a record is about are still as it saw them.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use memward_config::paths::open_regular;
use memward_protocol::feed::Entry;
use memward_protocol::project::Project;
use memward_protocol::recall::Candidate;
use memward_protocol::record::{Content, Mention, Record};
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

fn may_read(name: &str) -> bool {
    let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    is_inside && !credentials::is_credential_file(name)
}

/// A file's size, and as much of it as is hashed.
fn start_of(root: &Path, name: &str) -> Option<(u64, Vec<u8>)> {
    let file = open_regular(&root.join(name))?;
    let size = file.metadata().ok()?.len();
    let mut bytes = Vec::with_capacity(size.min(HASHED_BYTES) as usize);
    file.take(HASHED_BYTES).read_to_end(&mut bytes).ok()?;
    Some((size, bytes))
}

/// A file that is gone or outside the project has no hash. Nor has a credential file, as it would help a guesser.
pub fn hash(root: &Path, name: &str) -> Option<String> {
    if !may_read(name) {
        return None;
    }
    let (size, bytes) = start_of(root, name)?;
    let mut hasher = digest::Context::new(&digest::SHA256);
    hasher.update(&size.to_le_bytes());
    hasher.update(&bytes);
    Some(hex::encode(&hasher.finish().as_ref()[..8]))
}

/// Reads each file once, however many records name it.
#[derive(Default)]
pub struct Tree {
    hashes: HashMap<PathBuf, Option<String>>,
    contents: HashMap<PathBuf, Option<String>>,
}

impl Tree {
    /// Sets `changed_since` to the files that no longer have their recorded hash, or the code that the record names.
    pub fn compare(&mut self, root: &Path, files: Files) {
        let mut changed = Vec::new();
        for Mention { names, files } in std::mem::take(files.mentions) {
            let still_holds = files.iter().any(|file| self.may_hold(root, file, &names));
            changed.extend(files.into_iter().filter(|_| !still_holds));
        }
        for (name, then) in std::mem::take(files.hashes) {
            let now = self.hashes.entry(root.join(&name)).or_insert_with(|| hash(root, &name));
            if now.as_ref() != Some(&then) {
                changed.push(name);
            }
        }
        changed.sort();
        changed.dedup();
        *files.changed_since = changed;
    }

    /// A file that may not be read, or not to its end, gets the benefit of the doubt. Otherwise an imported record
    /// could learn what a credential file holds, one guess at a time.
    fn may_hold(&mut self, root: &Path, name: &str, code_names: &[String]) -> bool {
        if !may_read(name) || !super::resolve(&root.join(name)).ends_with(name) {
            return true;
        }
        let read = || Some(String::from_utf8_lossy(&start_of(root, name)?.1).into_owned());
        let Some(text) = self.contents.entry(root.join(name)).or_insert_with(read) else { return false };
        text.len() as u64 >= HASHED_BYTES || code_names.iter().any(|code_name| text.contains(code_name))
    }
}

/// The parts of a record that say which files it saw.
pub struct Files<'a> {
    project: &'a str,
    hashes: &'a mut BTreeMap<String, String>,
    mentions: &'a mut Vec<Mention>,
    changed_since: &'a mut Vec<String>,
}

/// A record, whole or in brief.
pub trait HasFiles {
    fn files(&mut self) -> Files<'_>;

    fn compare_branch(&mut self, _here: &Workspace) {}
}

impl HasFiles for Record {
    fn files(&mut self) -> Files<'_> {
        let Content { file_hashes: hashes, mentions, .. } = &mut self.content;
        Files { project: &self.project, hashes, mentions, changed_since: &mut self.changed_since }
    }
}

impl HasFiles for Brief {
    fn files(&mut self) -> Files<'_> {
        let Brief { project, file_hashes: hashes, mentions, changed_since, .. } = self;
        Files { project, hashes, mentions, changed_since }
    }

    fn compare_branch(&mut self, here: &Workspace) {
        self.is_on_another_branch = here.branch.is_some() && self.branch != here.branch;
    }
}

impl HasFiles for Entry {
    fn files(&mut self) -> Files<'_> {
        self.brief.files()
    }
}

/// Compares each record with its project's working tree.
pub fn mark<T: HasFiles>(api: &mut Api, here: &Workspace, records: &mut [T]) -> Result<()> {
    for record in records.iter_mut() {
        record.compare_branch(here);
    }
    if records.iter_mut().map(HasFiles::files).all(|files| files.hashes.is_empty() && files.mentions.is_empty()) {
        return Ok(());
    }
    let projects = api.projects()?.projects;
    let mut tree = Tree::default();
    for files in records.iter_mut().map(HasFiles::files) {
        let project = projects.iter().find(|project| project.name == files.project);
        match project.and_then(|project| root_of(project, here)) {
            Some(root) => tree.compare(root, files),
            None => {
                files.hashes.clear();
                files.mentions.clear();
            }
        }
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

/// As `demote`, where neighbours with one score are parts of one discussion and move together.
pub fn demote_discussions(candidates: &mut Vec<Candidate>) {
    let mut discussions =
        Vec::from_iter(candidates.chunk_by(|a, b| a.brief.score == b.brief.score).map(<[Candidate]>::to_vec));
    demote(&mut discussions, |parts| {
        &parts.iter().find(|part| !part.brief.changed_since.is_empty()).unwrap_or(&parts[0]).brief
    });
    *candidates = discussions.concat();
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
