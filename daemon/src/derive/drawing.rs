//! Draws a turn's passages from its events, and its records from the passages, with no model.

use super::{curation, related};
use crate::state::State;
use crate::store::{Db, Reach, Result, StoredTurn};
use memward_memory::conversation::{self, Passage, commands};
use memward_memory::extract::{self, Piece, files};
use memward_memory::record::{Draft, Head, Maker, RecordId};
use memward_memory::trust;
use memward_memory::turn::Digest;
use memward_protocol::event::Action;
use memward_protocol::record::{Content, Kind, Origin, Speaker};
use memward_protocol::text;

pub fn draw(db: &Db, state: &State, stored: &StoredTurn) -> Result<()> {
    let level = state.settings.current().context.trust;
    let earlier = db.heads_of(&db.records_of_turn(stored.id, Maker::Extractor)?)?;
    let (passages, records): (Vec<Head>, Vec<Head>) = earlier.into_iter().partition(|head| head.kind == Kind::Passage);
    keep_conversation(db, state, stored, passages)?;
    settle_tasks(db, state, stored)?;
    if db.is_told_by_claude_mem(&stored.turn.session, stored.id)? {
        remove(db, &records)?;
        return db.set_digest(stored.id, None);
    }

    let passages = passages_from(db, db.heads_of(&db.passages_of_turn(stored.id)?)?)?;
    let outcome = db.id_of(&uid_of(stored, extract::OUTCOME_SLOT))?.filter(|_| stored.is_partial);
    let outcome = outcome.map(|id| db.content(id)).transpose()?;
    let extraction = extract::turn(&stored.turn, &passages, outcome.as_ref(), level);
    let is_the_agents = |head: &Head| head.kind == Kind::Observation && head.standing.origin == Origin::Agent;
    let from_first_release = Vec::from_iter(records.iter().filter(|head| head.version == 1 && is_the_agents(head)));
    // Only the raw events can tell whether a prompt or an outside text is still there.
    let mut outdated = Vec::from_iter(records.iter().filter(|head| !stored.is_partial || is_the_agents(head)));
    let mut is_told_already = false;
    for mut piece in extraction.verbatim.into_iter().chain(extraction.observations) {
        // Release 0.1.0 kept the turn's outside text, and the transcript brings it only for its mark.
        if piece.standing.origin == Origin::External && stored.is_partial {
            continue;
        }
        if piece.standing.origin == Origin::External {
            step_past_pins(db, stored, &mut piece, &records)?;
        }
        if tell_by_first_release(db, stored, &piece, &passages, &from_first_release)? {
            is_told_already = true;
            continue;
        }
        let Some(id) = keep(db, state, stored, piece, &from_first_release)? else { continue };
        outdated.retain(|head| head.id != id);
    }
    remove(db, outdated)?;
    curation::keep_hidden(db, stored.id)?;
    if extraction.digest.is_none() && is_told_already {
        return Ok(());
    }
    let digest = Digest::redrawn(stored.turn.digest.as_ref(), extraction.digest);
    db.set_digest(stored.id, digest.map(|digest| state.redactor.digest(digest)).as_ref())
}

/// A pinned record takes no more pages, so those that come later need a record beside it.
fn step_past_pins(db: &Db, stored: &StoredTurn, piece: &mut Piece, records: &[Head]) -> Result<()> {
    while let Some(head) = records.iter().find(|head| head.standing.pinned && head.uid == uid_of(stored, &piece.slot)) {
        if db.content(head.id)?.narrative == piece.content.narrative {
            break;
        }
        piece.slot.push('+');
    }
    Ok(())
}

