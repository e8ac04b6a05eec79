//! From turns to batches, from a batch to a question, and from the outcome to records.

use super::{http, question, records, refusal};
use crate::store::{Db, Reach, Result};
use crate::{access::audit, state::State, store::provider_keys};
use jiff::{SignedDuration, Timestamp};
use memward_config::Compression;
use memward_memory::model::batch::Batch;
use memward_memory::model::fault::{Fault, Outcome, asks_for_login};
use memward_memory::model::{answer, batch, cost, ledger::Ledger, prompt};
use memward_memory::record::RecordId;
use memward_protocol::admin::AuditClass;
use memward_protocol::compression::{CompressionStatus, Estimate, LeaseRequest, Provider, Question};
use memward_protocol::problem::Problem;
use memward_protocol::record::Within;
use memward_protocol::status::Trouble;
use std::sync::Arc;
use zeroize::Zeroizing;

/// A turn that is silent for this long has lost its agent, and is compressed as it stands.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_mins(30);
const TURNS_PER_JOB: usize = 8;
const MAX_OUTPUT_TOKENS: u64 = 4_096;
/// A batch that has failed this often, and is refused right after another was answered, is itself the cause.
const FAULTS_OF_A_BAD_BATCH: u32 = 3;

/// A question whose cost has been reserved.
pub struct Job {
    /// `None` for the test sample.
    batch: Option<Batch>,
    /// The records that the model was shown.
    offered: Vec<RecordId>,
    pub question: Question,
    pub settings: Compression,
    pub key: Option<Zeroizing<String>>,
    reserved: u64,
    reserved_until: Timestamp,
}

impl Job {
    /// A provider could echo the key, in a form that no rule knows.
    pub fn clean(&self, state: &State, text: &str) -> String {
        let text = self.key.as_ref().map_or_else(|| text.into(), |key| text.replace(key.as_str(), "[redacted]"));
        state.redactor.text(text).to_string()
    }

    /// What the provider said of a fault, fit to be stored and shown.
    pub fn quote(&self, state: &State, said: &str) -> Option<String> {
        refusal::quotable(&self.clean(state, said), &self.question.prompt)
    }
}

pub enum Next {
    Job(Box<Job>),
    Wait { until: Timestamp, why: String },
    Nothing,
}

/// Queues the turns that have ended, and those within `open_too` that have not.
pub async fn fill(state: &Arc<State>, open_too: Option<Reach>) -> Result<()> {
    let quiet_since = Timestamp::now() - ABANDONED_AFTER;
    let size = batch::size(state.settings.current().compression.daily_tokens);
    let level = state.settings.current().context.trust;
    let some = move |db: &Db| {
        let turns = db.unbatched_turns(quiet_since, open_too.unwrap_or(Reach::NOTHING), TURNS_PER_JOB)?;
        for &(id, batched_through) in &turns {
            let Some(stored) = db.turn(id)? else { continue };
            db.queue_batches(id, &batch::plan(&stored.turn, batched_through, size))?;
            // The extractor has read the turn again, and its new guesses may bring the model nothing to answer.
            if stored.turn.digest.as_ref().is_some_and(|digest| digest.by_model) {
                records::supersede_offline(db, &stored, false, level)?;
            }
        }
        Ok(turns.len())
    };
    while state.settings.current().compression.provider != Provider::Offline
        && state.store.write(some).await? == TURNS_PER_JOB
    {}
    Ok(())
}

/// What the turns of a delivery that is being rehearsed would take.
pub fn estimate(db: &Db, state: &State) -> Result<Estimate> {
    let size = batch::size(state.settings.current().compression.daily_tokens);
    let mut estimate = Estimate::default();
    for (id, batched_through) in db.pending_past_turns()? {
        if let Some(stored) = db.turn(id)? {
            estimate += cost::estimate(&stored.turn, batched_through, size);
        }
    }
    Ok(estimate)
}

fn ledger(db: &Db, settings: &Compression, now: Timestamp) -> Result<Ledger> {
    let Compression { provider, base_url, model, proxy, no_proxy, ca_file, .. } = settings;
    Ok(db.ledger()?.at(now, &format!("{:?}", (provider, base_url, model, proxy, no_proxy, ca_file))))
}

fn offline_meanwhile(why: &str) -> String {
    format!("compression by the model is waiting, and memory goes on offline: {why}")
}

fn cap_reached(cap: u64) -> String {
    format!("today's cap of {cap} tokens is reached; it resumes at midnight UTC, or raise compression.daily_tokens")
}

type ModelAndKey = (String, Option<Zeroizing<String>>);

/// The model and the key to call with, or what the user must set first.
fn prerequisites(db: &Db, settings: &Compression) -> Result<std::result::Result<ModelAndKey, String>> {
    let provider = settings.provider;
    let origin = http::origin(provider, settings);
    let stored = Vec::from_iter(db.sealed_keys()?.into_iter().filter(|(owner, ..)| *owner == provider));
    let key = stored.iter().find_map(|(_, _, sealed)| provider_keys::open(db, provider, origin.as_deref()?, sealed));
    Ok(match (settings.model_name(), stored.first()) {
        _ if provider.is_remote() && origin.is_none() => {
            Err(format!("{provider} needs an address: run `memward config set compression.base_url URL`"))
        }
        (None, _) => Err(format!("{provider} needs a model: run `memward config set compression.model NAME`")),
        (_, None) if provider.needs_key() => {
            Err(format!("{provider} needs a key: run `memward secret set {provider}`"))
        }
        (_, Some((_, bound, _))) if key.is_none() => Err(format!(
            "the key for {provider} was given for {bound} and goes nowhere else: run `memward secret set {provider}` or `memward secret remove {provider}`"
        )),
        (Some(model), _) => Ok((model.into(), key)),
    })
}

