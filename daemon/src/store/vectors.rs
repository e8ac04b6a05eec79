//! The vectors of records, and the queue of those that have none yet. Prompts get none, since passages hold their words.
//!
//! A search reads only the sketches, which an index keeps together for each project, and then the few vectors whose
//! sketches are nearest. So no copy is held outside SQLite's cache: memory is bounded by that, a lock leaves nothing
//! behind, and a vector goes in the same commit as its text.

use super::{Db, Reach, Result, sql_count};
use memward_memory::record::RecordId;
use memward_memory::search::fusion::Similarity;
use memward_memory::search::vector::{self, Probe, Vector};
use memward_memory::turn::TurnId;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What made the vectors. Search by meaning is off if there is no such value.
const MAKER: &str = "vector_maker";
/// The records below this id were there before it was switched on, and have yet to be queued.
const UNQUEUED_BELOW: &str = "unqueued_below";
const ROWS_PER_STEP: i64 = 1_000;

impl Db {
    pub fn vector_maker(&self) -> Result<Option<String>> {
        self.state(MAKER)
    }

    /// The vectors of any other maker must have been cleared.
    pub fn start_vectors(&self, maker: &str) -> Result<()> {
        self.set_state(MAKER, maker)?;
        self.set_state(UNQUEUED_BELOW, self.value::<i64>("SELECT max(id) FROM records", [])?.unwrap_or(0) + 1)
    }

    pub fn stop_vectors(&self) -> Result<()> {
        self.run("DELETE FROM state WHERE name IN (?1, ?2)", (MAKER, UNQUEUED_BELOW)).map(drop)
    }

    pub fn has_vector_rows(&self) -> Result<bool> {
        self.exists("SELECT 1 FROM vectors UNION ALL SELECT 1 FROM unembedded", [])
    }

    pub fn clear_some_vectors(&self) -> Result<()> {
        for table in ["vectors", "unembedded"] {
            let sql = format!("DELETE FROM {table} WHERE record_id IN (SELECT record_id FROM {table} LIMIT ?1)");
            self.run(&sql, [ROWS_PER_STEP])?;
        }
        Ok(())
    }

    /// Queues some of the records that were there at the start, and returns whether all are queued.
    pub fn queue_some_for_vectors(&self) -> Result<bool> {
        let Some(below) = self.state::<i64>(UNQUEUED_BELOW)? else { return Ok(true) };
        let from = below - ROWS_PER_STEP;
        self.queue_for_vectors(from, below - 1)?;
        if from > 0 {
            self.set_state(UNQUEUED_BELOW, from)?;
        } else {
            self.run("DELETE FROM state WHERE name = ?1", [UNQUEUED_BELOW])?;
        }
        Ok(from <= 0)
    }

    fn queue_for_vectors(&self, first: i64, last: i64) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO unembedded
                   SELECT id, created_at FROM records WHERE id BETWEEN ?1 AND ?2 AND kind != 'prompt'";
        self.run(sql, (first, last)).map(drop)
    }

    /// Call it when a record is new or has a new text.
    pub(super) fn await_vector(&self, id: RecordId) -> Result<()> {
        if self.vector_maker()?.is_none() {
            return Ok(());
        }
        self.run("DELETE FROM vectors WHERE record_id = ?1", [id.0])?;
        self.queue_for_vectors(id.0, id.0)
    }

    /// The newest records that wait for a vector, with their texts.
    pub fn unembedded(&self, most: usize) -> Result<Vec<(RecordId, String)>> {
        let sql = "SELECT record_id FROM unembedded ORDER BY created_at DESC, record_id DESC LIMIT ?1";
        let with_text = |id| Ok((id, vector::text_of(&self.content(id)?)));
        self.record_ids(sql, [sql_count(most)])?.into_iter().map(with_text).collect()
    }

    /// It stores nothing if the record was changed or forgotten while the vector of `text` was being made.
    pub fn put_vector(&self, id: RecordId, text: &str, made: &Vector) -> Result<()> {
        let is_current = vector::text_of(&self.content(id)?) == text;
        if is_current && self.run("DELETE FROM unembedded WHERE record_id = ?1", [id.0])? > 0 {
            self.run(
                "INSERT OR REPLACE INTO vectors SELECT id, project_id, ?2, ?3 FROM records WHERE id = ?1",
                (id.0, made.sketch(), made.to_bytes()),
            )?;
        }
        Ok(())
    }

    pub fn count_unembedded(&self, reach: Reach) -> Result<u64> {
        let count = match reach {
            Reach::All => self.value::<i64>("SELECT count(*) FROM unembedded", [])?,
            Reach::One(project) => self.value(
                "SELECT count(*) FROM unembedded CROSS JOIN records ON id = record_id WHERE project_id = ?1",
                [project],
            )?,
        };
        Ok(count.unwrap_or(0).unsigned_abs())
    }

    /// It is `None` for a record that has no vector.
    pub fn similarity(&self, id: RecordId, to: &Vector) -> Result<Option<Similarity>> {
        let sql = "SELECT vector, turn_id FROM vectors CROSS JOIN records ON id = record_id WHERE record_id = ?1";
        self.one(sql, [id.0], |row| {
            let cosine = Vector::from_bytes(row.get_ref(0)?.as_blob()?).similarity(to);
            Ok(Similarity { cosine, turn: row.get::<_, Option<i64>>(1)?.map(TurnId) })
        })
    }

    /// The `wanted` records whose sketches are nearest, of the `latest` that each project within reach has stored.
    pub fn nearest(&self, probe: &Probe, reach: Reach, latest: usize, wanted: usize) -> Result<Vec<RecordId>> {
        let projects: Vec<i64> = self.column("SELECT id FROM projects WHERE ?1 IS NULL OR id = ?1", [reach])?;
        let mut statement = self.connection.prepare_cached(
            "SELECT record_id, sketch FROM vectors INDEXED BY vector_sketches
             WHERE project_id = ?1 ORDER BY record_id DESC LIMIT ?2",
        )?;
        let mut nearest = BinaryHeap::with_capacity(wanted + 1);
        for project in projects {
            let mut rows = statement.query((project, sql_count(latest)))?;
            while let Some(row) = rows.next()? {
                let nearness = probe.nearness(row.get_ref(1)?.as_blob().map_err(rusqlite::Error::from)?);
                if nearest.len() == wanted && nearest.peek().is_some_and(|Reverse((least, _))| nearness <= *least) {
                    continue;
                }
                nearest.push(Reverse((nearness, RecordId(row.get(0)?))));
                if nearest.len() > wanted {
                    nearest.pop();
                }
            }
        }
        Ok(nearest.into_iter().map(|Reverse((_, id))| id).collect())
    }
}
