//! Importing records from a file, a batch at a time.

use crate::store::{Db, Reach, Result, StoreError};
use jiff::Timestamp;
use memward_memory::record::{Draft, Maker, RecordId};
use memward_memory::redact::{Redacted, Redactor};
use memward_memory::{extract, revision, trust};
use memward_protocol::problem::Problem;
use memward_protocol::record::{Kind, Within};
use memward_protocol::revision::Revision;
use memward_protocol::transfer::{Imported, Portable};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// The file is the user's own memory, so its origins, pins and approvals are believed.
    User,
    SomebodyElse,
}

/// A record, with the project that it goes to.
pub struct Addressed {
    within: Within,
    record: Portable,
}

/// A record that is ready to be stored.
#[derive(Clone)]
pub struct Prepared {
    pub(super) within: Within,
    pub(super) draft: Redacted<Draft>,
    /// Only a line of the user's own backup has it.
    pub(super) revision: Option<Redacted<Revision>>,
    /// The line spelled its revision out, since the record does not imply it.
    has_changed: bool,
    replaces: Vec<String>,
    replaced_by: Option<String>,
    pub(super) turn: Option<String>,
    pub(super) quoted_by: Option<String>,
}

/// Records that name no project go to `default`.
pub fn address(
    db: &Db,
    redactor: &Redactor,
    records: Vec<Portable>,
    default: &Within,
    allowed: Reach,
) -> Result<Vec<Addressed>> {
    let mut addressed = Vec::new();
    for mut record in records {
        let within = match record.project.clone().filter(|name| !name.trim().is_empty()) {
            Some(name) => Within { project: Some(redactor.text(name).to_string()), ..Within::default() },
            None => default.clone(),
        };
        // A record without a uid is known by its project's first name, so that renaming the project doubles nothing.
        if record.uid.as_ref().is_none_or(String::is_empty) {
            record.project = Some(db.first_name(&within, allowed)?);
        }
        addressed.push(Addressed { within, record });
    }
    Ok(addressed)
}

/// This is the part that takes processor time, and it does not touch the store.
pub fn prepare(redactor: &Redactor, batch: Vec<Addressed>, owner: Owner) -> Result<Vec<Prepared>> {
    let mut prepared = Vec::new();
    for (position, addressed) in batch.into_iter().enumerate() {
        if let Err(cause) = addressed.record.check() {
            return Err(Problem::invalid(format!("record {} of the batch: {cause}", position + 1)).into());
        }
        prepared.push(prepare_one(redactor, addressed, owner));
    }
    Ok(prepared)
}

fn prepare_one(redactor: &Redactor, Addressed { within, mut record }: Addressed, owner: Owner) -> Prepared {
    // Without a uid a record is known by what it says and where it goes, so that a second import adds nothing.
    let derived = || memward_protocol::uid(&[&serde_json::json!(&record).to_string()]);
    let uid = record.uid.clone().filter(|uid| !uid.is_empty()).unwrap_or_else(derived);
    if record.content.kind == Kind::Passage && !record.content.narrative.trim().is_empty() {
        // An export lists a passage by its first words, which are no title of its own.
        if record.content.title == extract::title(&record.content.narrative) {
            record.content.title.clear();
        }
    } else if record.content.title.trim().is_empty() {
        let content = &record.content;
        let summary = content.summary.labelled().map(|(_, text)| text);
        let texts = summary.chain([content.narrative.as_str()]).chain(content.prose());
        let text = String::from_iter(texts.filter(|text| !text.trim().is_empty()).take(1));
        // The title is cut from the text, so the text is redacted first.
        record.content.title = extract::title(&redactor.text(text));
    }
    let (standing, maker) = match owner {
        Owner::User if record.saved => (record.standing, Maker::Note),
        Owner::User => (record.standing, Maker::Backup),
        Owner::SomebodyElse => (trust::imported_standing(&record.standing), Maker::Import),
    };
    let revision = (owner == Owner::User && record.is_exported()).then(|| revision_of(&record));
    let draft = Draft {
        uid,
        content: record.content,
        standing,
        session: record.session,
        agent: record.agent,
        branch: record.branch,
        created_at: record.created_at.unwrap_or_else(Timestamp::now),
        turn: None,
        maker,
    };
    // These are stored as they come, so they must be fingerprints and not text.
    let is_believed = |uid: &String| owner == Owner::User && memward_protocol::is_fingerprint(uid);
    Prepared {
        within,
        draft: redactor.draft(draft),
        revision: revision.and_then(|revision| redactor.revision(revision)),
        has_changed: record.revision.is_some(),
        replaces: record.replaces,
        replaced_by: record.replaced_by,
        turn: record.turn.filter(is_believed),
        quoted_by: record.quoted_by.filter(is_believed),
    }
}

/// Where a line was edited by hand, its own fields count for more than its revision.
fn revision_of(record: &Portable) -> Revision {
    let Some(mut revision) = record.revision.clone() else { return revision::implied_by(record) };
    revision::set_marks(&mut revision, &record.standing);
    revision
}

