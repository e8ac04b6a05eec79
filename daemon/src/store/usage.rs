//! What memory costs and earns: how much agents were given, and how often they asked for more.

use super::{Db, ProjectId, Reach, Result, sql_count};
use jiff::Timestamp;
use memward_protocol::feed::DayUsage;

const QUARTER_HOUR_MICROSECONDS: i64 = 900_000_000;
const BYTES_PER_TOKEN: u64 = 4;

#[derive(Clone, Copy)]
pub enum Usage {
    Injection { bytes: usize },
    Search,
    Open,
}

impl Db {
    pub fn note_usage(&self, project: ProjectId, usage: Usage, at: Timestamp) -> Result<()> {
        let (injections, bytes, searches, opens) = match usage {
            Usage::Injection { bytes } => (1, sql_count(bytes), 0, 0),
            Usage::Search => (0, 0, 1, 0),
            Usage::Open => (0, 0, 0, 1),
        };
        let at = at.as_microsecond() / QUARTER_HOUR_MICROSECONDS * QUARTER_HOUR_MICROSECONDS;
        self.run(
            "INSERT INTO usage SELECT id, ?2, ?3, ?4, ?5, ?6 FROM projects WHERE id = ?1
             ON CONFLICT DO UPDATE SET injections = injections + ?3, bytes = bytes + ?4, searches = searches + ?5, opens = opens + ?6",
            (project, at, injections, bytes, searches, opens),
        )?;
        Ok(())
    }

    /// The oldest day comes first. `utc_offset` is in minutes.
    pub fn usage(&self, reach: Reach, since: Timestamp, utc_offset: i16) -> Result<Vec<DayUsage>> {
        self.all(
            "SELECT coalesce(date(at / 1000000 + ?3 * 60, 'unixepoch'), ''), sum(injections), sum(bytes), sum(searches), sum(opens)
             FROM usage WHERE at > ?2 AND (?1 IS NULL OR project_id = ?1) GROUP BY 1 ORDER BY 1",
            (reach, since.as_microsecond() - QUARTER_HOUR_MICROSECONDS, utc_offset),
            |row| {
                let count = |column: usize| row.get::<_, i64>(column).map(i64::unsigned_abs);
                Ok(DayUsage {
                    day: row.get(0)?,
                    injections: count(1)?,
                    tokens: count(2)?.div_ceil(BYTES_PER_TOKEN),
                    searches: count(3)?,
                    opens: count(4)?,
                })
            },
        )
    }
}
