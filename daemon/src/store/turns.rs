//! Raw events, grouped into turns by their time, so that one that comes late from the spool still finds its place.

use super::{Db, ProjectId, Reach, Result, json, json_at, time_at};
use jiff::Timestamp;
use memward_memory::capture::Captured;
use memward_memory::redact::Redacted;
use memward_memory::turn::Digest;
use memward_memory::turn::{Step, Turn};
use memward_protocol::{
    event::{Action, Event},
    fingerprint, limits,
};

/// A longer turn goes on in a new part, which bounds the work of reading one again.
const EVENTS_PER_PART: i64 = 200;
/// The turns that a summary is drawn from, beside the first.
const TURNS_IN_A_SUMMARY: i64 = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// Straight from its hook. It follows what came before it, whatever the clock says.
    Live,
    /// From the spool. Only its time can place it.
    Late,
    /// From a transcript, and placed by its time too. Only if `compress` is set may a model see its turn.
    Past { compress: bool },
}

/// The turn in which a moment falls.
struct Slot {
    id: i64,
    opening_id: Option<i64>,
    ended_at: Option<i64>,
    events: i64,
    emptied: bool,
}

impl Db {
    /// Returns whether the event was new.
    pub fn add_event(&self, captured: &Redacted<Captured>, arrival: Arrival, limit: Reach) -> Result<bool> {
        let event = &captured.event;
        // Containers of different projects can share a path, and must not be able to stand in for each other's events.
        let known = self.project_at(&event.folder, limit)?;
        let place = match limit {
            Reach::One(project) if self.project_at(&event.folder, Reach::All)?.is_none() => {
                format!("{}:{}", project.0, event.folder)
            }
            _ => event.folder.clone(),
        };
        let identity = fingerprint(&[&place, &event.session, &event.id]);
        let hooked_at = (!matches!(arrival, Arrival::Past { .. })).then(|| event.at.as_microsecond());
        if (hooked_at.is_none() && self.is_covered(known, event, limit)?)
            || self.run("INSERT OR IGNORE INTO seen_events VALUES (?1)", [identity])? == 0
        {
            return Ok(false);
        }
        let project = known.map_or_else(|| self.project_for(&event.folder, limit), Ok)?;
        self.run(
            "UPDATE projects SET captured = captured + ?3, last_event_at = coalesce(?2, last_event_at) WHERE id = ?1",
            (project, hooked_at, !captured.skipped),
        )?;
        self.count_redactions(captured.redactions())?;

        let uid = hex::encode(fingerprint(&[&place, &event.session]));
        let (session, latest) = self.note_session(&uid, project, captured, hooked_at)?;
        let at = if arrival == Arrival::Live { latest } else { event.at.as_microsecond() };
        let open = self.slot(session, at)?.filter(|slot| !slot.emptied && slot.ended_at.is_none_or(|end| at <= end));
        let begin = |opening: Option<i64>| {
            self.run(
                "INSERT INTO turns (uid, session_id, opening_id, prompted, branch, started_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                (hex::encode(identity), session, opening, matches!(event.action, Action::Prompt { .. }), &event.branch, at),
            )
            .map(|_| self.0.last_insert_rowid())
        };
        let turn = match (&event.action, open) {
            (Action::SessionStart { resumed: false }, _) => return self.reset_reader(session, at).map(|()| true),
            (Action::SessionStart { .. }, _) | (Action::SessionEnd, None) => return Ok(true),
            (Action::SessionEnd, Some(slot)) => return self.end_turn(slot.id, at).map(|()| true),
            (Action::Prompt { .. }, open) => {
                let turn = self.adopt_unprompted_turn(session, at)?.map_or_else(|| begin(None), Ok)?;
                if let Some(earlier) = open {
                    self.hand_over(&earlier, turn, at)?;
                }
                turn
            }
            (_, Some(slot)) if slot.events < EVENTS_PER_PART || slot.ended_at.is_some() => slot.id,
            (_, Some(slot)) => {
                self.end_turn(slot.id, at)?;
                begin(slot.opening_id.or(Some(slot.id)))?
            }
            (_, None) => begin(None)?,
        };
        self.run(
            "INSERT INTO events (turn_id, at, external, action) VALUES (?1, ?2, ?3, ?4)",
            (turn, at, captured.external, json(&event.action)),
        )?;
        self.run(
            "UPDATE turns SET events = events + 1, pending = coalesce(pending, 0) + 1, exposed = exposed OR ?2,
                 offline = offline OR ?3 WHERE id = ?1",
            (turn, captured.external, arrival == Arrival::Past { compress: false }),
        )?;
        if matches!(event.action, Action::TurnEnd { .. }) {
            self.end_turn(turn, at)?;
        }
        Ok(true)
    }

