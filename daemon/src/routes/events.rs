//! Capture: events in, durable before the answer goes out.

use super::call::Call;
use crate::derive::{extraction, model};
use crate::store::{Arrival, StoreError};
use crate::{forget::retention, state::State};
use base64::{Engine, prelude::BASE64_STANDARD};
use memward_memory::capture::{self, Captured};
use memward_memory::redact::Redacted;
use memward_protocol::admin::SpoolKey;
use memward_protocol::compression::Provider;
use memward_protocol::event::{Action, Delivery, Event, Flushed, Receipt, SessionAddress, TurnFiles};
use memward_protocol::{problem::Problem, record::Within, seal::Opener};

pub async fn deliver(call: Call) -> Result<Receipt, Problem> {
    let (Delivery { sealed, events, past }, limit) = (call.json()?, call.limit());
    let seed = if sealed.is_empty() { None } else { Some(call.state.store.read(|db| db.spool_seed()).await?) };
    let ends_turn = events.iter().any(|event| matches!(event.action, Action::TurnEnd { .. } | Action::SessionEnd));

    let starts = events.iter().any(|event| matches!(event.action, Action::SessionStart { .. }));
    let runs_claude = (ends_turn || starts) && call.state.settings.current().compression.provider == Provider::Claude;
    let (late, live) = call
        .compute(move |daemon| {
            let opener = seed.map(|seed| Opener::new(&seed));
            let unseal = |envelope: &String| {
                let plain = opener.as_ref()?.open(&BASE64_STANDARD.decode(envelope).ok()?)?;
                prepare(daemon, serde_json::from_slice(&plain).ok()?).ok()
            };
            let live: Result<Vec<_>, _> = events.into_iter().map(|event| prepare(daemon, event)).collect();
            Ok((sealed.iter().map(unseal).collect::<Vec<_>>(), live?))
        })
        .await?;

    let arrival = past.map_or(Arrival::Live, |past| Arrival::Past { compress: past.compress });
    let store = move |db: &crate::store::Db| {
        let mut receipt =
            Receipt { worker_wanted: runs_claude && (ends_turn || db.queue(limit)?.0 > 0), ..Receipt::default() };
        for (position, event) in late.iter().enumerate() {
            let stored = event
                .as_ref()
                .map(|kept| kept.as_ref().map_or(Ok(false), |event| db.add_event(event, Arrival::Late, limit)));
            match stored {
                Some(Ok(new)) => receipt.stored += usize::from(new),
                // One bad file must not hold up the spool behind it.
                None | Some(Err(StoreError::Refused(_))) => receipt.unreadable.push(position),
                Some(Err(fault)) => return Err(fault),
            }
        }
        for event in live.iter().flatten() {
            receipt.stored += usize::from(db.add_event(event, arrival, limit)?);
        }
        Ok(receipt)
    };
    if past.is_some_and(|past| past.dry_run) {
        return Ok(call.state.store.read(|db| db.rehearse(store)).await?);
    }
    // The backlog hears of it from the store's thread, which finishes the job even if the hook has hung up.
    let daemon = std::sync::Arc::clone(&call.state);
    let receipt = call.state.store.write(move |db| store(db).inspect(|_| daemon.backlog.grew(ends_turn))).await?;
    if past.is_some() {
        // An import goes no faster than records are made, so that no backlog stands before live sessions' turns.
        extraction::settle_all(&call.state).await?;
    }
    Ok(receipt)
}

/// `None` for an event that the settings skip.
fn prepare(daemon: &State, mut event: Event) -> Result<Option<Redacted<Captured>>, Problem> {
    capture::check(&mut event)?;
    let settings = daemon.settings.for_client(&event.overrides)?;
    Ok(capture::admit(event, &settings.capture).map(|captured| daemon.redactor.event(captured)))
}

pub async fn turn_files(call: Call) -> Result<TurnFiles, Problem> {
    let (SessionAddress { folder, session }, limit) = (call.query()?, call.limit());
    let within = Within { project: None, folder: Some(folder) };
    let paths = call.state.store.read(move |db| db.open_turn_files(db.reach(&within, limit)?, &session)).await?;
    Ok(TurnFiles { paths })
}

pub async fn flush(call: Call) -> Result<Flushed, Problem> {
    let limit = call.limit();
    extraction::settle_all(&call.state).await?;
    model::flush(&call.daemon.compressor, limit).await?;
    retention::run(&call.state).await?;
    let waiting = call.state.store.read(move |db| db.queue(limit)).await?.0;
    Ok(Flushed { worker_wanted: waiting > 0 && call.state.settings.current().compression.provider == Provider::Claude })
}

/// For a client that cannot read the daemon's files.
pub async fn spool_key(call: Call) -> Result<SpoolKey, Problem> {
    let key = memward_config::owned::read(&call.state.home.spool_key()).map_err(Problem::unavailable)?;
    Ok(SpoolKey {
        public_key: hex::encode(key.ok_or_else(|| Problem::unavailable("the store has never been opened"))?),
    })
}
