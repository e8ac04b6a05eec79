//! Notices when the database's files are deleted, moved or written over while they are open.
//!
//! SQLite would go on writing to files that no path leads to, and what it acknowledged would be gone at the next start.
//! The sandbox ties the daemon to the folders that it started with, so it cannot open the new ones. It ends as if it
//! were killed, and the next client starts another.

use super::Db;
use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const PAGE_BYTES: usize = 4096;

/// A file as it was at one moment.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    identity: (u64, u64),
    size: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(file: Metadata) -> Self {
        Self { identity: (file.dev(), file.ino()), size: file.len(), modified: file.modified().ok() }
    }

    fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(Self::of)
    }
}

/// The database and its WAL, as the last job left them.
pub(super) struct Files {
    database: PathBuf,
    wal: PathBuf,
    /// Closing any handle of the database ends SQLite's lock on it, so this one must outlive the connection.
    handle: File,
    database_stamp: Option<Stamp>,
    wal_stamp: Option<Stamp>,
    first_page: Vec<u8>,
}

impl Files {
    /// Returns `None` if the database's file is gone already.
    pub fn of(db: &Db) -> Option<Self> {
        let database = db.path.clone();
        let mut files = Self {
            wal: database.with_extension("db-wal"),
            handle: File::open(&database).ok()?,
            database,
            database_stamp: None,
            wal_stamp: None,
            first_page: Vec::new(),
        };
        files.note();
        Some(files)
    }

    /// Call it after each job, whose own writes are no displacement.
    pub fn note(&mut self) {
        let stamp = self.handle.metadata().ok().map(Stamp::of);
        if stamp != self.database_stamp {
            self.first_page = first_page(&self.handle);
            self.database_stamp = stamp;
        }
        let wal = Stamp::at(&self.wal);
        if self.wal_stamp.is_none() || identity(wal) == identity(self.wal_stamp) {
            self.wal_stamp = wal;
        }
    }

    /// Call it between jobs.
    pub fn exit_if_changed(&self, db: &Db) {
        if Stamp::at(&self.database) != self.database_stamp || Stamp::at(&self.wal) != self.wal_stamp {
            self.exit(db);
        }
    }

    /// Call it after a commit, and before anybody is told of that.
    pub fn exit_if_moved(&mut self, db: &Db) {
        self.note();
        self.exit_if_changed(db);
    }

    /// Closing the connection could write the WAL into a database that it does not belong to, or delete another's WAL.
    fn exit(&self, db: &Db) -> ! {
        let database = Stamp::at(&self.database);
        let wal = Stamp::at(&self.wal);
        let is_same_file = identity(database) == identity(self.database_stamp);
        let is_twin = database.map(|stamp| stamp.size) == self.database_stamp.map(|stamp| stamp.size)
            && self.first_page_now(is_same_file) == self.first_page;
        if wal.is_none() && is_same_file && is_twin {
            // Only the WAL is gone, and what it held can still be saved through the open handle.
            let _ = db.checkpoint();
        } else if wal == self.wal_stamp && !is_twin {
            // The next start would apply this WAL to another database, and damage it.
            if is_same_file || db.checkpoint().is_err() {
                let _ = std::fs::rename(&self.wal, displaced_wal(&self.database));
            }
        }
        crate::log::line_to_stderr(
            "the database's files were moved or replaced: ending, so that a new daemon opens them",
        );
        std::process::exit(0)
    }

    fn first_page_now(&self, is_same_file: bool) -> Vec<u8> {
        if is_same_file {
            return first_page(&self.handle);
        }
        File::open(&self.database).map(|file| first_page(&file)).unwrap_or_default()
    }
}

/// A WAL that was set aside. It is kept only until a database opens without it, so that it outlives no `forget`.
pub(super) fn displaced_wal(database: &Path) -> PathBuf {
    database.with_extension("displaced-wal")
}

fn identity(stamp: Option<Stamp>) -> Option<(u64, u64)> {
    stamp.map(|stamp| stamp.identity)
}

/// Each write of a page encrypts it with a new IV, so two files with one first page are almost always copies.
fn first_page(file: &File) -> Vec<u8> {
    let mut page = vec![0; PAGE_BYTES];
    let length = file.read_at(&mut page, 0).unwrap_or(0);
    page.truncate(length);
    page
}

impl Db {
    fn checkpoint(&self) -> super::Result<()> {
        self.all("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).map(drop)
    }
}
