//! The one folder that the code tools may read.
//!
//! A path is opened one name at a time, beneath the handle of the folder before it, and the kernel never follows a
//! link: a link's text is put back into the path instead. So the names that were checked are the names that were
//! opened, whatever is swapped meanwhile. Letting cap-std follow links would keep them inside the root, but would let
//! `notes.py` stand for `.env`.

use crate::ignored::{self, EntryKind, Ignored};
use crate::language::Language;
use crate::limits;
use crate::request::{Confinement, Repository};
use crate::source::Source;
use anyhow::{Context, Result, anyhow, bail, ensure};
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, DirEntry, FileType, OpenOptions};
use memward_config::{is_credential_file, paths};
use memward_protocol::text;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// Linux follows this many links in one path.
const LINKS: usize = 40;
const SHOWN_PATH_BYTES: usize = 300;
const NOT_REGULAR: &str = "it is not a regular file: name a source file";
const EXCLUDED: &str = "it is in a folder that capture.exclude names: only the user or an administrator can lift that";

pub struct Root {
    handle: Dir,
    path: PathBuf,
    /// The same folder as the agent spells it, perhaps through a link.
    alias: PathBuf,
    repository: Option<Repository>,
    excluded_folders: Vec<OsString>,
}

pub struct Folder {
    handle: Dir,
    path: PathBuf,
    ignored: Ignored,
}

pub enum Place {
    Folder(Folder),
    File(Folder, OsString),
}

impl Root {
    /// Opens the current folder, in which the agent was launched. The root is not widened to the top of the
    /// repository: these tools run without a prompt, so they must not reach further than the agent's own reads do.
    pub fn open(confinement: Confinement) -> Result<Self> {
        let alias = PathBuf::from(confinement.launch_folder);
        let failed = || format!("cannot open {}: start the agent again, in a project", alias.display());
        let handle = Dir::open_ambient_dir(".", cap_std::ambient_authority()).with_context(failed)?;
        let path = std::env::current_dir().with_context(failed)?;
        let homes = home_folders();
        let holds_a_home = |folder: &Path| homes.iter().any(|home| home.starts_with(folder));
        ensure!(
            !holds_a_home(&path) && !path.iter().any(is_git),
            "the code tools are off, because {} is the home folder, a folder above it or git's own: start the agent \
             in a project's folder. The memory tools still work",
            path.display()
        );
        // A repository of dotfiles in the home folder usually ignores everything else, projects included.
        let repository =
            if holds_a_home(confinement.repository.root.as_ref()) { None } else { Some(confinement.repository) };
        Ok(Self { handle, path, alias, repository, excluded_folders: confinement.excluded_folders })
    }

    fn is_excluded(&self, path: &Path) -> bool {
        self.excluded_folders.iter().any(|folder| paths::lies_in(path, Path::new(folder)))
    }

    fn outside(&self) -> anyhow::Error {
        anyhow!("it leads outside the project: name a path inside {}", self.path.display())
    }

    /// The names in `path`, last first. An absolute path is judged by its text, so that nothing outside is looked at.
    fn steps(&self, path: &Path) -> Result<Vec<OsString>> {
        let inside = if path.is_relative() {
            path
        } else {
            path.strip_prefix(&self.path).or_else(|_| path.strip_prefix(&self.alias)).map_err(|_| self.outside())?
        };
        Ok(inside.iter().rev().filter(|name| *name != ".").map(Into::into).collect())
    }

    pub fn source(&self, path: &str) -> Result<Source> {
        match self.find(path)? {
            Place::File(folder, name) => self.read(&folder, &name),
            Place::Folder(_) => Err(anyhow!("it is a folder: name a source file, or use smart_search")),
        }
        .with_context(|| cannot_read(path))
    }

    pub fn find(&self, path: &str) -> Result<Place> {
        ensure!(path.len() <= limits::PATH_BYTES, "the path is over {} bytes: give a shorter one", limits::PATH_BYTES);
        self.follow(path.as_ref()).with_context(|| cannot_read(path))
    }

    fn follow(&self, path: &Path) -> Result<Place> {
        let mut steps = self.steps(path)?;
        ensure!(!self.is_excluded(&self.path), EXCLUDED);
        let outer = Ignored::above(&self.path, self.repository.as_ref())?;
        let mut here = Folder::new(self.handle.try_clone()?, self.path.clone(), &outer)?;
        let mut above = Vec::new();
        let mut links = 0;
        while let Some(name) = steps.pop() {
            if name == ".." {
                here = above.pop().ok_or_else(|| self.outside())?;
                continue;
            }
            // The rules are asked before the disk, so that the answer does not tell what a closed folder holds.
            let presumed = if steps.is_empty() { EntryKind::File } else { EntryKind::Folder };
            self.admit(&here, &name, presumed)?;
            let kind = here.handle.symlink_metadata(&name).map_err(explain)?.file_type();
            if kind.is_symlink() {
                links += 1;
                ensure!(links <= LINKS, "its symbolic links form a loop: name the file itself");
                let target = here.handle.read_link_contents(&name).map_err(explain)?;
                steps.extend(self.steps(&target)?);
                if target.is_absolute() {
                    here = above.drain(..).next().unwrap_or(here);
                }
                continue;
            }
            // A file system that ignores case has other spellings for an excluded folder.
            ensure!(!self.is_excluded(&paths::resolve(&here.path.join(&name))), EXCLUDED);
            if kind.is_dir() {
                let inner = self.enter(&here, &name)?;
                above.push(std::mem::replace(&mut here, inner));
            } else {
                ensure!(steps.is_empty(), explain(ErrorKind::NotFound.into()));
                ensure!(kind.is_file(), NOT_REGULAR);
                return Ok(Place::File(here, name));
            }
        }
        Ok(Place::Folder(here))
    }

