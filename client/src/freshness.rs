//! Whether the files that a record is about are still as it saw them.

use crate::api::{Api, Result};
use crate::credentials;
use crate::workspace::{self, Workspace};
use memward_protocol::project::Projects;
use memward_protocol::record::Record;
use memward_protocol::search::Brief;
use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

/// Of a larger file only this much and the size are hashed, so that a hook keeps its deadline.
const HASHED_BYTES: u64 = 1024 * 1024;

/// Above the daemon's factor for a superseded record, so that a successor still leads.
const CHANGED_FACTOR: f32 = 0.85;

/// `None` for a file that is gone or outside the project, and for a credential file, whose hash would help a guesser.
pub fn hash(root: &Path, name: &str) -> Option<String> {
    let inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let file =
        (inside && !credentials::is_credential_file(name)).then(|| workspace::open_regular(&root.join(name)))??;
    let size = file.metadata().ok()?.len();
    let mut bytes = Vec::with_capacity(size.min(HASHED_BYTES) as usize + 8);
    bytes.extend(size.to_le_bytes());
    file.take(HASHED_BYTES).read_to_end(&mut bytes).ok()?;
    Some(hex::encode(&ring::digest::digest(&ring::digest::SHA256, &bytes).as_ref()[..8]))
}

/// Hashes each file once, however many records name it.
#[derive(Default)]
pub struct Tree(HashMap<PathBuf, Option<String>>);

impl Tree {
    pub fn changed(&mut self, root: &Path, then: &BTreeMap<String, String>) -> Vec<String> {
        let mut differs = |name: &str, old: &String| {
            self.0.entry(root.join(name)).or_insert_with(|| hash(root, name)).as_ref() != Some(old)
        };
        then.iter().filter(|(name, old)| differs(name, old)).map(|(name, _)| name.clone()).collect()
    }
}

/// A record, whole or in brief: its project, its hashes, and where to note the changes.
pub trait Dated {
    fn parts(&mut self) -> (&str, &mut BTreeMap<String, String>, &mut Vec<String>);
}

impl Dated for Record {
    fn parts(&mut self) -> (&str, &mut BTreeMap<String, String>, &mut Vec<String>) {
        (&self.project, &mut self.content.file_hashes, &mut self.changed_since)
    }
}

impl Dated for Brief {
    fn parts(&mut self) -> (&str, &mut BTreeMap<String, String>, &mut Vec<String>) {
        (&self.project, &mut self.file_hashes, &mut self.changed_since)
    }
}

impl Dated for memward_protocol::feed::Entry {
    fn parts(&mut self) -> (&str, &mut BTreeMap<String, String>, &mut Vec<String>) {
        self.brief.parts()
    }
}

/// Turns each record's hashes into `changed_since`. The current project is compared with this working tree, another
/// with its own folder.
pub fn mark<T: Dated>(api: &mut Api, here: &Workspace, records: &mut [T]) -> Result<()> {
    if records.iter_mut().all(|record| record.parts().1.is_empty()) {
        return Ok(());
    }
    let Projects { projects } = api.get("/v1/projects", &())?;
    let mut tree = Tree::default();
    for (project, hashes, changed) in records.iter_mut().map(Dated::parts) {
        let folders = projects.iter().find(|known| known.name == project).map_or(&[][..], |known| &known.folders);
        let root = if folders.contains(&here.folder) {
            Some(&*here.root)
        } else {
            folders.iter().map(Path::new).find(|folder| folder.is_dir())
        };
        let hashes = std::mem::take(hashes);
        *changed = root.map(|root| tree.changed(root, &hashes)).unwrap_or_default();
    }
    Ok(())
}

/// Moves records whose files have changed somewhat down a ranked list. They are never dropped: most are still true.
pub fn demote<T>(ranked: &mut [T], brief: impl Fn(&T) -> &Brief) {
    let score = |item: &T| brief(item).score * if brief(item).changed_since.is_empty() { 1.0 } else { CHANGED_FACTOR };
    ranked.sort_by(|a, b| score(b).total_cmp(&score(a)));
}

/// The project's files that `text` names, with their hashes.
pub fn files_named_in(text: &str, here: &Workspace) -> BTreeMap<String, String> {
    let words = text
        .split(|c: char| c.is_whitespace() || "`'\"(),:;".contains(c))
        .map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    let paths = words.filter(|word| word.contains(['.', '/'])).take(50).map(|word| here.name(Path::new(word)));
    paths.filter_map(|path| Some((path.clone(), hash(&here.root, &path)?))).take(12).collect()
}
