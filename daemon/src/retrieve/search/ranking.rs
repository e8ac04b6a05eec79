//! Reading the best hits from the store, and ranking them again by what they are and what stands around them.

use super::hits::Hits;
use crate::store::{Db, Filter, Result};
use memward_memory::record::{Head, RecordId};
use memward_memory::search::{Query, body, rank, terms_in, weight_of};
use memward_protocol::record::{Kind, Origin};
use memward_protocol::text;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

/// How many of the best hits are read at a time.
const SHORTLIST: usize = 50;
/// How many of those have their text read, and how much of it.
const READ_AGAIN: usize = 30;
const READ_BYTES: usize = 4_000;
pub(super) const SUPERSEDED_FACTOR: f32 = 0.7;
const RETELLING_FACTOR: f32 = 0.8;
/// How many of the best matches lend to their neighbours, and how much at a distance of one and of two.
const GIVERS: usize = 8;
const NEIGHBOUR_SHARES: [f32; 2] = [0.5, 0.25];

pub struct Match {
    pub head: Head,
    pub score: f32,
    /// Bit `n` is set if it holds the query's term `n`.
    pub terms: u64,
    /// Its turn only retold another match, which it had been given.
    pub is_retelling: bool,
}

/// The newer record wins a tie.
pub(super) fn best_first(matches: &mut [Match]) {
    let age = |found: &Match| (found.head.created_at, found.head.id);
    matches.sort_by(|a, b| b.score.total_cmp(&a.score).then(age(b).cmp(&age(a))));
}

impl Hits {
    /// At least the `wanted` best that pass the filter, where there are so many, best first.
    pub fn best(&self, db: &Db, query: &Query, filter: &Filter, wanted: usize) -> Result<Vec<Match>> {
        let required = query.bits_of(|term| term.required);
        // The bits of a positive float sort as the float does.
        let complete = self.scored.iter().filter(|hit| hit.terms & required == required);
        let mut queue: BinaryHeap<_> = complete.map(|hit| (hit.score.to_bits(), hit.id)).collect();
        let mut matches = Vec::new();
        while matches.len() < wanted.max(SHORTLIST) && !queue.is_empty() {
            let ids: Vec<RecordId> = std::iter::from_fn(|| queue.pop()).take(SHORTLIST).map(|(_, id)| id).collect();
            matches.extend(self.passing(db, query, filter, &ids)?);
        }
        // The same matches are read again for every page of one search, so that the pages fit together.
        let shortlisted = matches.len().min(SHORTLIST);
        best_first(&mut matches[..shortlisted]);
        self.read_again(db, query, &mut matches[..shortlisted.min(READ_AGAIN)])?;

        let passing = |ids: &[RecordId]| self.passing(db, query, filter, ids);
        self.add_neighbours(db, &mut matches, passing)?;
        put_successors_first(&mut matches, passing)?;
        best_first(&mut matches);
        Ok(matches)
    }

    pub(super) fn passing(&self, db: &Db, query: &Query, filter: &Filter, ids: &[RecordId]) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        for head in db.matching(ids, filter)? {
            if !query.has_phrases() || query.phrases_occur_in(&db.content(head.id)?) {
                let (score, terms) = self.hit(head.id).map_or((0.0, 0), |hit| (hit.score, hit.terms));
                matches.push(Match { score: score * rank::prior(&head), terms, head, is_retelling: false });
            }
        }
        Ok(matches)
    }

    /// Adds what the index does not know: the order of the words, and the rest of the turn.
    fn read_again(&self, db: &Db, query: &Query, matches: &mut [Match]) -> Result<()> {
        let mut turn_bonuses = HashMap::new();
        let mut texts = Vec::new();
        for found in matches.iter_mut() {
            let content = db.content(found.head.id)?;
            let text = format!("{}\n{}", content.title, text::head(&body(&content), READ_BYTES));
            if self.partly_read & !found.terms != 0 {
                let passed_over = terms_in(&text, query) & self.partly_read & !found.terms;
                found.score += rank::prior(&found.head) * weight_of(passed_over, &self.weights);
                found.terms |= passed_over;
            }
            let turn_bonus = match found.head.turn {
                Some(turn) if turn_bonuses.contains_key(&turn) => turn_bonuses[&turn],
                Some(turn) => {
                    let members = db.members_of_turn(turn)?.into_iter();
                    let members = Vec::from_iter(members.map(|id| self.hit(id).map_or(0, |hit| hit.terms)));
                    *turn_bonuses.entry(turn).or_insert(rank::turn_bonus(&members, &self.weights))
                }
                None => rank::turn_bonus(&[found.terms], &self.weights),
            };
            let phrase_bonus = rank::phrase_bonus(&query.pairs, &query.pairs_in(&text), &self.weights);
            found.score += rank::prior(&found.head) * (turn_bonus + phrase_bonus);
            texts.push(text);
        }
        put_sources_first(db, query, matches, &texts)
    }

    /// A question and its answer are often neighbours that each hold some of the words. A record that has no turn to
    /// gain from gains a share of the best match near it in its session, as far as that holds terms which it lacks.
    fn add_neighbours(
        &self,
        db: &Db,
        matches: &mut Vec<Match>,
        passing: impl Fn(&[RecordId]) -> Result<Vec<Match>>,
    ) -> Result<()> {
        let mut gains = BTreeMap::<RecordId, [f32; NEIGHBOUR_SHARES.len()]>::new();
        for giver in matches.iter().take(GIVERS).filter(|giver| giver.head.turn.is_none() && giver.terms != 0) {
            for (id, distance) in db.neighbours(&giver.head)? {
                let Some(taker) = self.hit(id) else { continue };
                let new = weight_of(giver.terms & !taker.terms, &self.weights) / weight_of(giver.terms, &self.weights);
                let gain = &mut gains.entry(id).or_default()[distance - 1];
                *gain = gain.max(giver.score * NEIGHBOUR_SHARES[distance - 1] * (0.4 + 0.6 * new));
            }
        }
        matches.extend(passing(&missing(matches, gains.keys().copied()))?);
        for found in matches {
            found.score += gains.get(&found.head.id).map_or(0.0, |gains| gains.iter().sum());
        }
        Ok(())
    }
}

