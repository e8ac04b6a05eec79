//! Compression by a model. The offline records are the floor: whatever fails here, they stay.
//!
//! `queue` hands out a batch as a question and takes the outcome back. Between the two, `http` calls a provider, or
//! the client's worker runs Claude Code.

mod http;
pub mod keys;
mod lease;
mod question;
pub mod queue;
mod records;
mod refusal;
mod request;
mod wire;

pub use http::origin;

use crate::state::State;
use crate::store::Reach;
use jiff::{SignedDuration, Timestamp};
use memward_protocol::compression::LeaseRequest;
use memward_protocol::problem::Problem;
use queue::{Job, Next};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long somebody who waits is kept waiting for a retry, and how often.
const SHORT_WAIT: SignedDuration = SignedDuration::from_secs(10);
const SHORT_WAITS: u32 = 3;
const WAIT_AFTER_FAILED_ROUND: Duration = Duration::from_secs(30);
/// A timer stands still while a laptop sleeps, so a long wait is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(300);
/// An import counts as going on for this long after a delivery has begun, and after one has ended.
const IMPORT_DELIVERY: Duration = Duration::from_secs(60);
const IMPORT_PAUSE: Duration = Duration::from_secs(3);

pub struct Compressor {
    state: Arc<State>,
    /// One call at a time, and the HTTP client that is made for the first.
    caller: tokio::sync::Mutex<http::Caller>,
    /// The job that the client's worker holds.
    leased: Mutex<Option<LeasedJob>>,
    importing_until: Mutex<Instant>,
}

struct LeasedJob {
    id: i64,
    job: Job,
}

impl Compressor {
    pub fn new(state: Arc<State>) -> Self {
        Self {
            state,
            caller: Default::default(),
            leased: Mutex::default(),
            importing_until: Mutex::new(Instant::now()),
        }
    }

    /// Keeps the queue still while an import delivers, or its oldest sessions would go first, and some turns in halves.
    pub fn wait_for_import(&self) -> ImportDelivery<'_> {
        self.expect_import_for(IMPORT_DELIVERY);
        ImportDelivery(self)
    }

    fn expect_import_for(&self, time: Duration) {
        *self.importing_until.lock().expect("never held across a panic") = Instant::now() + time;
    }

    fn time_left_to_import(&self) -> Option<Duration> {
        self.importing_until.lock().expect("never held across a panic").checked_duration_since(Instant::now())
    }
}

/// One delivery of an import, for as long as it is being stored.
pub struct ImportDelivery<'a>(&'a Compressor);

impl Drop for ImportDelivery<'_> {
    fn drop(&mut self) {
        self.0.expect_import_for(IMPORT_PAUSE);
        self.0.state.model_wake.notify_one();
    }
}

/// Runs for the daemon's life.
pub async fn keep_up(compressor: Arc<Compressor>) {
    loop {
        // Each round has a task of its own, so that a bug costs one round and not the queue.
        let round = tokio::spawn(round(Arc::clone(&compressor))).await;
        let wait = match round {
            Ok(Ok(wait)) => wait,
            _ => Some(WAIT_AFTER_FAILED_ROUND),
        };
        let woken = compressor.state.model_wake.notified();
        match wait {
            Some(wait) => {
                let _ = tokio::time::timeout(wait, woken).await;
            }
            None => woken.await,
        }
    }
}

/// Works until the queue is empty or must wait, and returns for how long.
async fn round(compressor: Arc<Compressor>) -> Result<Option<Duration>, Problem> {
    loop {
        if let Some(time) = compressor.time_left_to_import() {
            return Ok(Some(time));
        }
        // A long queue must not keep out the turns that end meanwhile.
        queue::fill(&compressor.state, None).await?;
        if !compressor.state.settings.provider().is_remote() {
            return Ok(None);
        }
        let mut caller = compressor.caller.lock().await;
        match queue::next(&compressor.state, LeaseRequest::default(), Reach::All).await? {
            Next::Job(job) => {
                call(&compressor, &mut caller, *job).await?;
            }
            Next::Wait { until, .. } => return Ok(Some(time_until(until).min(LONGEST_SLEEP))),
            Next::Nothing => return Ok(None),
        }
    }
}

fn time_until(moment: Timestamp) -> Duration {
    moment.duration_since(Timestamp::now()).try_into().unwrap_or_default()
}

/// Returns what went wrong with the call, if anything did.
async fn call(compressor: &Compressor, caller: &mut http::Caller, job: Job) -> Result<Option<String>, Problem> {
    let outcome = caller.call(&compressor.state, &job).await;
    queue::conclude(&compressor.state, job, outcome).await
}

/// For somebody who waits: the next job, after a short wait if need be, or the reason why there is none now.
async fn next_or_why(
    compressor: &Compressor,
    mut request: LeaseRequest,
    allowed: Reach,
    waits: &mut u32,
) -> Result<Option<Job>, Problem> {
    loop {
        match queue::next(&compressor.state, request.clone(), allowed).await? {
            Next::Job(job) => return Ok(Some(*job)),
            Next::Nothing => return Ok(None),
            Next::Wait { until, .. } if *waits < SHORT_WAITS && until <= Timestamp::now() + SHORT_WAIT => {
                *waits += 1;
                request.insist = false;
                tokio::time::sleep(time_until(until)).await;
            }
            Next::Wait { why, .. } => return Err(Problem::unavailable(why)),
        }
    }
}

/// Gives the provider its attempts at every batch, or says why that cannot happen now.
pub async fn flush(compressor: &Compressor, allowed: Reach) -> Result<(), Problem> {
    queue::fill(&compressor.state, Some(allowed)).await?;
    let mut caller = compressor.caller.lock().await;
    let mut insist = true;
    let mut waits = 0;
    while compressor.state.settings.provider().is_remote() {
        let request = LeaseRequest { insist, ..LeaseRequest::default() };
        insist = false;
        let Some(job) = next_or_why(compressor, request, allowed, &mut waits).await? else { break };
        if call(compressor, &mut caller, job).await?.is_none() {
            waits = 0;
        }
    }
    Ok(())
}

/// One call with a fixed sample.
pub async fn test(compressor: &Compressor) -> Result<(), Problem> {
    let mut caller = compressor.caller.lock().await;
    let request = LeaseRequest { test: true, insist: true, folder: None };
    let job =
        next_or_why(compressor, request, Reach::All, &mut 0).await?.filter(|job| job.settings.provider.is_remote());
    let job = job.ok_or_else(|| Problem::conflict("the daemon calls no provider: see compression.provider"))?;
    call(compressor, &mut caller, job).await?.map_or(Ok(()), |why| Err(Problem::unavailable(why)))
}
