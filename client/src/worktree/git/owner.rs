//! Whether a repository is the user's, by the rule of `safe.directory` in git-config(1).

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memward_config::paths::resolve;
use nix::unistd::Uid;

use super::GitDirectories;
use super::config::Config;

/// Anybody can put a `.git` in a folder that all may write, such as `/tmp`, above the folders of other users.
pub fn is_trusted(root: &Path, git: &GitDirectories) -> bool {
    [root, &root.join(".git"), &git.own].into_iter().all(is_own) || is_declared_safe(root)
}

fn is_own(path: &Path) -> bool {
    let Ok(found) = path.symlink_metadata() else { return false };
    let user = Uid::effective();
    found.uid() == user.as_raw() || (user.is_root() && env::var("SUDO_UID") == Ok(found.uid().to_string()))
}

fn is_declared_safe(root: &Path) -> bool {
    let mut is_safe = false;
    for value in Config::of_user().values("safe", "directory") {
        // An empty value takes back the earlier ones.
        is_safe = !value.is_empty() && (is_safe || names(value, root));
    }
    is_safe
}

fn names(value: &str, root: &Path) -> bool {
    let path = match (value.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(value),
    };
    match path.parent() {
        _ if !path.is_absolute() => value == "*",
        Some(parent) if path.ends_with("*") => root.starts_with(resolve(parent)),
        _ => resolve(&path) == root,
    }
}
