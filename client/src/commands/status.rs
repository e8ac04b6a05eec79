//! `status`.

use crate::connection::{as_agent, spool, troubles};
use crate::options::Options;
use crate::{clock, pause, sync};
use anyhow::{Context, Result};
use jiff::Timestamp;
use memward_protocol::compression::{CompressionStatus, Provider};
use memward_protocol::embeddings::{EmbeddingState, EmbeddingStatus, MODEL};
use memward_protocol::status::Status;
use memward_protocol::text::counted;

/// A label and its value.
type Row = (&'static str, String);

pub fn run(options: &Options) -> Result<()> {
    let mut api = as_agent()?;
    let spooled = spool::waiting(&api.home).len();
    let mut status = match spooled {
        0 => api.status()?,
        _ => api.status().with_context(|| format!("{} in the spool", counted(spooled, "event")))?,
    };
    status.troubles.extend(troubles::local(&api.home));
    status.troubles.extend(api.trouble());

    let mut json = serde_json::to_value(&status)?;
    json["events"]["spooled"] = spooled.into();
    json["paused"] = pause::is_on(&api.home).into();
    let sync = sync::Report::load(&api.home);
    json["sync"] = serde_json::to_value(&sync)?;

    let place = api.transport.elsewhere().map(|place| format!(", {place}")).unwrap_or_default();
    let mut rows = vec![("Daemon", format!("{}, pid {}{place}", status.version, status.pid))];
    if !status.locked {
        rows.extend(store_rows(&status, spooled));
        rows.extend(compression_rows(&status.compression));
        rows.push(("Embeddings", describe_embeddings(&status.embeddings)));
    }
    rows.extend(sync.iter().flat_map(sync_rows));
    rows.extend(status.troubles.iter().map(|trouble| ("Attention", trouble.message.clone())));
    let lines: Vec<_> = rows.iter().map(|(label, value)| format!("{label:<13}{value}")).collect();
    options.report(&json, lines.join("\n"))
}

fn store_rows(status: &Status, spooled: usize) -> Vec<Row> {
    let events = &status.events;
    let records = [
        counted(status.observations, "observation"),
        counted(status.summaries, "summary"),
        counted(status.prompts, "prompt"),
    ];
    let has_memory = status.observations + status.summaries + status.prompts + status.passages > 0;
    let last_event = match status.last_event_at {
        None if has_memory => "none from a hook yet; what is here was imported or saved".into(),
        at => moment_or_never(at),
    };
    vec![
        ("Events", format!("{} captured, {} pending, {spooled} spooled", events.captured, events.pending)),
        ("Records", format!("{} in {}", records.join(", "), counted(status.projects, "project"))),
        ("Said", format!("{} of conversation", counted(status.passages, "passage"))),
        ("Redacted", counted(status.redactions, "secret")),
        ("Last event", last_event),
        ("Last recall", moment_or_never(status.last_injection_at)),
    ]
}

fn compression_rows(compression: &CompressionStatus) -> Vec<Row> {
    let provider = compression.provider;
    let chosen = match &compression.model {
        Some(model) => format!("{provider}, {model}"),
        None => provider.to_string(),
    };
    if provider == Provider::Offline {
        return vec![("Compression", chosen)];
    }
    let requests = counted(compression.requests_today, "request");
    let oldest = match compression.oldest_pending_at {
        Some(at) => format!(", the oldest from {}", clock::moment(at)),
        None => String::new(),
    };
    vec![
        ("Compression", chosen),
        ("Spent today", format!("{} of {} tokens, in {requests}", compression.tokens_today, compression.daily_tokens)),
        ("Last success", moment_or_never(compression.last_success_at)),
        ("Batches", format!("{} waiting{oldest}", compression.waiting)),
    ]
}

fn sync_rows(report: &sync::Report) -> Vec<Row> {
    let mut rows = vec![("Sync", report.describe())];
    rows.extend(report.describe_machines().into_iter().chain(report.skipped.clone()).map(|line| ("", line)));
    rows
}

fn describe_embeddings(&EmbeddingStatus { state, embedded, waiting }: &EmbeddingStatus) -> String {
    if state == EmbeddingState::Off {
        return state.to_string();
    }
    format!("{state}, {MODEL}, {embedded} of {} read", counted(embedded + waiting, "text"))
}

fn moment_or_never(at: Option<Timestamp>) -> String {
    at.map_or_else(|| "never".into(), clock::moment)
}
