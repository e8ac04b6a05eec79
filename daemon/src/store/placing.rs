//! Finding an event's turn. Its time places it, so one that comes late from the spool still finds its turn.

use super::{Db, Result, SessionId};
use memward_memory::turn::TurnId;
use memward_protocol::event::{Action, Event, StartSource};

/// A longer turn goes on in a new part, which bounds the work of reading one again.
const EVENTS_PER_PART: i64 = 200;
/// How far apart, in microseconds, a hook and a transcript may date one prompt.
const SAME_MOMENT: i64 = 5_000_000;

/// The turn in which a moment falls.
struct Slot {
    id: TurnId,
    /// The first part, if this is a later part of a long turn.
    opening: Option<TurnId>,
    ended_at: Option<i64>,
    events: i64,
    emptied: bool,
    forgotten: bool,
}

/// An event on its way to a turn. Its time is in microseconds.
pub(super) struct Filing<'a> {
    pub event: &'a Event,
    pub identity: [u8; 16],
    pub session: SessionId,
    pub at: i64,
}

/// What to do with words that fall outside every turn.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stray {
    /// They join the turn before them, or begin one.
    Keep,
    /// They join the turn before them. If there is none, it was forgotten with its project.
    NeedsEarlierTurn,
    /// The hooks saw this part of the session, and left those words out on purpose.
    Drop,
}

impl Db {
    /// Finds the turn for words that add to one, and neither open nor end it. That may be long over.
    pub(super) fn turn_to_add_to(&self, filing: &Filing, stray: Stray) -> Result<Option<TurnId>> {
        let &Filing { event, session, mut at, .. } = filing;
        if matches!(event.action, Action::Prompt { .. }) {
            let sql = "SELECT started_at FROM turns WHERE session_id = ?1 AND prompted AND started_at BETWEEN ?2 - ?3 AND ?2 + ?3
                       ORDER BY abs(started_at - ?2) LIMIT 1";
            at = self.value(sql, (session, at, SAME_MOMENT))?.unwrap_or(at);
        }
        Ok(match self.slot(session, at)? {
            Some(slot) if slot.forgotten => None,
            Some(slot) if stray == Stray::Drop && slot.ended_at.is_some_and(|end| at > end) => None,
            Some(slot) => Some(slot.id),
            None if stray == Stray::Keep => Some(self.begin_turn(filing, None)?),
            None => None,
        })
    }

    /// Finds or begins the event's turn. A session's start and its end belong to none, and take effect here.
    pub(super) fn turn_for(&self, filing: &Filing) -> Result<Option<TurnId>> {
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

    fn slot(&self, session: SessionId, at: i64) -> Result<Option<Slot>> {
        self.one(
            "SELECT id, opening_id, ended_at, events, emptied, forgotten FROM turns
             WHERE session_id = ?1 AND started_at <= ?2 ORDER BY started_at DESC LIMIT 1",
            (session, at),
            |row| {
                Ok(Slot {
                    id: TurnId(row.get(0)?),
                    opening: row.get::<_, Option<i64>>(1)?.map(TurnId),
                    ended_at: row.get(2)?,
                    events: row.get(3)?,
                    emptied: row.get(4)?,
                    forgotten: row.get(5)?,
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

    pub(super) fn end_turn(&self, turn: TurnId, at: i64) -> Result<()> {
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
            self.run("UPDATE turns SET events = events - ?2 WHERE id = ?1", (earlier.id.0, moved as i64))?;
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
