//! The folder that a container mounts: a way to the daemon, and a token that is held to one project.
//!
//! The way is a hard link to the daemon's socket. A mount of the socket itself would go dead when the daemon restarts,
//! and its folder holds the log and the viewer's link.

use crate::Home;
use crate::owned::{self, FileError};
use crate::paths::is_same_file;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Mount(PathBuf);

impl Mount {
    /// Where it is in a container. No variable names it, because some agents start an MCP server without any.
    pub const TARGET: &str = "/run/memward-host";

    pub fn in_container() -> Self {
        Self(Self::TARGET.into())
    }

    /// The mount that `home` uses, if this process runs in a container. Any home but the default one is a memory apart.
    pub fn used_by(home: &Home) -> Option<Self> {
        (Path::new(Self::TARGET).is_dir() && home.is_default()).then(Self::in_container)
    }

    pub fn on_host(home: &Home, name: &str) -> Self {
        Self(home.containers().join(name))
    }

    pub fn all_on_host(home: &Home) -> Vec<Self> {
        let entries = fs::read_dir(home.containers()).into_iter().flatten().flatten();
        entries.map(|entry| Self(entry.path())).filter(|mount| mount.0.is_dir()).collect()
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("daemon.sock")
    }

    /// Where a container mounts the system service's socket, which outlives its daemon and cannot be linked to.
    pub fn service_socket(&self) -> PathBuf {
        self.0.join("service.sock")
    }

    /// The times in which capture was paused on the host.
    pub fn pauses(&self) -> PathBuf {
        self.0.join("pauses")
    }

    pub fn token(&self) -> PathBuf {
        self.0.join("token")
    }

    /// Leads the mount to the socket that the daemon of `home` listens on now.
    pub fn link_socket(&self, home: &Home) -> Result<(), FileError> {
        owned::check_folder(&self.0)?;
        let link = self.socket();
        if is_same_file(&link, &home.socket()) {
            return Ok(());
        }
        let _ = fs::remove_file(&link);
        fs::hard_link(home.socket(), &link).map_err(owned::failed("create", &link))
    }
}
