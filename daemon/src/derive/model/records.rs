//! Stores a model's answer: its records, what those replace, its proposed rules and its part of the summary.

use super::question::standing_of_answer;
use crate::derive::drawing;
use crate::state::State;
use crate::store::{Db, Result, StoredTurn};
use jiff::Timestamp;
use memward_config::Trust;
use memward_memory::extract::{self, Piece};
use memward_memory::model::answer::{Answer, Summary};
use memward_memory::model::batch::Batch;
use memward_memory::model::preference::Preference;
use memward_memory::record::{Draft, Head, Maker, RecordId};
use memward_memory::trust;
use memward_memory::turn::Digest;
use memward_protocol::record::{Kind, Origin, Speaker};

/// `offered` are the records that the model was shown.
pub fn keep(db: &Db, state: &State, batch: &Batch, offered: &[RecordId], answer: Answer) -> Result<()> {
    if !db.close_batch(batch.id)? {
        return Ok(());
    }
    let Some(stored) = db.turn(batch.turn)? else { return Ok(()) };
    let span = batch.span;
    let Some(at) = span.steps(&stored.turn).map(|step| step.at).max() else { return Ok(()) };
    let level = state.settings.current().context.trust;
    let mut standing = standing_of_answer(&stored, span.external, level);
    standing.hidden = is_all_hidden(db, &stored, standing.origin)?;
    let has_records = !answer.observations.is_empty();
    for (position, (mut content, replaces)) in answer.observations.into_iter().enumerate() {
        extract::attach_files(&mut content, if span.external { &[] } else { &stored.turn.steps });
        let piece = Piece::new(format!("model{}.{position}", span.first_event), at, standing, content);
        let draft = state.redactor.draft(Draft { maker: Maker::Model, ..drawing::draft(&stored, piece) });
        let Some(id) = db.put_record(stored.project, &draft)? else { continue };
        // The table is asked only now, since a record may have been pinned while the model worked.
        for old in db.heads_of(offered)? {
            let is_named = replaces.contains(&old.id.0) && old.superseded_by.is_none();
            if is_named && trust::may_replace(draft.claim(), old.claim(), level) {
                db.supersede(old.id, id)?;
            }
        }
    }
    supersede_offline(db, &stored, span.external, level)?;
    if span.external {
        return Ok(());
    }
    for preference in &answer.preferences {
        propose(db, state, &stored, batch, preference)?;
    }
    // A turn in which neither the extractor nor the model found anything adds nothing to the summary.
    if stored.turn.digest.is_none() && !has_records {
        return Ok(());
    }
    summarise(db, state, &stored, at, answer.summary)
}

/// What was hidden while the turn waited for the model must not come back in the model's words.
fn is_all_hidden(db: &Db, stored: &StoredTurn, origin: Origin) -> Result<bool> {
    let mut offline = db.heads_of(&db.records_of_turn(stored.id, Maker::Extractor)?)?;
    offline.retain(|head| head.kind == Kind::Observation && head.standing.origin == origin);
    Ok(!offline.is_empty() && offline.iter().all(|head| head.standing.hidden))
}

/// Once the model has seen the whole turn, its first record takes the place of the extractor's observations. If it
/// found nothing to record, the prompt does. They are then still found by a search, and are no longer injected.
pub fn supersede_offline(db: &Db, stored: &StoredTurn, external: bool, level: Trust) -> Result<()> {
    if !db.is_answered(stored.id, external)? {
        return Ok(());
    }
    let origin = standing_of_answer(stored, external, level).origin;
    let members = db.heads_of(&db.members_of_turn(stored.id)?)?;
    let made_by = |maker| {
        members.iter().filter(move |head: &&Head| {
            let is_proposal = head.standing.speaker == Some(Speaker::Proposal);
            head.maker == maker && head.kind == Kind::Observation && head.standing.origin == origin && !is_proposal
        })
    };
    let first = made_by(Maker::Model).min_by_key(|head| head.id);
    let source = [Kind::Prompt, Kind::Passage].iter().find_map(|kind| members.iter().find(|head| head.kind == *kind));
    let Some(successor) = first.or(source.filter(|_| !external)) else { return Ok(()) };
    for offline in made_by(Maker::Extractor).filter(|head| !head.unfinished && trust::may_remake(head.claim())) {
        match offline.superseded_by.filter(|later| members.iter().all(|member| member.id != *later)) {
            Some(later) => pass_on_replacement(db, first, later, level)?,
            None => db.supersede(offline.id, successor.id)?,
        }
    }
    Ok(())
}

/// An import sends its newest sessions first, so later work may have overturned the turn before the model saw it.
fn pass_on_replacement(db: &Db, first: Option<&Head>, later: RecordId, level: Trust) -> Result<()> {
    let Some(first) = first.filter(|first| first.superseded_by.is_none()) else { return Ok(()) };
    for later in db.heads_of(&[later])? {
        if later.created_at > first.created_at && trust::may_replace(later.claim(), first.claim(), level) {
            db.supersede(first.id, later.id)?;
        }
    }
    Ok(())
}

fn propose(db: &Db, state: &State, stored: &StoredTurn, batch: &Batch, preference: &Preference) -> Result<()> {
    let Some(source) = preference.source(batch.span.steps(&stored.turn)) else { return Ok(()) };
    let standing = trust::standing_of(Speaker::Proposal, stored.turn.exposure, state.settings.current().context.trust);
    let content = preference.content();
    let piece = Piece::new(format!("proposal {}", content.narrative), source.at, standing, content);
    let draft = state.redactor.draft(Draft { maker: Maker::Model, ..drawing::draft(stored, piece) });
    db.add_records([(stored.project, &draft)])?;
    Ok(())
}

fn summarise(db: &Db, state: &State, stored: &StoredTurn, at: Timestamp, summary: Summary) -> Result<()> {
    let exposed = standing_of_answer(stored, false, state.settings.current().context.trust).exposed;
    let mut digest = stored.turn.digest.clone().unwrap_or_else(|| Digest::new(at, exposed));
    summary.write_into(&mut digest);
    db.set_digest(stored.id, Some(&state.redactor.digest(digest)))?;
    drawing::summarise(db, state, stored)
}
