//! Capture: events come in, and are durable before the answer goes out.

use crate::derive::model::queue;
use crate::derive::{extraction, rules};
use crate::state::State;
use crate::store::{Arrival, Db, Reach, Result, StoreError};
use base64::{Engine, prelude::BASE64_STANDARD};
use memward_memory::capture::{self, Captured};
use memward_memory::redact::Redacted;
use memward_memory::trust::Courier;
use memward_protocol::compression::Provider;
use memward_protocol::event::{Action, Delivery, Event, Past, Receipt};
use memward_protocol::{problem::Problem, seal::Opener};
use std::sync::Arc;
use std::time::Duration;

/// How long a session start waits for the memory that another machine has of its repository.
const TWINS_PATIENCE: Duration = Duration::from_millis(500);

/// A delivery that has been checked and redacted.
pub struct Prepared {
    spooled: Vec<Spooled>,
    events: Vec<Redacted<Captured>>,
    past: Option<Past>,
    starts_session: bool,
    ends_turn: bool,
}

enum Spooled {
    Event(Box<Redacted<Captured>>),
    Skipped,
    Unreadable,
}

/// Opens the spool's files, if there are any.
pub async fn opener(state: &State, delivery: &Delivery) -> Result<Option<Opener>> {
    if delivery.sealed.is_empty() {
        return Ok(None);
    }
    Ok(Some(Opener::new(&state.store.read(Db::spool_seeds).await?)))
}

/// This is the part that takes processor time, and it does not touch the store.
pub fn prepare(state: &State, delivery: Delivery, opener: Option<Opener>, courier: Courier) -> Result<Prepared> {
    let Delivery { sealed, events, past } = delivery;
    let unseal = |envelope: &String| {
        let plain = opener.as_ref()?.open(&BASE64_STANDARD.decode(envelope).ok()?)?;
        serde_json::from_slice::<Event>(&plain).ok()
    };
    let spooled = sealed.iter().map(|envelope| match unseal(envelope).map(|event| admit(state, event, courier)) {
        Some(Ok(Some(event))) => Spooled::Event(Box::new(event)),
        Some(Ok(None)) => Spooled::Skipped,
        Some(Err(_)) | None => Spooled::Unreadable,
    });
    let mut prepared = Prepared {
        spooled: spooled.collect(),
        events: Vec::new(),
        past,
        starts_session: events.iter().any(|event| matches!(event.action, Action::SessionStart { .. })),
        ends_turn: events.iter().any(|event| matches!(event.action, Action::TurnEnd { .. } | Action::SessionEnd)),
    };
    for event in events {
        prepared.events.extend(admit(state, event, courier)?);
    }
    Ok(prepared)
}

/// Returns `None` for an event that the settings skip.
fn admit(state: &State, event: Event, courier: Courier) -> std::result::Result<Option<Redacted<Captured>>, Problem> {
    capture::check(&event)?;
    let settings = state.settings.for_client(&event.overrides)?;
    Ok(capture::admit(event, &settings.capture, courier).map(|captured| state.redactor.event(captured)))
}

pub async fn store(state: &Arc<State>, prepared: Prepared, allowed: Reach) -> Result<Receipt> {
    let past = prepared.past;
    let shared = Arc::clone(state);
    if past.is_some_and(|past| past.dry_run) {
        let rehearsal = move |db: &Db| {
            let mut receipt = add_all(db, &shared, &prepared, allowed)?;
            if past.is_some_and(|past| past.compress) {
                receipt.estimate = Some(queue::estimate(db, &shared)?);
            }
            Ok(receipt)
        };
        return state.store.read(move |db| db.rehearse(rehearsal)).await;
    }
    let starts_session = prepared.starts_session;
    let job = move |db: &Db| {
        let receipt = add_all(db, &shared, &prepared, allowed)?;
        // The backlog hears of it from the store's thread, which finishes the job even if the hook has hung up.
        shared.backlog.grew(prepared.ends_turn);
        Ok(receipt)
    };
    let receipt = state.store.write(job).await?;
    if starts_session && allowed == Reach::All {
        let state = Arc::clone(state);
        // A long merge goes on without the hook, and one that fails is taken up at the next start.
        let joining = tokio::spawn(async move { super::projects::join_twins(&state).await });
        let _ = tokio::time::timeout(TWINS_PATIENCE, joining).await;
    }
    if past.is_some() {
        // An import goes no faster than records are made, so that no backlog stands before live sessions' turns.
        extraction::settle_all(state).await?;
    }
    Ok(receipt)
}

fn add_all(db: &Db, state: &State, prepared: &Prepared, allowed: Reach) -> Result<Receipt> {
    let mut receipt = Receipt::default();
    // The first call is for a clock that has just been put right, and the others for a hook whose own clock is ahead.
    db.pull_back_future_dates()?;
    if (prepared.ends_turn || prepared.starts_session)
        && state.settings.current().compression.provider == Provider::Claude
    {
        let (waiting, _) = db.queue(allowed)?;
        receipt.worker_wanted = prepared.ends_turn || waiting > 0;
    }
    for (position, spooled) in prepared.spooled.iter().enumerate() {
        match spooled {
            Spooled::Event(event) => match add(db, state, event, Arrival::Late, allowed, &mut receipt) {
                Ok(()) => {}
                // One bad file must not hold up the spool behind it.
                Err(StoreError::Refused(_)) => receipt.unreadable.push(position),
                Err(fault) => return Err(fault),
            },
            Spooled::Unreadable => receipt.unreadable.push(position),
            Spooled::Skipped => {}
        }
    }
    if !prepared.spooled.is_empty() {
        db.pull_back_future_dates()?;
    }
    let arrival = prepared.past.map_or(Arrival::Live, |past| Arrival::Past { compress: past.compress });
    for event in &prepared.events {
        add(db, state, event, arrival, allowed, &mut receipt)?;
    }
    db.pull_back_future_dates()?;
    Ok(receipt)
}

fn add(
    db: &Db,
    state: &State,
    captured: &Redacted<Captured>,
    arrival: Arrival,
    allowed: Reach,
    receipt: &mut Receipt,
) -> Result<()> {
    let Some(filed) = db.add_event(captured, arrival, allowed)? else { return Ok(()) };
    receipt.stored += 1;
    receipt.notices.extend(rules::follow(db, state, &captured.event.action, &filed)?);
    Ok(())
}
