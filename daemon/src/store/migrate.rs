//! Bringing a database up to this release's format.
//!
//! The steps are: copy the file, which is encrypted already; run the migrations in one transaction; compare the result
//! with the copy; remove the copy. A kill at any moment leaves the old format or the new, and the next start takes up
//! whatever steps are left. The store serves nothing until the copy is gone, so no copy outlives a `forget`.

use super::{Db, Result, StoreError};
use memward_config::owned;
use memward_protocol::version;
use rusqlite::config::DbConfig;
use rusqlite_migration::{M, Migrations};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const MIGRATIONS: &[M] = &[
    M::up(include_str!("../../migrations/0001_first.sql")),
    M::up(include_str!("../../migrations/0002_conversation.sql")),
];
const FORMAT: i64 = MIGRATIONS.len() as i64;

/// No migration may lose a row of these.
const KEPT_TABLES: &[&str] = &[
    "projects",
    "folders",
    "aliases",
    "sessions",
    "turns",
    "events",
    "batches",
    "provider_keys",
    "seen_events",
    "tombstones",
    "records",
    "bodies",
    "audit",
];

fn copy_of(database: &Path) -> PathBuf {
    database.with_extension("before-upgrade")
}

fn file_fault(cause: std::io::Error) -> StoreError {
    if cause.kind() == ErrorKind::StorageFull { StoreError::Full } else { StoreError::Unwritable }
}

fn sync_folder_of(file: &Path) -> std::io::Result<()> {
    fs::File::open(file.parent().unwrap_or(file))?.sync_all()
}

impl Db {
    fn format(&self) -> Result<i64> {
        Ok(self.value("PRAGMA user_version", [])?.unwrap_or(0))
    }

    pub(super) fn refuse_a_later_format(&self) -> Result<()> {
        let format = self.format()?;
        if format <= FORMAT {
            return Ok(());
        }
        // Closing would otherwise fold the WAL into the file.
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let release = self.state::<String>("migrated_by").ok().flatten();
        let later = release.filter(|release| version::is_newer(release, version::current()));
        Err(StoreError::TooNew { format, release: later.unwrap_or_else(|| "a later release".into()) })
    }

    pub(super) fn migrate(mut self, path: &Path) -> Result<Self> {
        let copy = copy_of(path);
        let format = self.format()?;
        if format > 0 && format < FORMAT {
            self.scour()?;
            make_copy(path, &copy).map_err(file_fault)?;
        }
        if !copy.exists() {
            self.run_migrations()?;
            return Ok(self);
        }
        if !self.migrates_with_all_rows_of(&copy)? {
            self.scour()?;
            drop(self);
            fs::rename(&copy, path).and_then(|()| sync_folder_of(path)).map_err(file_fault)?;
            return Err(StoreError::UpgradeUndone);
        }
        fs::remove_file(&copy).and_then(|()| sync_folder_of(path)).map_err(file_fault)?;
        // Reading the file for its copy has ended SQLite's lock on it, which only a new connection takes again.
        let key = self.key.clone();
        drop(self);
        Self::open(path, key)
    }

    fn run_migrations(&mut self) -> Result<()> {
        if self.format()? == FORMAT {
            return Ok(());
        }
        // With foreign keys on, rebuilding a table would delete every row that refers to it.
        self.connection.pragma_update(None, "foreign_keys", "OFF")?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut self.connection)?;
        self.set_state("migrated_by", version::current())
    }

    /// Counting decrypts nearly the whole file while hooks wait, so the copy is counted on a thread of its own.
    fn migrates_with_all_rows_of(&mut self, copy: &Path) -> Result<bool> {
        let key = self.key.clone();
        std::thread::scope(|scope| {
            let counting = scope.spawn(|| Self::connect(copy, key)?.row_counts());
            self.run_migrations()?;
            let after = self.row_counts()?;
            let before = counting.join().expect("counting does not panic")?;
            Ok(after.iter().zip(&before).all(|(after, before)| after >= before))
        })
    }

    fn row_counts(&self) -> Result<Vec<i64>> {
        let count = |table| Ok(self.value(&format!("SELECT count(*) FROM {table}"), [])?.unwrap_or(0));
        KEPT_TABLES.iter().map(count).collect()
    }
}

/// It runs only while the database still has its old format, so a copy that a kill cut short is simply made again.
fn make_copy(database: &Path, copy: &Path) -> std::io::Result<()> {
    let written = owned::copy(database, copy).and_then(|()| fs::File::open(copy)?.sync_all());
    if written.is_err() {
        // Half a copy would only take up the space that is short.
        let _ = fs::remove_file(copy);
    }
    written.and_then(|()| sync_folder_of(copy))
}
