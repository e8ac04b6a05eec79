//! Forgetting: taking text out of every table, free page and log.

use super::DatabaseKey;
use super::{Db, Filter, Head, Maker, ProjectId, Result};
use jiff::Timestamp;
use memward_protocol::{fingerprint, record::Kind};
use std::collections::BTreeSet;

/// What one wish to forget takes with it.
#[derive(Default)]
pub struct Doomed {
    pub records: BTreeSet<i64>,
    pub turns: BTreeSet<i64>,
    /// Those of the records that are summaries which the extractor keeps up.
    pub summaries: BTreeSet<i64>,
}

impl Db {
    /// The records and the turns, with every part of each turn behind them and all that was drawn from those: a
    /// turn's records quote one prompt and one message.
    pub fn doomed(&self, heads: &[Head], turns: Vec<i64>) -> Result<Doomed> {
        let mut doomed = Doomed { records: heads.iter().map(|head| head.brief.id).collect(), ..Doomed::default() };
        doomed.summaries.extend(
            heads
                .iter()
                .filter(|head| head.brief.kind == Kind::Summary && head.maker == Maker::Extractor)
                .map(|head| head.brief.id),
        );
        for turn in BTreeSet::from_iter(heads.iter().filter_map(|head| head.turn).chain(turns)) {
            doomed.turns.extend(self.column::<i64>(
                "SELECT part.id FROM turns t JOIN turns part ON part.session_id = t.session_id
                 WHERE t.id = ?1 AND coalesce(part.opening_id, part.id) = coalesce(t.opening_id, t.id)",
                [turn],
            )?);
        }
        for turn in &doomed.turns {
            doomed.records.extend(self.column::<i64>("SELECT id FROM records WHERE turn_id = ?1", [turn])?);
            // A summary that was edited is no longer drawn again, and would go on quoting the turn.
            doomed.records.extend(self.column::<i64>(
                "SELECT r.id FROM turns t JOIN sessions s ON s.id = t.session_id JOIN records r ON (r.session, r.project_id) = (s.name, s.project_id)
                 WHERE t.id = ?1 AND r.kind = 'summary' AND r.maker = 'note'",
                [turn],
            )?);
        }
        Ok(doomed)
    }

    /// The turns that still hold text and lie within the filter's project, session, agent and dates.
    pub fn turns_matching(&self, filter: &Filter) -> Result<Vec<i64>> {
        let [since, until] = [filter.since, filter.until].map(|at| at.map(Timestamp::as_microsecond));
        self.column(
            "SELECT t.id FROM turns t JOIN sessions s ON s.id = t.session_id
             WHERE (NOT emptied OR digest IS NOT NULL) AND (?1 IS NULL OR project_id = ?1) AND (?2 IS NULL OR name = ?2)
               AND (?3 IS NULL OR agent = ?3) AND (?4 IS NULL OR started_at >= ?4) AND (?5 IS NULL OR started_at <= ?5)",
            (filter.reach, &filter.session, &filter.agent, since, until),
        )
    }

    /// The words and paths of a turn's raw events and of its digest.
    pub fn turn_text(&self, turn: i64) -> Result<String> {
        let parts = self.column::<String>(
            "SELECT iif(part.path = '$.files', part.key, part.atom) FROM events, json_tree(action) part
             WHERE turn_id = ?1 AND (part.type = 'text' OR part.path = '$.files') AND part.key NOT IN ('kind', 'class')
             UNION ALL SELECT atom FROM turns t, json_tree(t.digest) WHERE t.id = ?1 AND type = 'text'",
            [turn],
        )?;
        Ok(parts.join("\n"))
    }

    /// The turn's row stays, without text, and its events' fingerprints keep a replay out.
    pub fn forget_turn(&self, turn: i64) -> Result<()> {
        self.forget_records(&self.column("SELECT id FROM records WHERE turn_id = ?1", [turn])?)?;
        self.empty_turn(turn)?;
        self.set_digest(turn, None)
    }

    /// Removes the records and leaves tombstones.
    pub fn forget_records(&self, ids: &[i64]) -> Result<()> {
        for id in ids {
            if let Some(uid) = self.value::<String>("SELECT uid FROM records WHERE id = ?1", [id])? {
                self.run("INSERT OR IGNORE INTO tombstones VALUES (?1)", [fingerprint(&[&uid])])?;
            }
            // Or the session's next turn would bring a forgotten summary back.
            self.run(
                "UPDATE turns SET digest = NULL WHERE session_id = (SELECT s.id FROM records r JOIN sessions s
                     ON (s.project_id, s.name) = (r.project_id, r.session) WHERE r.id = ?1 AND kind = 'summary' AND maker = 'extractor')",
                [id],
            )?;
        }
        self.remove_records(ids)
    }

    /// For a project whose records have all been forgotten.
    pub fn remove_project(&self, project: ProjectId) -> Result<()> {
        self.forget_records(&self.column("SELECT id FROM records WHERE project_id = ?1", [project])?)?;
        self.run("DELETE FROM projects WHERE id = ?1", [project]).map(drop)
    }

    /// Gives free pages back to the file system and empties the WAL, where old copies of pages linger.
    /// It cannot run inside a transaction.
    pub fn scour(&self) -> Result<()> {
        // Each step of this statement frees one page.
        self.all("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        self.all("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())).map(drop)
    }

    /// Encrypts the file under `key`, in place and with no journal: it is for a copy.
    pub fn rekey(self, key: &DatabaseKey) -> Result<()> {
        self.0.execute_batch("PRAGMA journal_mode = OFF")?;
        Ok(self.0.key(None::<&str>, key.for_sqlcipher().as_bytes(), true)?)
    }

    /// Fails unless every page is authentic under the key.
    pub fn check_pages(&self) -> Result<()> {
        if self.column::<String>("PRAGMA cipher_integrity_check", [])?.is_empty() {
            Ok(())
        } else {
            Err(super::StoreError::Damaged)
        }
    }
}
