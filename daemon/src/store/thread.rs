//! The store's thread, and how jobs reach it.
//!
//! One thread owns the connection that writes, and serves short reads too. A reading connection that stayed open would
//! lose its whole page cache at every write and decrypt it again. `long_read` has the exception.

use super::files::Files;
use super::{Db, Result, StoreError};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use tokio::sync::{RwLock, oneshot, watch};

const WRITES_PER_COMMIT: usize = 64;
/// Each takes a blocking thread, and hooks need some of those for redaction.
const LONG_READS_AT_ONCE: u32 = 2;

/// Answers a write's caller once the fate of its commit is known.
type Answer = Box<dyn FnOnce(Result<()>)>;
/// Returns its answer, and the error if its changes must be undone.
type Write = Box<dyn FnOnce(&Db) -> (Answer, Result<()>) + Send>;

enum Job {
    Alone(Box<dyn FnOnce(&Db) + Send>),
    Write(Write),
    Close(oneshot::Sender<()>),
}

pub struct Store {
    /// The way to the thread, or why the store is closed.
    jobs: Mutex<Result<mpsc::Sender<Job>>>,
    failure: Arc<Mutex<Option<StoreError>>>,
    revision: watch::Sender<u64>,
    /// Reads that may be long are tried one at a time, so that a hook waits for one at most.
    pub(super) tries: tokio::sync::Mutex<()>,
    /// Each long read holds a share. Emptying the WAL and closing the file need all of it.
    pub(super) long_reads: Arc<RwLock<()>>,
}

impl Default for Store {
    fn default() -> Self {
        // It starts from the time, so that a restart is a change too.
        let revision = watch::Sender::new(jiff::Timestamp::now().as_microsecond().unsigned_abs());
        Self {
            jobs: Mutex::new(Err(StoreError::Closed)),
            failure: Arc::default(),
            revision,
            tries: Default::default(),
            long_reads: Arc::new(RwLock::with_max_readers((), LONG_READS_AT_ONCE)),
        }
    }
}

impl Store {
    fn jobs(&self) -> MutexGuard<'_, Result<mpsc::Sender<Job>>> {
        self.jobs.lock().expect("never held across a panic")
    }

    pub fn open(&self, db: Db) {
        let (jobs, queue) = mpsc::channel();
        let failure = Arc::clone(&self.failure);
        let revision = self.revision.clone();
        thread::spawn(move || serve(db, &queue, &failure, &revision));
        *self.jobs() = Ok(jobs);
        self.announce();
    }

    pub fn revisions(&self) -> watch::Receiver<u64> {
        self.revision.subscribe()
    }

    /// Wakes whoever waits for a change.
    pub fn announce(&self) {
        self.revision.send_modify(|revision| *revision += 1);
    }

    pub fn closed(&self) -> Option<StoreError> {
        self.jobs().as_ref().err().cloned()
    }

    /// `read`, for a thread that may block.
    pub fn read_blocking<T: Send + 'static>(&self, job: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        tokio::runtime::Handle::current().block_on(self.read(job))
    }

    /// Runs `job` outside any transaction: a read, or upkeep such as a checkpoint.
    pub async fn read<T: Send + 'static>(&self, job: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let failure = Arc::clone(&self.failure);
        self.ask(
            Job::Alone(Box::new(move |db| {
                drop(answer.send(guarded(|| job(db)).map_err(|error| note(&failure, error))))
            })),
            answered,
        )
        .await?
    }

    /// Runs `job` whole or not at all, and returns once it is on disk. Writes that wait together share one commit.
    pub async fn write<T: Send + 'static>(&self, job: impl FnOnce(&Db) -> Result<T> + Send + 'static) -> Result<T> {
        // Events wait in the spool instead, where restoring a backup does not take them away.
        if let Some(damaged @ StoreError::Damaged) = self.failure() {
            return Err(damaged);
        }
        let (answer, answered) = oneshot::channel();
        let write: Write = Box::new(move |db| {
            let outcome = guarded(|| job(db));
            let verdict = outcome.as_ref().map(drop).map_err(StoreError::clone);
            (Box::new(move |committed| drop(answer.send(outcome.and_then(|value| committed.map(|()| value))))), verdict)
        });
        self.ask(Job::Write(write), answered).await?
    }

    /// Has the thread check that its files are in place, as it does before every job.
    pub async fn look_at_files(&self) {
        let _ = self.read(|_| Ok(())).await;
    }

    /// Finishes the jobs already queued, then closes the file and drops its key. Later jobs fail with `why`.
    pub fn close_blocking(&self, why: StoreError) {
        let jobs = std::mem::replace(&mut *self.jobs(), Err(why));
        let _no_long_read = self.long_reads.blocking_write();
        let (answer, answered) = oneshot::channel();
        if jobs.is_ok_and(|jobs| jobs.send(Job::Close(answer)).is_ok()) {
            // An error would only say that the thread has ended, which is what is waited for.
            let _ = answered.blocking_recv();
            self.announce();
        }
    }

    /// The fault that the database has, if no commit has succeeded since, or if it is one that does not heal.
    pub fn failure(&self) -> Option<StoreError> {
        self.failure.lock().expect("never held across a panic").clone()
    }

    /// Damage that another connection found stops this one's writes too.
    pub(super) fn noted(&self, error: StoreError) -> StoreError {
        if matches!(error, StoreError::Damaged) { note(&self.failure, error) } else { error }
    }

    async fn ask<T>(&self, job: Job, answered: oneshot::Receiver<T>) -> Result<T> {
        self.jobs().clone()?.send(job).map_err(|_| StoreError::Closed)?;
        answered.await.map_err(|_| StoreError::Closed)
    }
}

