//! The feed of changes that other machines are told.
//!
//! Each thing has at most one row, which moves to the end when the thing changes, so a reader pays only for what is new.
//! A new record gets its row when the feed is next read. Capture and import therefore write nothing here, and a store
//! that never syncs keeps the table nearly empty.

use super::{Db, Result, name_at, sql_count};
use memward_protocol::{fingerprint, named_enum};
use std::collections::HashSet;

/// How many records one call of `list_new` adds to the feed.
const LISTED_AT_ONCE: i64 = 500;
/// The name of the state that holds the id of the last record that was added to the feed.
const LAST_RECORD: &str = "last_listed_record";
/// The name of the state that holds the last of the tombstones from before the feed was first read. It is empty once
/// all of them are listed.
const LAST_TOMBSTONE: &str = "last_listed_tombstone";
const ERASURES: &str = "erasures";
const SYNC_STATE: &str = "sync";

named_enum! {
    /// What a change is about. A tombstone's key is its fingerprint in hexadecimal, and any other key is a uid.
    Subject, "subject" { Project = "project", Turn = "turn", Record = "record", Tombstone = "tombstone" }
}

/// Which machine must tell the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    ThisMachine,
    AnotherMachine,
}

pub struct Change {
    pub position: i64,
    pub subject: Subject,
    pub key: String,
}

impl Db {
    /// Moves the thing to the end of the feed. Nothing is noted before the feed is first read.
    pub fn note_change(&self, subject: Subject, key: &str, author: Author) -> Result<()> {
        if author == Author::AnotherMachine || self.has_feed()? {
            let sql = "INSERT OR REPLACE INTO changes (subject, key, is_own) VALUES (?1, ?2, ?3)";
            self.run(sql, (subject.as_str(), key, author == Author::ThisMachine))?;
        }
        Ok(())
    }

    fn has_feed(&self) -> Result<bool> {
        self.exists("SELECT 1 FROM state WHERE name = ?1 UNION ALL SELECT 1 FROM changes", [LAST_RECORD])
    }

    pub(super) fn is_listed(&self, subject: Subject, key: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM changes WHERE subject = ?1 AND key = ?2", (subject.as_str(), key))
    }

    pub(super) fn unlist(&self, subject: Subject, key: &str) -> Result<()> {
        self.run("DELETE FROM changes WHERE subject = ?1 AND key = ?2", (subject.as_str(), key)).map(drop)
    }

    /// Adds to the feed some of what it lacks, and returns whether that was all.
    pub fn list_new(&self) -> Result<bool> {
        if self.state::<i64>(LAST_RECORD)?.is_none() {
            self.set_state(LAST_RECORD, 0)?;
            self.run(
                "INSERT OR IGNORE INTO changes (subject, key, is_own) SELECT 'record', uid, 1 FROM revisions WHERE hash IS NULL",
                [],
            )?;
        }
        self.give_projects_uids()?;
        Ok(self.list_old_tombstones()? && self.list_new_records()?)
    }

    fn list_old_tombstones(&self) -> Result<bool> {
        let after = self.state::<Vec<u8>>(LAST_TOMBSTONE)?;
        if after.as_ref().is_some_and(Vec::is_empty) {
            return Ok(true);
        }
        let sql = "SELECT fingerprint FROM tombstones WHERE fingerprint > ?1 ORDER BY fingerprint LIMIT ?2";
        let mut fingerprints: Vec<Vec<u8>> = self.column(sql, (after.unwrap_or_default(), LISTED_AT_ONCE))?;
        // A forgotten summary travels as its revision, since its session may have one again.
        let summaries: Vec<String> = self.column("SELECT uid FROM revisions WHERE times_forgotten > 0", [])?;
        let summaries = HashSet::<_>::from_iter(summaries.iter().map(|uid| fingerprint(&[uid]).to_vec()));
        for fingerprint in fingerprints.iter().filter(|fingerprint| !summaries.contains(*fingerprint)) {
            let sql = "INSERT OR IGNORE INTO changes (subject, key, is_own) VALUES ('tombstone', ?1, 1)";
            self.run(sql, [hex::encode(fingerprint)])?;
        }
        let is_all = sql_count(fingerprints.len()) < LISTED_AT_ONCE;
        self.set_state(LAST_TOMBSTONE, fingerprints.pop().filter(|_| !is_all).unwrap_or_default())?;
        Ok(is_all)
    }

    fn list_new_records(&self) -> Result<bool> {
        let after: i64 = self.state(LAST_RECORD)?.unwrap_or(0);
        let sql = "SELECT id FROM records WHERE id > ?1 ORDER BY id LIMIT ?2";
        let ids = self.record_ids(sql, (after, LISTED_AT_ONCE))?;
        if let Some(last) = ids.last() {
            self.run(
                "INSERT OR IGNORE INTO changes (subject, key, is_own)
                 SELECT 'record', uid, 1 FROM records WHERE id > ?1 AND id <= ?2 ORDER BY id",
                (after, last.0),
            )?;
            self.set_state(LAST_RECORD, last.0)?;
        }
        Ok(sql_count(ids.len()) < LISTED_AT_ONCE)
    }

    /// With an `author`, only that one's changes.
    pub fn changes_after(&self, position: i64, author: Option<Author>, most: usize) -> Result<Vec<Change>> {
        self.all(
            "SELECT position, subject, key FROM changes WHERE position > ?1 AND (?2 IS NULL OR is_own = ?2)
             ORDER BY position LIMIT ?3",
            (position, author.map(|author| author == Author::ThisMachine), sql_count(most)),
            |row| Ok(Change { position: row.get(0)?, subject: name_at(row, 1)?, key: row.get(2)? }),
        )
    }

    pub fn last_position(&self) -> Result<i64> {
        Ok(self.value("SELECT max(position) FROM changes", [])?.unwrap_or(0))
    }

    /// It rises whenever text is forgotten or corrected, which what was sent earlier may still hold.
    pub fn erasures(&self) -> Result<i64> {
        Ok(self.state(ERASURES)?.unwrap_or(0))
    }

    pub fn count_erasure(&self) -> Result<()> {
        self.set_state(ERASURES, self.erasures()? + 1)
    }

    /// What the client keeps here: the folder's keys, and how far it has read. It is no memory, and is not redacted.
    pub fn sync_state(&self) -> Result<Option<String>> {
        self.state(SYNC_STATE)
    }

    pub fn save_sync_state(&self, state: &str) -> Result<()> {
        self.set_state(SYNC_STATE, state)
    }

    pub fn erase_sync_state(&self) -> Result<()> {
        self.run("DELETE FROM state WHERE name = ?1", [SYNC_STATE]).map(drop)
    }
}
