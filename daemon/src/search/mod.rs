//! Search: any of the terms matches, and the ranking decides.

mod fragment;
mod query;
mod rank;
mod request;
pub mod terms;

pub use fragment::{body, gist};
pub use request::Request;

use crate::store::{Db, Filter, Head, Result, Shelf};
use memward_protocol::record::Kind;
use memward_protocol::search::{Brief, Order};
use query::Query;
use rank::Scored;
use std::collections::BinaryHeap;

/// How many of the best matches are read from the store and ranked again.
const SHORTLIST: usize = 50;
/// A summary repeats its session's observations, which say it better.
const SUMMARY_FACTOR: f32 = 0.6;

pub struct Match {
    pub head: Head,
    pub score: f32,
}

/// A query's hits in the index, before any filter.
pub struct Hits {
    /// In order of id.
    scored: Vec<Scored>,
    /// What each of the query's terms is worth.
    pub worths: Vec<f32>,
}

pub fn run(db: &Db, request: &Request) -> Result<Vec<Brief>> {
    let Request { filter, offset, limit, order, .. } = request;
    let Some(query) = &request.query else {
        let heads = if *order == Order::Oldest {
            db.oldest(filter, *offset, *limit)?
        } else {
            db.newest(filter, *offset, *limit)?
        };
        return Ok(heads.into_iter().map(|head| head.brief).collect());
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
        Order::Newest => {
            matches.sort_by_key(|found| std::cmp::Reverse((found.head.brief.created_at, found.head.brief.id)))
        }
        Order::Oldest => matches.sort_by_key(|found| (found.head.brief.created_at, found.head.brief.id)),
    }
    let with_fragment = |Match { head, .. }| {
        Ok(Brief { fragment: fragment::fragment(&db.content(head.brief.id)?, query, &hits.worths), ..head.brief })
    };
    matches.into_iter().skip(*offset).take(*limit).map(with_fragment).collect()
}

impl Hits {
    pub fn find(db: &Db, query: &Query, filter: &Filter) -> Result<Self> {
        let shelves = [Shelf::Knowledge, Shelf::Prompts]
            .into_iter()
            .filter(|shelf| filter.kinds.iter().any(|kind| Shelf::of(*kind) == *shelf));
        let (mut postings, mut records, mut mean_length) = (vec![Vec::new(); query.terms.len()], 0.0, 1.0);
        for shelf in shelves {
            let size = db.shelf_size(filter.reach, shelf)?;
            (records, mean_length) = (records + size.0, size.1);
            for (term, list) in query.terms.iter().zip(&mut postings) {
                list.extend(db.postings(&term.text, term.prefix, filter.reach, shelf)?);
            }
        }
        let lists: Vec<_> = postings.into_iter().map(|list| (rank::rarity(list.len(), records), list)).collect();
        Ok(Self { scored: rank::score(&lists, mean_length), worths: lists.iter().map(|(worth, _)| *worth).collect() })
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
            let ids: Vec<i64> = std::iter::from_fn(|| queue.pop()).take(SHORTLIST).map(|(_, id)| id).collect();
            for head in db.matching(&ids, filter)? {
                if !query.has_phrases() || query.phrases_occur_in(&db.content(head.brief.id)?) {
                    let factor = if head.brief.kind == Kind::Summary { SUMMARY_FACTOR } else { 1.0 };
                    matches.push(Match { score: self.score(head.brief.id) * factor, head });
                }
            }
        }
        matches.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.head.brief.created_at.cmp(&a.head.brief.created_at)));
        Ok(matches)
    }

    fn score(&self, id: i64) -> f32 {
        self.scored.binary_search_by_key(&id, |hit| hit.id).map_or(0.0, |at| self.scored[at].score)
    }
}
