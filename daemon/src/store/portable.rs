//! Records as they leave for another store, and as they arrive from one.

use super::{Db, Result, SessionId, json, sql_count};
use memward_memory::extract;
use memward_memory::record::{EXTRACTOR_VERSION, Head, Maker, RecordId};
use memward_protocol::limits;
use memward_protocol::record::Standing;
use memward_protocol::transfer::{Fingerprints, Portable};

impl Db {
    pub fn portable(&self, head: Head) -> Result<Portable> {
        let mut content = self.content(head.id)?;
        if content.title.is_empty() {
            content.title = head.title;
        }
        let replaced = "SELECT uid FROM records WHERE superseded_by = ?1 ORDER BY id LIMIT ?2";
        Ok(Portable {
            replaces: self.column(replaced, (head.id.0, sql_count(limits::RECORDS_AT_ONCE)))?,
            replaced_by: self.value("SELECT uid FROM records WHERE id = ?1", [head.superseded_by.map(|id| id.0)])?,
            turn: self.value("SELECT uid FROM turns WHERE id = ?1", [head.turn.map(|turn| turn.0)])?,
            saved: head.maker == Maker::Note && head.session.is_some() && head.turn.is_none(),
            revision: self.stored_revision(&head.uid)?,
            quoted_by: head.quoted_by,
            uid: Some(head.uid),
            content,
            standing: head.standing,
            project: Some(head.project),
            session: head.session,
            agent: head.agent,
            branch: head.branch,
            created_at: Some(head.created_at),
        })
    }

    /// Puts a restored record in its turn, so that the turn is still found and forgotten as a whole.
    pub fn restore_turn(&self, id: RecordId, turn_uid: &str, quoted_by: Option<&str>) -> Result<()> {
        let session: Option<SessionId> = self.value(
            "INSERT INTO sessions (uid, project_id, name, agent, last_at)
             SELECT ?2, project_id, session, coalesce(agent, ''), created_at FROM records WHERE id = ?1 AND session IS NOT NULL
             ON CONFLICT DO UPDATE SET last_at = max(last_at, excluded.last_at) RETURNING id",
            (id.0, turn_uid),
        )?;
        let Some(session) = session else { return Ok(()) };
        let at: Option<i64> = self.value("SELECT created_at FROM records WHERE id = ?1", [id.0])?;
        let known = self.value(
            "UPDATE turns SET started_at = min(started_at, ?3), ended_at = max(ended_at, ?3)
             WHERE uid = ?1 AND +session_id = ?2 RETURNING id",
            (turn_uid, session, at),
        )?;
        let turn: Option<i64> = match known {
            Some(turn) => Some(turn),
            None => self.value(
                "INSERT INTO turns (uid, session_id, prompted, started_at, ended_at, emptied, offline, branch)
                 VALUES (?1, ?2, 1, ?3, ?3, 1, 1, (SELECT branch FROM records WHERE id = ?4)) RETURNING id",
                (turn_uid, session, at, id.0),
            )?,
        };
        let sql = "UPDATE records SET turn_id = ?2, quoted_by = ?3, version = ?4 WHERE id = ?1";
        self.run(sql, (id.0, turn, quoted_by, EXTRACTOR_VERSION))?;
        Ok(())
    }

    /// The uid of the summary that the extractor keeps up for a session. A restored one tells of turns whose digests
    /// are gone, so it stays as it is, and what the session does after the restore gets a summary of its own.
    pub fn summary_uid(&self, session_uid: &str) -> Result<String> {
        let sql = "SELECT 1 FROM records WHERE uid = ?1 AND (imported OR maker IN ('import', 'backup'))";
        let mut uid = extract::summary_uid(session_uid);
        while self.exists(sql, [&uid])? {
            uid = extract::summary_uid(&uid);
        }
        Ok(uid)
    }

    /// Notes that the record came from a file, which its maker no longer shows once it is corrected.
    pub fn note_imported(&self, id: RecordId) -> Result<()> {
        self.run("UPDATE records SET imported = 1 WHERE id = ?1 AND kind = 'summary'", [id.0]).map(drop)
    }

    pub fn fingerprints(&self, first_byte: u8) -> Result<Fingerprints> {
        let lowest = [first_byte];
        let highest = [lowest.as_slice(), &[0xff; 16]].concat();
        let from = |table| {
            let sql = format!("SELECT lower(hex(fingerprint)) FROM {table} WHERE fingerprint BETWEEN ?1 AND ?2");
            self.column(&sql, (lowest, &highest))
        };
        Ok(Fingerprints { tombstones: from("tombstones")?, events: from("seen_events")? })
    }

    /// A fingerprint that is not hexadecimal is left out.
    pub fn add_seen_events(&self, fingerprints: &[String]) -> Result<()> {
        let sql =
            "INSERT OR IGNORE INTO seen_events SELECT unhex(value) FROM json_each(?1) WHERE length(unhex(value)) = 16";
        self.run(sql, [json(&fingerprints)]).map(drop)
    }

    /// Notes that an imported record says that the one with this uid replaces it.
    pub fn await_successor(&self, id: RecordId, uid: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO awaited_successors VALUES (?1, ?2)", (id.0, memward_protocol::uid(&[uid])))?;
        Ok(())
    }

    /// Returns the records that waited for this uid, which wait no longer.
    pub fn take_awaiting(&self, uid: &str) -> Result<Vec<RecordId>> {
        let sql = "DELETE FROM awaited_successors WHERE uid = ?1 RETURNING record_id";
        self.record_ids(sql, [memward_protocol::uid(&[uid])])
    }

    /// Turns a record that was imported as somebody else's into the user's own.
    pub fn restore_standing(&self, id: RecordId, standing: &Standing) -> Result<()> {
        let sql = "UPDATE records SET origin = ?2, approved = approved OR ?3, pinned = pinned OR ?4, maker = 'backup'
                   WHERE id = ?1";
        let values = (id.0, standing.origin.as_str(), standing.approved, standing.pinned);
        self.revising(id, || self.run(sql, values)).map(drop)
    }
}