fn keep(
    db: &Db,
    state: &State,
    stored: &StoredTurn,
    piece: Piece,
    from_first_release: &[&Head],
) -> Result<Option<RecordId>> {
    let quotes = piece.quotes.clone();
    let is_outcome = piece.slot == extract::OUTCOME_SLOT;
    let draft = state.redactor.draft(draft(stored, piece));
    let Some(id) = db.put_record(stored.project, &draft)? else { return Ok(None) };
    if draft.content.kind == Kind::Observation && db.content(id)?.narrative == draft.content.narrative {
        db.set_quotes(stored.id, &draft.uid, &quotes)?;
    }
    if draft.content.dead_end {
        related::link_ruled_out(db, stored.project, id, state.settings.current().context.trust)?;
    }
    if is_outcome && draft.content.files_modified.is_empty() {
        related::replace_last_tick(db, id, state.settings.current().context.trust)?;
    }
    for old in from_first_release {
        if is_outcome && old.unfinished && old.superseded_by.is_none() && trust::may_remake(old.claim()) {
            db.supersede(old.id, id)?;
        }
    }
    Ok(Some(id))
}

fn remove<'a>(db: &Db, outdated: impl IntoIterator<Item = &'a Head>) -> Result<()> {
    db.remove_records(&Vec::from_iter(
        outdated.into_iter().filter(|head| head.is_open_to_revision()).map(|head| head.id),
    ))
}

