//! Finding programs and folders through the environment.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The first program of this name on the `PATH`.
pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| is_executable(path))
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The path in an environment variable. An empty variable counts as unset.
pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder that a variable names, or else the one at `default` in the user's home.
pub(crate) fn folder(variable: &str, default: &str) -> Result<PathBuf> {
    match path_in(variable) {
        Some(folder) => Ok(folder),
        None => in_home(default),
    }
}

pub(crate) fn in_home(path: &str) -> Result<PathBuf> {
    Ok(env::home_dir().with_context(|| format!("cannot find ~/{path}: set HOME"))?.join(path))
}
