//! Reads git's own files, since running git for each event would cost a hook more than all else.
//!
//! A repository may have come in an archive, so each of its files is taken as hostile.

mod config;
mod directories;
mod first_commit;
pub mod owner;
pub mod remote;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use memward_protocol::fingerprint;
use memward_protocol::project::Repository;

pub use directories::{GitDirectories, Marker, common_of_worktree, project_folder};

/// What tells the repository in the git directory `common` from any other.
pub fn identify(common: &Path) -> Repository {
    let mut repository = identify_without_git(common);
    repository.first_commit = first_commit::of(common, &repository);
    repository
}

/// The same without the first commit, for a repository on which git may not be run.
pub fn identify_without_git(common: &Path) -> Repository {
    Repository { remote: remote::of(common), first_commit: None, checkout: checkout(common) }
}

/// An inode's number is soon used again, so it only counts with the time of its birth. The device's number is left
/// out because it can change at a restart.
fn checkout(common: &Path) -> Option<String> {
    let directory = common.metadata().ok()?;
    let born = directory.created().ok()?.duration_since(UNIX_EPOCH).ok().filter(|born| !born.is_zero())?;
    Some(hex::encode(fingerprint(&[&directory.ino().to_string(), &born.as_nanos().to_string()])))
}
