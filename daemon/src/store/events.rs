//! Filing events under turns. Their time places them, so one that comes late from the spool still finds its turn.

use super::format::StoredAction;
use super::{Db, ProjectId, Reach, Result, SessionId, json};
use memward_memory::capture::Captured;
use memward_memory::redact::Redacted;
use memward_memory::turn::TurnId;
use memward_protocol::event::{Action, Event, StartSource};
use memward_protocol::fingerprint;

/// A longer turn goes on in a new part, which bounds the work of reading one again.
const EVENTS_PER_PART: i64 = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// It comes straight from its hook, and follows what came before it whatever the clock says.
    Live,
    /// It comes from the spool, and only its time can place it.
    Late,
    /// It comes from a transcript, and is placed by its time too. A model may see its turn only if `compress` is set.
    Past { compress: bool },
}

/// The turn in which a moment falls.
struct Slot {
    id: TurnId,
    /// The first part, if this is a later part of a long turn.
    opening: Option<TurnId>,
    ended_at: Option<i64>,
    events: i64,
    emptied: bool,
}

/// An event on its way to a turn. Its time is in microseconds.
struct Filing<'a> {
    event: &'a Event,
    identity: [u8; 16],
    session: SessionId,
    at: i64,
}

impl Db {
    /// Returns whether the event was new.
    pub fn add_event(&self, captured: &Redacted<Captured>, arrival: Arrival, allowed: Reach) -> Result<bool> {
        let event = &captured.event;
        let known_project = self.project_at(&event.folder, allowed)?;
        let is_past = matches!(arrival, Arrival::Past { .. });
        if is_past && self.is_covered(known_project, event, allowed)? {
            return Ok(false);
        }
        let place = self.place_of(event, allowed)?;
        let identity = fingerprint(&[&place, &event.session, &event.id]);
        if self.run("INSERT OR IGNORE INTO seen_events VALUES (?1)", [identity])? == 0 {
            return Ok(false);
        }

        let project = match known_project {
            Some(project) => project,
            None => self.project_for(&event.folder, allowed)?,
        };
        let hooked_at = if is_past { None } else { Some(event.at.as_microsecond()) };
        self.run(
            "UPDATE projects SET captured = captured + ?3, last_event_at = coalesce(?2, last_event_at) WHERE id = ?1",
            (project, hooked_at, !captured.skipped),
        )?;
        self.count_redactions(captured.redactions())?;

        let (session, latest) = self.note_session(&place, project, event, hooked_at)?;
        let at = if arrival == Arrival::Live { latest } else { event.at.as_microsecond() };
        let filing = Filing { event, identity, session, at };
        if let Some(turn) = self.turn_for(&filing)? {
            self.append(turn, &filing, captured, arrival)?;
        }
        Ok(true)
    }

    /// Containers of different projects can share a path, and must not be able to stand in for each other's events.
    fn place_of(&self, event: &Event, allowed: Reach) -> Result<String> {
        Ok(match allowed {
            Reach::One(project) if self.project_at(&event.folder, Reach::All)?.is_none() => {
                format!("{}:{}", project.0, event.folder)
            }
            _ => event.folder.clone(),
        })
    }

