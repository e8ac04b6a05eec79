//! Joining the ranking by words with the similarity of meanings.

use super::rank::Scored;
use crate::record::RecordId;
use std::collections::BTreeMap;

pub fn knob(name: &str, default: f32) -> f32 {
    let Ok(home) = std::env::var("HOME") else { return default };
    let text = std::fs::read_to_string(format!("{home}/.memward/knobs")).unwrap_or_default();
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')?.parse().ok()).unwrap_or(default)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Search,
    Recall,
}

/// A record that was compared with the query. It has no similarity if it has no vector yet.
pub type Compared = BTreeMap<RecordId, Option<f32>>;

/// `by_words` and the result are in order of id. `rare_word` is the weight of a word that only one record holds.
pub fn fuse(by_words: &[Scored], compared: &Compared, rare_word: f32, purpose: Purpose) -> Vec<Scored> {
    let k = |name: &str, search: f32, recall: f32| {
        if purpose == Purpose::Search { knob(&format!("s_{name}"), search) } else { knob(&format!("r_{name}"), recall) }
    };
    let mut similarities = Vec::from_iter(compared.values().flatten().copied());
    similarities.sort_by(|a, b| b.total_cmp(a));
    let floor = k("floor", 0.25, 0.3);
    let usual = similarities.get(k("nth", 50.0, 20.0) as usize).map_or(floor, |similarity| similarity.max(floor));
    let top = by_words.iter().map(|hit| hit.score).fold(0.0, f32::max);
    let unit = k("top", 1.5, 1.0) * top + k("rare", 1.0, 0.0) * rare_word;
    let down = k("down", 0.3, 0.2);
    let up = k("up", 1000.0, 0.4);
    let mut fused = Vec::with_capacity(by_words.len() + compared.len());
    for hit in by_words {
        let change = match compared.get(&hit.id) {
            Some(Some(similarity)) => (unit * (similarity - usual)).clamp(-down * hit.score, up * hit.score),
            Some(None) => 0.0,
            None => -down * hit.score,
        };
        fused.push(Scored { score: hit.score + change, ..*hit });
    }
    if purpose == Purpose::Search {
        for (&id, similarity) in compared {
            let score = unit * (similarity.unwrap_or(0.0) - usual);
            if score > 0.0 && by_words.binary_search_by_key(&id, |hit| hit.id).is_err() {
                fused.push(Scored { id, score, terms: 0 });
            }
        }
        fused.sort_by_key(|hit| hit.id);
    }
    fused
}
