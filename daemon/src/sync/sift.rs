//! Taking out of a batch what is forgotten or outdated here.
//!
//! Whatever outdates an entry is in the feed of this machine or of the one that sent it, so nothing is lost.

use super::projects;
use crate::ingest::merge;
use crate::store::{Db, Reach, Result};
use memward_protocol::sync::{Batch, SharedDigest, SharedRecord, SharedTurn};
use std::collections::HashSet;

/// Returns `None` if the batch can stay as it is.
pub fn run(db: &Db, batch: Batch) -> Result<Option<Batch>> {
    let Batch { projects, turns, records, dropped, forgotten } = batch;
    let entries = projects.len() + turns.len() + records.len();
    let mut kept = Batch { dropped, forgotten, ..Batch::default() };
    let mut has_changed = false;
    for mut record in records {
        if is_gone(db, &record)? {
            continue;
        }
        if record.branch.is_some() && db.head_by_uid(&record.uid, Reach::All)?.is_some_and(|head| head.branch.is_none())
        {
            record.branch = None;
            has_changed = true;
        }
        kept.records.push(record);
    }
    for mut turn in turns {
        if db.is_forgotten(&turn.uid)? {
            continue;
        }
        // The batch's records still need their turn, so only its words go.
        if holds_erased_words(db, &turn)?
            && let Some((_, ours)) = db.shared_turn(&turn.uid)?
        {
            turn.branch = turn.branch.min(ours.branch);
            if turn.digest.erasures < ours.digest.erasures {
                turn.digest = SharedDigest::default();
            }
            has_changed = true;
        }
        kept.turns.push(turn);
    }
    let turns = kept.turns.iter().map(|turn| &turn.project);
    let named: HashSet<&String> = turns.chain(kept.records.iter().map(|record| &record.project)).collect();
    for project in projects {
        if project.uids.iter().any(|uid| named.contains(uid)) || !projects::is_forgotten(db, &project)? {
            kept.projects.push(project);
        }
    }
    has_changed |= kept.projects.len() + kept.turns.len() + kept.records.len() < entries;
    Ok(has_changed.then_some(kept))
}

fn is_gone(db: &Db, record: &SharedRecord) -> Result<bool> {
    if merge::is_barred(db, &record.uid, record.provenance.turn.as_deref(), &record.revision)? {
        return Ok(true);
    }
    // A record that has no stored revision has never changed, so nothing is older than it.
    Ok(db.stored_revision(&record.uid)?.is_some_and(|ours| merge::is_outdated(&record.revision, &ours)))
}

/// Whether the turn has a digest or a branch's name from before something was forgotten there.
pub fn holds_erased_words(db: &Db, theirs: &SharedTurn) -> Result<bool> {
    // A turn that went for its age has no words here, but other machines may keep theirs.
    if db.is_turn_erased(&theirs.uid)? {
        return Ok(false);
    }
    let Some((_, ours)) = db.shared_turn(&theirs.uid)? else { return Ok(false) };
    let has_old_digest = theirs.digest.json.is_some() && theirs.digest.erasures < ours.digest.erasures;
    Ok(has_old_digest || (theirs.branch.is_some() && ours.branch.is_none()))
}
