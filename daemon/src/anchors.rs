//! What ties the daemon to its home. Once one of these is deleted or replaced, clients cannot reach or stop the daemon,
//! or its sandbox keeps it from the new folder. So it ends, and the next client starts another.

use memward_config::{Home, owned};
use memward_protocol::status::Trouble;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use zeroize::Zeroizing;

/// How often the daemon looks where the kernel tells it of no changes.
const POLL: Duration = Duration::from_millis(250);
/// Time for whoever is deleting or moving files to finish.
const SETTLING: Duration = Duration::from_millis(100);

/// A device and an inode.
type Identity = Option<(u64, u64)>;

fn identity(path: &Path) -> Identity {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

pub struct Anchors {
    home: Home,
    lock_and_data: [(PathBuf, Identity); 2],
    /// `None` if the socket is a service manager's.
    socket: Option<Identity>,
    keys: Identity,
    /// A hash of the key file that opens the database, once it is open.
    key_file: Mutex<Option<[u8; 16]>>,
}

impl Anchors {
    pub fn of(home: &Home, owns_socket: bool) -> Self {
        Self {
            lock_and_data: [home.daemon_lock(), home.data()].map(|path| (path.clone(), identity(&path))),
            socket: owns_socket.then(|| identity(&home.socket())),
            keys: identity(&home.keys()),
            key_file: Mutex::new(None),
            home: home.clone(),
        }
    }

    pub fn owns_socket(&self) -> bool {
        self.socket.is_some_and(|socket| socket == identity(&self.home.socket()))
    }

    /// While the key file is lost, the daemon has the only copy of the key, and stays for as long as it can be reached.
    pub fn have_moved(&self) -> bool {
        self.lock_and_data.iter().any(|(path, known)| identity(path) != *known)
            || (self.socket.is_some() && !self.owns_socket())
            || (identity(&self.home.keys()) != self.keys && self.trouble().is_none())
    }

    /// Call it whenever the key file is known to be the right one.
    pub fn note_key_file(&self) {
        *self.key_file.lock().expect("never held across a panic") = self.hash_of_key_file();
    }

    fn hash_of_key_file(&self) -> Option<[u8; 16]> {
        let bytes = Zeroizing::new(owned::read(&self.home.database_key()).ok()??);
        Some(memward_protocol::fingerprint(&[std::str::from_utf8(&bytes).ok()?]))
    }

    pub fn trouble(&self) -> Option<Trouble> {
        let known = (*self.key_file.lock().expect("never held across a panic"))?;
        (self.hash_of_key_file() != Some(known)).then(|| {
            Trouble::new(format_args!(
                "{} is gone or has changed, and the next daemon may not open the database: put it back, or run \
                 `memward export --all-projects --protect --output FILE` now",
                self.home.database_key().display()
            ))
        })
    }

    /// Returns a moment after something in the home may have been deleted, moved or replaced.
    pub async fn next_change(&self, changes: &Option<Changes>) {
        match changes {
            Some(changes) => changes.next().await,
            None => tokio::time::sleep(POLL).await,
        }
        tokio::time::sleep(SETTLING).await;
    }
}

/// The kernel's notices about the home's folders, with which an idle daemon needs no timer.
#[cfg(target_os = "linux")]
pub struct Changes(tokio::net::unix::pipe::Receiver);

#[cfg(not(target_os = "linux"))]
pub enum Changes {}

#[cfg(target_os = "linux")]
impl Changes {
    /// Returns `None` if the user has used up their watches.
    pub fn of(home: &Home) -> Option<Self> {
        use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify};
        let watcher = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?;
        for folder in [home.root().into(), home.data(), home.keys(), home.run()] {
            watcher.add_watch(&folder, Flags::IN_DELETE | Flags::IN_MOVE | Flags::IN_MOVE_SELF).ok()?;
        }
        tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(watcher.into()).ok().map(Self)
    }

    async fn next(&self) {
        let mut notices = [0; 4096];
        while self.0.readable().await.is_ok() && self.0.try_read(&mut notices).is_err() {}
    }
}

#[cfg(not(target_os = "linux"))]
impl Changes {
    pub fn of(_: &Home) -> Option<Self> {
        None
    }

    async fn next(&self) {}
}