    /// Whether the rules allow `name`, which need not exist.
    pub fn admit(&self, folder: &Folder, name: &OsStr, kind: EntryKind) -> Result<()> {
        let path = folder.path.join(name);
        ensure!(!is_git(name), "git's own files are never served: name a source file");
        ensure!(!self.is_excluded(&path), EXCLUDED);
        ensure!(
            kind == EntryKind::Folder || !is_credential_file(&path.to_string_lossy()),
            "a credential file is never served: name a source file"
        );
        ensure!(
            !folder.ignored.covers(&path, kind),
            "it is ignored by .gitignore or the like: name a file that is not, or have the user change that rule"
        );
        Ok(())
    }

    pub fn enter(&self, folder: &Folder, name: &OsStr) -> Result<Folder> {
        self.admit(folder, name, EntryKind::Folder)?;
        let path = folder.path.join(name);
        ensure!(
            path.strip_prefix(&self.path)?.iter().count() <= limits::SOURCE_FOLDER_DEPTH,
            "it is over {} folders deep: start the agent nearer to it",
            limits::SOURCE_FOLDER_DEPTH
        );
        Folder::new(folder.handle.open_dir_nofollow(name).map_err(explain)?, path, &folder.ignored)
    }

    pub fn read(&self, folder: &Folder, name: &OsStr) -> Result<Source> {
        self.admit(folder, name, EntryKind::File)?;
        let Some(language) = Language::of(name.as_ref()) else {
            bail!("it is not source code in {}: read it another way", Language::NAMES)
        };
        let file = open_regular(&folder.handle, name.as_ref()).map_err(explain)?.context(NOT_REGULAR)?;
        let mut bytes = Vec::new();
        file.take(limits::SOURCE_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(explain)?;
        ensure!(
            bytes.len() <= limits::SOURCE_FILE_BYTES,
            "it is too large, at over {} MiB: search its text, or read a range of its lines",
            limits::SOURCE_FILE_BYTES >> 20
        );
        Source::decode(self.label(folder, name), language, &bytes)
    }

    /// The path from the root, as answers show it.
    pub fn label(&self, folder: &Folder, name: &OsStr) -> String {
        let path = folder.path.strip_prefix(&self.path).unwrap_or(&folder.path).join(name);
        text::visible(&path.to_string_lossy()).replace('\n', " ")
    }
}

impl Folder {
    fn new(handle: Dir, path: PathBuf, outer: &Ignored) -> Result<Self> {
        let mut files = Vec::new();
        for name in ignored::FILES {
            if handle.symlink_metadata(name).is_ok_and(|file| file.is_file()) {
                let file = open_regular(&handle, name.as_ref());
                files.extend(file.with_context(|| format!("a {name} that applies to it is unreadable: mend that"))?);
            }
        }
        Ok(Self { ignored: outer.with_files(&path, files)?, handle, path })
    }

    /// Its regular files and folders. Links are left out.
    pub fn entries(&self) -> io::Result<impl Iterator<Item = (OsString, EntryKind)>> {
        let entries = self.handle.entries()?.map_while(Result::ok);
        Ok(entries.filter_map(|entry| Some((entry.file_name(), kind_of(&entry)?))))
    }
}

/// Asks the opened file what it is, since the name may have become a FIFO's after the last look.
fn open_regular(folder: &Dir, name: &Path) -> io::Result<Option<File>> {
    let file = folder.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
    Ok(file.metadata()?.is_file().then(|| file.into_std()))
}

/// The user's home by the environment and by the account. `/` is among them so that it is never a root.
fn home_folders() -> Vec<PathBuf> {
    let account = nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
    let homes = [std::env::home_dir(), account.map(|user| user.dir), Some("/".into())];
    homes.iter().flatten().map(|home| paths::resolve(home)).collect()
}

fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

fn cannot_read(path: &str) -> String {
    format!("cannot read {}", text::shorten(path, SHOWN_PATH_BYTES))
}

/// Some file systems do not give an entry's type in a listing.
fn kind_of(entry: &DirEntry) -> Option<EntryKind> {
    let file_type = match entry.file_type() {
        Ok(listed) if listed != FileType::unknown() => listed,
        _ => entry.metadata().ok()?.file_type(),
    };
    if file_type.is_dir() { Some(EntryKind::Folder) } else { file_type.is_file().then_some(EntryKind::File) }
}

fn explain(cause: io::Error) -> anyhow::Error {
    match cause.kind() {
        ErrorKind::NotFound => anyhow!("the project has no such file: check the path, or use smart_search"),
        ErrorKind::PermissionDenied => anyhow!("permission is denied: check its mode and its folders'"),
        _ => anyhow!("{cause}: check the path and try again"),
    }
}
