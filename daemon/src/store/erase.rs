//! Forgetting: taking text out of every table, free page and log.

use super::{DatabaseKey, Db, Filter, ProjectId, Result, StoreError, json};
use jiff::Timestamp;
use memward_memory::record::{Head, Maker, RecordId};
use memward_memory::turn::TurnId;
use memward_protocol::{fingerprint, record::Kind};
use std::collections::BTreeSet;

/// What one request to forget takes with it.
#[derive(Default)]
pub struct ForgetPlan {
    pub records: BTreeSet<RecordId>,
    pub turns: BTreeSet<TurnId>,
    /// These of the records are summaries that the extractor keeps up, and so can draw again.
    pub summaries: BTreeSet<RecordId>,
}

impl Db {
    /// Widens the records and the turns to every part of each turn behind them, and to all that was drawn from those.
    /// A turn's records quote one conversation, so one cannot go without the others.
    pub fn forget_plan(&self, heads: &[Head], turns: Vec<TurnId>) -> Result<ForgetPlan> {
        let mut plan = ForgetPlan::default();
        for head in heads {
            plan.records.insert(head.id);
            if head.kind == Kind::Summary && head.maker == Maker::Extractor {
                plan.summaries.insert(head.id);
            }
        }
        for turn in BTreeSet::from_iter(heads.iter().filter_map(|head| head.turn).chain(turns)) {
            plan.turns.extend(self.turn_ids(
                "SELECT part.id FROM turns t JOIN turns part ON part.session_id = t.session_id
                 WHERE t.id = ?1 AND coalesce(part.opening_id, part.id) = coalesce(t.opening_id, t.id)",
                [turn.0],
            )?);
        }
        for turn in &plan.turns {
            plan.records.extend(self.record_ids("SELECT id FROM records WHERE turn_id = ?1", [turn.0])?);
            // A summary that was edited is no longer drawn again, and would go on quoting the turn.
            plan.records.extend(self.record_ids(
                "SELECT r.id FROM turns t JOIN sessions s ON s.id = t.session_id
                     JOIN records r ON (r.session, r.project_id) = (s.name, s.project_id)
                 WHERE t.id = ?1 AND r.kind = 'summary' AND r.maker = 'note'",
                [turn.0],
            )?);
        }
        Ok(plan)
    }

    /// The records, and the passages that are the same words. The rest of their turns stays.
    pub fn narrow_forget_plan(&self, heads: &[Head]) -> Result<ForgetPlan> {
        let mut plan = ForgetPlan::default();
        for head in heads {
            plan.records.insert(head.id);
            plan.records.extend(self.quoted_in(head)?);
        }
        Ok(plan)
    }

    /// Those of the records that are not passages.
    pub fn without_passages(&self, ids: &BTreeSet<RecordId>) -> Result<Vec<RecordId>> {
        let ids = json(&Vec::from_iter(ids.iter().map(|id| id.0)));
        self.record_ids(
            "SELECT r.id FROM json_each(?1) j CROSS JOIN records r ON r.id = j.value WHERE kind != 'passage'",
            [ids],
        )
    }

    /// The turns that still hold text and lie within the filter's project, session, agent and dates.
    pub fn turns_matching(&self, filter: &Filter) -> Result<Vec<TurnId>> {
        let since = filter.since.map(Timestamp::as_microsecond);
        let until = filter.until.map(Timestamp::as_microsecond);
        self.turn_ids(
            "SELECT t.id FROM turns t JOIN sessions s ON s.id = t.session_id
             WHERE (NOT emptied OR digest IS NOT NULL) AND (?1 IS NULL OR project_id = ?1) AND (?2 IS NULL OR name = ?2)
               AND (?3 IS NULL OR agent = ?3) AND (?4 IS NULL OR started_at >= ?4) AND (?5 IS NULL OR started_at <= ?5)",
            (filter.reach, &filter.session, &filter.agent, since, until),
        )
    }

    /// The words and paths of a turn's raw events and of its digest.
    pub fn turn_text(&self, turn: TurnId) -> Result<String> {
        let parts: Vec<String> = self.column(
            "SELECT iif(part.path = '$.files', part.key, part.atom) FROM events, json_tree(action) part
             WHERE turn_id = ?1 AND (part.type = 'text' OR part.path = '$.files')
               AND part.key NOT IN ('kind', 'class', 'speaker')
             UNION ALL SELECT atom FROM turns t, json_tree(t.digest) WHERE t.id = ?1 AND type = 'text'",
            [turn.0],
        )?;
        Ok(parts.join("\n"))
    }

    /// The turn's row stays, without text, and its events' fingerprints keep a replay out.
    pub fn forget_turn(&self, turn: TurnId) -> Result<()> {
        self.forget_records(&self.record_ids("SELECT id FROM records WHERE turn_id = ?1", [turn.0])?)?;
        self.empty_turn(turn)?;
        self.run("UPDATE turns SET forgotten = 1 WHERE id = ?1", [turn.0])?;
        self.set_digest(turn, None)
    }

    /// Removes the records and leaves tombstones.
    pub fn forget_records(&self, ids: &[RecordId]) -> Result<()> {
        for id in ids {
            if let Some(uid) = self.value::<String>("SELECT uid FROM records WHERE id = ?1", [id.0])? {
                self.run("INSERT OR IGNORE INTO tombstones VALUES (?1)", [fingerprint(&[&uid])])?;
            }
            // A summary's digests go with it, or the session's next turn would bring it back.
            self.run(
                "UPDATE turns SET digest = NULL WHERE session_id = (
                     SELECT s.id FROM records r JOIN sessions s ON (s.project_id, s.name) = (r.project_id, r.session)
                     WHERE r.id = ?1 AND kind = 'summary' AND maker = 'extractor')",
                [id.0],
            )?;
        }
        self.remove_records(ids)
    }

    /// Removes a project, with any record that arrived while the others were being forgotten.
    pub fn remove_project(&self, project: ProjectId) -> Result<()> {
        self.forget_records(&self.record_ids("SELECT id FROM records WHERE project_id = ?1", [project])?)?;
        self.run("DELETE FROM projects WHERE id = ?1", [project])?;
        Ok(())
    }

    /// Gives free pages back to the file system and empties the WAL, where old copies of pages linger.
    /// It cannot run inside a transaction.
    pub fn scour(&self) -> Result<()> {
        // Each step of this statement frees one page.
        self.all("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        self.all("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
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
