//! Which project a folder belongs to. It reads git's files itself: running git would cost a hook more than all else.

pub use memward_config::paths::{open_regular, resolve};
use memward_protocol::record::Within;
use std::io::Read;
use std::path::{Path, PathBuf};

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
        let repository = launch.ancestors().find_map(|root| Some((root, git_directories(root)?)));
        let Some((root, (own, common))) = repository else {
            return Self { folder: launch.to_string_lossy().into(), root: launch, branch: None };
        };
        let identity = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common);
        let branch =
            first_line(&own.join("HEAD")).and_then(|head| Some(head.strip_prefix("ref: refs/heads/")?.to_string()));
        // With the reftable format HEAD holds this placeholder.
        let branch = branch.filter(|name| name != ".invalid" && name.len() <= memward_protocol::limits::LABEL_BYTES);
        Self { folder: identity.to_string_lossy().into(), root: root.into(), branch }
    }

    pub fn here() -> anyhow::Result<Self> {
        let folder = std::env::current_dir()
            .map_err(|cause| anyhow::anyhow!("the current folder is gone ({cause}): change to another"))?;
        Ok(Self::of(&folder))
    }

    pub fn within(&self) -> Within {
        Within { project: None, folder: Some(self.folder.clone()) }
    }

    /// A resolved path as records name it.
    pub fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }
}

/// The working tree's own git directory and the common one, as in gitrepository-layout(5).
fn git_directories(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let marker = root.join(".git");
    if marker.is_dir() {
        // A link to another repository's directory would be a way into that project's memory.
        return marker.join("HEAD").exists().then(|| (marker.clone(), marker));
    }
    let own = root.join(first_line(&marker)?.strip_prefix("gitdir: ")?).canonicalize().ok()?;
    // So would a `.git` file in an unpacked archive. A real worktree's directory points back at it, and a
    // submodule's is not itself called `.git`.
    let back = first_line(&own.join("gitdir")).map(|back| resolve(&own.join(back)));
    match first_line(&own.join("commondir")) {
        Some(common) => {
            let common = own.join(common).canonicalize().ok()?;
            let registered = own.parent() == Some(&common.join("worktrees")) && back == Some(marker);
            registered.then_some((own, common))
        }
        None => (!own.ends_with(".git") && own.join("HEAD").exists()).then(|| (own.clone(), own)),
    }
}

fn first_line(path: &Path) -> Option<String> {
    let mut text = String::new();
    open_regular(path)?.take(4096).read_to_string(&mut text).ok()?;
    Some(text.lines().next()?.trim().into())
}
