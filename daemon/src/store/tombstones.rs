//! Tombstones: the fingerprints of the uids of forgotten records, turns and projects.

use super::{Author, Db, Result, Subject};
use memward_memory::record::RecordId;
use memward_memory::turn::TurnId;
use memward_protocol::fingerprint;
use std::collections::HashSet;

pub type Fingerprint = [u8; 16];

impl Db {
    pub fn is_forgotten(&self, uid: &str) -> Result<bool> {
        self.has_tombstone(fingerprint(&[uid]))
    }

    pub fn has_tombstone(&self, fingerprint: Fingerprint) -> Result<bool> {
        self.exists("SELECT 1 FROM tombstones WHERE fingerprint = ?1", [fingerprint])
    }

    pub fn add_tombstone(&self, fingerprint: Fingerprint, author: Author) -> Result<()> {
        self.run("INSERT OR IGNORE INTO tombstones VALUES (?1)", [fingerprint])?;
        self.note_change(Subject::Tombstone, &hex::encode(fingerprint), author)?;
        self.count_erasure()
    }

    /// This is for a summary, which a session that goes on has again. Other machines go by its revision instead.
    pub(super) fn add_unlisted_tombstone(&self, uid: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO tombstones VALUES (?1)", [fingerprint(&[uid])])?;
        self.count_erasure()
    }

    /// Returns whether there was one.
    pub fn lift_tombstone(&self, uid: &str) -> Result<bool> {
        let fingerprint = fingerprint(&[uid]);
        self.unlist(Subject::Tombstone, &hex::encode(fingerprint))?;
        Ok(self.run("DELETE FROM tombstones WHERE fingerprint = ?1", [fingerprint])? > 0)
    }

    /// A fingerprint does not give its uid back, so this reads the uids of all records.
    pub fn records_under(&self, tombstones: &HashSet<Fingerprint>) -> Result<Vec<RecordId>> {
        Ok(self.rows_under("SELECT uid, id FROM records", tombstones)?.into_iter().map(RecordId).collect())
    }

    pub fn turns_under(&self, tombstones: &HashSet<Fingerprint>) -> Result<Vec<TurnId>> {
        Ok(self.rows_under("SELECT uid, id FROM turns", tombstones)?.into_iter().map(TurnId).collect())
    }

    fn rows_under(&self, sql: &str, tombstones: &HashSet<Fingerprint>) -> Result<Vec<i64>> {
        let ids = self.all(sql, [], |row| {
            let is_under = tombstones.contains(&fingerprint(&[row.get_ref(0)?.as_str()?]));
            is_under.then(|| row.get(1)).transpose()
        })?;
        Ok(ids.into_iter().flatten().collect())
    }
}
