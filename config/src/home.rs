//! The folder that holds everything of memward's.

use crate::owned::{self, FileError};
use memward_protocol::status::Service;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

memward_protocol::named_enum! {
    /// The two tokens that the client keeps. Hooks and MCP use `Agent`.
    TokenName, "token" { Agent = "agent", Admin = "admin" }
}

#[derive(Debug, thiserror::Error)]
pub enum HomeError {
    #[error("neither HOME nor MEMWARD_HOME is set: set one, so that memward can find its folder")]
    Unset,
    #[error("{0} must be an absolute path: a relative one would put memory inside a working tree")]
    Relative(&'static str),
    #[error("{} is too long a path to hold a Unix socket: set MEMWARD_HOME to a shorter one", .0.display())]
    TooLong(PathBuf),
}

impl Home {
    pub const VARIABLE: &str = "MEMWARD_HOME";
    /// The size of `sun_path` on macOS, less its terminator. Linux allows four more.
    const SOCKET_PATH_BYTES: usize = 103;

    /// HOME is the anchor, not the XDG variables, which some agents remove when they start an MCP server.
    pub fn locate() -> Result<Self, HomeError> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let (name, folder) = match variable(Self::VARIABLE) {
            Some(folder) => (Self::VARIABLE, folder),
            None => ("HOME", variable("HOME").ok_or(HomeError::Unset)?.join(".memward")),
        };
        let home = Self(folder);
        if home.0.is_relative() {
            Err(HomeError::Relative(name))
        } else if home.socket().as_os_str().len() > Self::SOCKET_PATH_BYTES {
            Err(HomeError::TooLong(home.0))
        } else {
            Ok(home)
        }
    }

    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn is_default(&self) -> bool {
        std::env::var_os("HOME").is_some_and(|home| self.0 == Path::new(&home).join(".memward"))
    }

    /// Makes the folders that are missing, and refuses any that another user could enter or have swapped.
    pub fn prepare(&self) -> Result<(), FileError> {
        owned::make_home(&self.0)?;
        self.folders().iter().try_for_each(|folder| owned::make_folder(folder))
    }

    pub fn folders(&self) -> [PathBuf; 5] {
        [self.data(), self.keys(), self.tokens(), self.run(), self.spool()]
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// Present while capture is paused. It is the client's, so that a pause holds while the daemon is down.
    pub fn pause_marker(&self) -> PathBuf {
        self.0.join("paused")
    }

    /// When each earlier pause began and ended, so that a transcript does not bring back what was kept out.
    pub fn past_pauses(&self) -> PathBuf {
        self.0.join("pauses")
    }

    /// Names the service that starts the daemon, if one does. The client then never starts one itself.
    pub fn service_marker(&self) -> PathBuf {
        self.0.join("service")
    }

    pub fn service(&self) -> Service {
        std::fs::read_to_string(self.service_marker()).ok().and_then(|name| name.parse().ok()).unwrap_or_default()
    }

    /// The home that the user's own daemon had, once a system service has taken over.
    pub fn before_system_service(&self) -> Self {
        Self(self.0.join("own"))
    }

    pub fn data(&self) -> PathBuf {
        self.0.join("data")
    }

    pub fn database(&self) -> PathBuf {
        self.data().join("memward.db")
    }

    /// The copy that a key rotation works on.
    pub fn rotating_database(&self) -> PathBuf {
        self.data().join("rotating.db")
    }

    pub fn keys(&self) -> PathBuf {
        self.0.join("keys")
    }

    pub fn database_key(&self) -> PathBuf {
        self.keys().join("database.json")
    }

    pub fn token_hashes(&self) -> PathBuf {
        self.keys().join("token-hashes.json")
    }

    pub fn spool_key(&self) -> PathBuf {
        self.keys().join("spool.pub")
    }

    pub fn listener_certificate(&self) -> PathBuf {
        self.keys().join("listener.pem")
    }

    pub fn listener_key(&self) -> PathBuf {
        self.keys().join("listener.key")
    }

    pub fn tokens(&self) -> PathBuf {
        self.0.join("tokens")
    }

    pub fn token(&self, name: TokenName) -> PathBuf {
        self.tokens().join(name.as_str())
    }

    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    pub fn socket(&self) -> PathBuf {
        self.run().join("daemon.sock")
    }

    /// The log, and the one before it.
    pub fn logs(&self) -> [PathBuf; 2] {
        ["daemon.log", "daemon.old.log"].map(|name| self.run().join(name))
    }

    pub fn daemon_lock(&self) -> PathBuf {
        self.run().join("daemon.lock")
    }

    /// Names the host whose daemon has the home open.
    pub fn host_claim(&self) -> PathBuf {
        self.run().join("host")
    }

    /// Held by the one client that is starting the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.run().join("start.lock")
    }

    /// Held by the one worker that runs Claude Code.
    pub fn worker_lock(&self) -> PathBuf {
        self.run().join("worker.lock")
    }

    /// Held by the one sync that is running.
    pub fn sync_lock(&self) -> PathBuf {
        self.run().join("sync.lock")
    }

    /// Held by the one background sync that waits for its turn.
    pub fn sync_queue_lock(&self) -> PathBuf {
        self.run().join("sync-queue.lock")
    }

    /// What the last sync observed. It is present while sync is on.
    pub fn sync_report(&self) -> PathBuf {
        self.0.join("sync.json")
    }

    /// Why the last sync failed, until one succeeds.
    pub fn sync_note(&self) -> PathBuf {
        self.run().join("sync-failing")
    }

    /// Why a hook last lost an event, until a session start has said so.
    pub fn loss_note(&self) -> PathBuf {
        self.run().join("lost")
    }

    /// A line for each payload that a hook could not read.
    pub fn unreadable_payloads(&self) -> PathBuf {
        self.run().join("unreadable")
    }

    /// Present from the moment that the daemon finds its database gone, until the user has been told.
    pub fn afresh_note(&self) -> PathBuf {
        self.run().join("afresh")
    }

    /// Hashes of the notices about an ignored AGENTS.md that the user has had.
    pub fn shadow_note(&self) -> PathBuf {
        self.run().join("told")
    }

    /// How far each running session's transcript, and each repository's history, has been read.
    pub fn bookmarks(&self) -> PathBuf {
        self.run().join("bookmarks")
    }

    /// Leads a browser to the viewer, until the link in it is used.
    pub fn viewer_link(&self) -> PathBuf {
        self.run().join("view.html")
    }

    pub fn spool(&self) -> PathBuf {
        self.0.join("spool")
    }

    /// Holds one [`Mount`](crate::Mount) for each project that has a container.
    pub fn containers(&self) -> PathBuf {
        self.0.join("containers")
    }
}

/// Where the system service's sockets are, each owned by the user that it serves.
pub const SYSTEM_SOCKETS: &str = "/run/memward";

/// Root's settings for one user's system service.
pub fn system_config(user: &str) -> PathBuf {
    format!("/etc/memward/users/{user}.toml").into()
}
