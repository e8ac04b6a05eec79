//! Saving a note, and amending a record.

use crate::derive::{curation, drawing, rules};
use crate::state::State;
use crate::store::{Db, ProjectId, Reach, Result, no_such_record};
use jiff::{SignedDuration, Timestamp};
use memward_config::Trust;
use memward_memory::extract;
use memward_memory::record::{Draft, Head, RecordId};
use memward_memory::trust::{self, Edited, Editor, Exposure};
use memward_protocol::record::{Amendment, Kind, Note, Record, Speaker, Standing};
use memward_protocol::{limits, private, problem::Problem, project::PERSONAL};
use std::collections::BTreeMap;

/// A turn that has been open for longer than this was abandoned, and no longer marks what the agent saves.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(6);

fn exposure_in(db: &Db, project: ProjectId) -> Result<Exposure> {
    db.exposure_of_open_turns(project, Timestamp::now() - LONGEST_TURN)
}

/// An MCP server may not be told its session, or may have outlived it, so the turn that is going on counts for more.
fn session_of(db: &Db, project: ProjectId, note: &Note) -> Result<Option<String>> {
    let named = note.session.clone().filter(|name| !name.is_empty() && name.len() <= limits::LABEL_BYTES);
    if !note.in_turn {
        return Ok(named);
    }
    let mut busy = db.sessions_in_a_turn(project, Timestamp::now() - LONGEST_TURN)?;
    Ok(if busy.len() == 1 { busy.pop() } else { named })
}

fn check_size(title: Option<&String>, text: Option<&String>, files: &BTreeMap<String, String>) -> Result<()> {
    let texts = title.into_iter().chain(text).chain(files.keys()).chain(files.values());
    if texts.map(String::len).sum::<usize>() > limits::RECORD_BYTES {
        let why = format!("a record may have {} bytes: save it in parts", limits::RECORD_BYTES);
        return Err(Problem::too_large(why).into());
    }
    Ok(())
}

fn is_blank(text: &str) -> bool {
    private::strip(text).trim().is_empty()
}

pub fn save(db: &Db, state: &State, mut note: Note, allowed: Reach) -> Result<Record> {
    check_size(note.title.as_ref(), Some(&note.text), &note.file_hashes)?;
    if is_blank(&note.text) {
        return Err(Problem::invalid("there is nothing to remember: give some text outside <private> tags").into());
    }
    note.within.project = note.within.project.map(|name| state.redactor.text(name).to_string());
    let project = db.destination(&note.within, allowed)?;
    let level = state.settings.current().context.trust;
    let speaker = if note.by_user { Speaker::User } else { Speaker::Agent };
    let standing = trust::standing_of(speaker, exposure_in(db, project)?, level);
    let session = session_of(db, project, &note)?;

    // The title is cut from the text, so the text is redacted first.
    let text = state.redactor.text(note.text);
    db.count_redactions(text.redactions())?;
    let mut content = extract::note(&text, note.title, note.record_type);
    content.files_read = note.file_hashes.keys().cloned().collect();
    content.file_hashes = note.file_hashes;
    let uid = hex::encode(memward_protocol::random::<10>());
    let draft = state.redactor.draft(Draft { session, ..Draft::note(uid, content, standing, Timestamp::now()) });
    let id = db.put_record(project, &draft)?.ok_or_else(no_such_record)?;

    for old in note.replaces.into_iter().take(limits::RECORDS_AT_ONCE) {
        let old = db.head(RecordId(old), allowed)?.ok_or_else(no_such_record)?;
        if !trust::may_replace(draft.claim(), old.claim(), level) {
            return Err(Problem::forbidden(why_not_replaced(&standing)).into());
        }
        db.supersede(old.id, id)?;
    }
    Ok(db.record(id, allowed)?.ok_or_else(no_such_record)?)
}

fn why_not_replaced(new: &Standing) -> &'static str {
    if new.exposed {
        "after reading external text, an agent may replace only what is marked too: ask the user to replace it"
    } else {
        "only the user may replace a record that they pinned, approved or stated: ask them to"
    }
}

