//! From turns to batches, from a batch to a question, and from the outcome to records.

use super::{http, wire};
use crate::derive::{drawing, related};
use crate::store::{Db, Reach, Result, StoredTurn};
use crate::{access::audit, state::State, store::provider_keys};
use jiff::{SignedDuration, Timestamp};
use memward_config::Compression;
use memward_config::Trust;
use memward_memory::extract::{self, Piece};
use memward_memory::model::batch::Batch;
use memward_memory::model::fault::{Fault, Outcome, asks_for_login};
use memward_memory::model::{answer, batch, ledger::Ledger, prompt};
use memward_memory::record::{Draft, Head, Maker, RecordId};
use memward_memory::trust::{self, Claim};
use memward_protocol::admin::AuditClass;
use memward_protocol::compression::{CompressionStatus, LeaseRequest, Provider, Question};
use memward_protocol::problem::Problem;
use memward_protocol::record::{Kind, Origin, Speaker, Within};
use memward_protocol::status::Trouble;
use std::sync::Arc;
use zeroize::Zeroizing;

/// A turn that is silent for this long has lost its agent, and is compressed as it stands.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_mins(30);
const TURNS_PER_JOB: usize = 8;
const MAX_OUTPUT_TOKENS: u64 = 4_096;
/// The instructions, the schema and a provider's own additions to them.
const FIXED_TOKENS: u64 = 1_500;

/// A question whose cost has been reserved.
pub struct Job {
    /// `None` for the test sample.
    batch: Option<Batch>,
    /// The earlier decisions that the model was shown.
    offered: Vec<RecordId>,
    pub question: Question,
    pub settings: Compression,
    pub key: Option<Zeroizing<String>>,
    reserved: u64,
    reserved_until: Timestamp,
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
    let some = move |db: &Db| {
        let turns = db.unbatched_turns(quiet_since, open_too.unwrap_or(Reach::NOTHING), TURNS_PER_JOB)?;
        for &(id, batched_through) in &turns {
            let turn = db.turn(id)?.map(|stored| stored.turn).filter(batch::is_worth_sending);
            db.queue_batches(id, &turn.map(|turn| batch::plan(&turn, batched_through, size)).unwrap_or_default())?;
        }
        Ok(turns.len())
    };
    while state.settings.current().compression.provider != Provider::Offline
        && state.store.write(some).await? == TURNS_PER_JOB
    {}
    Ok(())
}

fn ledger(db: &Db, settings: &Compression, now: Timestamp) -> Result<Ledger> {
    let Compression { provider, base_url, model, proxy, ca_file, .. } = settings;
    Ok(db.ledger()?.at(now, &format!("{:?}", (provider, base_url, model, proxy, ca_file))))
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
            db.next_batch(db.reach(&Within { project: None, folder: request.folder }, allowed)?)?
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
        let (prompt, earlier) = match batch.map(|batch| db.turn(batch.turn)).transpose()?.flatten().zip(batch) {
            Some((stored, batch)) => {
                let log = batch::log(&stored.turn, &batch, batch::size(settings.daily_tokens));
                let earlier = replaceable_decisions(db, &stored, &batch, level)?;
                (prompt::user(&log, batch.external, &earlier), earlier)
            }
            None => (prompt::user(prompt::SAMPLE, false, &[]), vec![]),
        };
        let offered = earlier.iter().map(|head| head.id).collect();
        let max_output_tokens = MAX_OUTPUT_TOKENS.min(settings.daily_tokens / 4);
        // No tokenizer makes more tokens than bytes, so this is a bound and not a guess.
        let reserved = FIXED_TOKENS + prompt.len() as u64 + max_output_tokens;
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
                format!("sent {what}, {} bytes, to {destination} for {model}", prompt.len()),
            ),
            None,
        )?;
        let question = Question {
            model,
            system: prompt::system(settings.language.as_deref()),
            prompt,
            schema: prompt::schema(),
            max_output_tokens,
        };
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

/// The standing of an answer follows from what was sent, whatever the answer says of itself.
fn standing_of_answer(stored: &StoredTurn, batch: &Batch, level: Trust) -> memward_protocol::record::Standing {
    if batch.external {
        trust::external_standing()
    } else {
        trust::standing_of(Speaker::Agent, stored.turn.exposure, level)
    }
}

/// The earlier decisions that the model is shown. They are only those that its answer would be allowed to replace.
fn replaceable_decisions(db: &Db, stored: &StoredTurn, batch: &Batch, level: Trust) -> Result<Vec<Head>> {
    let Some(digest) = &stored.turn.digest else { return Ok(vec![]) };
    let Some(first) = stored.turn.steps.first() else { return Ok(vec![]) };
    let gist = [digest.request.clone(), digest.completed.join(" "), digest.learned.join(" ")].join(" ");
    let answer = Claim { standing: &standing_of_answer(stored, batch, level), is_note: false };
    related::for_model(db, stored.project, stored.id, &gist, first.at, answer, level)
}

