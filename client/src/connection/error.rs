//! Why a call to the daemon failed.

use memward_config::owned;
use memward_protocol::problem::Problem;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Refused(#[from] Problem),
    #[error("the daemon does not answer: run `memward daemon stop`, and it starts afresh")]
    Silent,
    #[error("the daemon closed the connection: try again, then run `memward doctor`")]
    HungUp,
    #[error(
        "another user (uid {0}) is listening on memward's socket, so nothing was sent: remove {1} and check who can write there"
    )]
    Stranger(u32, String),
    #[error("{0}")]
    Unreachable(String),
}

impl ApiError {
    /// The message names the cause and the remedy.
    pub(super) fn unreachable(message: impl Into<String>) -> Self {
        Self::Unreachable(message.into())
    }

    /// Whether the daemon answered, with this HTTP status.
    pub fn has_status(&self, status: hyper::StatusCode) -> bool {
        matches!(self, Self::Refused(problem) if problem.status == status.as_u16())
    }
}

impl From<owned::FileError> for ApiError {
    fn from(error: owned::FileError) -> Self {
        Self::Unreachable(error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, ApiError>;
