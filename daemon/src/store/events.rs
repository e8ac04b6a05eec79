//! Storing events, each of them once.

use super::format::StoredAction;
use super::placing::{Filing, Stray};
use super::{Db, ProjectId, Reach, Result, SessionId, json};
use jiff::Timestamp;
use memward_memory::capture::Captured;
use memward_memory::redact::Redacted;
use memward_memory::turn::TurnId;
use memward_protocol::event::{Action, Event};
use memward_protocol::fingerprint;

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// It comes straight from its hook, and follows what came before it whatever the clock says.
    Live,
    /// It comes from the spool, and only its time can place it.
    Late,
    /// It comes from a transcript, and is placed by its time too. A model may see its turn only if `compress` is set.
    Past { compress: bool },
}

/// Where a new event was stored.
pub struct Filed {
    /// It is `None` for an event that belongs to no turn.
    pub turn: Option<TurnId>,
    pub at: Timestamp,
    /// It only adds the conversation to a turn that was stored without one.
    pub is_refill: bool,
}

/// What is known of the session of an event that comes from a transcript. The times are in microseconds.
#[derive(Clone, Copy, Default)]
struct Known {
    hooked_since: Option<i64>,
    unheard_until: Option<i64>,
}

impl Db {
    /// Returns `None` if the event was stored before, or may not be stored.
    pub fn add_event(&self, captured: &Redacted<Captured>, arrival: Arrival, allowed: Reach) -> Result<Option<Filed>> {
        let event = &captured.event;
        let own_time = event.at.as_microsecond();
        let known_project = self.project_of_event(event, arrival, allowed)?;
        let is_past = matches!(arrival, Arrival::Past { .. });
        let known = if is_past { self.known_session(known_project, event)? } else { None };
        let Known { hooked_since, unheard_until } = known.unwrap_or_default();
        let is_hooked = hooked_since.is_some_and(|since| since <= own_time);
        let is_refill = unheard_until.is_some_and(|until| own_time <= until) && captured.is_conversation();
        let only_adds = is_refill || matches!(event.action, Action::Said { .. } | Action::TaskEnd { .. });
        // What the hooks left out of a session that they saw, they left out on purpose.
        if is_past
            && ((is_hooked && !only_adds) || (only_adds && known.is_none()) || self.was_imported(event, allowed)?)
        {
            return Ok(None);
        }
        if is_past && !is_hooked && self.has_arrived(known_project, &event.session, event.at)? {
            return Ok(None);
        }
        let place = self.place_of(event, allowed)?;
        let mut identity = fingerprint(&[&place, &event.session, &event.id]);
        let mut is_new = self.run("INSERT OR IGNORE INTO seen_events VALUES (?1)", [identity])? == 1;
        if is_refill {
            identity = fingerprint(&[&place, &event.session, &event.id, "conversation"]);
            is_new = self.run("INSERT OR IGNORE INTO seen_events VALUES (?1)", [identity])? == 1;
        }
        if !is_new {
            return Ok(None);
        }

        let project = match known_project {
            Some(project) if event.repository.is_unknown() => project,
            _ => self.project_for(&event.folder, &event.repository, allowed)?,
        };
        let hooked_at = if is_past { None } else { Some(own_time) };
        let (session, latest) = self.note_session(&place, project, event, hooked_at)?;
        let at = if arrival == Arrival::Live && !only_adds { latest } else { own_time };
        let filing = Filing { event, identity, session, at };
        let turn = match (only_adds, is_past, is_hooked) {
            (false, _, _) => self.turn_for(&filing)?,
            (true, false, _) => self.turn_to_add_to(&filing, Stray::Keep)?,
            (true, true, false) => self.turn_to_add_to(&filing, Stray::NeedsEarlierTurn)?,
            (true, true, true) => self.turn_to_add_to(&filing, Stray::Drop)?,
        };
        if let Some(turn) = turn {
            self.append(turn, &filing, captured, arrival)?;
            if matches!(event.action, Action::TurnEnd { .. }) && !is_refill {
                self.end_turn(turn, at)?;
            }
        } else if only_adds {
            return Ok(None);
        }
        self.run(
            "UPDATE projects SET captured = captured + ?3, last_event_at = coalesce(?2, last_event_at) WHERE id = ?1",
            (project, hooked_at, !captured.skipped),
        )?;
        self.count_redactions(captured.redactions())?;
        Ok(Some(Filed { turn, at: Timestamp::from_microsecond(at).unwrap_or(event.at), is_refill }))
    }

