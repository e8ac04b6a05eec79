//! Files and folders that belong to this user and that nobody else can open.

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{Pid, Uid};
use nix::{errno::Errno, libc};
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot {action} {}: {cause}: {}", path.display(), remedy(cause))]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} belongs to another user (uid {owner}): use a folder of your own, or have it given back with chown", path.display())]
    Foreign { path: PathBuf, owner: u32 },
    #[error("{path} is open to other users: run `chmod go-rwx {path}`", path = .0.display())]
    Open(PathBuf),
    #[error("{} is a symbolic link or a special file: put the real {} in its place", .0.display(), .1)]
    Swapped(PathBuf, &'static str),
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some disk space",
        ErrorKind::ReadOnlyFilesystem => "make the file system writable",
        _ => "check that the path exists and is yours",
    }
}

pub fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> FileError {
    move |cause| FileError::Io { action, path: path.into(), cause }
}

fn check_access(path: &Path, found: &Metadata) -> Result<(), FileError> {
    if found.uid() != Uid::effective().as_raw() {
        Err(FileError::Foreign { path: path.into(), owner: found.uid() })
    } else if found.mode() & 0o077 != 0 {
        Err(FileError::Open(path.into()))
    } else {
        Ok(())
    }
}

/// The home itself may be a link to another disk. A home that the user made by hand for `config.toml` has their
/// umask's mode and no secret yet, so it is closed rather than refused.
pub(crate) fn make_home(path: &Path) -> Result<(), FileError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(failed("create", path))?;
    match check_access(path, &fs::metadata(path).map_err(failed("inspect", path))?) {
        Err(FileError::Open(_)) if !path.join("keys").exists() => {
            fs::set_permissions(path, Permissions::from_mode(0o700)).map_err(failed("close", path))
        }
        outcome => outcome,
    }
}

pub fn make_folder(path: &Path) -> Result<(), FileError> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(failed("create", path)(cause)),
        _ => check_folder(path),
    }
}

pub fn check_folder(path: &Path) -> Result<(), FileError> {
    let found = fs::symlink_metadata(path).map_err(failed("inspect", path))?;
    if found.is_dir() { check_access(path, &found) } else { Err(FileError::Swapped(path.into(), "folder")) }
}

/// Checks the open file, not its path, so that a swap between the check and the use gains nothing.
fn open_with(options: &mut OpenOptions, path: &Path) -> Result<File, FileError> {
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
    let file =
        options.mode(0o600).custom_flags(flags.bits()).open(path).map_err(|cause| match cause.raw_os_error() {
            Some(libc::ELOOP) => FileError::Swapped(path.into(), "file"),
            _ => failed("open", path)(cause),
        })?;
    let found = file.metadata().map_err(failed("inspect", path))?;
    if !found.is_file() {
        return Err(FileError::Swapped(path.into(), "file"));
    }
    check_access(path, &found).map(|()| file)
}

/// `None` if there is no such file.
pub fn open(path: &Path) -> Result<Option<File>, FileError> {
    match open_with(OpenOptions::new().read(true), path) {
        Err(FileError::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>, FileError> {
    let Some(mut file) = open(path)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(failed("read", path))?;
    Ok(Some(bytes))
}

const DRAFT: &str = ".draft-";

/// Removes what a `write` that was killed left in a folder that nobody else is writing.
pub fn remove_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Replaces the file whole or not at all, and returns once that is on disk.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let folder = path.parent().unwrap_or(Path::new("/"));
    let replace = || {
        let mut draft = tempfile::NamedTempFile::with_prefix_in(DRAFT, folder)?;
        draft.as_file_mut().write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        File::open(folder)?.sync_all()
    };
    replace().map_err(failed("write", path))
}

/// Copies a file's bytes. `fs::copy` would also set the copy's mode, which the daemon's sandbox forbids.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut copy = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(to)?;
    io::copy(&mut File::open(from)?, &mut copy).map(drop)
}

/// An exclusive lock that lasts until the file is dropped or the process ends. `None` if another process has it.
pub fn try_lock(path: &Path) -> Result<Option<File>, FileError> {
    let file = open_with(OpenOptions::new().write(true).create(true), path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(failed("lock", path)(cause)),
    }
}

pub fn append(path: &Path) -> Result<File, FileError> {
    open_with(OpenOptions::new().append(true).create(true), path)
}

/// Like `try_lock`, but of the kind whose holder `claimant` can name. A process loses it on closing the file by any
/// handle, so the holder must not ask.
pub fn try_claim(path: &Path) -> Result<Option<File>, FileError> {
    let file = open_with(OpenOptions::new().write(true).create(true), path)?;
    match fcntl(&file, FcntlArg::F_SETLK(&whole_file())) {
        Ok(_) => Ok(Some(file)),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
        Err(cause) => Err(failed("lock", path)(cause.into())),
    }
}

/// The process that holds the claim, by the kernel's word.
pub fn claimant(path: &Path) -> Result<Option<Pid>, FileError> {
    // Zero stands for a holder in another pid namespace. As a target it would mean our own group.
    Ok(claim_on(path)?.filter(|lock| lock.l_pid > 0).map(|lock| Pid::from_raw(lock.l_pid)))
}

/// Whether anybody holds the claim, on whatever host.
pub fn is_claimed(path: &Path) -> Result<bool, FileError> {
    Ok(claim_on(path)?.is_some())
}

fn claim_on(path: &Path) -> Result<Option<libc::flock>, FileError> {
    let Some(file) = open(path)? else { return Ok(None) };
    let mut lock = whole_file();
    fcntl(&file, FcntlArg::F_GETLK(&mut lock)).map_err(|cause| failed("inspect", path)(cause.into()))?;
    Ok((lock.l_type != libc::F_UNLCK as libc::c_short).then_some(lock))
}

fn whole_file() -> libc::flock {
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 }
}
