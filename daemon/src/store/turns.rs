//! Reading turns, and noting how far their records have got.

use super::exposure::exposure_of;
use super::format::StoredAction;
use super::{Db, ProjectId, Reach, Result, json, json_at, sql_count, time_at};
use memward_memory::record::EXTRACTOR_VERSION;
use memward_memory::redact::Redacted;
use memward_memory::turn::{Digest, Step, Turn, TurnId};
use memward_protocol::event::Action;
use memward_protocol::limits;
use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};

/// The turns that a summary is drawn from, beside the first.
const TURNS_IN_A_SUMMARY: i64 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SessionId(pub(super) i64);

/// A turn, with its place in the store.
pub struct StoredTurn {
    pub id: TurnId,
    pub project: ProjectId,
    pub session: SessionId,
    /// It has events that its records do not reflect yet.
    pub pending: bool,
    /// Some of its raw events have expired.
    pub is_partial: bool,
    pub turn: Turn,
}

/// What to do about turns that are still going on.
#[derive(Clone, Copy, PartialEq)]
pub enum OpenTurns {
    Include,
    Skip,
}

impl Db {
    pub fn pending_turns(&self, most: usize, open: OpenTurns) -> Result<Vec<TurnId>> {
        self.turn_ids(
            "SELECT id FROM turns WHERE pending IS NOT NULL AND (?2 OR ended_at IS NOT NULL) ORDER BY id LIMIT ?1",
            (sql_count(most), open == OpenTurns::Include),
        )
    }

