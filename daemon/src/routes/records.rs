//! Saving and deleting single records.

use super::call::{Call, Done, no_such_record};
use crate::store::{Db, Draft, Maker};
use crate::{compress, extract};
use jiff::{SignedDuration, Timestamp};
use memward_protocol::record::{Note, Origin, Record, Standing};
use memward_protocol::{limits, private, problem::Problem, token::Scope};
use std::sync::Arc;

/// A turn that has been open for longer than this was abandoned, and no longer marks what the agent saves.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(6);

pub async fn remember(call: Call) -> Result<Record, Problem> {
    let (note, limit, now): (Note, _, _) = (call.json()?, call.limit(), Timestamp::now());
    if note.by_user && !call.grant.allows(Scope::Admin) {
        return Err(Problem::forbidden("a note in the user's name needs a token with the `admin` scope"));
    }
    if note.text.len() + note.title.as_ref().map_or(0, String::len) > limits::RECORD_BYTES {
        return Err(Problem::too_large(format!("a record may have {} bytes: save it in parts", limits::RECORD_BYTES)));
    }
    if private::strip(&note.text).trim().is_empty() {
        return Err(Problem::invalid("there is nothing to remember: give some text outside <private> tags"));
    }
    let daemon = Arc::clone(&call.daemon);
    let save = move |db: &Db| {
        let project = db.destination(&note.within, limit)?;
        let origin = if note.by_user { Origin::User } else { Origin::Agent };
        let exposed = !note.by_user && db.has_exposed_turn(project, now - LONGEST_TURN)?;
        // The title is cut from the text, so the text is redacted first.
        let text = daemon.redactor.text(note.text);
        let draft = daemon.redactor.draft(Draft {
            uid: hex::encode(memward_protocol::random::<10>()),
            content: extract::note(&text, note.title, note.record_type),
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
        Ok(db.record(id, limit)?.ok_or_else(no_such_record)?)
    };
    Ok(call.daemon.store.write(save).await?)
}

pub async fn delete(call: Call) -> Result<Done, Problem> {
    let (id, limit, daemon) = (call.id()?, call.limit(), Arc::clone(&call.daemon));
    let forget = move |db: &Db| {
        db.head(id, limit)?.ok_or_else(no_such_record)?;
        db.forget(&[id], Timestamp::now())?
            .into_iter()
            .try_for_each(|turn| compress::summarise_after(db, &daemon.redactor, turn))
    };
    call.daemon.store.write(forget).await?;
    call.daemon.store.read(Db::scour).await?;
    Ok(Done {})
}

pub async fn delete_project(call: Call) -> Result<Done, Problem> {
    let (name, limit) = (call.parameter.clone(), call.limit());
    call.daemon.store.write(move |db| db.erase_project(db.project_named(&name, limit)?, Timestamp::now())).await?;
    call.daemon.store.read(Db::scour).await?;
    Ok(Done {})
}
