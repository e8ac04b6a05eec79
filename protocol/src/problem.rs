//! Errors as RFC 9457 problem documents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The cause and the remedy. It never repeats captured or stored text.
    pub detail: String,
}

impl Problem {
    pub const MEDIA_TYPE: &str = "application/problem+json";

    fn new(status: u16, title: &str, detail: impl ToString) -> Self {
        Self { kind: "about:blank".into(), title: title.into(), status, detail: detail.to_string() }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(400, "Bad Request", detail)
    }

    pub fn unauthorized(detail: impl ToString) -> Self {
        Self::new(401, "Unauthorized", detail)
    }

    pub fn forbidden(detail: impl ToString) -> Self {
        Self::new(403, "Forbidden", detail)
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::new(404, "Not Found", detail)
    }

    pub fn wrong_method(detail: impl ToString) -> Self {
        Self::new(405, "Method Not Allowed", detail)
    }

    pub fn too_slow(detail: impl ToString) -> Self {
        Self::new(408, "Request Timeout", detail)
    }

    pub fn conflict(detail: impl ToString) -> Self {
        Self::new(409, "Conflict", detail)
    }

    pub fn too_large(detail: impl ToString) -> Self {
        Self::new(413, "Content Too Large", detail)
    }

    pub fn locked(detail: impl ToString) -> Self {
        Self::new(423, "Locked", detail)
    }

    pub fn too_many(detail: impl ToString) -> Self {
        Self::new(429, "Too Many Requests", detail)
    }

    pub fn unavailable(detail: impl ToString) -> Self {
        Self::new(503, "Service Unavailable", detail)
    }
}