/// Whether the record is neither here nor forgotten. A backup does not bring back what its maker has dropped since.
fn is_new(db: &Db, Prepared { draft, revision, turn, .. }: &Prepared) -> Result<bool> {
    if db.id_of(&draft.uid)?.is_some() || db.is_forgotten(&draft.uid)? {
        return Ok(false);
    }
    if revision.is_some() && db.stored_revision(&draft.uid)?.is_some() {
        return Ok(false);
    }
    Ok(!turn.as_ref().map_or(Ok(false), |turn| db.is_forgotten(turn))?)
}

/// Parts the batch into the records that are new, and those that are present already or were forgotten.
fn sort_out<'a>(db: &Db, batch: &'a [Prepared]) -> Result<(Vec<&'a Prepared>, Vec<&'a Prepared>)> {
    let mut new = Vec::new();
    let mut known = Vec::new();
    let mut uids = HashSet::new();
    for record in batch {
        if is_new(db, record)? && uids.insert(&record.draft.uid) {
            new.push(record);
        } else {
            known.push(record);
        }
    }
    Ok((new, known))
}

pub fn count(db: &Db, batch: &[Prepared]) -> Result<Imported> {
    let (new, known) = sort_out(db, batch)?;
    Ok(Imported { added: new.len(), skipped: known.len(), ..Imported::default() })
}

/// Returns also the records of a backup that are known here, which are still to be merged. A revision can name records
/// of any project, so it is not believed of a caller who is held to one.
pub fn store(db: &Db, batch: &[Prepared], owner: Owner, allowed: Reach) -> Result<(Imported, Vec<Prepared>)> {
    let (new, known) = sort_out(db, batch)?;
    if owner == Owner::User {
        for record in &known {
            restore_standing(db, record, allowed)?;
        }
    }
    let mut placed = Vec::new();
    for record in &new {
        placed.push((db.destination(&record.within, allowed)?, &record.draft));
    }
    let ids = db.add_records(placed)?;
    let arrivals = HashSet::from_iter(ids.iter().flatten().copied());
    for (record, id) in new.iter().zip(ids) {
        let Some(id) = id else { continue };
        db.note_imported(id)?;
        restore_links(db, record, id, &arrivals, owner)?;
        if let Some(turn) = &record.turn {
            db.restore_turn(id, turn, record.quoted_by.as_deref())?;
        }
        if let Some(revision) = &record.revision
            && record.has_changed
            && allowed == Reach::All
        {
            db.restore_revision(id, revision)?;
        }
    }
    let imported = Imported { added: new.len(), skipped: known.len(), ..Imported::default() };
    let to_merge = known.into_iter().filter(|record| record.revision.is_some() && allowed == Reach::All);
    Ok((imported, to_merge.cloned().collect()))
}

/// Records that were here already count too, so that importing again mends a store that has a session twice.
pub fn note_claude_mems_sessions(db: &Db, batch: &[Prepared]) -> Result<()> {
    let sessions: HashSet<&str> = batch.iter().filter_map(|record| record.draft.session.as_deref()).collect();
    sessions.into_iter().try_for_each(|session| db.note_claude_mems_session(session))
}

/// This is for a backup that was first imported without saying whose it is. The text must be the same, or a stranger's
/// record could take the standing of one of the user's by its uid.
fn restore_standing(db: &Db, Prepared { draft, turn, quoted_by, .. }: &Prepared, allowed: Reach) -> Result<()> {
    let Some(head) = db.head_by_uid(&draft.uid, allowed)? else { return Ok(()) };
    if head.maker == Maker::Import && db.content(head.id)? == draft.content {
        db.restore_standing(head.id, &draft.standing)?;
        if let Some(turn) = turn {
            db.restore_turn(head.id, turn, quoted_by.as_deref())?;
        }
    }
    Ok(())
}

/// Somebody else's file replaces nothing that is here. It only keeps the history of its own records: a link is made
/// where the replaced record arrives with it, or said itself that this one would come.
fn restore_links(db: &Db, record: &Prepared, id: RecordId, arrivals: &HashSet<RecordId>, owner: Owner) -> Result<()> {
    let mut replaced = db.take_awaiting(&record.draft.uid)?;
    for uid in &record.replaces {
        replaced.extend(db.id_of(uid)?.filter(|old| owner == Owner::User || arrivals.contains(old)));
    }
    for old in replaced {
        link(db, old, id, owner)?;
    }
    if let Some(uid) = &record.replaced_by {
        match db.id_of(uid)? {
            Some(new) => link(db, id, new, owner)?,
            None => db.await_successor(id, uid)?,
        }
    }
    Ok(())
}

fn link(db: &Db, old: RecordId, new: RecordId, owner: Owner) -> Result<()> {
    let Some(old) = db.head(old, Reach::All)? else { return Ok(()) };
    if old.superseded_by.is_some() || (owner == Owner::SomebodyElse && !trust::may_remake(old.claim())) {
        return Ok(());
    }
    match db.supersede(old.id, new) {
        // A link across projects, or in a circle, is left out.
        Err(StoreError::Refused(_)) => Ok(()),
        linked => linked,
    }
}
