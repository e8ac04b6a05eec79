//! Reading the conversation: a turn's passages, those around a moment, and the remedies among them.

use super::{Db, ProjectId, Result, SessionId, Subject, sql_count};
use jiff::Timestamp;
use memward_memory::conversation::commands;
use memward_memory::failure;
use memward_memory::record::{Head, RecordId};
use memward_memory::turn::TurnId;
use memward_protocol::record::{Content, Kind};

/// Which way to read from a record.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Earlier,
    Later,
}

impl Db {
    /// In the order in which they were said.
    pub fn passages_of_turn(&self, turn: TurnId) -> Result<Vec<RecordId>> {
        let sql = "SELECT id FROM records WHERE turn_id = ?1 AND kind = 'passage' ORDER BY created_at, id";
        self.record_ids(sql, [turn.0])
    }

    /// The ids of all that was said in a turn, and drawn from it.
    pub fn members_of_turn(&self, turn: TurnId) -> Result<Vec<RecordId>> {
        self.record_ids("SELECT id FROM records WHERE turn_id = ?1", [turn.0])
    }

    /// The observations of a record's session from its own time on, oldest first.
    pub fn observations_from(&self, head: &Head, limit: usize) -> Result<Vec<RecordId>> {
        self.record_ids(
            "SELECT id FROM records INDEXED BY records_by_session WHERE session = ?1 AND project_id = ?2 AND created_at >= ?3
             AND kind = 'observation' AND origin = 'agent' AND superseded_by IS NULL ORDER BY created_at, id LIMIT ?4",
            (&head.session, self.project_of(head.id)?, head.created_at.as_microsecond(), sql_count(limit)),
        )
    }

    /// Whether the session has an open turn, and was heard from after `since`.
    pub fn is_going_on(&self, project: ProjectId, session: &str, since: Timestamp) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM sessions s WHERE project_id = ?1 AND name = ?2 AND last_at > ?3
             AND (SELECT ended_at IS NULL FROM turns WHERE session_id = s.id ORDER BY started_at DESC LIMIT 1)",
            (project, session, since.as_microsecond()),
        )
    }

    /// The passages of its session on one side of a record, the nearest first.
    pub fn passages_beside(&self, head: &Head, direction: Direction, limit: usize) -> Result<Vec<RecordId>> {
        let sql = match direction {
            Direction::Earlier => {
                "SELECT id FROM records INDEXED BY records_by_session WHERE session = ?1 AND project_id = ?2
                 AND created_at <= ?3 AND (created_at < ?3 OR id < ?4) AND kind = 'passage'
                 ORDER BY created_at DESC, id DESC LIMIT ?5"
            }
            Direction::Later => {
                "SELECT id FROM records INDEXED BY records_by_session WHERE session = ?1 AND project_id = ?2
                 AND created_at >= ?3 AND (created_at > ?3 OR id > ?4) AND kind = 'passage'
                 ORDER BY created_at, id LIMIT ?5"
            }
        };
        let at = head.created_at.as_microsecond();
        self.record_ids(sql, (&head.session, self.project_of(head.id)?, at, head.id.0, sql_count(limit)))
    }

    /// A prompt or an observation has the time of the message that it quotes, so these are the ones that may quote it.
    pub fn records_at_the_time_of(&self, passage: &Head) -> Result<Vec<RecordId>> {
        // An imported session may give all its lines one time, so only so many are looked at.
        let sql = "SELECT id FROM (SELECT id, kind FROM records INDEXED BY records_by_session
                       WHERE session = ?1 AND project_id = ?2 AND created_at = ?3 ORDER BY id DESC LIMIT 200)
                   WHERE kind IN ('prompt', 'observation') LIMIT 4";
        self.record_ids(sql, (&passage.session, self.project_of(passage.id)?, passage.created_at.as_microsecond()))
    }

    /// The passages that a record quotes whole, in their order.
    pub fn quoted_in(&self, head: &Head) -> Result<Vec<RecordId>> {
        let sql = "SELECT id FROM records WHERE turn_id = ?1 AND quoted_by = ?2 ORDER BY created_at, id";
        self.record_ids(sql, (head.turn.map(|turn| turn.0), &head.uid))
    }

    pub fn set_quotes(&self, turn: TurnId, uid: &str, passages: &[RecordId]) -> Result<()> {
        let quoted = self.record_ids("SELECT id FROM records WHERE turn_id = ?1 AND quoted_by = ?2", (turn.0, uid))?;
        for passage in quoted.iter().filter(|passage| !passages.contains(passage)) {
            self.set_quoted_by(*passage, None)?;
        }
        for passage in passages.iter().filter(|passage| !quoted.contains(passage)) {
            self.set_quoted_by(*passage, Some(uid))?;
        }
        Ok(())
    }

    /// Most passages are quoted as soon as they are stored. That counts as a change only once the feed has listed them.
    fn set_quoted_by(&self, passage: RecordId, uid: Option<&str>) -> Result<()> {
        let write = || self.run("UPDATE records SET quoted_by = ?2 WHERE id = ?1", (passage.0, uid)).map(drop);
        let is_listed = self.is_listed(Subject::Record, &self.uid_of(passage)?.unwrap_or_default())?;
        if is_listed { self.revising(passage, write) } else { write() }
    }

    /// Whether a script prompted the session, and no person ever did.
    pub fn is_scripted(&self, session: SessionId) -> Result<bool> {
        let asks = |condition: &str| {
            let sql = format!(
                "SELECT 1 FROM (SELECT id FROM turns WHERE session_id = ?1 ORDER BY started_at LIMIT 20) t
                 JOIN records r ON r.turn_id = t.id WHERE r.kind = 'prompt' AND {condition}"
            );
            self.exists(&sql, [session])
        };
        Ok(asks("r.speaker = 'script'")? && !asks("r.speaker IS NOT 'script'")?)
    }

    /// Files a failed command that was overcome under the signatures of its error.
    pub(super) fn file_remedy(&self, id: RecordId, content: &Content) -> Result<()> {
        if content.kind != Kind::Passage || content.facts.is_empty() {
            return Ok(());
        }
        for signature in failure::signatures(commands::error_in(&content.narrative)) {
            self.run("INSERT OR IGNORE INTO remedies VALUES (?1, ?2)", (signature, id.0))?;
        }
        Ok(())
    }

    /// The newest come first.
    pub fn remedies_for(&self, project: ProjectId, signature: &str) -> Result<Vec<RecordId>> {
        self.record_ids(
            "SELECT r.id FROM remedies JOIN records r ON r.id = record_id WHERE signature = ?2 AND r.project_id = ?1
             ORDER BY r.created_at DESC LIMIT 10",
            (project, signature),
        )
    }
}
