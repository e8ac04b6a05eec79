//! What git ignores. The walker of the `ignore` crate is not used: it opens files by path, follows a link to an ignore file, and
//! waits for ever on one that is a FIFO.

use crate::limits;
use crate::request::Repository;
use anyhow::{Context, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use memward_config::paths;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

const REPOSITORY_FILE: &str = ".git/info/exclude";
/// Within one folder, a later file overrides an earlier one.
pub const FILES: [&str; 3] = [REPOSITORY_FILE, ".gitignore", ".ignore"];

/// Files sort before folders, which is the order of a search.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    File,
    Folder,
}

/// The rules of a folder and of those above it, outermost first.
#[derive(Clone, Default)]
pub struct Ignored(Vec<Rc<Gitignore>>);

impl Ignored {
    /// The rules that reach `root` from outside: the user's, the repository's, and those of the folders in between.
    pub fn above(root: &Path, repository: Option<&Repository>) -> anyhow::Result<Self> {
        let top = repository.map_or(root, |repository| Path::new(&repository.root));
        let shared = repository.map(|repository| Path::new(&repository.folder).join(REPOSITORY_FILE));
        let general = [gitconfig_excludes_path(), shared].into_iter().flatten();
        let mut rules = Self::default().with_files(top, general.filter_map(|path| paths::open_regular(&path)))?;
        let between: Vec<_> = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
        for folder in between.into_iter().rev() {
            rules =
                rules.with_files(folder, FILES.iter().filter_map(|name| paths::open_regular(&folder.join(name))))?;
        }
        Ok(rules)
    }

    /// These rules, and then those in `files`, whose patterns start at `folder`.
    pub fn with_files(&self, folder: &Path, files: impl IntoIterator<Item = File>) -> anyhow::Result<Self> {
        let mut builder = GitignoreBuilder::new(folder);
        // Where the file system takes BUILD for build, so must the rules.
        builder.case_insensitive(cfg!(target_os = "macos"))?;
        for file in files {
            let mut bytes = Vec::new();
            file.take(limits::IGNORE_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            ensure!(
                bytes.len() <= limits::IGNORE_FILE_BYTES,
                "an ignore file that applies to it is over {} KiB: shorten that file",
                limits::IGNORE_FILE_BYTES >> 10
            );
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                // To git too, a malformed pattern matches nothing.
                let _ = builder.add_line(None, line);
            }
        }
        let own = builder.build().context("the ignore rules that apply to it are too complex: simplify them")?;
        let mut rules = self.clone();
        if !own.is_empty() {
            rules.0.push(Rc::new(own));
        }
        Ok(rules)
    }

    /// The folders on the way to `path` must have been asked about first.
    pub fn covers(&self, path: &Path, kind: EntryKind) -> bool {
        let mut verdicts = self.0.iter().rev().map(|rules| rules.matched(path, kind == EntryKind::Folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
