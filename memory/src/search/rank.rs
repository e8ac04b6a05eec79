//! BM25 over posting lists.

use crate::record::RecordId;

/// One term's presence in one record.
#[derive(Clone, Copy)]
pub struct Posting {
    pub id: RecordId,
    /// How often the term occurs. An occurrence in the title counts more than once.
    pub frequency: f32,
    /// The record's length in words.
    pub length: f32,
}

const SATURATION: f32 = 1.2;
/// Below the textbook 0.75: a long record here is one that learnt more, not one that rambles.
const LENGTH_PENALTY: f32 = 0.5;

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub id: RecordId,
    pub score: f32,
    /// Bit `n` is set if the record holds the query's term `n`.
    pub terms: u64,
}

/// How much it says about a record that it holds a term which `holders` of the `records` hold.
pub fn rarity(holders: usize, records: f32) -> f32 {
    (1.0 + ((records - holders as f32).max(0.0) + 0.5) / (holders as f32 + 0.5)).ln()
}

/// 1 for a term that one record holds, or none. A young memory is treated as larger than it is: there, that most
/// records share a word says little about the word.
pub fn relative_rarity(holders: usize, records: f32) -> f32 {
    const UNSEEN_RECORDS: f32 = 20.0;
    rarity(holders.max(1), records + UNSEEN_RECORDS) / rarity(1, records + UNSEEN_RECORDS)
}

/// The records that hold one term.
pub struct List {
    pub worth: f32,
    /// The term's bit in `Scored::terms`.
    pub bit: u64,
    pub postings: Vec<Posting>,
}

/// Every record that holds any of the query's own terms, in order of id.
pub fn score(lists: &[List], mean_length: f32) -> Vec<Scored> {
    let mut scored = Vec::with_capacity(lists.iter().map(|list| list.postings.len()).sum());
    for List { worth, bit, postings } in lists {
        scored.extend(postings.iter().map(|posting| {
            let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * posting.length / mean_length);
            let score = worth * posting.frequency * (SATURATION + 1.0) / (posting.frequency + damping);
            Scored { id: posting.id, score, terms: *bit }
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
    scored.retain(|entry| entry.terms != 0);
    scored
}