    /// A transcript does not say which repository its folder held, but its session may be known.
    fn project_of_event(&self, event: &Event, arrival: Arrival, allowed: Reach) -> Result<Option<ProjectId>> {
        if matches!(arrival, Arrival::Past { .. })
            && event.repository.is_unknown()
            && allowed == Reach::All
            && let Some(project) = self.project_of_session_at(&event.folder, &event.session)?
        {
            return Ok(Some(project));
        }
        self.project_in(&event.folder, &event.repository, allowed)
    }

    fn known_session(&self, project: Option<ProjectId>, event: &Event) -> Result<Option<Known>> {
        self.one(
            "SELECT hooked_since, unheard_until FROM sessions WHERE project_id = ?1 AND name = ?2",
            (project, &event.session),
            |row| Ok(Known { hooked_since: row.get(0)?, unheard_until: row.get(1)? }),
        )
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

    /// Whether that moment of a transcript's session is in memory from a file of records. claude-mem's have no
    /// conversation, so they leave room for the transcript's.
    fn was_imported(&self, event: &Event, allowed: Reach) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM records WHERE session = ?1 AND created_at >= ?2
                 AND (maker = 'backup' OR (maker = 'import' AND NOT ?4)) AND (?3 IS NULL OR project_id = ?3)",
            (&event.session, event.at.as_microsecond(), allowed, self.is_claude_mems_session(&event.session)?),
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
        let mut uid = hex::encode(fingerprint(&[place, &event.session]));
        // A session that goes on in another repository at the same path is a session of that project too.
        let is_of_another = "SELECT 1 FROM sessions WHERE uid = ?1 AND project_id != ?2";
        if !event.repository.is_unknown() && self.exists(is_of_another, (&uid, project))? {
            uid = hex::encode(fingerprint(&[place, &event.session, &project.0.to_string()]));
        }
        let mut statement = self.connection.prepare_cached(
            "INSERT INTO sessions (uid, project_id, name, agent, last_at, hooked_since) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET last_at = max(last_at + 1, ?5), hooked_since = coalesce(hooked_since, ?6)
             RETURNING id, last_at",
        )?;
        let values = (uid, project, &event.session, &event.agent, event.at.as_microsecond(), hooked_at);
        Ok(statement.query_row(values, |row| row.try_into())?)
    }

    fn append(&self, turn: TurnId, filing: &Filing, captured: &Captured, arrival: Arrival) -> Result<()> {
        let &Filing { event, session, at, .. } = filing;
        let source = captured.source();
        let compress_asked_at =
            (arrival == Arrival::Past { compress: true }).then(|| Timestamp::now().as_microsecond());
        let relays_outside = captured.relays() && self.is_subagent_exposed(session, source)?;
        self.run(
            "INSERT INTO events (turn_id, at, external, relays_outside, action) VALUES (?1, ?2, ?3, ?4, ?5)",
            (turn.0, at, captured.external, relays_outside, json(&StoredAction(event.action.clone()))),
        )?;
        self.run(
            "UPDATE turns SET events = events + 1, pending = coalesce(pending, 0) + 1, offline = offline OR ?2, emptied = 0,
                 compress_asked_at = coalesce(?3, compress_asked_at)
             WHERE id = ?1",
            (turn.0, arrival == Arrival::Past { compress: false }, compress_asked_at),
        )?;
        if captured.external || relays_outside {
            self.expose(session, turn, source, at)?;
        }
        Ok(())
    }
}