    /// Whether that moment of a transcript's session is in memory by another way. What the hooks left out of a session
    /// that they saw, they left out on purpose.
    fn is_covered(&self, project: Option<ProjectId>, event: &Event, allowed: Reach) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM sessions WHERE project_id = ?1 AND name = ?2 AND hooked_since <= ?3
             UNION ALL SELECT 1 FROM records WHERE session = ?2 AND created_at >= ?3
                 AND maker IN ('import', 'backup') AND (?4 IS NULL OR project_id = ?4)",
            (project, &event.session, event.at.as_microsecond(), allowed),
        )
    }

    /// Returns the session's id, and the latest time in it.
    fn note_session(
        &self,
        place: &str,
        project: ProjectId,
        event: &Event,
        hooked_at: Option<i64>,
    ) -> Result<(SessionId, i64)> {
        let uid = hex::encode(fingerprint(&[place, &event.session]));
        let mut statement = self.connection.prepare_cached(
            "INSERT INTO sessions (uid, project_id, name, agent, last_at, hooked_since) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET last_at = max(last_at + 1, ?5), hooked_since = coalesce(hooked_since, ?6)
             RETURNING id, last_at",
        )?;
        let values = (uid, project, &event.session, &event.agent, event.at.as_microsecond(), hooked_at);
        Ok(statement.query_row(values, |row| row.try_into())?)
    }

    /// Finds or begins the event's turn. A session's start and its end belong to none, and take effect here.
    fn turn_for(&self, filing: &Filing) -> Result<Option<TurnId>> {
        let &Filing { session, at, .. } = filing;
        let slot = self.slot(session, at)?;
        let open = slot.filter(|slot| !slot.emptied && slot.ended_at.is_none_or(|end| at <= end));
        let turn = match (&filing.event.action, open) {
            (Action::SessionStart { resumed, source }, _) => {
                if !resumed {
                    self.begin_context(session, at)?;
                }
                if *source == Some(StartSource::Clear) {
                    self.end_exposure(session)?;
                }
                return Ok(None);
            }
            (Action::SessionEnd, open) => {
                if let Some(slot) = open {
                    self.end_turn(slot.id, at)?;
                }
                return Ok(None);
            }
            (Action::Prompt { .. }, open) => {
                let turn = match self.adopt_unprompted_turn(session, at)? {
                    Some(turn) => turn,
                    None => self.begin_turn(filing, None)?,
                };
                if let Some(earlier) = open {
                    self.hand_over(&earlier, turn, at)?;
                }
                turn
            }
            (_, Some(slot)) if slot.events < EVENTS_PER_PART || slot.ended_at.is_some() => slot.id,
            (_, Some(full)) => {
                self.end_turn(full.id, at)?;
                self.begin_turn(filing, full.opening.or(Some(full.id)))?
            }
            (_, None) => self.begin_turn(filing, None)?,
        };
        Ok(Some(turn))
    }

    fn append(&self, turn: TurnId, filing: &Filing, captured: &Captured, arrival: Arrival) -> Result<()> {
        let &Filing { event, session, at, .. } = filing;
        let subagent = event.subagent.as_deref();
        let relays_outside = captured.relays() && self.is_subagent_exposed(session, subagent)?;
        self.run(
            "INSERT INTO events (turn_id, at, external, relays_outside, action) VALUES (?1, ?2, ?3, ?4, ?5)",
            (turn.0, at, captured.external, relays_outside, json(&StoredAction(event.action.clone()))),
        )?;
        self.run(
            "UPDATE turns SET events = events + 1, pending = coalesce(pending, 0) + 1, offline = offline OR ?2 WHERE id = ?1",
            (turn.0, arrival == Arrival::Past { compress: false }),
        )?;
        if captured.external || relays_outside {
            self.expose(session, turn, subagent, at)?;
        }
        if matches!(event.action, Action::TurnEnd { .. }) {
            self.end_turn(turn, at)?;
        }
        Ok(())
    }

    fn slot(&self, session: SessionId, at: i64) -> Result<Option<Slot>> {
        self.one(
            "SELECT id, opening_id, ended_at, events, emptied FROM turns
             WHERE session_id = ?1 AND started_at <= ?2 ORDER BY started_at DESC LIMIT 1",
            (session, at),
            |row| {
                Ok(Slot {
                    id: TurnId(row.get(0)?),
                    opening: row.get::<_, Option<i64>>(1)?.map(TurnId),
                    ended_at: row.get(2)?,
                    events: row.get(3)?,
                    emptied: row.get(4)?,
                })
            },
        )
    }

    fn begin_turn(&self, filing: &Filing, opening: Option<TurnId>) -> Result<TurnId> {
        let &Filing { event, identity, session, at } = filing;
        self.run(
            "INSERT INTO turns (uid, session_id, opening_id, prompted, branch, started_at, exposed_earlier)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            (
                hex::encode(identity),
                session,
                opening.map(|turn| turn.0),
                matches!(event.action, Action::Prompt { .. }),
                &event.branch,
                at,
                self.was_exposed_by(session, at)?,
            ),
        )?;
        Ok(TurnId(self.connection.last_insert_rowid()))
    }

    fn end_turn(&self, turn: TurnId, at: i64) -> Result<()> {
        self.run("UPDATE turns SET ended_at = ?2, pending = coalesce(pending, 0) WHERE id = ?1", (turn.0, at))?;
        Ok(())
    }

    /// A late prompt opens the turn that its own tool calls began without it.
    fn adopt_unprompted_turn(&self, session: SessionId, at: i64) -> Result<Option<TurnId>> {
        let adopted = self.value(
            "UPDATE turns SET prompted = 1, started_at = ?2
             WHERE id = (SELECT id FROM turns WHERE session_id = ?1 AND started_at > ?2 ORDER BY started_at LIMIT 1)
               AND NOT prompted AND NOT emptied AND opening_id IS NULL
             RETURNING id",
            (session, at),
        )?;
        Ok(adopted.map(TurnId))
    }

    /// Ends `earlier` at a prompt, and gives the prompt's turn whatever came after it.
    fn hand_over(&self, earlier: &Slot, turn: TurnId, at: i64) -> Result<()> {
        let moved =
            self.run("UPDATE events SET turn_id = ?2 WHERE turn_id = ?1 AND at > ?3", (earlier.id.0, turn.0, at))?;
        if moved > 0 {
            self.run(
                "UPDATE turns SET events = events + ?2, ended_at = coalesce(ended_at, ?3),
                     exposed = EXISTS (SELECT 1 FROM events WHERE turn_id = ?1 AND (external OR relays_outside))
                 WHERE id = ?1",
                (turn.0, moved as i64, earlier.ended_at),
            )?;
        }
        self.end_turn(earlier.id, at)
    }
}
