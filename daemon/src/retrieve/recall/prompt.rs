//! Recall for a prompt: whether anything bears on it, and if so what.

use super::leads::Leads;
use super::reader::{Reader, silence};
use crate::retrieve::search::Hits;
use crate::store::{Filter, Reach, Result};
use memward_memory::recall::{gate, pack};
use memward_memory::record::RecordId;
use memward_memory::search::{Query, vector::Vector};
use memward_protocol::recall::Recall;
use memward_protocol::record::Kind;
use memward_protocol::{limits, text};

/// Ranking again never multiplies a score by more than this, so most prompts need no record read.
const MOST_GAIN: f32 = 2.6;
/// What the fence and the introduction take.
const FRAME_BYTES: usize = 170;

pub fn recall(reader: &Reader, prompt: &str, meaning: Option<&Vector>) -> Result<Recall> {
    let prompt = gate::without_labels(&text::both_ends(prompt, limits::QUERY_BYTES));
    let query = Query::of_prose(&prompt);
    if query.terms.is_empty() || gate::is_small_talk(&prompt) {
        return Ok(silence("the prompt has no word to go by"));
    }
    if gate::is_chore(&prompt) {
        return Ok(silence("the prompt only orders a chore"));
    }
    let mut filter = Filter::new(Reach::One(reader.project), &[Kind::Observation, Kind::Passage]);
    filter.hidden = Some(false);
    let mut hits = Hits::find_quickly(reader.db, &query, &filter)?;
    let mut bar = gate::bar(&prompt, hits.weights.iter().sum::<f32>() / hits.rare_word, hits.rare_word);
    if MOST_GAIN * hits.top_score() / hits.rare_word < bar && !gate::is_whole_match(&query, hits.most_terms()) {
        return Ok(silence(format!("no match comes near the score of {bar:.1} that this prompt needs")));
    }

    if let Some(meaning) = meaning {
        hits.weigh_by_meaning(reader.db, meaning, filter.reach)?;
    }
    let source = Leads { reader, query: &query, weights: &hits.weights };
    let mut leads: Vec<pack::Lead> = Vec::new();
    for found in hits.best(reader.db, &query, &filter, 1)? {
        let score = found.score / hits.rare_word;
        let needed = leads.first().map_or(bar, |best| pack::RUNNER_UP_SCORE.max(pack::RUNNER_UP_SHARE * best.score));
        if leads.len() == pack::MOST_LEADS || (score < needed && !leads.is_empty()) {
            break;
        }
        if found.is_retelling || !source.tells_something(&found.head)? {
            continue;
        }
        if reader.is_in_its_context(&found.head) {
            bar = bar.max(gate::SHARE_OF_OWN_MATCH * score);
            continue;
        }
        let Some(item) = source.item(found.head)? else { continue };
        // A question that is asked again and again makes its own words common, and its note must still answer it.
        if score < needed && !(item.head.is_note() && gate::is_whole_match(&query, found.terms)) {
            return Ok(silence(format!(
                "the best match, #{}, scores {score:.2} where this prompt needs {bar:.2}",
                item.head.id.0
            )));
        }
        if !leads.iter().any(|lead| lead.item.head.id == item.head.id) {
            leads.push(source.lead(item, score, found.terms)?);
        }
    }
    let Some(best) = leads.first() else { return Ok(silence("nothing that matches may be given, or is news")) };
    let why =
        format!("the best match, #{}, scores {:.2} where this prompt needs {bar:.2}", best.item.head.id.0, best.score);
    let room = gate::room(best.score, bar, limits::PROMPT_BYTES - FRAME_BYTES);
    let mut candidates = pack::choose(&leads, &hits.weights, room);
    // What the agent has is dropped last, so that asking twice does not bring up the next best.
    candidates.retain(|candidate| !reader.held.shown.contains(&RecordId(candidate.brief.id)));
    Ok(Recall { candidates, why, ..Recall::default() })
}
