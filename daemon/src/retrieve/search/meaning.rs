//! Comparing a query's vector with those of its best hits and of its nearest records.

use super::hits::Hits;
use crate::store::{Db, Filter, Result};
use memward_memory::search::fusion::{self, Compared, Purpose};
use memward_memory::search::vector::{Probe, Vector};
use memward_protocol::record::Kind;
use std::cmp::Reverse;

/// How many sketches of a project are read, the latest stored. An older record is compared only if its words match.
const SKETCHES_OF_A_SEARCH: usize = 200_000;
const SKETCHES_OF_A_PROMPT: usize = 50_000;

impl Hits {
    /// Scores the hits again by their meaning. For a search, it also adds records that have none of the words.
    pub fn add_meaning(&mut self, db: &Db, meaning: &Vector, filter: &Filter, purpose: Purpose) -> Result<()> {
        if filter.kinds == [Kind::Prompt] {
            return Ok(());
        }
        let latest = if purpose == Purpose::Search { SKETCHES_OF_A_SEARCH } else { SKETCHES_OF_A_PROMPT };
        let mut ids = db.nearest(&Probe::of(meaning), filter.reach, latest, fusion::knob("nearest", 150.0) as usize)?;
        // The bits of a positive float sort as the float does.
        let mut best = Vec::from_iter(self.scored.iter().map(|hit| Reverse((hit.score.to_bits(), hit.id))));
        let most = fusion::knob("best", 100.0) as usize;
        if best.len() > most {
            best.select_nth_unstable(most);
            best.truncate(most);
        }
        ids.extend(best.into_iter().map(|Reverse((_, id))| id));
        ids.sort_unstable();
        ids.dedup();
        let mut compared = Compared::new();
        for id in ids {
            compared.insert(id, db.vector(id)?.map(|vector| vector.similarity(meaning)));
        }
        self.scored = fusion::fuse(&self.scored, &compared, self.rare_word, purpose);
        Ok(())
    }
}
