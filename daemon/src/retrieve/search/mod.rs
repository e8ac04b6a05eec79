//! Search: any of the terms matches, and the ranking decides.

mod request;

pub use request::Request;

use crate::store::{Db, Filter, Partition, Result};
use memward_memory::record::{Head, RecordId};
use memward_memory::search::rank::{self, Posting};
use memward_memory::search::{Query, fragment, vocabulary, worth_of};
use memward_memory::terms;
use memward_protocol::record::{Kind, Origin};
use memward_protocol::search::{Brief, Order};
use rank::{List, Scored};
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

/// How many of the best matches are read from the store and ranked again.
const SHORTLIST: usize = 50;
/// A summary repeats its session's observations, which say it better.
const SUMMARY_FACTOR: f32 = 0.5;
/// For what the user stated or pinned.
const STANDING_FACTOR: f32 = 1.25;
const TASK_WORD_FACTOR: f32 = 0.5;
const SYNONYM_FACTOR: f32 = 0.7;
const SYNONYMS_BELOW: usize = 50;
const SUPERSEDED_FACTOR: f32 = 0.7;
/// How many of the best matches lend to their neighbours, and how much at a distance of one and of two.
const GIVERS: usize = 8;
const NEIGHBOUR_SHARES: [f32; 2] = [0.5, 0.25];

pub struct Match {
    pub head: Head,
    pub score: f32,
    /// Bit `n` is set if it holds the query's term `n`.
    pub terms: u64,
}

/// A query's hits in the index, before any filter.
pub struct Hits {
    /// In order of id.
    scored: Vec<Scored>,
    /// What each of the query's terms is worth.
    pub worths: Vec<f32>,
    /// How rare each is, from 0 to 1, on a scale that means the same in a small memory as in a large one.
    pub rarities: Vec<f32>,
}

pub fn run(db: &Db, request: &Request) -> Result<Vec<Brief>> {
    let Request { filter, offset, limit, order, .. } = request;
    let Some(query) = &request.query else {
        let heads = if *order == Order::Oldest {
            db.oldest(filter, *offset, *limit)?
        } else {
            db.newest(filter, *offset, *limit)?
        };
        return Ok(heads.into_iter().map(Head::into_brief).collect());
    };
    let hits = Hits::find(db, query, filter)?;
    let mut matches = hits.best(
        db,
        query,
        filter,
        if *order == Order::Relevance { offset.saturating_add(*limit) } else { usize::MAX },
    )?;
    match order {
        Order::Relevance => {}
        Order::Newest => matches.sort_by_key(|found| std::cmp::Reverse((found.head.created_at, found.head.id))),
        Order::Oldest => matches.sort_by_key(|found| (found.head.created_at, found.head.id)),
    }
    let with_fragment = |Match { head, score, .. }| {
        Ok(Brief {
            score: if *order == Order::Relevance { (score * 100.0).round() / 100.0 } else { 0.0 },
            fragment: fragment::fragment(&db.content(head.id)?, query, &hits.worths),
            ..head.into_brief()
        })
    };
    matches.into_iter().skip(*offset).take(*limit).map(with_fragment).collect()
}

impl Hits {
    pub fn find(db: &Db, query: &Query, filter: &Filter) -> Result<Self> {
        let shelves = [Partition::Knowledge, Partition::Prompts]
            .into_iter()
            .filter(|shelf| filter.kinds.iter().any(|kind| Partition::of(*kind) == *shelf));
        let sizes = shelves.clone().map(|shelf| db.partition_size(filter.reach, shelf)).collect::<Result<Vec<_>>>()?;
        let (records, mean_length) =
            sizes.iter().fold((0.0, 1.0), |(total, _), (records, mean_length)| (total + records, *mean_length));
        let postings = |term: &str, prefix| -> Result<Vec<Posting>> {
            Ok(shelves
                .clone()
                .map(|shelf| db.postings(term, prefix, filter.reach, shelf))
                .collect::<Result<Vec<_>>>()?
                .concat())
        };
        let (mut lists, mut worths, mut rarities) = (Vec::new(), Vec::new(), Vec::new());
        for (position, term) in query.terms.iter().enumerate() {
            let own = shelves.clone().map(|shelf| db.postings_of(term, filter.reach, shelf));
            let own = own.collect::<Result<Vec<_>>>()?.concat();
            let emphasis = if vocabulary::is_task_word(&term.text) { TASK_WORD_FACTOR } else { 1.0 };
            worths.push(emphasis * rank::rarity(own.len(), records));
            rarities.push(rank::relative_rarity(own.len(), records));
            // Where the word itself finds plenty, its synonyms would only cost time. They add to a score, but set no
            // bit: a record is never found, or given unasked, on their strength alone.
            if own.len() < SYNONYMS_BELOW && query.terms.len() > 1 {
                let (mut holders, mut others) =
                    (HashSet::<RecordId>::from_iter(own.iter().map(|posting| posting.id)), Vec::new());
                for synonym in vocabulary::synonyms(&term.text) {
                    others.extend(postings(synonym, false)?.into_iter().filter(|posting| holders.insert(posting.id)));
                }
                lists.push(List {
                    worth: SYNONYM_FACTOR * emphasis * rank::rarity(holders.len(), records),
                    bit: 0,
                    postings: others,
                });
            }
            lists.push(List { worth: worths[position], bit: 1 << position, postings: own });
        }
        Ok(Self { scored: rank::score(&lists, mean_length), worths, rarities })
    }

