//! A query's hits in the index, before any record is read.

use crate::store::{Db, Filter, Partition, Range, Result};
use memward_memory::record::RecordId;
use memward_memory::search::rank::{self, List, Postings, Scored};
use memward_memory::search::{Query, vocabulary};
use memward_memory::terms::Role;
use std::collections::HashSet;

const TASK_WORD_FACTOR: f32 = 0.6;
/// The parts of a name count already.
const WHOLE_NAME_FACTOR: f32 = 0.7;
const SYNONYM_FACTOR: f32 = 0.7;
/// Where a word finds this many records itself, its synonyms would only cost time.
const SYNONYMS_BELOW: usize = 50;
const POSTINGS_OF_A_PROMPT: usize = 40_000;

pub struct Hits {
    /// In order of id.
    pub(super) scored: Vec<Scored>,
    /// What each of the query's terms weighs.
    pub weights: Vec<f32>,
    /// Bit `n` is set if the older records that hold term `n` were passed over.
    pub(super) partly_read: u64,
    /// The weight of a word that only one record holds.
    pub rare_word: f32,
}

impl Hits {
    pub fn find(db: &Db, query: &Query, filter: &Filter) -> Result<Self> {
        Self::read(db, query, filter, None)
    }

    /// Its time does not grow with the store. An old record is then found by its rarer words alone.
    pub fn find_quickly(db: &Db, query: &Query, filter: &Filter) -> Result<Self> {
        let most = (POSTINGS_OF_A_PROMPT / query.terms.len().max(1)).clamp(1_500, 6_000);
        Self::read(db, query, filter, Some(most))
    }

    fn read(db: &Db, query: &Query, filter: &Filter, most: Option<usize>) -> Result<Self> {
        let mut partitions = vec![Partition::Knowledge, Partition::Prompts];
        partitions.retain(|partition| filter.kinds.iter().any(|kind| Partition::of(*kind) == *partition));
        let mut records = 0.0;
        let mut mean_length = 1.0;
        for partition in &partitions {
            let (count, length) = db.partition_size(filter.reach, *partition)?;
            records += count;
            mean_length = length;
        }
        let ranges =
            Vec::from_iter(partitions.into_iter().map(|partition| Range { reach: filter.reach, partition, most }));
        let mut partly_read = 0;
        let mut lists = Vec::new();
        let mut weights = Vec::new();
        for (position, term) in query.terms.iter().enumerate() {
            let mut own = Postings::default();
            for range in &ranges {
                let Postings { found, unread } = db.postings_of(term, *range)?;
                own.found.extend(found);
                own.unread += unread;
            }
            partly_read |= u64::from(own.unread > 0.0) << position;
            let document_frequency = own.document_frequency().clamp(1.0, records.max(1.0));
            let own = own.found;
            let emphasis = match term.role {
                _ if vocabulary::is_task_word(&term.text) => TASK_WORD_FACTOR,
                Role::Whole => WHOLE_NAME_FACTOR,
                _ => 1.0,
            };
            let weight = emphasis * rank::burstiness(&own) * rank::idf(document_frequency, records);
            // Synonyms add to a score, but set no bit: a record is never found on their strength alone.
            if own.len() < SYNONYMS_BELOW && query.terms.len() > 1 {
                let mut holders = HashSet::<RecordId>::from_iter(own.iter().map(|posting| posting.id));
                let mut others = Vec::new();
                for synonym in vocabulary::synonyms(&term.text) {
                    for range in &ranges {
                        let found = db.postings(synonym, false, *range)?.found;
                        others.extend(found.into_iter().filter(|posting| holders.insert(posting.id)));
                    }
                }
                let weight = SYNONYM_FACTOR * emphasis * rank::idf(holders.len() as f32, records);
                lists.push(List { weight, bit: 0, postings: others });
            }
            lists.push(List { weight, bit: 1 << position, postings: own });
            weights.push(weight);
        }
        Ok(Self { scored: rank::score(&lists, mean_length), weights, partly_read, rare_word: rank::idf(1.0, records) })
    }

    /// The best score by BM25 alone.
    pub fn top_score(&self) -> f32 {
        self.scored.iter().map(|hit| hit.score).fold(0.0, f32::max)
    }

    /// The terms of the hit that holds most of them.
    pub fn most_terms(&self) -> u64 {
        self.scored.iter().map(|hit| hit.terms).max_by_key(|terms| terms.count_ones()).unwrap_or(0)
    }

    /// The ids of the records that hold every word.
    pub fn holding_all(&self, query: &Query) -> Vec<RecordId> {
        self.scored.iter().filter(|hit| query.is_covered_by(hit.terms)).map(|hit| hit.id).collect()
    }

    pub(super) fn hit(&self, id: RecordId) -> Option<&Scored> {
        self.scored.binary_search_by_key(&id, |hit| hit.id).ok().map(|at| &self.scored[at])
    }
}
