//! Provider keys, the test call, and leases for the client's worker.

use super::call::{Call, Done};
use crate::derive::extraction;
use crate::derive::model::{self, queue};
use crate::store::{Db, provider_keys};
use memward_protocol::compression::{Lease, LeaseWish, NewSecret, Provider, Secret, Secrets, WorkerReport};
use memward_protocol::problem::Problem;
use zeroize::Zeroizing;

const KEY_BYTES: usize = 4_096;

fn provider(call: &Call) -> Result<Provider, Problem> {
    let provider: Provider = call.parameter.parse().map_err(Problem::not_found)?;
    if provider.is_remote() { Ok(provider) } else { Err(Problem::invalid(format!("{provider} takes no key"))) }
}

pub async fn secrets(call: Call) -> Result<Secrets, Problem> {
    let stored = call.state.store.read(Db::sealed_keys).await?;
    Ok(Secrets { secrets: stored.into_iter().map(|(provider, origin, _)| Secret { provider, origin }).collect() })
}

pub async fn set_secret(call: Call) -> Result<Secret, Problem> {
    let (provider, key) = (provider(&call)?, Zeroizing::new(call.json::<NewSecret>()?.key));
    let key = key.trim_start_matches('\u{feff}').trim();
    if key.is_empty() || key.len() > KEY_BYTES || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Problem::invalid("a key is one line of printable ASCII without spaces: give the key alone"));
    }
    let origin = model::origin(provider, &call.state.settings.current().compression).ok_or_else(|| {
        Problem::conflict(
            "a key is bound to its address, so that comes first: run `memward config set compression.base_url URL`",
        )
    })?;
    call.did(format_args!("set the key for {provider} at {origin}"));
    let (key, bound) = (Zeroizing::new(key.to_string()), origin.clone());
    change_keys(&call, move |db| provider_keys::save(db, db.key(), provider, &bound, &key)).await?;
    Ok(Secret { provider, origin })
}

pub async fn remove_secret(call: Call) -> Result<Done, Problem> {
    let provider = provider(&call)?;
    call.did(format_args!("removed the key for {provider}"));
    let missing = || Problem::not_found("no key is set for that provider: `memward secret list` shows them").into();
    change_keys(&call, move |db| db.remove_sealed_key(provider)?.then_some(()).ok_or_else(missing)).await?;
    Ok(Done {})
}

/// The provider may have been paused for the old key, so it is tried again.
async fn change_keys(
    call: &Call,
    change: impl FnOnce(&Db) -> crate::store::Result<()> + Send + 'static,
) -> Result<(), Problem> {
    let apply = move |db: &Db| {
        change(db)?;
        let mut ledger = db.ledger()?;
        ledger.clear_fault();
        db.save_ledger(&ledger)
    };
    call.state.store.write(apply).await?;
    call.state.model_wake.notify_one();
    Ok(call.state.store.read(Db::scour).await?)
}

pub async fn test(call: Call) -> Result<Done, Problem> {
    model::test(&call.daemon.compressor).await.map(|()| Done {})
}

/// There is one worker at a time, so a new lease ends the last, whose worker has died.
pub async fn lease(call: Call) -> Result<Lease, Problem> {
    let wish: LeaseWish = call.json()?;
    if call.state.settings.current().compression.provider != Provider::Claude {
        return Ok(Lease::default());
    }
    extraction::catch_up(&call.state).await;
    queue::fill(&call.state, None).await?;
    let Some(job) = model::next_or_why(&call.daemon.compressor, wish, call.limit(), &mut 0).await? else {
        return Ok(Lease::default());
    };
    let lease =
        Lease { question: Some(job.question.clone()), id: u32::from_le_bytes(memward_protocol::random()).into() };
    *call.daemon.compressor.leased.lock().expect("never held across a panic") = Some((lease.id, job));
    Ok(lease)
}

/// Answers 503, with the reason, if the report is of a failure.
pub async fn hand_back(call: Call) -> Result<Done, Problem> {
    let (id, report): (_, WorkerReport) = (call.parameter.parse::<i64>().ok(), call.json()?);
    let held =
        call.daemon.compressor.leased.lock().expect("never held across a panic").take_if(|(held, _)| Some(*held) == id);
    let (_, job) = held.ok_or_else(|| Problem::not_found("that lease has ended: take another"))?;
    queue::conclude(&call.state, job, model::read_worker_report(&report))
        .await?
        .map_or(Ok(Done {}), |why| Err(Problem::unavailable(why)))
}