    /// At least the `wanted` best that pass the filter, where there are so many, best first.
    pub fn best(&self, db: &Db, query: &Query, filter: &Filter, wanted: usize) -> Result<Vec<Match>> {
        let required = query
            .terms
            .iter()
            .enumerate()
            .fold(0, |bits, (position, term)| bits | u64::from(term.required) << position);
        // The bits of a positive float sort as the float does.
        let complete = self.scored.iter().filter(|hit| hit.terms & required == required);
        let mut queue: BinaryHeap<_> = complete.map(|hit| (hit.score.to_bits(), hit.id)).collect();
        let mut matches = Vec::new();
        while matches.len() < wanted.max(SHORTLIST) && !queue.is_empty() {
            let ids: Vec<RecordId> = std::iter::from_fn(|| queue.pop()).take(SHORTLIST).map(|(_, id)| id).collect();
            for head in db.matching(&ids, filter)? {
                if !query.has_phrases() || query.phrases_occur_in(&db.content(head.id)?) {
                    matches.push(self.of(head));
                }
            }
        }
        let passing = |ids: &[RecordId]| -> Result<Vec<Match>> {
            let mut heads = db.matching(ids, filter)?;
            heads.retain(|head| {
                !query.has_phrases() || db.content(head.id).is_ok_and(|content| query.phrases_occur_in(&content))
            });
            Ok(heads.into_iter().map(|head| self.of(head)).collect())
        };
        self.add_neighbours(db, &mut matches, passing)?;
        fold_passages(db, &mut matches, passing)?;
        put_successors_first(&mut matches, passing)?;
        matches.sort_by(|a, b| {
            b.score.total_cmp(&a.score).then((b.head.created_at, b.head.id).cmp(&(a.head.created_at, a.head.id)))
        });
        Ok(matches)
    }

    /// The ids of the records that hold every word. A name's whole may be spelled in parts.
    pub fn holding_all(&self, query: &Query) -> Vec<RecordId> {
        let all = query
            .terms
            .iter()
            .enumerate()
            .fold(0, |bits, (position, term)| bits | u64::from(term.role != terms::Role::Whole) << position);
        self.scored.iter().filter(|hit| hit.terms & all == all).map(|hit| hit.id).collect()
    }

    fn hit(&self, id: RecordId) -> Option<&Scored> {
        self.scored.binary_search_by_key(&id, |hit| hit.id).ok().map(|at| &self.scored[at])
    }

    fn of(&self, head: Head) -> Match {
        let (score, terms) = self.hit(head.id).map_or((0.0, 0), |hit| (hit.score, hit.terms));
        let factor = match head.kind {
            Kind::Summary => SUMMARY_FACTOR,
            Kind::Observation if head.standing.pinned || head.standing.origin == Origin::User => STANDING_FACTOR,
            _ => 1.0,
        };
        Match { score: score * factor, terms, head }
    }

    /// A question and its answer, or a plan and the work, are often neighbours that each hold some of the words. So a
    /// match gains a share of the best match near it in its session, as far as that holds terms which it lacks.
    fn add_neighbours(
        &self,
        db: &Db,
        matches: &mut Vec<Match>,
        passing: impl Fn(&[RecordId]) -> Result<Vec<Match>>,
    ) -> Result<()> {
        let mut gains = BTreeMap::<RecordId, [f32; NEIGHBOUR_SHARES.len()]>::new();
        for giver in matches.iter().take(GIVERS) {
            for (id, distance) in db.neighbours(&giver.head)? {
                let Some(taker) = self.hit(id) else { continue };
                let new = worth_of(giver.terms & !taker.terms, &self.worths) / worth_of(giver.terms, &self.worths);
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

fn missing(matches: &[Match], ids: impl Iterator<Item = RecordId>) -> Vec<RecordId> {
    let mut present: HashSet<RecordId> = matches.iter().map(|found| found.head.id).collect();
    ids.filter(|id| present.insert(*id)).collect()
}

/// A passage that a record quotes whole is found as that record.
fn fold_passages(db: &Db, matches: &mut Vec<Match>, passing: impl Fn(&[RecordId]) -> Result<Vec<Match>>) -> Result<()> {
    let mut quoted = Vec::new();
    for found in matches.iter() {
        if let Some(uid) = &found.head.quoted_by {
            quoted.extend(db.id_of(uid)?.map(|record| (found.head.id, record, found.score, found.terms)));
        }
    }
    matches.extend(passing(&missing(matches, quoted.iter().map(|(_, record, ..)| *record)))?);
    for (passage, record, score, terms) in quoted {
        let Some(record) = matches.iter_mut().find(|found| found.head.id == record) else { continue };
        record.score = record.score.max(score);
        record.terms |= terms;
        matches.retain(|found| found.head.id != passage);
    }
    Ok(())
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
            (matches[new].score, matches[new].terms) = (matches[new].score.max(score), matches[new].terms | terms);
        }
    }
    matches.retain(|found| !redundant.contains(&found.head.id));
    for found in matches.iter_mut().filter(|found| found.head.superseded_by.is_some()) {
        found.score *= SUPERSEDED_FACTOR;
    }
    Ok(())
}
