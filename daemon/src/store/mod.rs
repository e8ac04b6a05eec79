//! The encrypted database. All SQL is in this module, and text enters it only as `Redacted`.

mod audit;
mod batches;
mod erase;
mod error;
mod index;
mod key;
mod listing;
mod merge;
mod portable;
mod projects;
pub mod provider_keys;
mod records;
mod standing;
mod state;
mod thread;
mod turns;

pub use erase::Doomed;
pub use error::StoreError;
pub use index::Shelf;
pub use key::{Cipher, DatabaseKey};
pub use listing::{Filter, Head};
pub use memward_memory::model::batch::Batch;
pub use memward_memory::record::{Draft, Maker};
pub use memward_memory::turn::Turn;
pub use projects::{ProjectId, Reach};
pub use standing::Reader;
pub use thread::Store;
pub use turns::Arrival;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row, config::DbConfig, types::Type};
use rusqlite_migration::{M, Migrations};
use std::{path::Path, str::FromStr};

pub type Result<T> = std::result::Result<T, StoreError>;

const MIGRATIONS: &[M] = &[M::up(include_str!("../../migrations/0001_first.sql"))];

/// The connection, as the store's thread lends it to a job.
pub struct Db(Connection, DatabaseKey);

impl Db {
    pub fn open(path: &Path, key: DatabaseKey) -> Result<Self> {
        let mut connection = Connection::open(path)?;
        // SQLite falls back on reading alone, and would keep to that after the folder is writable again.
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(StoreError::Unwritable);
        }
        connection.pragma_update(None, "cipher_log_level", "NONE")?;
        connection.key(None::<&str>, key.for_sqlcipher().as_bytes(), false)?;
        // `auto_vacuum` must be chosen before the first table; setting it later would write to a database that
        // has not been read yet.
        if connection.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0))? == 0 {
            connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        }
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE;
             PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = 8388608;
             PRAGMA cache_size = -49152;
             PRAGMA temp_store = MEMORY;
             PRAGMA secure_delete = ON;
             PRAGMA foreign_keys = ON;",
        )?;
        // Or a statement with a bound LIMIT is planned again each time that it runs.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(128);
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
        Ok(Self(connection, key))
    }

    pub fn key(&self) -> &DatabaseKey {
        &self.1
    }

    /// Runs `job` and undoes whatever it wrote. It cannot run inside a transaction.
    pub fn rehearse<T>(&self, job: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _rolled_back = self.0.unchecked_transaction()?;
        job(self)
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    /// The first column of the first row, if there is one and it is not NULL.
    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.one(sql, params, |row| row.get(0))?.flatten())
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| row.get(0))
    }
}

fn unreadable(column: usize, cause: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(cause))
}

fn name_at<T: FromStr<Err = memward_protocol::UnknownName>>(row: &Row, column: usize) -> rusqlite::Result<T> {
    row.get_ref(column)?.as_str()?.parse().map_err(|cause| unreadable(column, cause))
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