    /// Whether that moment of a transcript's session is in memory by another way. What the hooks left out of a session
    /// that they saw, they left out on purpose.
    fn is_covered(&self, project: Option<ProjectId>, event: &Event, limit: Reach) -> Result<bool> {
        let covered = self.value(
            "SELECT EXISTS (SELECT 1 FROM sessions WHERE project_id = ?1 AND name = ?2 AND hooked_since <= ?3)
                 OR EXISTS (SELECT 1 FROM records WHERE session = ?2 AND created_at >= ?3
                            AND maker IN ('import', 'backup') AND (?4 IS NULL OR project_id = ?4))",
            (project, &event.session, event.at.as_microsecond(), limit),
        )?;
        Ok(covered == Some(true))
    }

    /// The session's id, and the latest time in it.
    fn note_session(
        &self,
        uid: &str,
        project: ProjectId,
        captured: &Captured,
        hooked_at: Option<i64>,
    ) -> Result<(i64, i64)> {
        let Captured { event, external, .. } = captured;
        let row = self.one(
            "INSERT INTO sessions (uid, project_id, name, agent, last_at, exposed, hooked_since)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET last_at = max(last_at + 1, ?5), exposed = exposed OR ?6,
                 hooked_since = coalesce(hooked_since, ?7) RETURNING id, last_at",
            (uid, project, &event.session, &event.agent, event.at.as_microsecond(), external, hooked_at),
            |row| row.try_into(),
        )?;
        Ok(row.unwrap_or_default())
    }

    fn slot(&self, session: i64, at: i64) -> Result<Option<Slot>> {
        self.one(
            "SELECT id, opening_id, ended_at, events, emptied FROM turns
             WHERE session_id = ?1 AND started_at <= ?2 ORDER BY started_at DESC LIMIT 1",
            (session, at),
            |row| {
                Ok(Slot {
                    id: row.get(0)?,
                    opening_id: row.get(1)?,
                    ended_at: row.get(2)?,
                    events: row.get(3)?,
                    emptied: row.get(4)?,
                })
            },
        )
    }

    fn end_turn(&self, turn: i64, at: i64) -> Result<()> {
        self.run("UPDATE turns SET ended_at = ?2, pending = coalesce(pending, 0) WHERE id = ?1", (turn, at)).map(drop)
    }

    /// A late prompt opens the turn that its own tool calls began without it.
    fn adopt_unprompted_turn(&self, session: i64, at: i64) -> Result<Option<i64>> {
        self.value(
            "UPDATE turns SET prompted = 1, started_at = ?2
             WHERE id = (SELECT id FROM turns WHERE session_id = ?1 AND started_at > ?2 ORDER BY started_at LIMIT 1)
               AND NOT prompted AND NOT emptied AND opening_id IS NULL
             RETURNING id",
            (session, at),
        )
    }

    /// Ends `earlier` at a prompt, and gives the prompt's turn whatever came after it.
    fn hand_over(&self, earlier: &Slot, turn: i64, at: i64) -> Result<()> {
        let moved =
            self.run("UPDATE events SET turn_id = ?2 WHERE turn_id = ?1 AND at > ?3", (earlier.id, turn, at))?;
        if moved > 0 {
            self.run(
                "UPDATE turns SET events = events + ?2, ended_at = coalesce(ended_at, ?3),
                     exposed = EXISTS (SELECT 1 FROM events WHERE turn_id = ?1 AND external) WHERE id = ?1",
                (turn, moved as i64, earlier.ended_at),
            )?;
        }
        self.end_turn(earlier.id, at)
    }

    pub fn pending_turns(&self, most: usize, open_too: bool) -> Result<Vec<i64>> {
        self.column(
            "SELECT id FROM turns WHERE pending IS NOT NULL AND (?2 OR ended_at IS NOT NULL) ORDER BY id LIMIT ?1",
            (i64::try_from(most).unwrap_or(-1), open_too),
        )
    }

    pub fn has_pending_turn(&self, session: i64) -> Result<bool> {
        self.value::<i64>("SELECT id FROM turns WHERE session_id = ?1 AND pending IS NOT NULL LIMIT 1", [session])
            .map(|id| id.is_some())
    }

