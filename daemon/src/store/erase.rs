//! Erasing rows, and changing the key under which old copies of them could be read.

use super::{Author, Cause, DatabaseKey, Db, ProjectId, Result, StoreError, Subject, sql_count};
use memward_memory::record::RecordId;
use memward_memory::revision;
use memward_memory::turn::TurnId;
use memward_protocol::{fingerprint, limits, record::Kind};

impl Db {
    /// The turn's row stays, without text, and its events' fingerprints keep a replay out. Returns its records, which
    /// are still to be forgotten.
    pub fn forget_turn(&self, turn: TurnId, cause: Cause) -> Result<Vec<RecordId>> {
        self.empty_turn(turn)?;
        let sql = "UPDATE turns SET forgotten = 1, branch = NULL, digest = NULL WHERE id = ?1 RETURNING uid";
        if let Some(uid) = self.value::<String>(sql, [turn.0])? {
            self.unlist(Subject::Turn, &uid)?;
            if cause == Cause::Request {
                self.add_tombstone(fingerprint(&[&uid]), Author::ThisMachine)?;
            }
        }
        self.members_of_turn(turn)
    }

    pub fn forget_branch_of_record(&self, id: RecordId) -> Result<()> {
        self.run("UPDATE records SET branch = NULL WHERE id = ?1", [id.0])?;
        if let Some(uid) = self.uid_of(id)? {
            self.note_change(Subject::Record, &uid, Author::ThisMachine)?;
        }
        self.count_erasure()
    }

    pub fn forget_branch_of_turn(&self, turn: TurnId) -> Result<()> {
        self.run("UPDATE turns SET branch = NULL WHERE id = ?1", [turn.0])?;
        self.note_turn_change(turn)?;
        self.count_erasure()
    }

    /// A summary's digests go with it, or the session's next turn would bring it back.
    pub fn forget_digests_of(&self, summary: RecordId, cause: Cause) -> Result<()> {
        let turns = self.turn_ids(
            "UPDATE turns SET digest = NULL WHERE digest IS NOT NULL AND session_id = (
                 SELECT s.id FROM records r JOIN sessions s ON (s.project_id, s.name) = (r.project_id, r.session)
                 WHERE r.id = ?1 AND maker IN ('extractor', 'note'))
             RETURNING id",
            [summary.0],
        )?;
        if cause == Cause::Request {
            for turn in turns {
                self.note_digest_erasure(turn)?;
            }
        }
        Ok(())
    }

    /// Notes that forgotten words have left the turn's digest, so that it outranks every copy that still has them.
    pub fn note_digest_erasure(&self, turn: TurnId) -> Result<()> {
        self.run("UPDATE turns SET digest_erasures = digest_erasures + 1 WHERE id = ?1", [turn.0])?;
        self.note_turn_change(turn)?;
        self.count_erasure()
    }

    /// Removes the records and leaves tombstones.
    pub fn forget_records(&self, ids: &[RecordId]) -> Result<()> {
        for head in self.heads_of(ids)? {
            for earlier in self.replaced_by(head.id)? {
                self.revising(earlier, || self.pass_on_successor(earlier, head.id))?;
            }
            // Whoever forgets one of two corrections here has seen the other, and keeps it.
            for split in self.splits_of(&head.uid)? {
                self.revise(split, |revision| revision.split_from = None)?;
            }
            if head.kind == Kind::Summary {
                self.revise(head.id, revision::forget_summary)?;
                self.add_unlisted_tombstone(&head.uid)?;
            } else {
                self.erase_revision(&head.uid)?;
                self.add_tombstone(fingerprint(&[&head.uid]), Author::ThisMachine)?;
            }
        }
        self.erase_rows(ids)
    }

    /// Removes the records and leaves no trace of them.
    pub fn expire_records(&self, ids: &[RecordId]) -> Result<()> {
        for head in self.heads_of(ids)? {
            for earlier in self.replaced_by(head.id)? {
                self.pass_on_successor(earlier, head.id)?;
            }
            self.erase_revision(&head.uid)?;
        }
        self.erase_rows(ids)
    }

    /// Removes a summary that may quote what was forgotten elsewhere, and lets one that was drawn without that come.
    pub fn withdraw_summary(&self, id: RecordId) -> Result<()> {
        self.revise(id, revision::withdraw_summary)?;
        self.count_erasure()?;
        self.erase_rows(&[id])
    }

    /// What a record replaced stays replaced when it goes, if something later replaced it in turn.
    fn pass_on_successor(&self, earlier: RecordId, going: RecordId) -> Result<()> {
        let sql = "UPDATE records SET superseded_by = (SELECT superseded_by FROM records WHERE id = ?2) WHERE id = ?1";
        self.run(sql, (earlier.0, going.0)).map(drop)
    }

    fn erase_revision(&self, uid: &str) -> Result<()> {
        self.run("DELETE FROM revisions WHERE uid = ?1", [uid])?;
        self.unlist(Subject::Record, uid)
    }

    fn erase_rows(&self, ids: &[RecordId]) -> Result<()> {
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
        self.forget_project_uids(project)?;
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
