//! What can go wrong in the store, each with its remedy.

use memward_protocol::problem::Problem;
use rusqlite::ErrorCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The request was wrong; the database is well.
    #[error(transparent)]
    Refused(#[from] Problem),
    #[error("the disk that holds memward's data is full: free some space, and memory resumes by itself")]
    Full,
    #[error("the database cannot be written: check that its folder is writable and its disk has space")]
    Unwritable,
    #[error(
        "the database is damaged, or its key is the wrong one: run `memward daemon stop`, move data/ aside and \
         keep keys/; then run `memward import --own BACKUP`, or put back data/ and keys/ from a file backup"
    )]
    Damaged,
    #[error(
        "the database has format {format}, from a newer memward ({release}), and was left as it is: install that release again"
    )]
    TooNew { format: i64, release: String },
    #[error(
        "upgrading the database would have lost rows, so it was left as it was: install the earlier release again, and report this"
    )]
    UpgradeUndone,
    #[error("memory is locked: run `memward unlock`")]
    Locked,
    #[error("the administrator's policy requires a passphrase: run `memward key passphrase`")]
    NeedsPassphrase,
    /// Why the database cannot be opened.
    #[error("{0}")]
    NoKey(String),
    #[error("the database's key is being changed: try again in a moment")]
    Rotating,
    #[error("the daemon is stopping: try again")]
    Closed,
    #[error("the database failed ({0}): run `memward daemon stop` and try again")]
    Other(String),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) => Self::Unwritable,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged,
            // SQLite's own message can quote a value.
            Some(code) => Self::Other(format!("{code:?}")),
            None => Self::Other("a row could not be read".into()),
        }
    }
}

impl From<rusqlite_migration::Error> for StoreError {
    fn from(error: rusqlite_migration::Error) -> Self {
        match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Refused(problem) => problem,
            closed @ (StoreError::Locked | StoreError::NeedsPassphrase) => Self::locked(closed),
            fault => Self::unavailable(fault),
        }
    }
}

/// The same for a record that belongs to another project, so that a limited token cannot tell.
pub fn no_such_record() -> Problem {
    Problem::not_found("there is no record with that id: `memward search` lists them")
}
