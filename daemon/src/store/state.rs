//! Single values, and the counts that `status` reports.

use super::{Db, Reach, Result, json, json_at, time_at};
use memward_config::Layer;
use memward_protocol::settings::Overrides;
use memward_protocol::status::{EventCounts, Status};

impl Db {
    pub(super) fn state<T: rusqlite::types::FromSql>(&self, name: &str) -> Result<Option<T>> {
        self.value("SELECT value FROM state WHERE name = ?1", [name])
    }

    pub(super) fn set_state(&self, name: &str, value: impl rusqlite::ToSql) -> Result<()> {
        self.run("INSERT OR REPLACE INTO state VALUES (?1, ?2)", (name, value)).map(drop)
    }

    pub fn count_redactions(&self, count: usize) -> Result<()> {
        if count > 0 {
            self.set_state("redactions", self.state::<i64>("redactions")?.unwrap_or(0) + count as i64)?;
        }
        Ok(())
    }

    /// Whether the key was rotated, and nobody is known to have seen the new recovery key.
    pub fn is_recovery_key_unseen(&self) -> Result<bool> {
        Ok(self.state("recovery_key_unseen")?.unwrap_or(false))
    }

    pub fn set_recovery_key_unseen(&self, is_unseen: bool) -> Result<()> {
        self.set_state("recovery_key_unseen", is_unseen)
    }

    pub fn saved_settings(&self) -> Result<Overrides> {
        Ok(self.one("SELECT value FROM state WHERE name = 'settings'", [], |row| json_at(row, 0))?.unwrap_or_default())
    }

    pub fn save_settings(&self, saved: &Layer) -> Result<()> {
        self.set_state("settings", json(saved.values()))
    }

    pub fn counts(&self, reach: Reach) -> Result<Status> {
        let pending = self.value::<i64>(
            "SELECT sum(pending) FROM turns JOIN sessions ON sessions.id = session_id
             WHERE pending IS NOT NULL AND (?1 IS NULL OR project_id = ?1)",
            [reach],
        )?;
        // It is not kept for each project, so a token that is held to one is not told it.
        let redactions = if reach == Reach::All { self.state::<i64>("redactions")?.unwrap_or(0) as u64 } else { 0 };
        let status = self.one(
            "SELECT count(*), total(captured), total(observations), total(summaries), total(prompts),
                 max(last_event_at), max(last_injection_at), total(passages)
             FROM projects WHERE ?1 IS NULL OR id = ?1",
            [reach],
            |row| {
                let count = |column| row.get::<_, f64>(column).map(|count| count as u64);
                Ok(Status {
                    projects: count(0)?,
                    events: EventCounts { captured: count(1)?, pending: pending.unwrap_or(0) as u64 },
                    observations: count(2)?,
                    summaries: count(3)?,
                    prompts: count(4)?,
                    passages: count(7)?,
                    redactions,
                    last_event_at: time_at(row, 5).ok(),
                    last_injection_at: time_at(row, 6).ok(),
                    ..Status::default()
                })
            },
        )?;
        Ok(status.unwrap_or_default())
    }
}
