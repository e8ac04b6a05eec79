//! `flush`, `pause` and `resume`.

use crate::connection::{as_agent, spool, troubles};
use crate::options::Options;
use crate::terminal::say;
use crate::{embeddings, pause, worker};
use anyhow::{Result, bail, ensure};
use memward_config::{Home, Mount};
use memward_protocol::compression::Dropped;
use memward_protocol::text::counted;

pub fn flush(options: &Options) -> Result<()> {
    let mut api = as_agent()?;
    let spooled = spool::waiting(&api.home).len();
    let rejected_before = spool::rejected(&api.home).len();
    // The status is asked first and without patience, so that a frozen daemon is reported rather than waited for.
    api.status()?;
    spool::retry_rejected(&api.home);
    spool::drain(&mut api, None)?;
    let mut flushed = api.patient().flush()?;
    // The worker needs the admin token, so a container leaves its batches to the host.
    if flushed.worker_wanted && !api.transport.is_mounted() {
        worker::run_and_wait(false)?;
        flushed = api.flush()?;
    }
    embeddings::wait_for_vectors(&mut api)?;
    let newly_rejected = spool::rejected(&api.home).len().saturating_sub(rejected_before);
    ensure!(
        newly_rejected == 0,
        "the daemon could not open {}; the rest is delivered: see `memward status`",
        counted(newly_rejected, "spooled event")
    );
    if let Some(trouble) = troubles::later_spool(&api.home) {
        bail!("the rest is delivered, but {}", trouble.message);
    }
    let delivered =
        if spooled > 0 { format!("Delivered {}. ", counted(spooled, "spooled event")) } else { String::new() };
    let state = match &flushed.dropped {
        Some(Dropped { batches: 1, why }) => {
            format!("1 batch was given up, and its turn keeps its offline records: {why}.")
        }
        Some(Dropped { batches, why }) => {
            format!(
                "{batches} batches were given up, and their turns keep their offline records. The last reason: {why}."
            )
        }
        None => "Memory is up to date.".into(),
    };
    let mut report = serde_json::json!({"delivered": spooled});
    if let Some(dropped) = flushed.dropped {
        report["dropped"] = serde_json::to_value(dropped)?;
    }
    options.report(&report, format_args!("{delivered}{state}"))
}

pub fn pause(options: &Options) -> Result<()> {
    ensure!(options.project.is_none(), "a pause holds in every project: for one, set capture.exclude to its folder");
    let home = Home::locate()?;
    pause::begin(&home)?;
    let place = if Mount::used_by(&home).is_some() { "this container" } else { "every project" };
    say(format_args!("Paused in {place}: nothing is recorded until `memward resume`. Recall goes on."))
}

pub fn resume() -> Result<()> {
    let home = Home::locate()?;
    let was_paused = pause::end(&home)?;
    ensure!(!pause::is_on_at_host(&home), "capture is paused on this container's host: run `memward resume` there");
    say(if was_paused { "Recording again." } else { "Capture was not paused." })
}
