//! What a machine must remember between syncs. The daemon keeps it in the encrypted store, so the keys are never in the
//! clear, and a store that is put back from a file backup brings the state that belongs to it.

use super::coverage::{self, Range};
use super::folder::{Kind, Stamp};
use super::keys::{Key, KeyFault, PassphraseHash};
use super::segment::Author;
use crate::connection::Api;
use anyhow::{Context, Result};
use jiff::Timestamp;
use memward_protocol::sync::SyncState;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct State {
    pub folder: PathBuf,
    pub passphrase: PassphraseHash,
    /// This machine writes with the first.
    pub keys: Vec<Key>,
    /// Key files that did not open, by their digest, so that each costs scrypt only once.
    pub refused_keys: BTreeMap<String, KeyFault>,
    pub own: OwnFeed,
    /// The daemon's count of erasures when the folder was last cleared of forgotten text.
    pub erasures: Option<i64>,
    /// The authentic files in the folder, by name.
    pub files: BTreeMap<String, KnownFile>,
    /// The latest word from each author, by id.
    pub heard: BTreeMap<String, Heard>,
}

/// How far this machine's changes have been written to the folder.
#[derive(Serialize, Deserialize)]
pub struct OwnFeed {
    pub author_id: String,
    /// Whether all that the store held at setup has been written.
    pub has_joined: bool,
    /// The feed has been read up to here.
    pub read: i64,
    /// The last segment ends here. It lags behind `read` while the feed has nothing to write.
    pub written: i64,
}

impl OwnFeed {
    pub fn new() -> Self {
        let author_id = hex::encode(memward_protocol::random::<8>());
        Self { author_id, has_joined: false, read: 0, written: 0 }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KnownFile {
    pub stamp: Stamp,
    pub digest: String,
    pub author_id: String,
    pub covers: Vec<Range>,
    /// This machine wrote it from its own feed, and so may combine it with others.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_own: bool,
    /// It has yet to be searched for forgotten text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_check: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Heard {
    pub author: Author,
    pub at: Timestamp,
}

impl State {
    pub fn new(folder: PathBuf, passphrase: PassphraseHash, key: Key) -> Self {
        Self {
            folder,
            passphrase,
            keys: vec![key],
            refused_keys: BTreeMap::new(),
            own: OwnFeed::new(),
            erasures: None,
            files: BTreeMap::new(),
            heard: BTreeMap::new(),
        }
    }

    pub fn load(api: &mut Api) -> Result<Option<Self>> {
        let SyncState { state } = api.sync_state()?;
        let state = state.map(|json| serde_json::from_str(&json)).transpose().ok();
        state.context("a later release set up sync: upgrade memward, or run `memward sync off` and set it up again")
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }

    /// The known files, without the copies that a carrier made under other names.
    pub fn segments(&self) -> impl Iterator<Item = (&String, &KnownFile)> {
        self.files.iter().filter(|(name, _)| Kind::Segment.has_name(name))
    }

    pub fn has_segment(&self, digest: &str) -> bool {
        self.segments().any(|(_, file)| file.digest == digest)
    }

    pub fn coverage(&self, author_id: &str) -> Vec<Range> {
        let theirs = self.segments().filter(|(_, file)| file.author_id == author_id);
        coverage::union(theirs.flat_map(|(_, file)| file.covers.iter().copied()))
    }

    pub fn hear(&mut self, author: &Author, at: Timestamp) {
        if self.heard.get(&author.id).is_none_or(|heard| heard.at < at) {
            self.heard.insert(author.id.clone(), Heard { author: author.clone(), at });
        }
    }
}
