//! Saving and amending single records.

use super::call::Call;
use crate::ingest::notes;
use memward_memory::record::RecordId;
use memward_protocol::record::{Amendment, Note, Record};
use memward_protocol::{problem::Problem, token::Scope};
use std::sync::Arc;

pub async fn remember(call: Call) -> Result<Record, Problem> {
    save(&call, call.json()?).await
}

pub async fn save(call: &Call, note: Note) -> Result<Record, Problem> {
    if note.by_user && !call.grant.allows(Scope::Admin) {
        return Err(Problem::forbidden("a note in the user's name needs a token with the `admin` scope"));
    }
    let allowed = call.allowed();
    let state = Arc::clone(&call.state);
    Ok(call.state.store.write(move |db| notes::save(db, &state, note, allowed)).await?)
}

pub async fn amend(call: Call) -> Result<Record, Problem> {
    let id = call.id()?;
    let change: Amendment = call.json()?;
    call.did(format_args!("{} #{id}", notes::describe(&change)));
    let allowed = call.allowed();
    let state = Arc::clone(&call.state);
    Ok(call.state.store.write(move |db| notes::amend(db, &state, RecordId(id), change, allowed)).await?)
}
