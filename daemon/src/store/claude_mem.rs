//! Sessions of which claude-mem has given an account. Their transcripts add the conversation, and no second account.
//!
//! Such a session is marked by a fingerprint among those of the events, which backups carry and which names nothing.

use super::{Db, Result};
use memward_memory::turn::TurnId;
use memward_protocol::fingerprint;

/// The turns of a session that came from its transcript, and that began before claude-mem's last record of it.
const TOLD_TURNS: &str = "
    SELECT t.id FROM sessions s JOIN turns t ON t.session_id = s.id
    WHERE s.project_id IN (SELECT id FROM projects) AND s.name = ?1 AND NOT t.arrived AND (s.hooked_since IS NULL OR t.started_at < s.hooked_since)
      AND t.started_at <= (SELECT max(created_at) FROM records WHERE session = ?1 AND maker = 'import')";

fn mark(session: &str) -> [u8; 16] {
    fingerprint(&["claude-mem", session])
}

impl Db {
    /// Marks the session, and queues the turns whose records claude-mem's now stand for.
    pub fn note_claude_mems_session(&self, session: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO seen_events VALUES (?1)", [mark(session)])?;
        let sql =
            format!("UPDATE turns SET pending = coalesce(pending, 0) WHERE NOT forgotten AND id IN ({TOLD_TURNS})");
        self.run(&sql, [session]).map(drop)
    }

    pub(super) fn is_claude_mems_session(&self, session: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM seen_events WHERE fingerprint = ?1", [mark(session)])
    }

    pub fn is_told_by_claude_mem(&self, session: &str, turn: TurnId) -> Result<bool> {
        Ok(self.is_claude_mems_session(session)?
            && self.exists(&format!("{TOLD_TURNS} AND t.id = ?2"), (session, turn.0))?)
    }
}
