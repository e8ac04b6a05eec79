//! Keeps a home that several hosts mount open on only one of them.
//!
//! A Unix socket works only on the host that made it, and a network file system may keep each host's locks to itself. So
//! the daemon also writes its host's name into the home, and removes it when it ends. On a local disk the lock decides,
//! so that a crash and a new host name lock nobody out.

use crate::home::Home;
use crate::owned::{self, FileError};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error(
        "{home} is open on the host {host}, and only one host can have it open: run `memward daemon stop` there, or give \
         this host a memory of its own by setting MEMWARD_HOME to a local folder and running `memward setup`; if {host} is \
         switched off, delete {claim}"
    )]
    OpenElsewhere { home: String, host: String, claim: String },
    #[error(transparent)]
    File(#[from] FileError),
}

/// Says that this host has the home open, until it is dropped.
pub struct Claim {
    path: PathBuf,
    file: File,
}

fn this_host() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
}

/// The host that has claimed the home, if that is another one.
fn other_host(home: &Home) -> Option<String> {
    let named = String::from_utf8_lossy(&owned::read(&home.host_claim()).ok()??).into_owned();
    (named != this_host()).then_some(named)
}

fn open_elsewhere(home: &Home, host: &str) -> HostError {
    HostError::OpenElsewhere {
        home: home.root().display().to_string(),
        host: memward_protocol::text::one_line(host),
        claim: home.host_claim().display().to_string(),
    }
}

/// For a client, which must not hold the daemon's lock.
pub fn ensure_not_open_elsewhere(home: &Home) -> Result<(), HostError> {
    // A daemon that is starting has not written its name yet.
    match other_host(home).filter(|host| !host.is_empty()) {
        // A daemon that can be reached runs on this machine, whatever that is called by now.
        Some(_) if std::os::unix::net::UnixStream::connect(home.socket()).is_ok() => Ok(()),
        Some(host) if is_on_network(home.root()) || owned::is_claimed(&home.daemon_lock())? => {
            Err(open_elsewhere(home, &host))
        }
        _ => Ok(()),
    }
}

impl Claim {
    /// For a daemon that holds the lock.
    pub fn take(home: &Home) -> Result<Self, HostError> {
        let path = home.host_claim();
        let is_shared = is_on_network(home.root());
        let was_left_by_a_killed_daemon = path.exists() && (!is_shared || other_host(home).is_none());
        if was_left_by_a_killed_daemon {
            fs::remove_file(&path).map_err(owned::failed("remove", &path))?;
        }
        // Of two hosts that start at once, only one can make the file.
        let mut file = match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                return Err(open_elsewhere(home, &other_host(home).unwrap_or_default()));
            }
            made => made.map_err(owned::failed("write", &path))?,
        };
        let claim = Self { file: file.try_clone().map_err(owned::failed("write", &path))?, path };
        let written = file.write_all(this_host().as_bytes()).and_then(|()| file.sync_all());
        // A full disk must not keep the daemon from serving what it has. On a local one the lock is enough.
        if is_shared {
            written.map_err(owned::failed("write", &claim.path))?;
        }
        Ok(claim)
    }
}

impl Drop for Claim {
    /// A home that was replaced under the daemon may have its successor's claim by now.
    fn drop(&mut self) {
        if let (Ok(ours), Ok(present)) = (self.file.metadata(), self.path.metadata())
            && ours.ino() == present.ino()
        {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(target_os = "linux")]
fn is_on_network(folder: &Path) -> bool {
    /// The magic numbers of NFS, SMB, CIFS, SMB2, FUSE, 9P, OpenAFS, kAFS, Ceph, Lustre, GPFS and BeeGFS.
    const KINDS: [u32; 12] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x6573_5546,
        0x0102_1997,
        0x5346_414f,
        0x6b41_4653,
        0x00c3_6400,
        0x0bd0_0bd0,
        0x4750_4653,
        0x1983_0326,
    ];
    nix::sys::statfs::statfs(folder).is_ok_and(|found| KINDS.contains(&(found.filesystem_type().0 as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_network(folder: &Path) -> bool {
    nix::sys::statfs::statfs(folder).is_ok_and(|found| !matches!(found.filesystem_type_name(), "apfs" | "hfs"))
}