    pub fn turn(&self, id: i64) -> Result<Option<Turn>> {
        let steps =
            self.all("SELECT at, external, action, id FROM events WHERE turn_id = ?1 ORDER BY at, id", [id], |row| {
                Ok(Step { id: row.get(3)?, at: time_at(row, 0)?, external: row.get(1)?, action: json_at(row, 2)? })
            })?;
        self.one(
            "SELECT t.uid, s.id, s.uid, s.name, s.agent, s.project_id, t.branch,
                 (SELECT iif(action ->> 'kind' = 'prompt', action ->> 'text', NULL) FROM events
                  WHERE turn_id = coalesce(t.opening_id, t.id) ORDER BY at, id LIMIT 1),
                 t.exposed OR (t.opening_id IS NOT NULL AND EXISTS (
                     SELECT 1 FROM turns WHERE session_id = s.id AND coalesce(opening_id, id) = t.opening_id AND exposed)),
                 NOT EXISTS (SELECT 1 FROM turns WHERE session_id = s.id AND started_at > t.started_at),
                 s.exposed, t.pending IS NOT NULL, coalesce(t.digest, 'null')
             FROM turns t JOIN sessions s ON s.id = t.session_id WHERE t.id = ?1",
            [id],
            |row| {
                Ok(Turn {
                    uid: row.get(0)?,
                    session_id: row.get(1)?,
                    session_uid: row.get(2)?,
                    session: row.get(3)?,
                    agent: row.get(4)?,
                    branch: row.get(6)?,
                    request: row.get(7)?,
                    exposed: row.get(8)?,
                    last: row.get(9)?,
                    session_exposed: row.get(10)?,
                    pending: row.get(11)?,
                    digest: json_at(row, 12)?,
                    steps,
                })
            },
        )
    }

    pub fn project_of_session(&self, session: i64) -> Result<ProjectId> {
        Ok(self.value("SELECT project_id FROM sessions WHERE id = ?1", [session])?.unwrap_or(ProjectId(0)))
    }

    /// Notes that the turn's offline records are up to date, and whether the model should see its new events.
    pub fn settle_turn(&self, id: i64, for_model: bool) -> Result<()> {
        let offline =
            self.value("UPDATE turns SET pending = NULL, unbatched = 1 WHERE id = ?1 RETURNING offline", [id])?;
        // What was recorded while there was no provider is never sent to a later one.
        if for_model && offline == Some(false) { Ok(()) } else { self.queue_batches(id, &[]) }
    }

    pub fn set_digest(&self, id: i64, digest: Option<&Redacted<Digest>>) -> Result<()> {
        self.run("UPDATE turns SET digest = ?2 WHERE id = ?1", (id, digest.map(|digest| json(&**digest)))).map(drop)
    }

    /// The digests of a session's first turn and of its latest ones, oldest first.
    pub fn digests(&self, session: i64) -> Result<Vec<Digest>> {
        self.all(
            "SELECT digest FROM turns WHERE id IN (
                 SELECT * FROM (SELECT id FROM turns WHERE session_id = ?1 AND digest IS NOT NULL ORDER BY started_at LIMIT 1)
                 UNION
                 SELECT * FROM (SELECT id FROM turns WHERE session_id = ?1 AND digest IS NOT NULL ORDER BY started_at DESC LIMIT ?2))
             ORDER BY started_at",
            (session, TURNS_IN_A_SUMMARY),
            |row| json_at(row, 0),
        )
    }

    /// The files that the session's open turn has touched, the edited ones first.
    pub fn open_turn_files(&self, reach: Reach, session: &str) -> Result<Vec<String>> {
        self.column(
            "SELECT file.key FROM events, json_each(action, '$.files') file
             WHERE turn_id = (SELECT iif(ended_at IS NULL, turns.id, NULL) FROM turns JOIN sessions ON sessions.id = session_id
                              WHERE project_id = ?1 AND name = ?2 ORDER BY started_at DESC LIMIT 1)
             GROUP BY file.key ORDER BY max(action ->> 'class' = 'edit') DESC LIMIT ?3",
            (reach, session, limits::EVENT_FILES as i64),
        )
    }

    /// Whether a turn that is still going on in `project`, and began after `since`, has read external text.
    pub fn has_exposed_turn(&self, project: ProjectId, since: Timestamp) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM turns t JOIN sessions s ON s.id = t.session_id
                 WHERE NOT t.emptied AND t.started_at > ?2 AND t.ended_at IS NULL AND s.project_id = ?1
                   AND EXISTS (SELECT 1 FROM turns WHERE session_id = s.id AND exposed
                               AND coalesce(opening_id, id) = coalesce(t.opening_id, t.id)))",
            (project, since.as_microsecond()),
        )
        .map(Option::unwrap_or_default)
    }
}
