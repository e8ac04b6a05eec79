//! Joins the ranking by words with the similarity of meanings, by score.
//!
//! What counts is how far a record's similarity stands above that of the query's other near records. A chore is very
//! similar to every earlier chore, and so gains little from any of them.

use super::rank::Scored;
use crate::record::RecordId;
use crate::turn::TurnId;
use std::collections::{BTreeMap, HashMap};

/// The similarities above the one at this rank are evidence for their turns, of which each record gains a share.
const EVIDENCE_RANK: usize = 150;
const TURN_SHARE: f32 = 0.7;
/// The similarity at this rank neither gains nor loses.
const NEUTRAL_RANK: usize = 50;

/// How much similarity counts, for one use of the ranking.
pub struct Fusion {
    /// Unrelated texts reach this similarity by chance.
    chance: f32,
    /// A whole unit of similarity is worth so many times the best score by words, and so many rare words.
    best_scores: f32,
    rare_words: f32,
    /// A record loses at most this share of its score by words.
    most_loss: f32,
    /// It gains at most this share of that score. With no such limit, it needs no word in common.
    most_gain: Option<f32>,
}

pub const SEARCH: Fusion = Fusion { chance: 0.25, best_scores: 0.7, rare_words: 1.0, most_loss: 0.3, most_gain: None };

/// The limit on the gain keeps similarity from opening the gate by itself.
pub const RECALL: Fusion =
    Fusion { chance: 0.3, best_scores: 1.0, rare_words: 0.0, most_loss: 0.2, most_gain: Some(0.25) };

/// The records that were compared with the query. One that has no vector yet has no similarity, and keeps its score.
pub type Similarities = BTreeMap<RecordId, Option<Similarity>>;

#[derive(Clone, Copy)]
pub struct Similarity {
    pub cosine: f32,
    pub turn: Option<TurnId>,
}

impl Fusion {
    /// `by_words` and the result are in order of id. `rare_word` is the weight of a word that only one record holds.
    pub fn fuse(&self, by_words: &[Scored], similarities: &Similarities, rare_word: f32) -> Vec<Scored> {
        let excesses = self.excesses(similarities);
        let best_score = by_words.iter().map(|hit| hit.score).fold(0.0, f32::max);
        let unit = self.best_scores * best_score + self.rare_words * rare_word;

        let mut fused = Vec::with_capacity(by_words.len() + similarities.len());
        for hit in by_words {
            let least = -self.most_loss * hit.score;
            let most = self.most_gain.map_or(f32::INFINITY, |share| share * hit.score);
            let change = match excesses.get(&hit.id) {
                Some(Some(excess)) => (unit * excess).clamp(least, most),
                Some(None) => 0.0,
                // It is neither near nor among the best by words, and must not overtake those that were compared.
                None => least,
            };
            fused.push(Scored { score: hit.score + change, ..*hit });
        }
        if self.most_gain.is_some() {
            return fused;
        }
        for (id, excess) in excesses {
            let score = unit * excess.unwrap_or(0.0);
            if score > 0.0 && by_words.binary_search_by_key(&id, |hit| hit.id).is_err() {
                fused.push(Scored { id, score, terms: 0 });
            }
        }
        fused.sort_by_key(|hit| hit.id);
        fused
    }

    /// How far each record stands above the neutral similarity. A passage seldom names its whole subject, so it gains
    /// from the similar records of its turn.
    fn excesses(&self, similarities: &Similarities) -> BTreeMap<RecordId, Option<f32>> {
        let known = || similarities.values().flatten();
        let least_evidence = self.at_rank(known().map(|known| known.cosine), EVIDENCE_RANK);
        let mut squares = HashMap::<TurnId, f32>::new();
        for Similarity { cosine, turn } in known() {
            if let Some(turn) = turn {
                *squares.entry(*turn).or_default() += (cosine - least_evidence).max(0.0).powi(2);
            }
        }
        let with_turn = |&Similarity { cosine, turn }: &Similarity| {
            // A record that has no turn is all of its own evidence.
            let evidence = turn.map_or((cosine - least_evidence).max(0.0), |turn| squares[&turn].sqrt());
            cosine + TURN_SHARE * evidence
        };
        let neutral = self.at_rank(known().map(with_turn), NEUTRAL_RANK);
        let excess = |similarity: &Similarity| with_turn(similarity) - neutral;
        similarities.iter().map(|(id, similarity)| (*id, similarity.as_ref().map(excess))).collect()
    }

    /// The `rank`th highest of the values, or chance if that is higher.
    fn at_rank(&self, values: impl Iterator<Item = f32>, rank: usize) -> f32 {
        let mut sorted = Vec::from_iter(values);
        sorted.sort_by(|a, b| b.total_cmp(a));
        sorted.get(rank - 1).map_or(self.chance, |value| value.max(self.chance))
    }
}
