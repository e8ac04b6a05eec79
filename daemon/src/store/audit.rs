//! The audit log: a ring for each class of entry.

use super::format::StoredGiven;
use super::{Db, ProjectId, Result, json, json_at, name_at, sql_count, time_at};
use memward_protocol::admin::{AuditClass, AuditEntry, Given};
use memward_protocol::limits;

/// An entry that repeats the last of its class within this time is counted there.
const SAME_WITHIN_MICROSECONDS: i64 = 60_000_000;

impl Db {
    /// `project` is that of `entry.given`.
    pub fn audit(&self, entry: &AuditEntry, project: Option<ProjectId>) -> Result<()> {
        let class = entry.class.as_str();
        let at = entry.at.as_microsecond();
        let last: i64 = self.value("SELECT max(position) FROM audit WHERE class = ?1", [class])?.unwrap_or(0);
        let merged = self.run(
            "UPDATE audit SET count = min(count + ?5, 1e9) WHERE class = ?1 AND position = ?2 AND actor = ?3 AND action = ?4 AND at > ?6",
            (class, last, &entry.actor, &entry.action, entry.count, at - SAME_WITHIN_MICROSECONDS),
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
            self.run(
                "DELETE FROM audit WHERE class = ?1 AND position <= ?2",
                (class, last + 1 - limits::AUDIT_ENTRIES as i64),
            )?;
        }
        Ok(())
    }

    pub fn audit_log(&self, class: Option<AuditClass>, limit: usize) -> Result<Vec<AuditEntry>> {
        let entry = |row: &rusqlite::Row| {
            let given: Option<StoredGiven> = json_at(row, 5)?;
            let project = row.get(6)?;
            Ok(AuditEntry {
                at: time_at(row, 0)?,
                class: name_at(row, 1)?,
                actor: row.get(2)?,
                action: row.get(3)?,
                count: row.get(4)?,
                given: given.map(|StoredGiven(given)| Given { project, ..given }),
            })
        };
        self.all(
            "SELECT at, class, actor, action, count, coalesce(given, 'null'), (SELECT name FROM projects WHERE id = project_id)
             FROM audit WHERE ?1 IS NULL OR class = ?1 ORDER BY at DESC LIMIT ?2",
            (class.map(AuditClass::as_str), sql_count(limit)),
            entry,
        )
    }
}
