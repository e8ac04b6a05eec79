//! Reading a working tree that may hold anything: no call blocks, and each is bounded.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use memward_config::paths::{open_regular, resolve};

/// Claude Code skips a larger instruction file.
pub const DOCUMENT_BYTES: u64 = 4 << 20;
const SUBFOLDERS: usize = 20_000;
const RULE_ENTRIES: usize = 2_000;
const GITIGNORE_BYTES: u64 = 256 << 10;
/// These are git's and Claude Code's own folders, and dependencies, whose instructions are not this project's.
const SKIPPED_FOLDERS: [&str; 3] = [".git", ".claude", "node_modules"];

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("there is no such file")]
    Absent,
    #[error("it is a link that leads nowhere")]
    Dangling,
    #[error("it is not a regular file")]
    Special,
    #[error("it cannot be read")]
    Unreadable,
    #[error("it is larger than {} MiB", .0 >> 20)]
    Large(u64),
}

/// The file's text, without a byte order mark.
pub fn text(path: &Path, limit: u64) -> Result<String, Unusable> {
    let found = path.metadata().map_err(|_| if path.is_symlink() { Unusable::Dangling } else { Unusable::Absent })?;
    if !found.is_file() {
        return Err(Unusable::Special);
    }
    if found.len() > limit {
        return Err(Unusable::Large(limit));
    }
    let mut bytes = Vec::new();
    let file = open_regular(path).ok_or(Unusable::Unreadable)?;
    file.take(limit).read_to_end(&mut bytes).map_err(|_| Unusable::Unreadable)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

fn listing(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// What lies directly in `folder` and has this extension.
pub fn entries(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = listing(folder).map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// The Markdown files below a `rules` folder. Claude Code follows links there, and keeps the file system's order.
pub fn rule_files(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut entered = HashSet::new();
    let mut pending = vec![folder.to_path_buf()];
    let mut entries_left = RULE_ENTRIES;
    while let Some(path) = pending.pop() {
        if !path.is_dir() {
            if path.extension().is_some_and(|extension| extension == "md") {
                found.push(path);
            }
        } else if entered.insert(resolve(&path)) {
            let inside = Vec::from_iter(listing(&path).take(entries_left).map(|entry| entry.path()));
            entries_left -= inside.len();
            pending.extend(inside.into_iter().rev());
        }
    }
    found
}

pub struct Subfolders {
    /// Parents come before their children.
    pub paths: Vec<PathBuf>,
    /// The limit was met, so there are more.
    pub partial: bool,
}

/// The folders below `launch` that git does not ignore.
///
/// `ignore`'s own walker is not used, because it would wait for ever on a `.gitignore` that is a FIFO.
pub fn subfolders(launch: &Path, worktree: &Path) -> Subfolders {
    let above = launch.ancestors().skip(1).take_while(|folder| folder.starts_with(worktree));
    let mut folders = vec![(launch.to_path_buf(), Vec::from_iter(above.filter_map(gitignore)))];
    // The walk goes level by level, so that the limit costs the deepest folders and not whole branches.
    let mut next = 0;
    while folders.len() <= SUBFOLDERS
        && let Some((folder, inherited)) = folders.get(next)
    {
        let gitignores = Vec::from_iter(gitignore(folder).into_iter().chain(inherited.iter().cloned()));
        let inside = listing(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let kept = inside.map(|entry| entry.path()).filter(|path| !is_skipped(path, &gitignores)).take(SUBFOLDERS);
        folders.extend(kept.map(|path| (path, gitignores.clone())));
        next += 1;
    }
    let partial = next < folders.len();
    let mut paths = Vec::from_iter(folders.into_iter().skip(1).take(SUBFOLDERS).map(|(folder, _)| folder));
    paths.sort();
    Subfolders { paths, partial }
}

/// `gitignores` has the nearest first, and the first that mentions the folder decides.
fn is_skipped(folder: &Path, gitignores: &[Rc<Gitignore>]) -> bool {
    let verdict = gitignores.iter().map(|list| list.matched(folder, true)).find(|verdict| !verdict.is_none());
    verdict.is_some_and(|verdict| verdict.is_ignore()) || SKIPPED_FOLDERS.iter().any(|name| folder.ends_with(name))
}

fn gitignore(folder: &Path) -> Option<Rc<Gitignore>> {
    let lines = text(&folder.join(".gitignore"), GITIGNORE_BYTES).ok()?;
    let mut builder = GitignoreBuilder::new(folder);
    for line in lines.lines().filter(|line| line.len() <= memward_protocol::limits::PATH_BYTES) {
        // Git too passes over a line that it cannot use.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok().map(Rc::new)
}
