//! What a merge reads and writes of a record, beyond its draft.

use super::{Db, Result};
use jiff::Timestamp;
use memward_memory::record::{Draft, Head, RecordId};
use memward_memory::redact::Redacted;
use memward_memory::revision;
use memward_protocol::revision::Revision;
use memward_protocol::sync::Provenance;

impl Db {
    pub fn draft_of(&self, head: &Head) -> Result<Draft> {
        Ok(Draft {
            uid: head.uid.clone(),
            content: self.content(head.id)?,
            standing: head.standing,
            session: head.session.clone(),
            agent: head.agent.clone(),
            branch: head.branch.clone(),
            created_at: head.created_at,
            turn: head.turn,
            maker: head.maker,
        })
    }

    pub fn provenance(&self, head: &Head) -> Result<Provenance> {
        Ok(Provenance {
            turn: self.value("SELECT uid FROM turns WHERE id = ?1", [head.turn.map(|turn| turn.0)])?,
            quoted_by: head.quoted_by.clone(),
            version: head.version,
            corrected_through: head.corrected_through,
            imported: self.exists("SELECT 1 FROM records WHERE id = ?1 AND imported", [head.id.0])?,
        })
    }

    /// Writes what `add_records` and `rewrite` leave out. Like the rest of this file, it leaves the revision to the merge.
    pub fn set_provenance(&self, id: RecordId, created_at: Timestamp, provenance: &Redacted<Provenance>) -> Result<()> {
        let Provenance { turn, quoted_by, version, corrected_through, imported } = &**provenance;
        self.run(
            "UPDATE records SET created_at = ?2, turn_id = coalesce((SELECT id FROM turns WHERE uid = ?3), turn_id),
                 quoted_by = ?4, version = ?5, corrected_through = ?6, imported = ?7
             WHERE id = ?1",
            (
                id.0,
                created_at.as_microsecond(),
                turn,
                quoted_by,
                version,
                corrected_through.map(Timestamp::as_microsecond),
                imported,
            ),
        )?;
        Ok(())
    }

    pub fn set_merged_marks(&self, head: &Head, revision: &Revision) -> Result<()> {
        let standing = revision::with_marks(head.standing, revision);
        self.run(
            "UPDATE records SET approved = ?2, pinned = ?3, hidden = ?4, promoted = ?5 WHERE id = ?1",
            (head.id.0, standing.approved, standing.pinned, standing.hidden, standing.promoted),
        )?;
        Ok(())
    }

    pub fn set_merged_branch(&self, id: RecordId, draft: &Redacted<Draft>) -> Result<()> {
        self.run("UPDATE records SET branch = ?2 WHERE id = ?1", (id.0, &draft.branch)).map(drop)
    }

    /// Links the record to the one with this uid, now or when that arrives. Returns `false` if that would close a circle.
    pub fn set_merged_successor(&self, id: RecordId, successor: Option<&str>) -> Result<bool> {
        self.run("UPDATE records SET superseded_by = NULL WHERE id = ?1 AND superseded_by IS NOT NULL", [id.0])?;
        self.run("DELETE FROM awaited_successors WHERE record_id = ?1", [id.0])?;
        let Some(uid) = successor else { return Ok(true) };
        match self.id_of(uid)? {
            Some(new) => Ok(self.try_to_supersede(id, new)? || self.project_of(id)? != self.project_of(new)?),
            None => self.await_successor(id, uid).map(|()| true),
        }
    }
}
