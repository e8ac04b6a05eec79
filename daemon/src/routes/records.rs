//! Saving and amending single records.

use super::call::{Call, no_such_record};
use crate::store::{Db, Draft, Maker};
use jiff::{SignedDuration, Timestamp};
use memward_memory::extract;
use memward_protocol::record::{Amendment, Content, Note, Origin, Record, Standing};
use memward_protocol::{limits, private, problem::Problem, token::Scope};
use std::sync::Arc;

/// A turn that has been open for longer than this was abandoned, and no longer marks what the agent saves.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(6);

pub async fn remember(call: Call) -> Result<Record, Problem> {
    save(&call, call.json()?).await
}

pub async fn save(call: &Call, mut note: Note) -> Result<Record, Problem> {
    let (limit, now) = (call.limit(), Timestamp::now());
    note.within.project = note.within.project.map(|name| call.state.redactor.text(name).to_string());
    if note.by_user && !call.grant.allows(Scope::Admin) {
        return Err(Problem::forbidden("a note in the user's name needs a token with the `admin` scope"));
    }
    check_size(&note.title, Some(&note.text), &note.file_hashes)?;
    if private::strip(&note.text).trim().is_empty() {
        return Err(Problem::invalid("there is nothing to remember: give some text outside <private> tags"));
    }
    let daemon = Arc::clone(&call.state);
    let save = move |db: &Db| {
        let project = db.destination(&note.within, limit)?;
        let origin = if note.by_user { Origin::User } else { Origin::Agent };
        let exposed = !note.by_user && db.has_exposed_turn(project, now - LONGEST_TURN)?;
        // The title is cut from the text, so the text is redacted first.
        let text = daemon.redactor.text(note.text);
        let draft = daemon.redactor.draft(Draft {
            uid: hex::encode(memward_protocol::random::<10>()),
            content: Content {
                files_read: note.file_hashes.keys().cloned().collect(),
                file_hashes: note.file_hashes,
                ..extract::note(&text, note.title, note.record_type)
            },
            standing: Standing { origin, exposed, ..Standing::default() },
            session: None,
            agent: None,
            branch: None,
            created_at: now,
            turn: None,
            maker: Maker::Note,
        });
        db.count_redactions(text.redactions())?;
        let id = db.put_record(project, &draft)?.ok_or_else(no_such_record)?;
        for old in note.replaces.into_iter().take(limits::RECORDS_AT_ONCE) {
            let standing = db.head(old, limit)?.ok_or_else(no_such_record)?.brief.standing;
            if !note.by_user && (standing.pinned || standing.origin == Origin::User) {
                return Err(Problem::forbidden(
                    "only the user may replace a record that they pinned or stated: ask them to",
                )
                .into());
            }
            db.supersede(old, Some(id))?;
        }
        Ok(db.record(id, limit)?.ok_or_else(no_such_record)?)
    };
    Ok(call.state.store.write(save).await?)
}

fn check_size(
    title: &Option<String>,
    text: Option<&String>,
    files: &std::collections::BTreeMap<String, String>,
) -> Result<(), Problem> {
    let texts = title.iter().chain(text).chain(files.keys()).chain(files.values());
    if texts.map(String::len).sum::<usize>() > limits::RECORD_BYTES {
        return Err(Problem::too_large(format!("a record may have {} bytes: save it in parts", limits::RECORD_BYTES)));
    }
    Ok(())
}

pub async fn amend(call: Call) -> Result<Record, Problem> {
    let (id, change, limit, daemon): (_, Amendment, _, _) =
        (call.id()?, call.json()?, call.limit(), Arc::clone(&call.state));
    check_size(&change.title, change.text.as_ref(), &change.file_hashes)?;
    if change.title.iter().chain(&change.text).any(|text| private::strip(text).trim().is_empty()) {
        return Err(Problem::invalid("a title or a text cannot be empty: `memward forget` removes a record"));
    }
    let changes = [
        ("edited", change.title.is_some() || change.text.is_some() || change.record_type.is_some()),
        ("made current", change.current),
    ];
    let marks = [("pinned", "unpinned", change.pinned), ("approved", "withdrew the approval of", change.approved)];
    let marks = marks.into_iter().filter_map(|(on, off, set)| Some(if set? { on } else { off }));
    call.did(format_args!(
        "{} #{id}",
        Vec::from_iter(changes.iter().filter(|(_, done)| *done).map(|(verb, _)| *verb).chain(marks)).join(" and ")
    ));
    let apply = move |db: &Db| {
        let head = db.head(id, limit)?.ok_or_else(no_such_record)?;
        let (mut standing, mut content) = (head.brief.standing.clone(), db.content(id)?);
        if change.title.is_some() || change.text.is_some() || change.record_type.is_some() {
            standing = match standing.origin {
                _ if change.by_user && change.title.is_none() && change.text.is_none() => standing,
                _ if change.by_user => {
                    Standing { origin: Origin::User, pinned: standing.pinned, ..Standing::default() }
                }
                // A small edit from the agent's shell must not launder external text, nor keep what a person vouched for.
                Origin::External => Standing { origin: Origin::External, ..Standing::default() },
                _ => {
                    let exposed =
                        standing.exposed || db.has_exposed_turn(head.project, Timestamp::now() - LONGEST_TURN)?;
                    Standing { origin: Origin::Agent, exposed, ..Standing::default() }
                }
            };
            if let Some(text) = change.text {
                content = Content {
                    file_hashes: change.file_hashes,
                    ..extract::corrected(content, &daemon.redactor.text(text))
                };
            }
            (content.title, content.record_type) =
                (change.title.unwrap_or(content.title), change.record_type.unwrap_or(content.record_type));
            let (uid, created_at, standing) = (head.brief.uid.clone(), head.brief.created_at, standing.clone());
            let draft = Draft {
                uid,
                content,
                standing,
                session: None,
                agent: None,
                branch: None,
                created_at,
                turn: None,
                maker: Maker::Note,
            };
            db.rewrite(&head, &daemon.redactor.draft(draft))?;
        }
        // To pin a record is to vouch for it.
        let vouched = change.pinned == Some(true) && (standing.exposed || standing.origin == Origin::External);
        db.set_marks(
            id,
            change.pinned.unwrap_or(standing.pinned),
            change.approved.unwrap_or(standing.approved || vouched),
        )?;
        if change.current {
            db.supersede(id, None)?;
        }
        Ok(db.record(id, limit)?.ok_or_else(no_such_record)?)
    };
    Ok(call.state.store.write(apply).await?)
}
