//! The routes that hooks call.

use super::call::Call;
use crate::derive::{extraction, model, upgrade};
use crate::forget::retention;
use crate::ingest::events;
use crate::store::{Db, Reach};
use memward_memory::trust::Courier;
use memward_protocol::admin::SpoolKey;
use memward_protocol::compression::Provider;
use memward_protocol::event::{Delivery, Flushed, Receipt, SessionAddress, TurnFiles};
use memward_protocol::{problem::Problem, record::Within};

pub async fn deliver(call: Call) -> Result<Receipt, Problem> {
    let delivery: Delivery = call.json()?;
    let is_to_compress = delivery.past.is_some_and(|past| past.compress && !past.dry_run);
    let _import = is_to_compress.then(|| call.daemon.compressor.wait_for_import());
    let courier = if call.grant.is_clients() { Courier::OwnClient } else { Courier::CreatedToken };
    let opener = events::opener(&call.state, &delivery).await?;
    let prepared = call.compute(move |state| Ok(events::prepare(state, delivery, opener, courier)?)).await?;
    Ok(events::store(&call.state, prepared, call.allowed()).await?)
}

pub async fn turn_files(call: Call) -> Result<TurnFiles, Problem> {
    let SessionAddress { folder, repository, session } = call.query()?;
    let within = Within { project: None, folder: Some(folder), repository };
    let allowed = call.allowed();
    let paths = call.state.store.read(move |db| db.open_turn_files(db.reach(&within, allowed)?, &session)).await?;
    Ok(TurnFiles { paths })
}

pub async fn flush(call: Call) -> Result<Flushed, Problem> {
    let allowed = call.allowed();
    upgrade::finish(&call.state).await?;
    extraction::settle_all(&call.state).await?;
    model::flush(&call.daemon.compressor, allowed).await?;
    retention::run(&call.state).await?;
    let (waiting, _) = call.state.store.read(move |db| db.queue(allowed)).await?;
    let worker_wanted = waiting > 0 && call.state.settings.current().compression.provider == Provider::Claude;
    // The count is not kept for each project, so a token that is held to one is not told it.
    let is_told = !worker_wanted && allowed == Reach::All;
    let dropped = if is_told { call.state.store.write(Db::take_dropped).await? } else { None };
    Ok(Flushed { worker_wanted, dropped })
}

/// This is for a client that cannot read the daemon's files.
pub async fn spool_key(call: Call) -> Result<SpoolKey, Problem> {
    let key = memward_config::owned::read(&call.state.home.spool_key()).map_err(Problem::unavailable)?;
    let key = key.ok_or_else(|| Problem::unavailable("the store has never been opened"))?;
    Ok(SpoolKey { public_key: hex::encode(key) })
}