/// Stores what came of a job. Returns what went wrong with the call, if anything did.
pub async fn conclude(state: &Arc<State>, job: Job, outcome: Outcome) -> std::result::Result<Option<String>, Problem> {
    let shared = Arc::clone(state);
    let store = move |db: &Db| {
        // A provider could echo the key, in a form that no rule knows.
        let clean = |text: &str| {
            shared
                .redactor
                .text(job.key.as_ref().map_or_else(|| text.into(), |key| text.replace(key.as_str(), "[redacted]")))
                .to_string()
        };
        let answer =
            outcome.text.and_then(|text| match answer::find(&text).and_then(|value| answer::read(&value, &clean)) {
                Some(answer) => Ok(answer),
                None if text.len() < 400 && !text.contains('{') && asks_for_login(&text) => {
                    Err(wire::login_wanted(job.settings.provider))
                }
                None => Err(Fault::Unusable { why: "the model's answer was not the JSON that was asked for" }),
            });
        let now = Timestamp::now();
        let mut ledger = ledger(db, &job.settings, now)?;
        ledger.settle(job.reserved, job.reserved_until, outcome.tokens);
        let why = answer.as_ref().map(|_| ledger.note_success(now)).err().map(|fault| ledger.note_fault(fault, now));
        db.save_ledger(&ledger)?;
        match (job.batch, answer) {
            (None, _) => {}
            (Some(batch), Ok(answer)) => keep(db, &shared, &batch, &job.offered, answer)?,
            (Some(batch), Err(Fault::Unusable { .. })) if batch.attempts > 0 => db.give_up_batch(batch.id)?,
            (Some(batch), Err(fault)) => db.note_batch_fault(batch.id, matches!(fault, Fault::Unusable { .. }))?,
        }
        Ok(why)
    };
    Ok(state.store.write(store).await?)
}

fn keep(db: &Db, state: &State, batch: &Batch, offered: &[RecordId], answer: answer::Answer) -> Result<()> {
    if !db.close_batch(batch.id)? {
        return Ok(());
    }
    let Some(stored) = db.turn(batch.turn)? else { return Ok(()) };
    let turn = &stored.turn;
    let Some(at) = batch::steps(turn, batch).map(|step| step.at).max() else { return Ok(()) };
    let level = state.settings.current().context.trust;
    let standing = standing_of_answer(&stored, batch, level);
    for (position, (mut content, replaces)) in answer.observations.iter().cloned().enumerate() {
        extract::attach_files(&mut content, if batch.external { &[] } else { &turn.steps });
        let piece = Piece::new(format!("model{}.{position}", batch.first_event), at, standing, content);
        let draft = state.redactor.draft(Draft { maker: Maker::Model, ..drawing::draft(&stored, piece) });
        let Some(id) = db.put_record(stored.project, &draft)? else { continue };
        // The table is asked again, since a record may have been pinned while the model worked.
        for old in db.heads_of(offered)? {
            if replaces.contains(&old.id.0) && trust::may_replace(draft.claim(), old.claim(), level) {
                db.supersede(old.id, id)?;
            }
        }
    }
    if db.is_answered(stored.id, batch.external)? {
        supersede_offline_records(db, &stored, standing.origin)?;
    }
    if batch.external { Ok(()) } else { improve_summary(db, state, &stored, answer) }
}

/// The model's first record of an origin takes the place of the extractor's observations of that origin.
fn supersede_offline_records(db: &Db, stored: &StoredTurn, origin: Origin) -> Result<()> {
    let made_by = |maker| -> Result<Vec<Head>> {
        let mut heads = db.heads_of(&db.records_of_turn(stored.id, maker)?)?;
        heads.retain(|head| head.kind == Kind::Observation && head.standing.origin == origin);
        Ok(heads)
    };
    let Some(first) = made_by(Maker::Model)?.into_iter().next() else { return Ok(()) };
    for offline in made_by(Maker::Extractor)? {
        if !offline.unfinished && trust::may_remake(offline.claim()) {
            db.supersede(offline.id, first.id)?;
        }
    }
    Ok(())
}

fn improve_summary(db: &Db, state: &State, stored: &StoredTurn, answer: answer::Answer) -> Result<()> {
    let Some(mut digest) = stored.turn.digest.clone() else { return Ok(()) };
    for (points, said) in [
        (&mut digest.learned, answer.learned),
        (&mut digest.completed, answer.completed),
        (&mut digest.next_steps, answer.next_steps),
    ] {
        if !said.is_empty() {
            *points = vec![said];
        }
    }
    db.set_digest(stored.id, Some(&state.redactor.digest(digest)))?;
    drawing::summarise(db, state, stored)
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
