//! A segment is one file of changes. It is never altered, and segments may be applied in any order and any number of times.

use super::coverage::Range;
use jiff::Timestamp;
use memward_protocol::sync::Batch;
use serde::{Deserialize, Serialize};

/// A release that adds to a batch must raise this, or an earlier one would lose the addition in writing a segment anew.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Segment {
    format: u32,
    pub author: Author,
    pub written_at: Timestamp,
    /// The parts of the author's feed that it holds.
    pub covers: Vec<Range>,
    pub batches: Vec<Batch>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Author {
    /// Each setup draws a new one.
    pub id: String,
    /// A hash of the host's name and the home's path. It tells a home from its clone, which has the same id.
    pub home: String,
    /// The host's name.
    pub name: String,
}

/// The segment is authentic, and a later release wrote it.
pub struct LaterFormat;

impl Segment {
    pub fn new(author: Author, covers: Vec<Range>, batches: Vec<Batch>) -> Self {
        Self { format: FORMAT, author, written_at: Timestamp::now(), covers, batches }
    }

    pub fn parse(plain: &[u8]) -> Result<Self, LaterFormat> {
        serde_json::from_slice(plain).ok().filter(|segment: &Self| segment.format == FORMAT).ok_or(LaterFormat)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a segment has string keys only")
    }
}

/// Two files with one digest hold the same segment.
pub fn digest(plain: &[u8]) -> String {
    hex::encode(&ring::digest::digest(&ring::digest::SHA256, plain).as_ref()[..12])
}