/// A bug in one job must not take the store away from every other.
pub(super) fn guarded<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)).unwrap_or(Err(StoreError::Other("a bug".into())))
}

/// Returns the error to report. After a page has failed its check, SQLCipher gives plain I/O errors, which must not
/// hide the damage.
fn note(failure: &Mutex<Option<StoreError>>, error: StoreError) -> StoreError {
    let mut failure = failure.lock().expect("never held across a panic");
    match (&*failure, &error) {
        (_, StoreError::Refused(_)) => return error,
        (Some(StoreError::Damaged), _) => return StoreError::Damaged,
        (None, _) => crate::log::line(&error),
        (Some(_), _) => {}
    }
    failure.insert(error).clone()
}

fn serve(db: Db, queue: &mpsc::Receiver<Job>, failure: &Mutex<Option<StoreError>>, revision: &watch::Sender<u64>) {
    let Some(mut files) = Files::of(&db) else { std::process::exit(0) };
    let mut next = None;
    while let Some(job) = next.take().or_else(|| queue.recv().ok()) {
        files.exit_if_changed(&db);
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
                let changes = db.connection.total_changes();
                commit_together(&db, &mut files, [first].into_iter().chain(waiting).take(WRITES_PER_COMMIT), failure);
                if db.connection.total_changes() > changes {
                    revision.send_modify(|revision| *revision += 1);
                }
            }
            Job::Close(answer) => {
                drop(db);
                drop(files);
                let _ = answer.send(());
                return;
            }
        }
        files.note();
    }
}

fn commit_together(
    db: &Db,
    files: &mut Files,
    writes: impl Iterator<Item = Write>,
    failure: &Mutex<Option<StoreError>>,
) {
    let changes_before = db.connection.total_changes();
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
    let committed = group().map_err(|fault| note(failure, fault));
    match &committed {
        Ok(()) if db.connection.total_changes() > changes_before => {
            failure.lock().expect("never held across a panic").take_if(|fault| !matches!(fault, StoreError::Damaged));
        }
        Ok(()) => {}
        // It fails only where the transaction is gone already.
        Err(_) => drop(db.run("ROLLBACK", [])),
    }
    files.exit_if_moved(db);
    for answer in answers {
        answer(committed.clone());
    }
}
