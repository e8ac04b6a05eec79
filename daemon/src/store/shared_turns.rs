//! Turns as they leave for another machine, and as they arrive from one.

use super::{Author, Db, ProjectId, Result, SessionId, Subject, time_at};
use jiff::Timestamp;
use memward_memory::redact::Redacted;
use memward_memory::turn::TurnId;
use memward_protocol::sync::{SharedDigest, SharedTurn};

/// What came of merging a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnMerge {
    Unchanged,
    Changed,
    /// Forgotten words have left it.
    Erased,
}

impl Db {
    pub fn turn_id_of(&self, uid: &str) -> Result<Option<TurnId>> {
        Ok(self.value("SELECT id FROM turns WHERE uid = ?1", [uid])?.map(TurnId))
    }

    /// The turn's `project` is left empty, and the project's id comes beside it.
    pub fn shared_turn(&self, uid: &str) -> Result<Option<(ProjectId, SharedTurn)>> {
        self.one(
            "SELECT s.project_id, s.name, s.uid, s.agent, branch, (SELECT uid FROM turns WHERE id = t.opening_id),
                 started_at, ended_at, exposed, exposed_earlier, digest_erasures, digest_count, digest
             FROM turns t JOIN sessions s ON s.id = session_id WHERE t.uid = ?1",
            [uid],
            |row| {
                let turn = SharedTurn {
                    uid: uid.into(),
                    project: String::new(),
                    session: row.get(1)?,
                    session_uid: row.get(2)?,
                    agent: row.get(3)?,
                    branch: row.get(4)?,
                    opening: row.get(5)?,
                    started_at: time_at(row, 6)?,
                    ended_at: time_at(row, 7).ok(),
                    exposed: row.get(8)?,
                    exposed_earlier: row.get(9)?,
                    digest: SharedDigest { erasures: row.get(10)?, count: row.get(11)?, json: row.get(12)? },
                };
                Ok((row.get(0)?, turn))
            },
        )
    }

    /// Whether the turn has lost its text here, on request or for its age.
    pub fn is_turn_erased(&self, uid: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM turns WHERE uid = ?1 AND forgotten", [uid])
    }

    pub(super) fn note_turn_change(&self, turn: TurnId) -> Result<()> {
        match self.value::<String>("SELECT uid FROM turns WHERE id = ?1", [turn.0])? {
            Some(uid) => self.note_change(Subject::Turn, &uid, Author::ThisMachine),
            None => Ok(()),
        }
    }

    /// A branch's name that one side lacks was forgotten there, so the lack stands.
    pub fn merge_turn(&self, project: ProjectId, theirs: &Redacted<SharedTurn>) -> Result<TurnMerge> {
        if self.is_turn_erased(&theirs.uid)? {
            return Ok(TurnMerge::Unchanged);
        }
        let id = match self.turn_id_of(&theirs.uid)? {
            Some(id) => id,
            None => self.add_arrived_turn(project, theirs)?,
        };
        // A turn that a backup restored has no events, and its session has a uid that was made up then.
        let sql = "UPDATE turns SET events = 1, arrived = 1, withheld = 1 WHERE id = ?1 AND events = 0 AND emptied";
        self.run(sql, [id.0])?;
        if theirs.digest.json.is_some() {
            self.run(
                "UPDATE sessions SET uid = ?2 WHERE id = (SELECT session_id FROM turns WHERE id = ?1) AND uid != ?2
                     AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND events > 0 AND NOT arrived)",
                (id.0, &theirs.session_uid),
            )?;
        }
        let Some((_, ours)) = self.shared_turn(&theirs.uid)? else { return Ok(TurnMerge::Unchanged) };
        let opening = match theirs.opening.as_ref().filter(|_| ours.opening.is_none()) {
            Some(uid) => self.turn_id_of(uid)?,
            None => None,
        };
        let digest = (&ours.digest).max(&theirs.digest);
        let branch = (&ours.branch).min(&theirs.branch);
        self.run(
            "UPDATE turns SET opening_id = coalesce(opening_id, ?2), branch = ?3, started_at = ?4, ended_at = ?5,
                 exposed = ?6, exposed_earlier = ?7, digest_erasures = ?8, digest_count = ?9, digest = ?10
             WHERE id = ?1",
            (
                id.0,
                opening.map(|turn| turn.0),
                branch,
                ours.started_at.min(theirs.started_at).as_microsecond(),
                ours.ended_at.max(theirs.ended_at).map(Timestamp::as_microsecond),
                ours.exposed || theirs.exposed,
                ours.exposed_earlier || theirs.exposed_earlier,
                digest.erasures,
                digest.count,
                &digest.json,
            ),
        )?;
        self.run(
            "UPDATE sessions SET last_at = ?2 WHERE id = (SELECT session_id FROM turns WHERE id = ?1) AND last_at < ?2",
            (id.0, theirs.ended_at.unwrap_or(theirs.started_at).as_microsecond()),
        )?;
        let has_lost_words = digest.erasures > ours.digest.erasures && ours.digest.json.is_some();
        Ok(if has_lost_words || *branch != ours.branch {
            TurnMerge::Erased
        } else if *digest != ours.digest {
            TurnMerge::Changed
        } else {
            TurnMerge::Unchanged
        })
    }

    /// It counts an event that it does not have, so that the extractor treats it like a turn whose events have expired.
    fn add_arrived_turn(&self, project: ProjectId, turn: &Redacted<SharedTurn>) -> Result<TurnId> {
        let started_at = turn.started_at.as_microsecond();
        let session: Option<SessionId> = self.value(
            "INSERT INTO sessions (uid, project_id, name, agent, last_at) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET last_at = max(last_at, ?5) RETURNING id",
            (&turn.session_uid, project, &turn.session, &turn.agent, started_at),
        )?;
        self.run(
            "INSERT INTO turns (uid, session_id, prompted, branch, started_at, events, emptied, offline, withheld, arrived)
             VALUES (?1, ?2, ?3, ?4, ?5, 1, 1, 1, 1, 1)",
            (&turn.uid, session, turn.opening.is_none(), &turn.branch, started_at),
        )?;
        Ok(TurnId(self.connection.last_insert_rowid()))
    }

    pub fn was_captured_here(&self, turn: TurnId) -> Result<bool> {
        self.exists("SELECT 1 FROM turns WHERE id = ?1 AND events > 0 AND NOT arrived", [turn.0])
    }

    /// The latest turn that this machine itself captured of a session.
    pub fn latest_captured_turn(&self, project: ProjectId, session: &str) -> Result<Option<TurnId>> {
        let sql = "SELECT t.id FROM sessions s JOIN turns t ON t.session_id = s.id
                   WHERE project_id = ?1 AND name = ?2 AND events > 0 AND NOT arrived ORDER BY started_at DESC LIMIT 1";
        Ok(self.value(sql, (project, session))?.map(TurnId))
    }

    /// Whether another machine has sent what the session did up to that moment.
    pub(super) fn has_arrived(&self, project: Option<ProjectId>, session: &str, at: Timestamp) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM sessions s JOIN turns t ON t.session_id = s.id
             WHERE project_id = ?1 AND name = ?2 AND arrived AND coalesce(ended_at, started_at) >= ?3",
            (project, session, at.as_microsecond()),
        )
    }
}
