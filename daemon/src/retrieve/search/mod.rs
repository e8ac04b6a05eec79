//! Search: any of the terms matches, and the ranking decides.

mod hits;
mod meaning;
mod personal;
mod ranking;
mod request;

pub use hits::Hits;
pub use personal::with_personal_notes;
pub use ranking::Match;
pub use request::Request;

use crate::store::{Db, Filter, Result};
use memward_memory::extract::files;
use memward_memory::record::Head;
use memward_memory::search::{Query, fragment};
use memward_memory::turn::TurnId;
use memward_protocol::search::{Brief, Order};
use std::collections::HashMap;

/// Opening one result shows what was said around it, so each further one from its turn is worth this much less.
const SAME_TURN: f32 = 0.7;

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
    let mut hits = Hits::find(db, query, filter)?;
    // A list by time has no ranking to put what is merely similar last.
    if let (Some(meaning), Order::Relevance) = (&request.meaning, order) {
        hits.widen_by_meaning(db, meaning, filter)?;
    }
    // Some matches will be folded into others, so more are read than are wanted.
    let wanted = if *order == Order::Relevance { offset.saturating_add(*limit).saturating_mul(2) } else { usize::MAX };
    let mut matches = hits.best(db, query, filter, wanted)?;
    fold_passages(db, &hits, query, filter, &mut matches)?;
    match order {
        Order::Relevance => spread_turns(&mut matches),
        Order::Newest => matches.sort_by_key(|found| std::cmp::Reverse((found.head.created_at, found.head.id))),
        Order::Oldest => matches.sort_by_key(|found| (found.head.created_at, found.head.id)),
    }
    let with_fragment = |Match { head, score, .. }| {
        let content = db.content(head.id)?;
        Ok(Brief {
            score: if *order == Order::Relevance { (score * 100.0).round() / 100.0 } else { 0.0 },
            fragment: fragment::fragment(&content, query, &hits.weights),
            mentions: files::mentions_in(&content),
            ..head.into_brief()
        })
    };
    matches.into_iter().skip(*offset).take(*limit).map(with_fragment).collect()
}

/// A passage that a record quotes whole is found as that record.
fn fold_passages(db: &Db, hits: &Hits, query: &Query, filter: &Filter, matches: &mut Vec<Match>) -> Result<()> {
    let mut folded: Vec<Match> = Vec::new();
    let mut positions = HashMap::new();
    for mut found in matches.drain(..) {
        if let Some(id) = found.head.quoted_by.as_deref().map(|uid| db.id_of(uid)).transpose()?.flatten()
            && let Some(record) = hits.passing(db, query, filter, &[id])?.pop()
        {
            let factor = if record.head.superseded_by.is_some() { ranking::SUPERSEDED_FACTOR } else { 1.0 };
            found = Match { head: record.head, score: found.score * factor, ..found };
        }
        let position = *positions.entry(found.head.id).or_insert(folded.len());
        match folded.get_mut(position) {
            Some(same) => same.score = same.score.max(found.score),
            None => folded.push(found),
        }
    }
    *matches = folded;
    Ok(())
}

fn spread_turns(matches: &mut [Match]) {
    ranking::best_first(matches);
    let mut factors = HashMap::<TurnId, f32>::new();
    for found in matches.iter_mut() {
        let Some(turn) = found.head.turn else { continue };
        let factor = factors.entry(turn).or_insert(1.0);
        found.score *= *factor;
        *factor *= SAME_TURN;
    }
    ranking::best_first(matches);
}
