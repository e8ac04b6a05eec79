//! A working tree's git directories, as in gitrepository-layout(5).

use std::io::Read;
use std::path::{Path, PathBuf};

use memward_config::paths::{is_same_file, open_regular, resolve};
use memward_protocol::limits;

use super::config::Config;

/// Each of git's files that is read here holds one path or one name.
const GIT_FILE_BYTES: u64 = 4096;

/// What the `.git` at the top of a working tree turns out to be.
pub enum Marker {
    Proven(GitDirectories),
    /// A file that names this git directory, which is gone or belongs to another working tree. That is what a move
    /// leaves behind, but an unpacked archive could also try to get a project's memory so.
    Unproven(PathBuf),
}

#[derive(Clone, Debug)]
pub struct GitDirectories {
    pub own: PathBuf,
    /// The directory that all of the repository's worktrees share.
    pub common: PathBuf,
}

impl Marker {
    /// Returns `None` unless `root` is the top of a working tree.
    pub fn read(root: &Path) -> Option<Self> {
        let marker = root.join(".git");
        if marker.is_dir() {
            // The path is not resolved: a link to another repository would be a way into that project's memory.
            return GitDirectories::without_worktrees(&marker).map(Self::Proven);
        }
        let named = resolve(&root.join(first_line(&marker)?.strip_prefix("gitdir: ")?));
        let git = match first_line(&named.join("commondir")) {
            Some(common) => GitDirectories::of_worktree(&marker, &named, &common),
            None if may_belong_to(&named, root) => GitDirectories::without_worktrees(&named),
            None => None,
        };
        Some(git.map_or(Self::Unproven(named), Self::Proven))
    }
}

/// Whether a git directory that is kept apart is that of `root`. A submodule's names its working tree, and a bare one
/// lies in the folder. One from `--separate-git-dir` shows nothing either way.
fn may_belong_to(directory: &Path, root: &Path) -> bool {
    if directory.ends_with(".git") {
        return false;
    }
    let config = Config::read(&[directory.join("config")]);
    match config.values("core", "worktree").last() {
        Some(worktree) => is_same_file(&directory.join(worktree), root),
        None => directory.starts_with(root) || config.values("core", "bare").last() != Some("true"),
    }
}

impl GitDirectories {
    fn without_worktrees(directory: &Path) -> Option<Self> {
        directory.join("HEAD").exists().then(|| Self { own: directory.into(), common: directory.into() })
    }

    /// A real worktree is listed in its repository, and its directory there points back at it.
    fn of_worktree(marker: &Path, own: &Path, common: &str) -> Option<Self> {
        let common = own.join(common).canonicalize().ok()?;
        let is_listed = own.parent() == Some(&common.join("worktrees"));
        let points_back = first_line(&own.join("gitdir")).is_some_and(|back| resolve(&own.join(back)) == marker);
        (is_listed && points_back).then(|| Self { own: own.into(), common })
    }

    /// This repository's worktree that has the name of the git directory `named`, wherever that once was.
    pub fn worktree_like(&self, named: &Path) -> Option<Self> {
        let own = self.common.join("worktrees").join(named.file_name()?);
        (common_of_worktree(named).is_some() && own.is_dir()).then(|| Self { own, common: self.common.clone() })
    }

    /// The main working tree, or else the common directory.
    pub fn main(&self) -> &Path {
        without_final_git(&self.common)
    }

    pub fn branch(&self) -> Option<String> {
        let name = branch_in(&self.own)?;
        // With the reftable format HEAD holds this placeholder.
        (name != ".invalid" && name.len() <= limits::LABEL_BYTES).then_some(name)
    }
}

/// The folder that identifies the project of a common directory.
pub fn project_folder(common: &Path) -> PathBuf {
    // Each worktree has its own clone of a submodule, in `worktrees/NAME/modules`. They count as the main tree's.
    for worktree in common.ancestors().skip(1) {
        if let Some(outer) = common_of_worktree(worktree)
            && let Ok(module) = common.strip_prefix(worktree.join("modules"))
            && first_line(&worktree.join("commondir")).is_some_and(|named| resolve(&worktree.join(named)) == outer)
            && outer.join("HEAD").exists()
        {
            return outer.join("modules").join(module);
        }
    }
    without_final_git(common).into()
}

/// The common directory, if `own` has the path of a worktree's git directory.
pub fn common_of_worktree(own: &Path) -> Option<&Path> {
    own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()
}

fn without_final_git(common: &Path) -> &Path {
    common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common)
}

/// The branch that the `HEAD` of a git directory names.
pub fn branch_in(directory: &Path) -> Option<String> {
    Some(first_line(&directory.join("HEAD"))?.strip_prefix("ref: refs/heads/")?.into())
}

fn first_line(path: &Path) -> Option<String> {
    let mut text = String::new();
    open_regular(path)?.take(GIT_FILE_BYTES).read_to_string(&mut text).ok()?;
    Some(text.lines().next()?.trim().into())
}