/// An answer that was drawn from memory has the question's words and the source's, and would outrank the source.
fn put_sources_first(db: &Db, query: &Query, matches: &mut [Match], texts: &[String]) -> Result<()> {
    let mut given = HashMap::new();
    for position in 0..matches.len() {
        let answer = &matches[position].head;
        let is_an_answer = answer.standing.origin == Origin::Agent
            && answer.standing.speaker.is_none()
            && answer.kind != Kind::Summary;
        let Some(turn) = answer.turn.filter(|_| is_an_answer && !answer.is_note()) else { continue };
        if let Entry::Vacant(entry) = given.entry(turn) {
            entry.insert(db.given_in_session_of(turn)?);
        }
        let is_source = |(other, text): &(&Match, &String)| {
            other.head.created_at < answer.created_at
                && given[&turn].contains(&other.head.id)
                && rank::retells(&texts[position], text, query)
        };
        let Some(ceiling) =
            matches.iter().zip(texts).find(is_source).map(|(source, _)| RETELLING_FACTOR * source.score)
        else {
            continue;
        };
        // A turn that changed something has news, whatever it repeats.
        if db.has_changed_files(turn)? {
            continue;
        }
        for found in matches.iter_mut().filter(|found| found.head.turn == Some(turn) && !found.head.is_the_users_note())
        {
            found.score = found.score.min(ceiling);
            found.is_retelling = true;
        }
    }
    Ok(())
}

fn missing(matches: &[Match], ids: impl Iterator<Item = RecordId>) -> Vec<RecordId> {
    let mut present: HashSet<RecordId> = matches.iter().map(|found| found.head.id).collect();
    ids.filter(|id| present.insert(*id)).collect()
}

/// What replaced a match leads it, whether or not it has the words itself.
fn put_successors_first(matches: &mut Vec<Match>, passing: impl Fn(&[RecordId]) -> Result<Vec<Match>>) -> Result<()> {
    const LONGEST_CHAIN: usize = 8;
    for _ in 0..LONGEST_CHAIN {
        matches.extend(passing(&missing(matches, matches.iter().filter_map(|found| found.head.superseded_by)))?);
    }
    let positions: HashMap<RecordId, usize> =
        matches.iter().enumerate().map(|(at, found)| (found.head.id, at)).collect();
    let successor = |found: &Match| positions.get(&found.head.superseded_by?).copied();
    let mut redundant = HashSet::new();
    for (old, score, terms) in
        Vec::from_iter(matches.iter().enumerate().map(|(at, found)| (at, found.score, found.terms)))
    {
        let chain = Vec::from_iter(
            std::iter::successors(successor(&matches[old]), |at| successor(&matches[*at])).take(LONGEST_CHAIN),
        );
        // An offline record adds nothing where the model's account of the same turn has all its matching words.
        let retold =
            |new: &Match| new.head.turn.is_some() && new.head.turn == matches[old].head.turn && terms & !new.terms == 0;
        if chain.first().is_some_and(|new| retold(&matches[*new])) {
            redundant.insert(matches[old].head.id);
        }
        for new in chain {
            matches[new].score = matches[new].score.max(score);
            matches[new].terms |= terms;
        }
    }
    matches.retain(|found| !redundant.contains(&found.head.id));
    for found in matches.iter_mut().filter(|found| found.head.superseded_by.is_some()) {
        found.score *= SUPERSEDED_FACTOR;
    }
    Ok(())
}
