//! What each session, and each of its subagents, has been given.

use super::{Db, ProjectId, Result, SessionId, time_at};
use jiff::Timestamp;
use memward_memory::record::RecordId;
use memward_memory::turn::TurnId;
use memward_protocol::recall::Injection;
use std::collections::HashSet;

/// What one agent holds in its context.
#[derive(Default)]
pub struct Held {
    /// These were given with their text.
    pub shown: HashSet<RecordId>,
    /// These were given as a line of the index only.
    pub listed: HashSet<RecordId>,
    /// Its own session's work is in its context from this moment on.
    pub context_since: Timestamp,
}

impl Db {
    fn session_named(&self, project: ProjectId, name: &str) -> Result<Option<(SessionId, Timestamp)>> {
        let sql = "SELECT id, context_since FROM sessions WHERE project_id = ?1 AND name = ?2";
        self.one(sql, (project, name), |row| Ok((row.get(0)?, time_at(row, 1)?)))
    }

    pub fn held_by(&self, project: ProjectId, session: &str, subagent: Option<&str>) -> Result<Held> {
        let Some((session, context_since)) = self.session_named(project, session)? else { return Ok(Held::default()) };
        let given = |whole: bool| {
            let sql = "SELECT record_id FROM given WHERE session_id = ?1 AND subagent = ?2 AND whole = ?3";
            self.record_ids(sql, (session, subagent.unwrap_or_default(), whole)).map(HashSet::from_iter)
        };
        Ok(Held { shown: given(true)?, listed: given(false)?, context_since })
    }

    /// All that the turn's session has been given since its context began.
    pub fn given_in_session_of(&self, turn: TurnId) -> Result<Vec<RecordId>> {
        self.record_ids("SELECT record_id FROM given JOIN turns USING (session_id) WHERE turns.id = ?1", [turn.0])
    }

    /// The agent has a fresh context: it was started, cleared or compacted.
    pub(super) fn begin_context(&self, session: SessionId, at: i64) -> Result<()> {
        self.run("DELETE FROM given WHERE session_id = ?1", [session])?;
        self.run("UPDATE sessions SET context_since = ?2 WHERE id = ?1", (session, at))?;
        Ok(())
    }

    pub fn note_injection(&self, project: ProjectId, injection: &Injection, at: Timestamp) -> Result<()> {
        self.run("UPDATE projects SET last_injection_at = ?2 WHERE id = ?1", (project, at.as_microsecond()))?;
        let Some((session, _)) = self.session_named(project, &injection.session)? else { return Ok(()) };
        let subagent = injection.subagent.as_deref().unwrap_or_default();
        for (ids, whole) in [(&injection.shown, true), (&injection.listed, false)] {
            for id in ids {
                self.run(
                    "INSERT INTO given VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET whole = whole OR ?4",
                    (session, subagent, id, whole),
                )?;
            }
        }
        Ok(())
    }
}
