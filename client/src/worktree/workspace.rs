//! Which project a folder belongs to.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use memward_agents::Folders;
use memward_config::paths::resolve;
use memward_protocol::project::Repository;
use memward_protocol::record::Within;

use super::git::{self, GitDirectories, Marker};

/// The folders in which agents and people keep worktrees inside their repository.
const WORKTREE_FOLDERS: [&str; 2] = ["worktrees", ".worktrees"];

#[derive(Clone, Debug)]
pub struct Workspace {
    /// What identifies the project: git's common directory without its final `.git`, or else the launch folder.
    /// So worktrees share a memory, and a folder keeps its memory when it becomes a repository.
    pub folder: String,
    /// The top of this working tree. Records' paths are relative to it.
    pub root: PathBuf,
    pub branch: Option<String>,
    /// The folder of the project that a `.git` names, if that was not accepted.
    pub(super) claimed: Option<PathBuf>,
    /// The top of another user's working tree that holds this folder.
    pub(super) foreign_root: Option<PathBuf>,
    /// The repository's common directory.
    pub(super) common: Option<PathBuf>,
}

/// A `.git` file that proved nothing.
struct Stray<'a> {
    root: &'a Path,
    named: PathBuf,
}

impl Workspace {
    pub fn of(launch: &Path) -> Self {
        let launch = resolve(launch);
        let mut stray = None;
        for root in launch.ancestors() {
            match Marker::read(root) {
                None => {}
                Some(_) if is_home_above(root, &launch) => break,
                Some(Marker::Unproven(named)) => stray = stray.or(Some(Stray { root, named })),
                Some(Marker::Proven(git)) if !git::owner::is_trusted(root, &git) => {
                    return Self::in_foreign_tree(&launch, root, git);
                }
                Some(Marker::Proven(git)) => return Self::in_tree(&launch, root, git, stray),
            }
        }
        let Some(stray) = stray else { return Self::outside_git(&launch) };
        let is_worktree = git::common_of_worktree(&stray.named).is_some();
        let folder = if is_worktree { stray.root } else { &launch };
        Self { claimed: Some(stray.claimed()), ..Self::outside_git(folder) }
    }

    pub fn here() -> Result<Self> {
        let folder = std::env::current_dir()
            .map_err(|cause| anyhow!("the current folder is gone ({cause}): change to another"))?;
        Ok(Self::of(&folder))
    }

    /// A worktree that is gone, of the project that has `folder`.
    pub fn removed(root: &Path, folder: String) -> Self {
        Self { folder, ..Self::outside_git(&resolve(root)) }
    }

    fn outside_git(folder: &Path) -> Self {
        Self {
            folder: folder.to_string_lossy().into(),
            root: folder.into(),
            branch: None,
            claimed: None,
            foreign_root: None,
            common: None,
        }
    }

    fn in_tree(launch: &Path, root: &Path, git: GitDirectories, stray: Option<Stray>) -> Self {
        let mut workspace = Self {
            folder: git::project_folder(&git.common).to_string_lossy().into(),
            branch: git.branch(),
            claimed: stray.as_ref().map(Stray::claimed),
            common: Some(git.common.clone()),
            ..Self::outside_git(root)
        };
        // A worktree that lies inside its repository needs no proof, so it may have been moved or removed.
        if let Some(stray) = stray
            && let Some(moved) = git.worktree_like(&stray.named)
        {
            workspace.root = stray.root.into();
            workspace.branch = moved.branch();
            workspace.claimed = None;
        } else if let Some(removed) = removed_worktree(launch, root) {
            workspace.root = removed.into();
            workspace.branch = None;
        }
        workspace
    }

    /// Another user's repository joins no folders. At its top it still tells itself from the one that was there
    /// before, because a container's mount often has another owner.
    fn in_foreign_tree(launch: &Path, root: &Path, git: GitDirectories) -> Self {
        Self {
            claimed: Some(git::project_folder(&git.common)),
            foreign_root: Some(root.into()),
            common: (git.main() == launch).then_some(git.common),
            ..Self::outside_git(launch)
        }
    }

    /// The folders of a session that is started in `launch`, as an agent finds them: it takes any repository.
    pub fn folders(launch: &Path) -> Folders {
        let launch = resolve(launch);
        for root in launch.ancestors() {
            if let Some(Marker::Proven(git)) = Marker::read(root) {
                return Folders { worktree: root.into(), repository: git.main().into(), launch };
            }
        }
        Folders { worktree: launch.clone(), repository: launch.clone(), launch }
    }

    /// The project, for a request. The repository is read anew each time, as its remote or first commit may be new.
    pub fn within(&self) -> Within {
        let repository = match &self.common {
            None => Repository::default(),
            Some(common) if self.foreign_root.is_some() => git::identify_without_git(common),
            Some(common) => git::identify(common),
        };
        Within { project: None, folder: Some(self.folder.clone()), repository }
    }

    /// A resolved path as records name it.
    pub fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }
}

impl Stray<'_> {
    fn claimed(&self) -> PathBuf {
        git::project_folder(git::common_of_worktree(&self.named).unwrap_or(&self.named))
    }
}

/// Whether `folder` is the home or a folder above it, and `inner` is another folder in the home. Such a folder does not
/// make one project of all that it holds, even if it is a repository of dotfiles.
pub(super) fn is_home_above(folder: &Path, inner: &Path) -> bool {
    if folder == inner {
        return false;
    }
    let Some(home) = std::env::home_dir().map(|home| resolve(&home)) else { return false };
    home.starts_with(folder) && inner.starts_with(home)
}

/// The top of the worktree beneath `root` that held `launch`, if it is gone.
fn removed_worktree<'a>(launch: &'a Path, root: &Path) -> Option<&'a Path> {
    let holds_worktrees = |folder: &Path| WORKTREE_FOLDERS.iter().any(|name| folder.ends_with(name));
    let mut gone = launch.ancestors().take_while(|folder| *folder != root && !folder.exists());
    gone.find(|folder| folder.parent().is_some_and(holds_worktrees))
}
