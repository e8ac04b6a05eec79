//! Which agents of a session have read outside text, and since when.

use super::{Db, ProjectId, Result, SessionId};
use jiff::Timestamp;
use memward_memory::trust::Exposure;
use memward_memory::turn::TurnId;

/// The name of a session's own agent among its subagents.
const MAIN_AGENT: &str = "";

pub(super) fn exposure_of(this_turn: bool, earlier: bool) -> Exposure {
    match (this_turn, earlier) {
        (true, _) => Exposure::ThisTurn,
        (false, true) => Exposure::Earlier,
        (false, false) => Exposure::Never,
    }
}

impl Db {
    /// Marks the turn, and every later one of the session. A subagent's reading counts for the main agent too, which
    /// may be told of it at any moment.
    pub(super) fn expose(&self, session: SessionId, turn: TurnId, subagent: Option<&str>, at: i64) -> Result<()> {
        for agent in [MAIN_AGENT].into_iter().chain(subagent) {
            self.run(
                "INSERT INTO exposures VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET at = min(at, ?3)",
                (session, agent, at),
            )?;
        }
        self.run("UPDATE turns SET exposed = 1 WHERE id = ?1", [turn.0])?;
        self.run(
            "UPDATE turns SET exposed_earlier = 1, pending = iif(emptied, pending, coalesce(pending, 0))
             WHERE session_id = ?1 AND started_at > ?2 AND NOT exposed_earlier",
            (session, at),
        )?;
        Ok(())
    }

    pub(super) fn was_exposed_by(&self, session: SessionId, at: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM exposures WHERE session_id = ?1 AND subagent = ?2 AND at <= ?3";
        self.exists(sql, (session, MAIN_AGENT, at))
    }

    /// Whether that subagent has read outside text. With none named, any subagent counts.
    pub(super) fn is_subagent_exposed(&self, session: SessionId, subagent: Option<&str>) -> Result<bool> {
        let sql =
            "SELECT 1 FROM exposures WHERE session_id = ?1 AND subagent != ?2 AND subagent = coalesce(?3, subagent)";
        self.exists(sql, (session, MAIN_AGENT, subagent))
    }

    /// The main agent's context was cleared. Its subagents keep theirs.
    pub(super) fn end_exposure(&self, session: SessionId) -> Result<()> {
        self.run("DELETE FROM exposures WHERE session_id = ?1 AND subagent = ?2", (session, MAIN_AGENT))?;
        Ok(())
    }

    /// The worst exposure among the project's turns that began after `since` and are still going on. A note does not
    /// say which session saved it, so it could be any of them.
    pub fn exposure_of_open_turns(&self, project: ProjectId, since: Timestamp) -> Result<Exposure> {
        let exposures = self.all(
            "SELECT EXISTS (SELECT 1 FROM turns WHERE session_id = s.id AND exposed
                            AND coalesce(opening_id, id) = coalesce(t.opening_id, t.id)), t.exposed_earlier
             FROM turns t JOIN sessions s ON s.id = t.session_id
             WHERE NOT t.emptied AND t.started_at > ?2 AND t.ended_at IS NULL AND s.project_id = ?1",
            (project, since.as_microsecond()),
            |row| Ok(exposure_of(row.get(0)?, row.get(1)?)),
        )?;
        Ok(exposures.into_iter().max().unwrap_or_default())
    }
}
