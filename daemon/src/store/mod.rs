//! The encrypted database. All SQL is in this module, and text enters it only as `Redacted`.

mod audit;
mod batches;
mod changes;
mod claude_mem;
mod clock;
mod conversation;
mod erase;
mod error;
mod events;
mod exposure;
mod files;
mod forget_plan;
mod format;
mod given;
mod index;
mod key;
mod listing;
mod long_read;
mod marks;
mod merge;
mod migrate;
mod personal;
mod placing;
mod portable;
mod projects;
pub mod provider_keys;
mod records;
mod reindex;
mod repositories;
mod revisions;
mod rules;
mod scour;
mod shared_projects;
mod shared_records;
mod shared_turns;
mod spool;
mod state;
mod thread;
mod tombstones;
mod turns;
mod usage;
mod vectors;

pub use audit::AuditFilter;
pub use changes::{Author, Change, Subject};
pub use conversation::Direction;
pub use error::{StoreError, no_such_record};
pub use events::{Arrival, Filed};
pub use forget_plan::{Cause, ForgetPlan};
pub use given::Held;
pub use index::{Partition, Range};
pub use key::{Cipher, DatabaseKey};
pub use listing::Filter;
pub use personal::refuse_if_personal;
pub use projects::{ProjectId, Reach};
pub use shared_turns::TurnMerge;
pub use thread::Store;
pub use tombstones::Fingerprint;
pub use turns::{OpenTurns, SessionId, StoredTurn};
pub use usage::Usage;

use jiff::Timestamp;
use memward_memory::{record::RecordId, turn::TurnId};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row, config::DbConfig, types::Type};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Mutex};

pub type Result<T> = std::result::Result<T, StoreError>;

/// The connection, as the store's thread lends it to a job.
pub struct Db {
    connection: Connection,
    path: PathBuf,
    limit: Arc<Mutex<long_read::Limit>>,
    key: DatabaseKey,
}

impl Db {
    /// Opens the database, and brings it up to this release's format.
    pub fn open(path: &Path, key: DatabaseKey) -> Result<Self> {
        let db = Self::connect(path, key)?;
        db.refuse_a_later_format()?;
        // `auto_vacuum` must be chosen before the first table. Setting it later would write to the database.
        if db.value::<i64>("PRAGMA page_count", [])? == Some(0) {
            db.connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        }
        db.connection.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = 8388608;
             PRAGMA cache_size = -49152;
             PRAGMA temp_store = MEMORY;
             PRAGMA secure_delete = ON;",
        )?;
        // Without this, a statement with a bound LIMIT is planned again each time that it runs.
        db.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        db.connection.set_prepared_statement_cache_capacity(160);
        let db = db.migrate(path)?;
        db.connection.pragma_update(None, "foreign_keys", "ON")?;
        let _ = std::fs::remove_file(files::displaced_wal(path));
        Ok(db)
    }

    /// Connects without writing anything.
    fn connect(path: &Path, key: DatabaseKey) -> Result<Self> {
        Self::connect_with(path, key, OpenFlags::default())
    }

    fn connect_with(path: &Path, key: DatabaseKey, flags: OpenFlags) -> Result<Self> {
        // This VFS locks other processes out, and lets this one's connections share the WAL's index in memory.
        let mut connection = Connection::open_with_flags_and_vfs(path, flags, "unix-excl")?;
        // SQLite falls back on reading alone, and would keep to that after the folder is writable again.
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(StoreError::Unwritable);
        }
        connection.pragma_update(None, "cipher_log_level", "NONE")?;
        connection.key(None::<&str>, key.for_sqlcipher().as_bytes(), false)?;
        let limit = long_read::Limit::install(&mut connection)?;
        Ok(Self { connection, limit, path: path.into(), key })
    }

    pub fn key(&self) -> &DatabaseKey {
        &self.key
    }

    /// Runs `job` and undoes whatever it wrote. It cannot run inside a transaction.
    pub fn rehearse<T>(&self, job: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _rolled_back = self.connection.unchecked_transaction()?;
        job(self)
    }

    /// Returns how many rows the statement changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    /// The first column of the first row, if there is one and it is not NULL.
    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.one(sql, params, |row| row.get(0))?.flatten())
    }

    fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.connection.prepare_cached(sql)?.exists(params)?)
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| row.get(0))
    }

    fn record_ids(&self, sql: &str, params: impl Params) -> Result<Vec<RecordId>> {
        self.all(sql, params, |row| row.get(0).map(RecordId))
    }

    fn turn_ids(&self, sql: &str, params: impl Params) -> Result<Vec<TurnId>> {
        self.all(sql, params, |row| row.get(0).map(TurnId))
    }
}

fn unreadable(column: usize, cause: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(cause))
}

fn name_at<T: FromStr<Err = memward_protocol::UnknownName>>(row: &Row, column: usize) -> rusqlite::Result<T> {
    row.get_ref(column)?.as_str()?.parse().map_err(|cause| unreadable(column, cause))
}

fn optional_name_at<T: FromStr<Err = memward_protocol::UnknownName>>(
    row: &Row,
    column: usize,
) -> rusqlite::Result<Option<T>> {
    row.get_ref(column)?.as_str_or_null()?.map(str::parse).transpose().map_err(|cause| unreadable(column, cause))
}

fn json_at<T: serde::de::DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|cause| unreadable(column, cause))
}

fn time_at(row: &Row, column: usize) -> rusqlite::Result<Timestamp> {
    Timestamp::from_microsecond(row.get(column)?).map_err(|cause| unreadable(column, cause))
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys only")
}

/// SQLite counts in signed numbers.
fn sql_count(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
