//! Keeps a wrong clock from erasing records, or from dating them for good.

use super::{Db, Result, time_at};
use jiff::{SignedDuration, Timestamp};
use memward_memory::clock::Belief;
use memward_memory::record::RecordId;
use std::time::Duration;

/// A date may lie this far in the future, since two clocks never quite agree.
const SKEW: SignedDuration = SignedDuration::from_mins(5);

const OF_SESSIONS: &str = "session_id IN (SELECT id FROM sessions WHERE last_at > ?1)";
/// Each table and column that holds a date, and how its future rows are found without reading all. The sessions' own
/// column comes last, because the others are found through it.
const DATES: [(&str, &str, &str); 10] = [
    ("records", "created_at", "1"),
    ("projects", "last_event_at", "1"),
    ("events", "at", "turn_id IN (SELECT t.id FROM sessions s JOIN turns t ON t.session_id = s.id WHERE last_at > ?1)"),
    ("turns", "started_at", OF_SESSIONS),
    ("turns", "ended_at", OF_SESSIONS),
    ("exposures", "at", OF_SESSIONS),
    ("sessions", "context_since", "last_at > ?1"),
    ("sessions", "hooked_since", "last_at > ?1"),
    ("sessions", "unheard_until", "last_at > ?1"),
    ("sessions", "last_at", "1"),
];

impl Db {
    pub fn belief(&self) -> Result<Belief> {
        let read = |row: &rusqlite::Row| Ok(Belief { first: time_at(row, 0)?, time: time_at(row, 1)? });
        Ok(self.one("SELECT first, time FROM belief", [], read)?.unwrap_or_else(|| Belief::new(Timestamp::now())))
    }

    /// `running` is how long the daemon has run since the last call.
    pub fn advance_belief(&self, running: Duration) -> Result<Belief> {
        let belief = self.belief()?.after(running, Timestamp::now());
        let times = (belief.first.as_microsecond(), belief.time.as_microsecond());
        self.run("INSERT OR REPLACE INTO belief (rowid, first, time) VALUES (1, ?1, ?2)", times)?;
        Ok(belief)
    }

    /// Gives whatever is dated in the future the present as its date, in the order that it had.
    pub fn pull_back_future_dates(&self) -> Result<()> {
        let now = Timestamp::now();
        let limit = [(now + SKEW).as_microsecond()];
        let any = "SELECT 1 FROM sessions WHERE last_at > ?1 UNION ALL SELECT 1 FROM records WHERE created_at > ?1";
        if !self.exists(any, limit)? || self.belief()?.is_behind(now) {
            return Ok(());
        }
        self.connection.execute_batch(
            "CREATE TEMP TABLE IF NOT EXISTS future (place INTEGER PRIMARY KEY, old INTEGER UNIQUE); DELETE FROM future",
        )?;
        let selects =
            DATES.map(|(table, column, rows)| format!("SELECT {column} FROM {table} WHERE {column} > ?1 AND {rows}"));
        let count = self.run(&format!("INSERT INTO future (old) {} ORDER BY 1", selects.join(" UNION ")), limit)?;
        self.run(
            &format!(
                "UPDATE turns SET digest = json_set(digest, '$.at', ?2)
                 WHERE {OF_SESSIONS} AND unixepoch(digest ->> 'at') > ?1 / 1000000"
            ),
            (limit[0], now.to_string()),
        )?;
        for (table, column, rows) in DATES {
            let sql = format!(
                "UPDATE {table} SET {column} = ?2 + (SELECT place FROM future WHERE old = {table}.{column})
                 WHERE {column} > ?1 AND {rows}"
            );
            self.run(&sql, (limit[0], now.as_microsecond() - count as i64))?;
        }
        Ok(())
    }

    /// A record that is made while the clock is behind would look old at once, so its true age is noted.
    pub(super) fn note_if_misdated(&self, id: RecordId) -> Result<()> {
        let belief = self.belief()?;
        if belief.is_behind(Timestamp::now()) {
            self.run("INSERT INTO misdated VALUES (?1, ?2)", (id.0, belief.time.as_microsecond()))?;
        }
        Ok(())
    }

    /// The records that were made after `since`, although their dates may say otherwise.
    pub fn misdated_since(&self, since: Timestamp) -> Result<Vec<RecordId>> {
        self.record_ids("SELECT record_id FROM misdated WHERE made_at > ?1", [since.as_microsecond()])
    }
}