    pub fn has_pending_turn(&self, session: SessionId) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM turns INDEXED BY turns_pending WHERE pending IS NOT NULL AND session_id = ?1",
            [session],
        )
    }

    pub fn turn(&self, id: TurnId) -> Result<Option<StoredTurn>> {
        let steps = self.steps(id)?;
        self.one(
            "SELECT t.uid, s.id, s.uid, s.name, s.agent, s.project_id, t.branch,
                 (SELECT iif(action ->> 'kind' = 'prompt', action ->> 'text', NULL) FROM events
                  WHERE turn_id = coalesce(t.opening_id, t.id) ORDER BY at, id LIMIT 1),
                 t.exposed OR (t.opening_id IS NOT NULL AND EXISTS (
                     SELECT 1 FROM turns WHERE session_id = s.id AND coalesce(opening_id, id) = t.opening_id AND exposed)),
                 t.exposed_earlier,
                 NOT EXISTS (SELECT 1 FROM turns WHERE session_id = s.id AND started_at > t.started_at),
                 t.pending IS NOT NULL, coalesce(t.digest, 'null'), t.events
             FROM turns t JOIN sessions s ON s.id = t.session_id WHERE t.id = ?1",
            [id.0],
            |row| {
                let digest: Option<Digest> = json_at(row, 12)?;
                let is_partial = row.get::<_, i64>(13)? > sql_count(steps.len());
                let has_ended = steps.iter().any(|step| matches!(step.action, Action::TurnEnd { .. }))
                    || (is_partial && !digest.as_ref().is_some_and(|digest| digest.unfinished));
                let turn = Turn {
                    uid: row.get(0)?,
                    session_uid: row.get(2)?,
                    session: row.get(3)?,
                    agent: row.get(4)?,
                    branch: row.get(6)?,
                    request: row.get(7)?,
                    exposure: exposure_of(row.get(8)?, row.get(9)?),
                    unfinished: row.get::<_, bool>(10)? && !has_ended,
                    digest,
                    steps,
                };
                Ok(StoredTurn { id, project: row.get(5)?, session: row.get(1)?, pending: row.get(11)?, is_partial, turn })
            },
        )
    }

    fn steps(&self, turn: TurnId) -> Result<Vec<Step>> {
        self.all("SELECT id, at, external, action FROM events WHERE turn_id = ?1 ORDER BY at, id", [turn.0], |row| {
            let StoredAction(action) = json_at(row, 3)?;
            Ok(Step { id: row.get(0)?, at: time_at(row, 1)?, external: row.get(2)?, action })
        })
    }

    /// Notes that the turn's offline records are up to date, and whether a model should see its new events.
    pub fn settle_turn(&self, id: TurnId, has_provider: bool) -> Result<()> {
        let offline: Option<bool> =
            self.value("UPDATE turns SET pending = NULL, unbatched = 1 WHERE id = ?1 RETURNING offline", [id.0])?;
        // What was recorded while there was no provider is never sent to a later one.
        if !has_provider || offline != Some(false) {
            let sql = "UPDATE turns SET withheld = 1
                       WHERE id = ?1 AND EXISTS (SELECT 1 FROM events WHERE turn_id = ?1 AND events.id > batched_through)";
            self.run(sql, [id.0])?;
            self.queue_batches(id, &[])?;
        }
        Ok(())
    }

    /// Queues every turn that has a conversation, if an earlier version of the extractor drew the records.
    pub fn queue_outdated_turns(&self) -> Result<bool> {
        if self.state::<i64>("extractor")?.is_some_and(|version| version >= EXTRACTOR_VERSION) {
            return Ok(false);
        }
        self.set_state("extractor", EXTRACTOR_VERSION)?;
        let sql = "UPDATE turns SET pending = coalesce(pending, 0)
                   WHERE EXISTS (SELECT 1 FROM records WHERE turn_id = turns.id AND kind = 'passage' AND maker = 'extractor')";
        Ok(self.run(sql, [])? > 0)
    }

    pub fn has_changed_files(&self, id: TurnId) -> Result<bool> {
        self.exists("SELECT 1 FROM turns WHERE id = ?1 AND json_array_length(digest, '$.modified') > 0", [id.0])
    }

    pub fn set_digest(&self, id: TurnId, digest: Option<&Redacted<Digest>>) -> Result<()> {
        let sql = "UPDATE turns SET digest = ?2, digest_count = digest_count + (digest IS NOT ?2) WHERE id = ?1";
        self.run(sql, (id.0, digest.map(|digest| json(&**digest))))?;
        // The turn may have ended although its digest is the same.
        self.note_turn_change(id)
    }

    /// The digests of a session's first turn and of its latest ones, oldest first.
    pub fn digests(&self, session: SessionId) -> Result<Vec<(TurnId, Digest)>> {
        self.all(
            "SELECT id, digest FROM turns WHERE id IN (
                 SELECT * FROM (SELECT id FROM turns WHERE session_id = ?1 AND digest IS NOT NULL ORDER BY started_at LIMIT 1)
                 UNION
                 SELECT * FROM (SELECT id FROM turns WHERE session_id = ?1 AND digest IS NOT NULL ORDER BY started_at DESC LIMIT ?2))
             ORDER BY started_at",
            (session, TURNS_IN_A_SUMMARY),
            |row| Ok((TurnId(row.get(0)?), json_at(row, 1)?)),
        )
    }

    /// The latest turn of the session that `turn` belongs to.
    pub fn latest_turn_beside(&self, turn: TurnId) -> Result<Option<StoredTurn>> {
        let sql = "SELECT id FROM turns WHERE session_id = (SELECT session_id FROM turns WHERE id = ?1)
                   ORDER BY started_at DESC LIMIT 1";
        self.value(sql, [turn.0])?.map_or(Ok(None), |id| self.turn(TurnId(id)))
    }

    /// The project's sessions with a turn that began after `since` and is still going on.
    pub fn sessions_in_a_turn(&self, project: ProjectId, since: jiff::Timestamp) -> Result<Vec<String>> {
        self.column(
            "SELECT DISTINCT s.name FROM turns t JOIN sessions s ON s.id = t.session_id
             WHERE NOT t.emptied AND t.started_at > ?2 AND t.ended_at IS NULL AND s.project_id = ?1",
            (project, since.as_microsecond()),
        )
    }

    /// The files that the session's open turn has touched, the edited ones first.
    pub fn open_turn_files(&self, reach: Reach, session: &str) -> Result<Vec<String>> {
        self.column(
            "SELECT file.key FROM events, json_each(action, '$.files') file
             WHERE turn_id = (SELECT iif(ended_at IS NULL, turns.id, NULL) FROM turns JOIN sessions ON sessions.id = session_id
                              WHERE project_id = ?1 AND name = ?2 ORDER BY started_at DESC LIMIT 1)
             GROUP BY file.key ORDER BY max(action ->> 'class' = 'edit') DESC LIMIT ?3",
            (reach, session, sql_count(limits::EVENT_FILES)),
        )
    }
}

impl ToSql for SessionId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

impl FromSql for SessionId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