pub async fn next(state: &Arc<State>, request: LeaseRequest, allowed: Reach) -> Result<Next> {
    let settings = state.settings.current().compression.clone();
    let level = state.settings.current().context.trust;
    let take = move |db: &Db| {
        let batch = if request.test {
            None
        } else {
            db.next_batch(db.reach(&Within { folder: request.folder, ..Within::default() }, allowed)?)?
        };
        if settings.provider == Provider::Offline || (batch.is_none() && !request.test) {
            return Ok(Next::Nothing);
        }
        let wait = |until, why: String| {
            Ok(Next::Wait { until, why: if request.test { why } else { offline_meanwhile(&why) } })
        };
        let mut ledger = ledger(db, &settings, Timestamp::now())?;
        let (model, key) = match prerequisites(db, &settings)? {
            Ok(found) => found,
            Err(why) => return wait(Timestamp::MAX, why),
        };
        if let Some((until, why)) = ledger.pause(request.insist) {
            return wait(until, why);
        }
        let (prompt, offered) = match batch.map(|batch| db.turn(batch.turn)).transpose()?.flatten().zip(batch) {
            Some((stored, batch)) => {
                question::about(db, &stored, batch.span, batch::size(settings.daily_tokens), level)?
            }
            None => (prompt::user(prompt::SAMPLE, false, &prompt::Known::default()), vec![]),
        };
        let question = Question {
            model,
            system: prompt::system(settings.language.as_deref()),
            prompt,
            schema: prompt::schema_for(settings.provider),
            max_output_tokens: MAX_OUTPUT_TOKENS.min(settings.daily_tokens / 4),
        };
        let reserved = cost::most_tokens(&question);
        let fits = ledger.reserve(reserved, settings.daily_tokens);
        db.save_ledger(&ledger)?;
        if !fits {
            return wait(ledger.tomorrow(), cap_reached(settings.daily_tokens));
        }
        let destination = http::origin(settings.provider, &settings)
            .filter(|_| settings.provider.is_remote())
            .unwrap_or("Claude Code".into());
        let what = batch.map_or("the test sample".into(), |batch| format!("batch {}", batch.id));
        db.audit(
            &audit::entry(
                AuditClass::Provider,
                settings.provider,
                format!("sent {what}, {} bytes, to {destination} for {}", question.prompt.len(), question.model),
            ),
            None,
        )?;
        Ok(Next::Job(Box::new(Job {
            batch,
            offered,
            question,
            settings,
            key,
            reserved,
            reserved_until: ledger.tomorrow(),
        })))
    };
    state.store.write(take).await
}

/// Stores what came of a job. Returns what went wrong with the call, if anything did.
pub async fn conclude(state: &Arc<State>, job: Job, outcome: Outcome) -> std::result::Result<Option<String>, Problem> {
    let shared = Arc::clone(state);
    let store = move |db: &Db| {
        let clean = |text: &str| job.clean(&shared, text);
        let answer =
            outcome.text.and_then(|text| match answer::find(&text).and_then(|value| answer::read(&value, &clean)) {
                Some(answer) => Ok(answer),
                None if text.len() < 400 && !text.contains('{') && asks_for_login(&text) => {
                    Err(refusal::login_wanted(job.settings.provider))
                }
                None => Err(Fault::Unusable { why: "the model's answer was not the JSON that was asked for" }),
            });
        let now = Timestamp::now();
        let mut ledger = ledger(db, &job.settings, now)?;
        let was_well = ledger.is_well();
        ledger.settle(job.reserved, job.reserved_until, outcome.tokens);
        let why = answer.as_ref().map(|_| ledger.note_success(now)).err().map(|fault| ledger.note_fault(fault, now));
        match (job.batch, answer) {
            (None, _) => {}
            (Some(batch), Ok(answer)) => records::keep(db, &shared, &batch, &job.offered, answer)?,
            (Some(batch), Err(Fault::Unusable { why })) if batch.attempts > 0 => db.give_up_batch(batch.id, why)?,
            (Some(batch), Err(Fault::Refused { why })) if was_well && batch.faults >= FAULTS_OF_A_BAD_BATCH => {
                ledger.clear_fault();
                db.give_up_batch(batch.id, &why)?;
            }
            (Some(batch), Err(fault)) => db.note_batch_fault(batch.id, matches!(fault, Fault::Unusable { .. }))?,
        }
        db.save_ledger(&ledger)?;
        Ok(why)
    };
    Ok(state.store.write(store).await?)
}

/// The state of compression, and what is holding it up.
pub fn report(db: &Db, state: &State, reach: Reach) -> Result<(CompressionStatus, Option<Trouble>)> {
    let settings = &state.settings.current().compression;
    let (ledger, (waiting, oldest_pending_at)) = (ledger(db, settings, Timestamp::now())?, db.queue(reach)?);
    let capped = ledger.capped_at.filter(|cap| *cap == settings.daily_tokens).map(cap_reached);
    let why = match settings.provider {
        Provider::Offline => None,
        _ => prerequisites(db, settings)?.err().or(capped).or(ledger.lasting_fault().map(String::from)),
    };
    let status = CompressionStatus {
        provider: settings.provider,
        model: settings.model_name().map(String::from),
        waiting,
        oldest_pending_at,
        last_success_at: ledger.last_success_at,
        tokens_today: ledger.tokens,
        requests_today: ledger.requests,
        daily_tokens: settings.daily_tokens,
    };
    Ok((status, why.map(|why| Trouble::new(offline_meanwhile(&why)))))
}
