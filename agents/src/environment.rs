//! Finding programs and folders through the environment.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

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

/// The path by which this program is known, without following links. A package manager keeps the link while it moves the
/// file to each new version's folder. A link on the `PATH` comes first, and then the name that the program was run by.
pub fn stable_program() -> io::Result<PathBuf> {
    let file = env::current_exe()?;
    let name = file.file_name().unwrap_or_default();
    let on_path = env::var_os("PATH").unwrap_or_default();
    let mut names = Vec::from_iter(
        env::split_paths(&on_path).filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)),
    );
    names.extend(env::args_os().next().and_then(|invoked| std::path::absolute(invoked).ok()));
    let resolved = file.canonicalize()?;
    let is_link_to_it = |name: &PathBuf| {
        *name != resolved
            && name.file_name() == file.file_name()
            && name.canonicalize().is_ok_and(|target| target == resolved)
    };
    Ok(names.into_iter().find(is_link_to_it).unwrap_or(file))
}
