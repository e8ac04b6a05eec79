//! The model's queue, its ledger and its keys, and the expiry of raw events.

use super::{Db, Reach, Result, StoredTurn, json, json_at, name_at, sql_count};
use jiff::Timestamp;
use memward_memory::model::batch::{Batch, Span};
use memward_memory::model::ledger::Ledger;
use memward_memory::record::RecordId;
use memward_memory::turn::TurnId;
use memward_protocol::compression::{Dropped, Provider};

/// Past this the oldest go, and their turns keep their offline records. Those of an import do not count.
const MOST_BATCHES: i64 = 2_000;

impl Db {
    /// Turns with events that are in no batch, which have ended, been silent since `quiet_since`, or are within
    /// `open_too`. Each comes with the id of its last event that is in one.
    pub fn unbatched_turns(&self, quiet_since: Timestamp, open_too: Reach, most: usize) -> Result<Vec<(TurnId, i64)>> {
        self.all(
            "SELECT id, batched_through FROM turns INDEXED BY turns_unbatched WHERE unbatched AND pending IS NULL
               AND (ended_at IS NOT NULL OR (SELECT max(at) FROM events WHERE turn_id = turns.id) <= ?1
                    OR ?3 IS NULL OR (SELECT project_id FROM sessions WHERE id = session_id) = ?3) LIMIT ?2",
            (quiet_since.as_microsecond(), sql_count(most), open_too),
            |row| Ok((TurnId(row.get(0)?), row.get(1)?)),
        )
    }

    /// Queues the batches, and notes that the turn's events have all been considered.
    pub fn queue_batches(&self, turn: TurnId, planned: &[Span]) -> Result<()> {
        self.run(
            "UPDATE turns SET unbatched = 0, batched_through = (SELECT coalesce(max(id), 0) FROM events WHERE turn_id = ?1) WHERE id = ?1",
            [turn.0],
        )?;
        for batch in planned {
            self.run(
                "INSERT INTO batches (turn_id, external, first_event, last_event, past_session_at)
                 SELECT ?1, ?2, ?3, ?4, iif(compress_asked_at IS NULL, NULL, (SELECT min(started_at) FROM turns WHERE session_id = t.session_id))
                 FROM turns t WHERE id = ?1",
                (turn.0, batch.external, batch.first_event, batch.last_event),
            )?;
        }
        if !planned.is_empty() {
            let sql = "SELECT id FROM batches WHERE past_session_at IS NULL ORDER BY id DESC LIMIT -1 OFFSET ?1";
            for id in self.column(sql, [MOST_BATCHES])? {
                self.give_up_batch(id, "too many batches were waiting")?;
            }
        }
        Ok(())
    }

    /// The batch that has met the fewest faults, so that one which the provider chokes on holds up no other. Of those,
    /// live work goes first, and then an import's newest session. A session's turns go in their order.
    pub fn next_batch(&self, reach: Reach) -> Result<Option<Batch>> {
        self.one(
            "SELECT b.id, turn_id, external, first_event, last_event, faults, attempts
             FROM batches b CROSS JOIN turns t ON t.id = turn_id CROSS JOIN sessions s ON s.id = session_id
             WHERE ?1 IS NULL OR project_id = ?1
             ORDER BY faults / 3, past_session_at IS NOT NULL, past_session_at DESC, b.id LIMIT 1",
            [reach],
            |row| {
                let (id, turn, external, first_event, last_event, faults, attempts) = row.try_into()?;
                Ok(Batch { id, turn: TurnId(turn), span: Span { external, first_event, last_event }, faults, attempts })
            },
        )
    }

    pub fn note_batch_fault(&self, id: i64, unusable_answer: bool) -> Result<()> {
        self.run(
            "UPDATE batches SET faults = faults + 1, attempts = attempts + ?2 WHERE id = ?1",
            (id, unusable_answer),
        )
        .map(drop)
    }

    /// Takes a batch off the queue. Returns whether it was there: it may have been forgotten while the model worked.
    pub fn close_batch(&self, id: i64) -> Result<bool> {
        Ok(self.run("DELETE FROM batches WHERE id = ?1", [id])? == 1)
    }

    /// Its turn keeps its offline records.
    pub fn give_up_batch(&self, id: i64, why: &str) -> Result<()> {
        self.run("UPDATE turns SET model_gaps = 1 WHERE id = (SELECT turn_id FROM batches WHERE id = ?1)", [id])?;
        if self.close_batch(id)? {
            let batches = self.dropped()?.map_or(0, |dropped| dropped.batches) + 1;
            self.set_state("dropped", json(&(batches, why)))?;
        }
        Ok(())
    }

    fn dropped(&self) -> Result<Option<Dropped>> {
        let dropped = self.one("SELECT value FROM state WHERE name = 'dropped'", [], |row| json_at(row, 0))?;
        Ok(dropped.map(|(batches, why)| Dropped { batches, why }))
    }

    /// What was given up since this was last asked.
    pub fn take_dropped(&self) -> Result<Option<Dropped>> {
        let dropped = self.dropped()?;
        self.run("DELETE FROM state WHERE name = 'dropped'", [])?;
        Ok(dropped)
    }

    /// The turns from transcripts that have new events and are to be compressed, each with the id of its last event
    /// that is in a batch.
    pub fn pending_past_turns(&self) -> Result<Vec<(TurnId, i64)>> {
        self.all(
            "SELECT id, batched_through FROM turns INDEXED BY turns_pending
             WHERE pending IS NOT NULL AND compress_asked_at IS NOT NULL AND NOT offline",
            [],
            |row| Ok((TurnId(row.get(0)?), row.get(1)?)),
        )
    }

