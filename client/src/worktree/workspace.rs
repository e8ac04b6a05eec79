//! Which project a folder belongs to. It reads git's files itself: running git would cost a hook more than all else.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use memward_agents::Folders;
use memward_config::paths::{open_regular, resolve};
use memward_protocol::limits;
use memward_protocol::record::Within;

/// Each of git's files that is read here holds one path or one name.
const GIT_FILE_BYTES: u64 = 4096;

#[derive(Clone, Debug)]
pub struct Workspace {
    /// What identifies the project: git's common directory without its final `.git`, or else the launch folder.
    /// So worktrees share a memory, and a folder keeps its memory when it becomes a repository.
    pub folder: String,
    /// The top of this working tree. Records' paths are relative to it.
    pub root: PathBuf,
    pub branch: Option<String>,
}

impl Workspace {
    pub fn of(launch: &Path) -> Self {
        let launch = resolve(launch);
        for root in launch.ancestors() {
            if let Some(git) = GitDirectories::of(root) {
                return Self {
                    folder: git.project().to_string_lossy().into(),
                    root: root.into(),
                    branch: git.branch(),
                };
            }
        }
        Self { folder: launch.to_string_lossy().into(), root: launch, branch: None }
    }

    pub fn here() -> Result<Self> {
        let folder = std::env::current_dir()
            .map_err(|cause| anyhow!("the current folder is gone ({cause}): change to another"))?;
        Ok(Self::of(&folder))
    }

    /// The folders of a session that is started in `launch`.
    pub fn folders(launch: &Path) -> Folders {
        let Self { folder, root, .. } = Self::of(launch);
        Folders { launch: resolve(launch), worktree: root, repository: folder.into() }
    }

    pub fn within(&self) -> Within {
        Within { folder: Some(self.folder.clone()), ..Within::default() }
    }

    /// A resolved path as records name it.
    pub fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }
}

/// A working tree's git directories, as in gitrepository-layout(5).
struct GitDirectories {
    own: PathBuf,
    /// The directory that all of the repository's worktrees share.
    common: PathBuf,
}

impl GitDirectories {
    /// Returns `None` unless `root` is the top of a working tree.
    fn of(root: &Path) -> Option<Self> {
        let marker = root.join(".git");
        if marker.is_dir() {
            // The path is not resolved: a link to another repository would be a way into that project's memory.
            return Self::without_worktrees(marker);
        }
        // A `.git` file in an unpacked archive would be another way in, so what the file names is checked.
        let own = root.join(first_line(&marker)?.strip_prefix("gitdir: ")?).canonicalize().ok()?;
        let Some(common) = first_line(&own.join("commondir")) else {
            // A submodule's directory is not itself called `.git`.
            return if own.ends_with(".git") { None } else { Self::without_worktrees(own) };
        };
        // A real worktree is listed in its repository, and its directory there points back at it.
        let common = own.join(common).canonicalize().ok()?;
        let is_listed = own.parent() == Some(&common.join("worktrees"));
        let points_back = first_line(&own.join("gitdir")).is_some_and(|back| resolve(&own.join(back)) == marker);
        (is_listed && points_back).then_some(Self { own, common })
    }

    fn without_worktrees(directory: PathBuf) -> Option<Self> {
        directory.join("HEAD").exists().then(|| Self { own: directory.clone(), common: directory })
    }

    fn project(&self) -> &Path {
        match self.common.parent() {
            Some(main_worktree) if self.common.ends_with(".git") => main_worktree,
            _ => &self.common,
        }
    }

    fn branch(&self) -> Option<String> {
        let head = first_line(&self.own.join("HEAD"))?;
        let name = head.strip_prefix("ref: refs/heads/")?;
        // With the reftable format HEAD holds this placeholder.
        (name != ".invalid" && name.len() <= limits::LABEL_BYTES).then(|| name.into())
    }
}

fn first_line(path: &Path) -> Option<String> {
    let mut text = String::new();
    open_regular(path)?.take(GIT_FILE_BYTES).read_to_string(&mut text).ok()?;
    Some(text.lines().next()?.trim().into())
}
