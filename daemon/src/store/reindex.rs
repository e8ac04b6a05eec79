//! Rebuilding the search index after a migration, a few records at a time and the newest first.
//!
//! The migration renames the index to `old_postings`, makes an empty one, and sets `unindexed_below`. Until the rebuild
//! ends, the records below that id are found through the old index, which is never written again. It still holds their
//! words, so whatever erases or moves records finishes the rebuild first.

use super::index::Entry;
use super::{Db, ProjectId, Result};
use memward_memory::record::RecordId;

const RECORDS_PER_STEP: i64 = 100;

impl Db {
    /// It is `None` once the index is whole.
    pub fn unindexed_below(&self) -> Result<Option<RecordId>> {
        Ok(self.state("unindexed_below")?.map(RecordId))
    }

    /// Returns whether the index is whole.
    pub fn reindex_step(&self) -> Result<bool> {
        let Some(below) = self.unindexed_below()? else { return Ok(true) };
        let records: Vec<(i64, ProjectId)> = self.all(
            "SELECT id, project_id FROM records WHERE id < ?1 ORDER BY id DESC LIMIT ?2",
            (below.0, RECORDS_PER_STEP),
            |row| row.try_into(),
        )?;
        let Some((lowest, _)) = records.last() else {
            self.connection
                .execute_batch("DROP TABLE old_postings; DELETE FROM state WHERE name = 'unindexed_below'")?;
            return Ok(true);
        };
        self.set_state("unindexed_below", lowest)?;
        let mut entries = Vec::new();
        for (id, project) in records {
            entries.push(Entry::of(project, RecordId(id), &self.content(RecordId(id))?));
        }
        self.index(&entries)?;
        Ok(false)
    }
}
