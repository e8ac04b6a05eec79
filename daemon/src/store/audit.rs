//! The audit log: a ring for each class of entry, and for each project's injections.

use super::format::StoredGiven;
use super::{Db, ProjectId, Reach, Result, json, json_at, name_at, sql_count, time_at};
use jiff::Timestamp;
use memward_memory::redact::Redacted;
use memward_protocol::admin::{AuditClass, AuditEntry, Given};
use memward_protocol::limits;

/// An entry that repeats the last of its class within this time is counted there.
const SAME_WITHIN_MICROSECONDS: i64 = 60_000_000;

pub struct AuditFilter {
    pub class: Option<AuditClass>,
    pub reach: Reach,
    pub before: Option<Timestamp>,
    /// Whether to read the words that were given.
    pub with_text: bool,
}

impl Db {
    /// `project` is the one that the entry is about, if it is about one.
    pub fn audit(&self, entry: &AuditEntry, project: Option<ProjectId>) -> Result<()> {
        let class = entry.class.as_str();
        let at = entry.at.as_microsecond();
        let last: i64 = self.value("SELECT max(position) FROM audit WHERE class = ?1", [class])?.unwrap_or(0);
        let merged = self.run(
            "UPDATE audit SET count = min(count + ?5, 1e9) WHERE class = ?1 AND position = ?2 AND actor = ?3 AND action = ?4 AND at > ?6
                 AND project_id IS ?7 AND given IS NULL",
            (class, last, &entry.actor, &entry.action, entry.count, at - SAME_WITHIN_MICROSECONDS, project),
        )?;
        if merged == 0 {
            self.run(
                "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    class,
                    last + 1,
                    at,
                    &entry.actor,
                    &entry.action,
                    entry.count,
                    entry.given.clone().map(|given| json(&StoredGiven(given))),
                    project,
                ),
            )?;
            if entry.class == AuditClass::Injection {
                self.run(
                    "DELETE FROM audit WHERE project_id = ?1 AND class = ?2 AND position <= (
                         SELECT position FROM audit INDEXED BY audit_by_project WHERE project_id = ?1 AND class = ?2
                         ORDER BY position DESC LIMIT 1 OFFSET ?3)",
                    (project, class, sql_count(limits::AUDIT_ENTRIES)),
                )?;
            } else {
                self.run(
                    "DELETE FROM audit WHERE class = ?1 AND position <= ?2",
                    (class, last + 1 - limits::AUDIT_ENTRIES as i64),
                )?;
            }
        }
        Ok(())
    }

    /// Keeps the words of the injection that was logged last.
    pub fn keep_given_text(&self, project: ProjectId, text: &Redacted<String>) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO given_texts SELECT max(position), ?1, ?2 FROM audit WHERE class = 'injection'",
            (project, text.as_str()),
        )?;
        self.run(
            "DELETE FROM given_texts WHERE project_id = ?1 AND position <= (
                 SELECT position FROM given_texts WHERE project_id = ?1 ORDER BY position DESC LIMIT 1 OFFSET ?2)",
            (project, sql_count(limits::GIVEN_TEXTS)),
        )?;
        Ok(())
    }

    pub fn given_texts(&self, reach: Reach) -> Result<Vec<(ProjectId, String)>> {
        self.all("SELECT project_id, text FROM given_texts WHERE ?1 IS NULL OR project_id = ?1", [reach], |row| {
            row.try_into()
        })
    }

    pub fn erase_given_texts(&self, project: ProjectId) -> Result<()> {
        self.run("DELETE FROM given_texts WHERE project_id = ?1", [project]).map(drop)
    }

    /// The newest come first.
    pub fn audit_log(&self, filter: &AuditFilter, limit: usize) -> Result<Vec<AuditEntry>> {
        let entry = |row: &rusqlite::Row| {
            let given: Option<StoredGiven> = json_at(row, 5)?;
            let project = row.get(6)?;
            let text = row.get(7)?;
            Ok(AuditEntry {
                at: time_at(row, 0)?,
                class: name_at(row, 1)?,
                actor: row.get(2)?,
                action: row.get(3)?,
                count: row.get(4)?,
                given: given.map(|StoredGiven(given)| Given { project, text, ..given }),
            })
        };
        let AuditFilter { class, reach, before, with_text } = filter;
        self.all(
            "SELECT at, class, actor, action, count, coalesce(given, 'null'), (SELECT name FROM projects WHERE id = a.project_id),
                 (SELECT text FROM given_texts WHERE ?5 AND position = a.position)
             FROM (SELECT * FROM audit
                   WHERE (?1 IS NULL OR class = ?1) AND (?3 IS NULL OR project_id = ?3) AND (?4 IS NULL OR at < ?4)
                   ORDER BY at DESC LIMIT ?2) a
             ORDER BY at DESC",
            (class.map(AuditClass::as_str), sql_count(limit), reach, before.map(Timestamp::as_microsecond), with_text),
            entry,
        )
    }
}
