//! Forgetting: taking text out of every table, free page and log.

use super::{Db, ProjectId, Result};
use jiff::Timestamp;
use memward_protocol::fingerprint;
use std::collections::BTreeSet;

impl Db {
    /// `ids`, and the other records drawn from the same turns: they quote the same prompt and the same message.
    pub fn with_siblings(&self, ids: &[i64]) -> Result<BTreeSet<i64>> {
        let mut all = BTreeSet::from_iter(ids.iter().copied());
        for turn in self.turns_behind(ids)? {
            all.extend(self.column::<i64>("SELECT id FROM records WHERE turn_id = ?1", [turn])?);
        }
        Ok(all)
    }

    /// Every part of each turn that one of the records was drawn from.
    fn turns_behind(&self, ids: &[i64]) -> Result<BTreeSet<i64>> {
        let mut turns = BTreeSet::new();
        for id in ids {
            turns.extend(self.column::<i64>(
                "SELECT part.id FROM records JOIN turns t ON t.id = turn_id JOIN turns part ON part.session_id = t.session_id
                 WHERE records.id = ?1 AND coalesce(part.opening_id, part.id) = coalesce(t.opening_id, t.id)",
                [id],
            )?);
        }
        Ok(turns)
    }

    /// Removes the records, their siblings and their raw events, and leaves tombstones. Returns the emptied turns,
    /// whose sessions' summaries must be drawn again.
    pub fn forget(&self, ids: &[i64], now: Timestamp) -> Result<BTreeSet<i64>> {
        let turns = self.turns_behind(ids)?;
        let ids = Vec::from_iter(self.with_siblings(ids)?);
        for id in &ids {
            if let Some(uid) = self.value::<String>("SELECT uid FROM records WHERE id = ?1", [id])? {
                self.run(
                    "INSERT OR REPLACE INTO tombstones VALUES (?1, ?2)",
                    (fingerprint(&[&uid]), now.as_microsecond()),
                )?;
            }
        }
        self.remove_records(&ids)?;
        for turn in &turns {
            self.empty_turn(*turn)?;
            self.set_digest(*turn, None)?;
        }
        Ok(turns)
    }

    pub fn erase_project(&self, project: ProjectId, now: Timestamp) -> Result<()> {
        self.forget(&self.column("SELECT id FROM records WHERE project_id = ?1", [project])?, now)?;
        self.run("DELETE FROM projects WHERE id = ?1", [project]).map(drop)
    }

    /// Gives free pages back to the file system and empties the WAL, where old copies of pages linger.
    /// It cannot run inside a transaction.
    pub fn scour(&self) -> Result<()> {
        // Each step of this statement frees one page.
        self.all("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        self.all("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).map(drop)
    }
}