/// Returns whether a record of release 0.1.0 says what the piece says. That one then stands for the passages.
fn tell_by_first_release(
    db: &Db,
    stored: &StoredTurn,
    piece: &Piece,
    passages: &[Passage],
    old: &[&Head],
) -> Result<bool> {
    let ending = text::tail(extract::drawn_part(&piece.content.title), 24);
    for head in old.iter().filter(|head| !head.unfinished && !piece.quotes.is_empty()) {
        let narrative = db.content(head.id)?.narrative;
        if narrative.replace("**", "").contains(ending) {
            let is_quoted =
                |passage: &&Passage| piece.quotes.contains(&passage.id) && narrative.contains(passage.text.trim());
            db.set_quotes(
                stored.id,
                &head.uid,
                &Vec::from_iter(passages.iter().filter(is_quoted).map(|passage| passage.id)),
            )?;
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds the passages that are new, and brings the trust of the others up to date.
fn keep_conversation(db: &Db, state: &State, stored: &StoredTurn, mut outdated: Vec<Head>) -> Result<()> {
    let level = state.settings.current().context.trust;
    let mut new = Vec::new();
    for mut passage in conversation::passages_of(&stored.turn) {
        let standing = trust::standing_of(passage.speaker, stored.turn.exposure, level);
        let draft_with = |content: Content| {
            let piece = Piece::new("", passage.at, standing, content);
            state.redactor.draft(Draft { uid: passage.uid.clone(), ..draft(stored, piece) })
        };
        if let Some(position) = outdated.iter().position(|head| head.uid == passage.uid) {
            let head = outdated.swap_remove(position);
            let has_new_marks =
                (standing.exposed, standing.exposed_earlier) != (head.standing.exposed, head.standing.exposed_earlier);
            if has_new_marks && head.is_open_to_revision() {
                db.rewrite(&head, &draft_with(db.content(head.id)?))?;
            }
        } else if db.id_of(&passage.uid)?.is_none() {
            passage.content.mentions = files::mentions(&passage.content.narrative, &stored.turn.steps);
            new.push(draft_with(passage.content));
        }
    }
    db.add_records(new.iter().map(|draft| (stored.project, draft)))?;
    // A prompt that came late can take events away from a turn.
    if stored.is_partial { Ok(()) } else { remove(db, &outdated) }
}

/// A notification tells how a background command ended, often in a later turn than the one that began it.
fn settle_tasks(db: &Db, state: &State, stored: &StoredTurn) -> Result<()> {
    for step in &stored.turn.steps {
        let Action::TaskEnd { task, outcome } = &step.action else { continue };
        let uid = conversation::uid_of_task(&stored.turn, task);
        let Some(head) = db.head_by_uid(&uid, Reach::One(stored.project))? else { continue };
        let content = db.content(head.id)?;
        let Some(narrative) = commands::settled(&content.narrative, *outcome) else { continue };
        let piece = Piece::new("", head.created_at, head.standing, Content { narrative, ..content });
        db.rewrite(&head, &state.redactor.draft(Draft { uid, ..draft(stored, piece) }))?;
    }
    Ok(())
}

pub fn passages_from(db: &Db, heads: Vec<Head>) -> Result<Vec<Passage>> {
    let mut passages = Vec::new();
    for head in heads {
        let mut content = db.content(head.id)?;
        let speaker = head.standing.said_by();
        passages.push(Passage {
            id: head.id,
            speaker,
            at: head.created_at,
            text: content.narrative,
            remedy: content.facts.pop(),
        });
    }
    Ok(passages)
}

/// The uid is the same each time that the turn is read, so that the record keeps its id as the turn grows.
fn uid_of(stored: &StoredTurn, slot: &str) -> String {
    memward_protocol::uid(&[&stored.turn.uid, slot])
}

/// Draws the summary of the turn's session again.
pub fn summarise(db: &Db, state: &State, stored: &StoredTurn) -> Result<()> {
    let level = state.settings.current().context.trust;
    let uid = db.summary_uid(&stored.turn.session_uid)?;
    let speaker = if db.is_scripted(stored.session)? { Speaker::Script } else { Speaker::Agent };
    let edited = db.head_by_uid(&uid, Reach::One(stored.project))?.filter(|head| head.maker == Maker::Note);
    let mut digests = curation::digests(db, stored.session)?;
    if let Some(through) = edited.as_ref().and_then(|head| head.corrected_through) {
        digests.retain(|digest| digest.at > through);
    }
    match (extract::summary(&digests, speaker, stored.turn.exposure, level), edited) {
        (Some(piece), Some(edited)) => continue_edited(db, state, &edited, piece),
        (Some(piece), None) => {
            let draft = state.redactor.draft(Draft { uid, turn: None, ..draft(stored, piece) });
            db.put_record(stored.project, &draft).map(drop)
        }
        (None, Some(_)) => Ok(()),
        (None, None) => db.forget_records(db.id_of(&uid)?.as_slice()),
    }
}

/// An edited summary keeps its title and its corrected text, and its fields tell what came after. Those are the
/// agent's words, so the summary no longer counts as the user's.
fn continue_edited(db: &Db, state: &State, head: &Head, later: Piece) -> Result<()> {
    let Content { title, narrative, record_type, .. } = db.content(head.id)?;
    let content = Content { title, narrative, record_type, ..later.content };
    let mut standing = later.standing;
    standing.exposed |= head.standing.exposed;
    standing.exposed_earlier |= head.standing.exposed_earlier;
    db.rewrite(head, &state.redactor.draft(Draft::note(head.uid.clone(), content, standing, later.at)))
}

/// Draws the summary of a record's session again.
pub fn summarise_around(db: &Db, state: &State, head: &Head) -> Result<()> {
    let latest = head.turn.map(|turn| db.latest_turn_beside(turn)).transpose()?.flatten();
    latest.map_or(Ok(()), |stored| summarise(db, state, &stored))
}

/// Takes a record that is about to be erased out of what its turn adds to the session's summary, and draws that again.
pub fn leave_out_of_summary(db: &Db, state: &State, head: &Head) -> Result<()> {
    let Some(stored) = head.turn.map(|turn| db.turn(turn)).transpose()?.flatten() else { return Ok(()) };
    let Some(mut digest) = stored.turn.digest.clone() else { return Ok(()) };
    // Hiding only masks the words of the stored digest, and nothing would mask them once the record is gone.
    db.set_hidden(head.id, true)?;
    curation::curate(db, stored.id, &mut digest)?;
    db.set_digest(stored.id, Some(&state.redactor.digest(digest)))?;
    db.note_digest_erasure(stored.id)?;
    summarise_around(db, state, head)
}

pub fn draft(stored: &StoredTurn, piece: Piece) -> Draft {
    let turn = &stored.turn;
    Draft {
        uid: uid_of(stored, &piece.slot),
        content: piece.content,
        standing: piece.standing,
        session: Some(turn.session.clone()),
        agent: Some(turn.agent.clone()),
        branch: turn.branch.clone(),
        created_at: piece.at,
        turn: Some(stored.id),
        maker: Maker::Extractor,
    }
}