pub fn amend(db: &Db, state: &State, id: RecordId, change: Amendment, allowed: Reach) -> Result<Record> {
    check_size(change.title.as_ref(), change.text.as_ref(), &change.file_hashes)?;
    if change.title.iter().chain(&change.text).any(|text| is_blank(text)) {
        return Err(Problem::invalid("a title or a text cannot be empty: `memward forget` removes a record").into());
    }
    let head = db.head(id, allowed)?.ok_or_else(no_such_record)?;
    if let Some(version) = &change.version
        && head.clone().into_record(db.content(id)?).version != *version
    {
        let why =
            "the record has changed since you opened it, so nothing was saved: read it again, and repeat your edit";
        return Err(Problem::conflict(why).into());
    }
    if head.project == PERSONAL && edited_part(&change).is_some() && !change.by_user {
        return Err(Problem::forbidden("only a person may edit a personal note: run it in a terminal").into());
    }
    let mut standing = match edited_part(&change) {
        Some(edited) => edit(db, state, &head, &change, edited)?,
        None => head.standing,
    };
    // To pin a record is to vouch for it.
    if change.pinned == Some(true) && trust::is_held_back(&standing, Trust::Strict) {
        standing.approved = true;
    }
    standing.pinned = change.pinned.unwrap_or(standing.pinned);
    standing.approved = change.approved.unwrap_or(standing.approved);
    db.set_marks(id, &standing)?;
    if let Some(standing) = trust::standing_as_adopted(&standing) {
        rules::adopt(db, state, id, standing)?;
    }
    if change.current {
        db.make_current(id)?;
    }
    // A pin asks for the record to be given, which hiding would prevent.
    let hidden = change.hidden.or((change.pinned == Some(true) && head.standing.hidden).then_some(false));
    if let Some(hidden) = hidden {
        curation::set_hidden(db, &head, hidden)?;
    }
    // A pin and `unhide` ask for the record to be given again. So does a new text, which the instruction file lacks.
    let is_wanted_back = change.pinned == Some(true) || change.hidden == Some(false) || change.text.is_some();
    let promoted = change.promoted.or((is_wanted_back && head.standing.promoted).then_some(false));
    if let Some(promoted) = promoted {
        curation::set_promoted(db, &head, promoted)?;
    }
    if hidden == Some(false) && head.standing.hidden {
        rules::settle_rivals(db, db.project_of(id)?.ok_or_else(no_such_record)?, id)?;
    }
    if hidden.is_some() || promoted.is_some() || edited_part(&change).is_some() {
        drawing::summarise_around(db, state, &head)?;
    }
    Ok(db.record(id, allowed)?.ok_or_else(no_such_record)?)
}

fn edited_part(change: &Amendment) -> Option<Edited> {
    match (&change.text, &change.title, change.record_type) {
        (Some(_), _, _) => Some(Edited::Text),
        (None, Some(_), _) => Some(Edited::Title),
        (None, None, Some(_)) => Some(Edited::Type),
        (None, None, None) => None,
    }
}

/// Rewrites the record, and returns its standing after that.
fn edit(db: &Db, state: &State, head: &Head, change: &Amendment, edited: Edited) -> Result<Standing> {
    let project = db.project_of(head.id)?.ok_or_else(no_such_record)?;
    let editor = if change.by_user { Editor::Person } else { Editor::Agent(exposure_in(db, project)?) };
    let standing = trust::standing_after_edit(&head.standing, editor, edited, state.settings.current().context.trust);
    let mut content = db.content(head.id)?;
    // A summary whose title alone was changed goes on telling its whole session.
    if edited == Edited::Text || (edited == Edited::Title && head.kind != Kind::Summary) {
        db.note_corrected(head.id)?;
    }
    if let Some(text) = &change.text {
        curation::overrule_sources(db, head)?;
        content = extract::corrected(content, &state.redactor.text(text.clone()));
        // The files of the folder that a personal note is edited in mean nothing in another.
        if head.project != PERSONAL {
            content.file_hashes = change.file_hashes.clone();
        }
    }
    if let Some(title) = &change.title {
        content.title = title.clone();
    }
    content.record_type = change.record_type.unwrap_or(content.record_type);
    db.rewrite(head, &state.redactor.draft(Draft::note(head.uid.clone(), content, standing, head.created_at)))?;
    db.add_correction(head.id)?;
    Ok(standing)
}

/// What the amendment does, in words for the audit log.
pub fn describe(change: &Amendment) -> String {
    let deeds = [
        (edited_part(change).is_some(), "edited"),
        (change.current, "made current"),
        (change.pinned == Some(true), "pinned"),
        (change.pinned == Some(false), "unpinned"),
        (change.hidden == Some(true), "hid"),
        (change.hidden == Some(false), "unhid"),
        (change.promoted == Some(true), "promoted"),
        (change.promoted == Some(false), "took back the promotion of"),
        (change.approved == Some(true), "approved"),
        (change.approved == Some(false), "withdrew the approval of"),
    ];
    Vec::from_iter(deeds.into_iter().filter(|(done, _)| *done).map(|(_, verb)| verb)).join(" and ")
}
