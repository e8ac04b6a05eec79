//! Removing what erased text leaves behind: in the index, in free pages and in the WAL.
//!
//! FTS5 can take a record's words out of the index at once, which costs about 10 ms a record. Or it can only mark them
//! as deleted, and they go when the whole index is merged, which costs about 0.04 ms for each record that stays. Either
//! way its inner pages keep the first letters of some words as signposts until the next merge.

use super::index::Entry;
use super::{Db, Reach, Result, Store};
use std::collections::BTreeSet;

/// Taking out one record at once costs as much as merging this many.
const RECORDS_MERGED_PER_ERASURE: u64 = 250;
const PAGES_PER_STEP: i64 = 200;
/// The name of the state that says how far a merge has got. It outlives a kill.
const MERGE: &str = "index_merge";
const WANTED: i64 = 1;
const BEGUN: i64 = 2;

impl Store {
    /// Each step is a job of its own, so hooks are answered in between.
    pub async fn scour(&self) -> Result<()> {
        while !self.write(Db::merge_index_step).await? {}
        while !self.read(Db::shrink_step).await? {}
        let _no_long_read = self.long_reads.write().await;
        self.read(Db::scour).await
    }
}

impl Db {
    /// Gives free pages back to the file system and empties the WAL, where old copies of pages linger.
    /// It cannot run inside a transaction.
    pub fn scour(&self) -> Result<()> {
        while !self.shrink_step()? {}
        self.all("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
        Ok(())
    }

    /// Returns whether no free page is left to give back.
    fn shrink_step(&self) -> Result<bool> {
        // Each row of this statement frees one page.
        let freed = self.all(&format!("PRAGMA incremental_vacuum({PAGES_PER_STEP})"), [], |_| Ok(()))?;
        Ok((freed.len() as i64) < PAGES_PER_STEP)
    }

    /// Whether so many records leave the index more quickly by `in_bulk`.
    pub fn is_bulk(&self, records: usize) -> Result<bool> {
        let counts = self.counts(Reach::All)?;
        let stored = counts.observations + counts.summaries + counts.prompts + counts.passages;
        Ok(records as u64 * RECORDS_MERGED_PER_ERASURE > stored)
    }

    /// What `job` removes from the index is only marked as deleted, until the next `Store::scour`.
    pub fn in_bulk<T>(&self, job: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.command_index("secure-delete", 0)?;
        let done = job(self)?;
        self.command_index("secure-delete", 1)?;
        self.set_state(MERGE, WANTED)?;
        Ok(done)
    }

    fn command_index(&self, command: &str, argument: i64) -> Result<()> {
        self.run("INSERT INTO postings (postings, rank) VALUES (?1, ?2)", (command, argument)).map(drop)
    }

    pub fn awaits_scouring(&self) -> Result<bool> {
        Ok(self.state::<i64>(MERGE)?.is_some())
    }

    /// Asks for a merge if a signpost spells the start of a word that only the erased entries held.
    pub(super) fn check_signposts(&self, erased: &[Entry]) -> Result<()> {
        if self.state(MERGE)? == Some(WANTED) {
            return Ok(());
        }
        let words = BTreeSet::from_iter(erased.iter().flat_map(Entry::terms).map(str::as_bytes));
        // A signpost's first byte says which index it is of.
        let signposts: Vec<Vec<u8>> =
            self.column("SELECT substr(term, 2) FROM postings_idx WHERE length(term) > 1", [])?;
        for start in &signposts {
            if words.range(start.as_slice()..).next().is_some_and(|word| word.starts_with(start)) {
                let sql = "SELECT CAST(term AS BLOB) FROM vocabulary WHERE term >= CAST(?1 AS TEXT) LIMIT 1";
                let next_word: Option<Vec<u8>> = self.value(sql, [start])?;
                if !next_word.is_some_and(|word| word.starts_with(start)) {
                    return self.set_state(MERGE, WANTED);
                }
            }
        }
        Ok(())
    }

    /// Returns whether the index is clean.
    fn merge_index_step(&self) -> Result<bool> {
        let Some(stage) = self.state::<i64>(MERGE)? else { return Ok(true) };
        if stage == WANTED {
            // FTS5 does not rewrite an index of one segment. A row that comes and goes makes more.
            self.in_bulk(|db| {
                db.run("INSERT INTO postings (rowid, terms) VALUES (0, '0')", [])?;
                db.run("INSERT INTO postings (postings, rowid, terms) VALUES ('delete', 0, '0')", [])
            })?;
            // A negative number of pages begins a merge of all segments, and a positive one goes on with it.
            self.command_index("merge", -PAGES_PER_STEP)?;
            self.set_state(MERGE, BEGUN)?;
            return Ok(false);
        }
        let changes = self.connection.total_changes();
        self.command_index("merge", PAGES_PER_STEP)?;
        let is_done = self.connection.total_changes() - changes < 2;
        if is_done {
            self.run("DELETE FROM state WHERE name = ?1", [MERGE])?;
        }
        Ok(is_done)
    }
}
