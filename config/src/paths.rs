//! Looking at paths that memward does not own.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

/// `path` without links or dots, as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let existing =
        path.ancestors().find_map(|start| Some((start.canonicalize().ok()?, path.strip_prefix(start).ok()?)));
    let Some((mut resolved, rest)) = existing else { return path.into() };
    for part in rest.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
    }
    resolved
}

/// Opens a regular file. It never blocks on a FIFO, and never reads a device.
pub fn open_regular(path: &Path) -> Option<File> {
    let file = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY).open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

/// Whether both paths lead to one file, by whatever links, mounts or letter case.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

/// Whether `path` lies in `folder`. Both must be resolved. Another letter case names the same folder, unless the file
/// system shows that there are two.
pub fn lies_in(path: &Path, folder: &Path) -> bool {
    if path.starts_with(folder) {
        return true;
    }
    let start = PathBuf::from_iter(path.components().take(folder.components().count()));
    let lower_case = |path: &Path| path.to_string_lossy().to_lowercase();
    lower_case(&start) == lower_case(folder) && (is_same_file(&start, folder) || !start.exists() || !folder.exists())
}
