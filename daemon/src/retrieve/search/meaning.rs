//! Comparing a query's vector with those of its best hits and of its nearest records.

use super::hits::Hits;
use crate::store::{Db, Filter, Reach, Result};
use memward_memory::record::RecordId;
use memward_memory::search::fusion::{self, Similarities};
use memward_memory::search::vector::{Probe, Vector};
use memward_protocol::record::Kind;

/// How many sketches of a project are read, the latest stored. An older record is compared only if its words match.
const SKETCHES_OF_A_SEARCH: usize = 200_000;
const SKETCHES_OF_A_PROMPT: usize = 50_000;
/// How many whole vectors are read: of the nearest sketches, and of the best hits.
const NEAREST: usize = 150;
const BEST_BY_WORDS: usize = 100;

impl Hits {
    /// Scores the hits again by their meaning, and adds the near records that have none of the words.
    pub fn widen_by_meaning(&mut self, db: &Db, meaning: &Vector, filter: &Filter) -> Result<()> {
        if filter.kinds != [Kind::Prompt] {
            let similarities = self.compare(db, meaning, filter.reach, SKETCHES_OF_A_SEARCH)?;
            self.scored = fusion::SEARCH.fuse(&self.scored, &similarities, self.rare_word);
        }
        Ok(())
    }

    /// Scores the hits again by their meaning, within limits, and adds none.
    pub fn weigh_by_meaning(&mut self, db: &Db, meaning: &Vector, reach: Reach) -> Result<()> {
        let similarities = self.compare(db, meaning, reach, SKETCHES_OF_A_PROMPT)?;
        self.scored = fusion::RECALL.fuse(&self.scored, &similarities, self.rare_word);
        Ok(())
    }

    fn compare(&self, db: &Db, meaning: &Vector, reach: Reach, sketches: usize) -> Result<Similarities> {
        let mut ids = db.nearest(&Probe::of(meaning), reach, sketches, NEAREST)?;
        ids.extend(self.best_by_words());
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().map(|id| Ok((id, db.similarity(id, meaning)?))).collect()
    }

    fn best_by_words(&self) -> impl Iterator<Item = RecordId> {
        let mut best = self.scored.clone();
        if best.len() > BEST_BY_WORDS {
            best.select_nth_unstable_by(BEST_BY_WORDS, |a, b| b.score.total_cmp(&a.score).then(b.id.cmp(&a.id)));
        }
        best.into_iter().take(BEST_BY_WORDS).map(|hit| hit.id)
    }
}
