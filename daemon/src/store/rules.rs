//! The rules that release 0.1.0 guessed, until they have been judged again.

use super::{Db, ProjectId, Result};
use memward_memory::record::{EXTRACTOR_VERSION, Head, RecordId};

impl Db {
    /// The oldest come first. A rule that was pinned or edited is the user's own choice, and is not among them.
    pub fn guessed_rules(&self) -> Result<Vec<(RecordId, ProjectId)>> {
        self.all(
            "SELECT id, project_id FROM records INDEXED BY records_standing
             WHERE (pinned OR (origin = 'user' AND kind = 'observation')) AND NOT pinned AND version = 1
               AND maker IN ('extractor', 'backup') AND session IS NOT NULL AND superseded_by IS NULL
             ORDER BY created_at",
            [],
            |row| Ok((RecordId(row.get(0)?), row.get(1)?)),
        )
    }

    /// The latest prompt of its session that is no later than the record.
    pub fn prompt_before(&self, project: ProjectId, head: &Head) -> Result<Option<RecordId>> {
        let sql =
            "SELECT id FROM records WHERE session = ?1 AND project_id = ?2 AND created_at <= ?3 AND kind = 'prompt'
                   ORDER BY created_at DESC LIMIT 1";
        Ok(self.value(sql, (&head.session, project, head.created_at.as_microsecond()))?.map(RecordId))
    }

    /// It becomes a note, which no extractor revises.
    pub fn note_judged(&self, id: RecordId) -> Result<()> {
        let sql = "UPDATE records SET version = ?2, maker = 'note' WHERE id = ?1";
        self.revising(id, || self.run(sql, (id.0, EXTRACTOR_VERSION))).map(drop)
    }
}
