//! BM25 over posting lists.

use crate::store::Posting;

const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub id: i64,
    pub score: f32,
    /// Bit `n` is set if the record holds the query's term `n`.
    pub terms: u64,
}

/// How much it says about a record that it holds a term which `holders` of the `records` hold.
pub fn rarity(holders: usize, records: f32) -> f32 {
    (1.0 + ((records - holders as f32).max(0.0) + 0.5) / (holders as f32 + 0.5)).ln()
}

/// Every record that holds any of the terms, in order of id. `lists` gives each term's worth and postings.
pub fn score(lists: &[(f32, Vec<Posting>)], mean_length: f32) -> Vec<Scored> {
    let mut scored = Vec::with_capacity(lists.iter().map(|(_, postings)| postings.len()).sum());
    for (term, (worth, postings)) in lists.iter().enumerate() {
        scored.extend(postings.iter().map(|posting| {
            let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * posting.length() / mean_length);
            let score = worth * posting.weight() * (SATURATION + 1.0) / (posting.weight() + damping);
            Scored { id: posting.id(), score, terms: 1 << term }
        }));
    }
    // The lists are sorted already, which the stable sort notices: it only merges them.
    scored.sort_by_key(|entry| entry.id);
    scored.dedup_by(|entry, sum| {
        let same = entry.id == sum.id;
        if same {
            sum.score += entry.score;
            sum.terms |= entry.terms;
        }
        same
    });
    scored
}
