//! Reads that can take long, such as a filtered search or the list of what a `forget` would take.
//!
//! Most are quick, and quickest on the store's own connection, whose pages are decrypted already. So each is tried
//! there for a moment. One that needs longer starts again on a connection and a thread of its own, where no hook waits.

use super::thread::guarded;
use super::{DatabaseKey, Db, Result, Store, StoreError};
use rusqlite::{Connection, OpenFlags, config::DbConfig};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const LONGEST_TRY: Duration = Duration::from_millis(60);
/// SQLite asks whether to go on after this many instructions of a statement.
const INSTRUCTIONS_PER_CHECK: i32 = 200;

impl Store {
    /// Runs `job`, which must only read, without holding up other jobs. It may run twice.
    pub async fn read_long<T: Send + 'static>(&self, job: impl Fn(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        let attempt = move |db: &Db| match db.briefly(&job)? {
            Some(answer) => Ok(ControlFlow::Break(answer)),
            None => Ok(ControlFlow::Continue(job)),
        };
        let only_try = self.tries.lock().await;
        let job = match self.read(attempt).await? {
            ControlFlow::Break(answer) => return Ok(answer),
            ControlFlow::Continue(job) => job,
        };
        drop(only_try);

        let permit = Arc::clone(&self.long_reads).read_owned().await;
        let (path, key) = self.read(|db| Ok((db.path.clone(), db.key.clone()))).await?;
        let read = move || {
            let answer = guarded(|| Db::for_reading(&path, key)?.rehearse(job));
            drop(permit);
            answer
        };
        tokio::task::spawn_blocking(read).await.map_err(|_| StoreError::Closed)?.map_err(|error| self.noted(error))
    }
}

/// When a connection's statements are to be cut off, and whether one was.
#[derive(Default)]
pub(super) struct Limit {
    deadline: Option<Instant>,
    was_reached: bool,
}

impl Limit {
    pub(super) fn install(connection: &mut Connection) -> Result<Arc<Mutex<Self>>> {
        let limit = Arc::new(Mutex::new(Self::default()));
        let shared = Arc::clone(&limit);
        let is_reached = move || {
            let mut limit = shared.lock().expect("never held across a panic");
            limit.was_reached = limit.deadline.is_some_and(|deadline| Instant::now() > deadline);
            limit.was_reached
        };
        connection.progress_handler(INSTRUCTIONS_PER_CHECK, Some(is_reached))?;
        Ok(limit)
    }
}

impl Db {
    /// Returns `None` if the job had to be cut off.
    fn briefly<T>(&self, job: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        let limit = || self.limit.lock().expect("never held across a panic");
        limit().deadline = Some(Instant::now() + LONGEST_TRY);
        let answer = guarded(|| job(self));
        let Limit { was_reached, .. } = std::mem::take(&mut *limit());
        if was_reached { Ok(None) } else { answer.map(Some) }
    }

    fn for_reading(path: &Path, key: DatabaseKey) -> Result<Self> {
        // A connection that was opened read-only would not share the process's lock.
        let db = Self::connect_with(path, key, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
        db.connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -8192; PRAGMA temp_store = MEMORY")?;
        db.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(db)
    }
}