    /// The last passages of the turn's session before `moment` that a model may see, the latest first.
    pub fn passages_for_model(&self, stored: &StoredTurn, moment: Timestamp, most: usize) -> Result<Vec<RecordId>> {
        self.for_model(stored, "kind = 'passage' AND (speaker IS NULL OR speaker = 'plan')", moment, most)
    }

    /// Like `passages_for_model`, for the observations that still stand.
    pub fn observations_for_model(&self, stored: &StoredTurn, moment: Timestamp, most: usize) -> Result<Vec<RecordId>> {
        self.for_model(stored, "kind = 'observation' AND origin != 'external' AND superseded_by IS NULL", moment, most)
    }

    fn for_model(&self, stored: &StoredTurn, condition: &str, moment: Timestamp, most: usize) -> Result<Vec<RecordId>> {
        let sql = format!(
            "SELECT r.id FROM records r INDEXED BY records_by_session CROSS JOIN turns t ON t.id = turn_id
             WHERE session = ?1 AND project_id = ?2 AND created_at < ?3 AND NOT withheld AND {condition}
             ORDER BY created_at DESC, r.id DESC LIMIT ?4"
        );
        self.record_ids(&sql, (&stored.turn.session, stored.project, moment.as_microsecond(), sql_count(most)))
    }

    /// Whether the model has answered for all of the turn's external events, or for all of its others.
    pub fn is_answered(&self, turn: TurnId, external: bool) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM turns WHERE id = ?1 AND NOT (model_gaps OR unbatched)
               AND NOT EXISTS (SELECT 1 FROM batches WHERE turn_id = ?1 AND external = ?2)",
            (turn.0, external),
        )
    }

    /// How many batches wait, and the time of the oldest one's turn.
    pub fn queue(&self, reach: Reach) -> Result<(u64, Option<Timestamp>)> {
        let queue = self.one(
            "SELECT count(*), min(started_at) FROM batches JOIN turns t ON t.id = turn_id JOIN sessions s ON s.id = session_id
             WHERE ?1 IS NULL OR project_id = ?1",
            [reach],
            |row| Ok((row.get::<_, i64>(0)? as u64, super::time_at(row, 1).ok())),
        )?;
        Ok(queue.unwrap_or_default())
    }

    /// Drops the raw events of turns last heard of before `done_before`, or before `waiting_before` if the model has
    /// yet to see them. Returns how many turns, which is at most `most`.
    ///
    /// For a turn from a transcript the wait counts from the import, or from the provider's last answer if that is later.
    pub fn expire_events(&self, done_before: Timestamp, waiting_before: Timestamp, most: usize) -> Result<usize> {
        let answered_at = self.ledger()?.last_success_at.map_or(0, Timestamp::as_microsecond);
        let turns = self.turn_ids(
            "SELECT id FROM (
                 SELECT id, compress_asked_at, (SELECT coalesce(max(at), 0) FROM events WHERE turn_id = turns.id) AS heard_at,
                     unbatched OR EXISTS (SELECT 1 FROM batches WHERE turn_id = turns.id) AS is_waiting
                 FROM turns INDEXED BY turns_with_events WHERE NOT emptied AND started_at < max(?1, ?2) AND pending IS NULL)
             WHERE iif(is_waiting, coalesce(max(compress_asked_at, ?4), heard_at) < ?2, heard_at < max(?1, ?2)) LIMIT ?3",
            (done_before.as_microsecond(), waiting_before.as_microsecond(), sql_count(most), answered_at),
        )?;
        for turn in &turns {
            for id in self.column("SELECT id FROM batches WHERE turn_id = ?1", [turn.0])? {
                self.give_up_batch(id, "the provider did not answer within retention.event_days")?;
            }
            self.empty_turn(*turn)?;
        }
        Ok(turns.len())
    }

    pub(super) fn empty_turn(&self, turn: TurnId) -> Result<()> {
        self.run("DELETE FROM batches WHERE turn_id = ?1", [turn.0])?;
        self.run("DELETE FROM events WHERE turn_id = ?1", [turn.0])?;
        self.run("UPDATE turns SET emptied = 1, pending = NULL, unbatched = 0 WHERE id = ?1", [turn.0]).map(drop)
    }

    pub fn ledger(&self) -> Result<Ledger> {
        Ok(self.one("SELECT value FROM state WHERE name = 'ledger'", [], |row| json_at(row, 0))?.unwrap_or_default())
    }

    pub fn save_ledger(&self, ledger: &Ledger) -> Result<()> {
        self.set_state("ledger", json(ledger))
    }

    /// Each sealed key with its provider and origin.
    pub fn sealed_keys(&self) -> Result<Vec<(Provider, String, Vec<u8>)>> {
        self.all("SELECT provider, origin, sealed FROM provider_keys ORDER BY provider", [], |row| {
            Ok((name_at(row, 0)?, row.get(1)?, row.get(2)?))
        })
    }

    pub fn add_sealed_key(&self, provider: Provider, origin: &str, sealed: &[u8]) -> Result<()> {
        self.run("INSERT INTO provider_keys VALUES (?, ?, ?)", (provider.as_str(), origin, sealed)).map(drop)
    }

    /// Returns whether there was one.
    pub fn remove_sealed_key(&self, provider: Provider) -> Result<bool> {
        Ok(self.run("DELETE FROM provider_keys WHERE provider = ?1", [provider.as_str()])? > 0)
    }
}
