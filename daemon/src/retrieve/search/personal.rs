//! A search of one project that finds the personal notes too.

use super::{Hits, Request, run};
use crate::store::{Db, ProjectId, Reach, Result};
use memward_memory::record::RecordId;
use memward_protocol::search::{Brief, Order};

/// BM25's scores from two projects cannot be compared. So a personal note that has every word of the query comes before
/// the project's results, and any other after them.
pub fn with_personal_notes(db: &Db, mut request: Request, personal: ProjectId) -> Result<Vec<Brief>> {
    let offset = std::mem::take(&mut request.offset);
    let limit = request.limit;
    request.limit = offset.saturating_add(limit);
    let mut results = run(db, &request)?;
    request.filter.reach = Reach::One(personal);
    // Among so few notes, one is always the nearest in meaning, however far it is.
    request.meaning = None;
    let notes = run(db, &request)?;

    if let (Some(query), Order::Relevance) = (&request.query, request.order) {
        let whole = Hits::find(db, query, &request.filter)?.holding_all(query);
        let best = results.first().map(|first| first.score);
        let worst = results.last().map(|last| last.score);
        let (leading, trailing): (Vec<_>, Vec<_>) =
            notes.into_iter().partition(|note| whole.contains(&RecordId(note.id)));
        results.splice(..0, leading.into_iter().map(|note| Brief { score: best.unwrap_or(note.score), ..note }));
        results.extend(trailing.into_iter().map(|note| Brief { score: worst.unwrap_or(note.score), ..note }));
    } else {
        results.extend(notes);
        results.sort_by_key(|brief| (brief.created_at, brief.id));
        if request.order != Order::Oldest {
            results.reverse();
        }
    }
    Ok(results.into_iter().skip(offset).take(limit).collect())
}
