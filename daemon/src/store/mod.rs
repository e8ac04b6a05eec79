//! The encrypted database. All SQL is in this module, and text enters it only as `Redacted`.
//!
//! One thread owns the one connection. A second, reading connection would lose its whole page cache at every
//! write and decrypt it again, and could hold the WAL open against `forget`.

mod batches;
mod erase;
mod error;
mod index;
mod listing;
mod projects;
mod records;
mod standing;
mod state;
mod turns;

pub use batches::Batch;
pub use error::StoreError;
pub use index::{Posting, Shelf};
pub use listing::{Filter, Head};
pub use projects::{ProjectId, Reach};
pub use records::{Draft, Maker};
pub use standing::Reader;
pub use turns::{Arrival, Step, Turn};

use crate::keys::DatabaseKey;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row, types::Type};
use rusqlite_migration::{M, Migrations};
use std::sync::{Arc, Mutex, mpsc};
use std::{path::Path, str::FromStr, thread};
use tokio::sync::oneshot;

pub type Result<T> = std::result::Result<T, StoreError>;

const MIGRATIONS: &[M] = &[M::up(include_str!("../../migrations/0001_first.sql"))];
const WRITES_PER_COMMIT: usize = 64;

/// The connection, as the store's thread lends it to a job.
pub struct Db(Connection);

impl Db {
    pub fn open(path: &Path, key: &DatabaseKey) -> Result<Self> {
        let mut connection = Connection::open(path)?;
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
        connection.set_prepared_statement_cache_capacity(128);
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
        Ok(Self(connection))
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

/// Answers a write's caller once the fate of its commit is known.
type Answer = Box<dyn FnOnce(Result<()>)>;
/// Returns its answer, and the error if its changes must be undone.
type Write = Box<dyn FnOnce(&Db) -> (Answer, Result<()>) + Send>;

enum Job {
    Alone(Box<dyn FnOnce(&Db) + Send>),
    Write(Write),
    Close(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    failure: Arc<Mutex<Option<StoreError>>>,
}

impl Store {
    pub fn start(db: Db) -> Self {
        let (jobs, queue) = mpsc::channel();
        let failure = Arc::default();
        let noted = Arc::clone(&failure);
        thread::spawn(move || serve(db, &queue, &noted));
        Self { jobs, failure }
    }

    /// Runs `job` outside any transaction: a read, or upkeep such as a checkpoint.
    pub async fn read<T: Send + 'static>(&self, job: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let failure = Arc::clone(&self.failure);
        self.ask(
            Job::Alone(Box::new(move |db| {
                drop(answer.send(guarded(|| job(db)).inspect_err(|error| note(&failure, error))))
            })),
            answered,
        )
        .await?
    }

    /// Runs `job` whole or not at all, and returns once it is on disk. Writes that wait together share one commit.
    pub async fn write<T: Send + 'static>(&self, job: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let write: Write = Box::new(move |db| {
            let outcome = guarded(|| job(db));
            let verdict = outcome.as_ref().map(drop).map_err(StoreError::clone);
            (Box::new(move |committed| drop(answer.send(outcome.and_then(|value| committed.map(|()| value))))), verdict)
        });
        self.ask(Job::Write(write), answered).await?
    }

    /// Finishes the jobs already queued, then closes the file. Later jobs fail.
    pub async fn close(&self) {
        let (answer, answered) = oneshot::channel();
        // An error only says that it was closed before.
        let _ = self.ask(Job::Close(answer), answered).await;
    }

    /// The fault that the database has, if no commit has succeeded since, or if it is one that does not heal.
    pub fn failure(&self) -> Option<StoreError> {
        self.failure.lock().expect("never held across a panic").clone()
    }

    async fn ask<T>(&self, job: Job, answered: oneshot::Receiver<T>) -> Result<T> {
        self.jobs.send(job).map_err(|_| StoreError::Closed)?;
        answered.await.map_err(|_| StoreError::Closed)
    }
}

/// A bug in one job must not take the store away from every other.
fn guarded<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)).unwrap_or(Err(StoreError::Other("a bug".into())))
}

fn note(failure: &Mutex<Option<StoreError>>, error: &StoreError) {
    if !matches!(error, StoreError::Refused(_)) {
        *failure.lock().expect("never held across a panic") = Some(error.clone());
    }
}

fn serve(db: Db, queue: &mpsc::Receiver<Job>, failure: &Mutex<Option<StoreError>>) {
    let mut next = None;
    while let Some(job) = next.take().or_else(|| queue.recv().ok()) {
        match job {
            Job::Alone(job) => job(&db),
            Job::Write(first) => {
                let waiting = std::iter::from_fn(|| match queue.try_recv().ok()? {
                    Job::Write(write) => Some(write),
                    other => {
                        next = Some(other);
                        None
                    }
                });
                commit_together(&db, [first].into_iter().chain(waiting).take(WRITES_PER_COMMIT), failure);
            }
            Job::Close(answer) => {
                drop(db);
                let _ = answer.send(());
                return;
            }
        }
    }
}

fn commit_together(db: &Db, writes: impl Iterator<Item = Write>, failure: &Mutex<Option<StoreError>>) {
    let changes_before = db.0.total_changes();
    let mut answers = Vec::new();
    let group = || {
        db.run("BEGIN", [])?;
        for write in writes {
            db.run("SAVEPOINT job", [])?;
            let (answer, verdict) = write(db);
            answers.push(answer);
            match verdict {
                Ok(()) => {}
                Err(StoreError::Refused(_)) => drop(db.run("ROLLBACK TO job", [])?),
                // After a full disk or an I/O error SQLite may already have undone the whole transaction.
                Err(fault) => return Err(fault),
            }
            db.run("RELEASE job", [])?;
        }
        db.run("COMMIT", []).map(drop)
    };
    let committed = group();
    match &committed {
        Ok(()) if db.0.total_changes() > changes_before => {
            failure.lock().expect("never held across a panic").take_if(|fault| !matches!(fault, StoreError::Damaged));
        }
        Ok(()) => {}
        Err(fault) => {
            // It fails only where the transaction is gone already.
            let _ = db.run("ROLLBACK", []);
            note(failure, fault);
        }
    }
    answers.into_iter().for_each(|answer| answer(committed.clone()));
}
