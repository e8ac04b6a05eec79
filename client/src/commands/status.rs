//! `status`.

use super::{Options, as_agent};
use crate::clock;
use crate::{spool, troubles};
use anyhow::{Context, Result};
use jiff::Timestamp;
use memward_protocol::status::Status;
use memward_protocol::text::counted;

pub fn run(options: &Options) -> Result<()> {
    let mut api = as_agent()?;
    let spooled = spool::waiting(&api.home).len();
    let status = api.get::<Status>("/v1/status", &());
    let mut status = if spooled == 0 {
        status?
    } else {
        status.with_context(|| format!("{} in the spool", counted(spooled, "event")))?
    };
    status.troubles.extend(troubles::local(&api.home).into_iter().chain(api.trouble()));

    let mut json = serde_json::to_value(&status)?;
    json["events"]["spooled"] = spooled.into();
    json["paused"] = crate::pause::is_on(&api.home).into();

    let when = |at: Option<Timestamp>| at.map_or_else(|| "never".into(), clock::moment);
    let records = [
        counted(status.observations, "observation"),
        counted(status.summaries, "summary"),
        counted(status.prompts, "prompt"),
    ];
    let mut lines = vec![
        ("Daemon", format!("{}, pid {}", status.version, status.pid)),
        (
            "Events",
            format!("{} captured, {} pending, {spooled} spooled", status.events.captured, status.events.pending),
        ),
        ("Records", format!("{} in {}", records.join(", "), counted(status.projects, "project"))),
        ("Redacted", counted(status.redactions, "secret")),
        ("Last event", when(status.last_event_at)),
        ("Last recall", when(status.last_injection_at)),
    ];
    let model = &status.compression;
    lines.push((
        "Compression",
        [Some(model.provider.as_str()), model.model.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(", "),
    ));
    if model.provider != memward_protocol::compression::Provider::Offline {
        let oldest =
            model.oldest_pending_at.map(|at| format!(", the oldest from {}", clock::moment(at))).unwrap_or_default();
        lines.push((
            "Spent today",
            format!(
                "{} of {} tokens, in {}",
                model.tokens_today,
                model.daily_tokens,
                counted(model.requests_today, "request")
            ),
        ));
        lines.push(("Last success", when(model.last_success_at)));
        lines.push(("Batches", format!("{} waiting{oldest}", model.waiting)));
    }
    lines.truncate(if status.locked { 1 } else { lines.len() });
    lines.extend(status.troubles.iter().map(|trouble| ("Attention", trouble.message.clone())));
    options
        .report(&json, lines.iter().map(|(label, value)| format!("{label:<13}{value}")).collect::<Vec<_>>().join("\n"))
}
