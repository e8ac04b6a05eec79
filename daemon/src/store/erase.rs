//! Erasing rows, and changing the key under which old copies of them could be read.

use super::{DatabaseKey, Db, ProjectId, Result, StoreError, sql_count};
use memward_memory::record::RecordId;
use memward_memory::turn::TurnId;
use memward_protocol::{fingerprint, limits};

impl Db {
    /// The turn's row stays, without text, and its events' fingerprints keep a replay out. Returns its records, which
    /// are still to be forgotten.
    pub fn forget_turn(&self, turn: TurnId) -> Result<Vec<RecordId>> {
        self.empty_turn(turn)?;
        self.run("UPDATE turns SET forgotten = 1, branch = NULL, digest = NULL WHERE id = ?1", [turn.0])?;
        self.members_of_turn(turn)
    }

    pub fn forget_branch_of_record(&self, id: RecordId) -> Result<()> {
        self.run("UPDATE records SET branch = NULL WHERE id = ?1", [id.0]).map(drop)
    }

    pub fn forget_branch_of_turn(&self, turn: TurnId) -> Result<()> {
        self.run("UPDATE turns SET branch = NULL WHERE id = ?1", [turn.0]).map(drop)
    }

    /// A summary's digests go with it, or the session's next turn would bring it back.
    pub fn forget_digests_of(&self, summary: RecordId) -> Result<()> {
        self.run(
            "UPDATE turns SET digest = NULL WHERE session_id = (
                 SELECT s.id FROM records r JOIN sessions s ON (s.project_id, s.name) = (r.project_id, r.session)
                 WHERE r.id = ?1 AND maker IN ('extractor', 'note'))",
            [summary.0],
        )?;
        Ok(())
    }

    /// Removes the records and leaves tombstones.
    pub fn forget_records(&self, ids: &[RecordId]) -> Result<()> {
        for id in ids {
            if let Some(uid) = self.value::<String>("SELECT uid FROM records WHERE id = ?1", [id.0])? {
                self.run("INSERT OR IGNORE INTO tombstones VALUES (?1)", [fingerprint(&[&uid])])?;
            }
            // What it replaced stays replaced, if something later replaced it in turn.
            self.run(
                "UPDATE records SET superseded_by = (SELECT superseded_by FROM records WHERE id = ?1) WHERE superseded_by = ?1",
                [id.0],
            )?;
        }
        let erased = self.take_records(ids)?;
        self.check_signposts(&erased)
    }

    /// Removes a project, with any record that arrived while the others were being forgotten.
    pub fn remove_project(&self, project: ProjectId) -> Result<()> {
        self.forget_records(&self.record_ids("SELECT id FROM records WHERE project_id = ?1", [project])?)?;
        // A project's injections are a ring of their own, which nothing would turn any more.
        self.run(
            "DELETE FROM audit WHERE class = 'injection' AND position <= (SELECT max(position) FROM audit WHERE class = 'injection') - ?2
             AND (project_id = ?1 OR project_id NOT IN (SELECT id FROM projects))",
            (project, sql_count(limits::AUDIT_ENTRIES)),
        )?;
        self.run("DELETE FROM projects WHERE id = ?1", [project])?;
        Ok(())
    }

    /// Encrypts the file under `key`. It works in place and with no journal, so it is only for a copy.
    pub fn rekey(self, key: &DatabaseKey) -> Result<()> {
        self.connection.execute_batch("PRAGMA journal_mode = OFF")?;
        Ok(self.connection.key(None::<&str>, key.for_sqlcipher().as_bytes(), true)?)
    }

    /// Fails unless every page is authentic under the key.
    pub fn check_pages(&self) -> Result<()> {
        let faults: Vec<String> = self.column("PRAGMA cipher_integrity_check", [])?;
        if faults.is_empty() { Ok(()) } else { Err(StoreError::Damaged) }
    }
}
