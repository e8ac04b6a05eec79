//! Saving and amending single records.

use super::call::Call;
use crate::access::audit;
use crate::ingest::notes;
use crate::retrieve::promotion;
use crate::store::Db;
use memward_memory::record::RecordId;
use memward_protocol::admin::AuditClass;
use memward_protocol::record::{Amendment, Note, Promotion, Record, Within};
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
    let id = RecordId(call.id()?);
    let change: Amendment = call.json()?;
    let entry = audit::entry(AuditClass::Admin, &call.grant.name, format!("{} #{}", notes::describe(&change), id.0));
    let allowed = call.allowed();
    let state = Arc::clone(&call.state);
    let amend = move |db: &Db| {
        let record = notes::amend(db, &state, id, change, allowed)?;
        db.audit(&entry, db.project_of(id)?)?;
        Ok(record)
    };
    Ok(call.state.store.write(amend).await?)
}

pub async fn promotion(call: Call) -> Result<Promotion, Problem> {
    let id = RecordId(call.id()?);
    let within: Within = call.query()?;
    let allowed = call.allowed();
    let level = call.state.settings.current().context.trust;
    Ok(call.state.store.read(move |db| promotion::of(db, id, &within, allowed, level)).await?)
}
