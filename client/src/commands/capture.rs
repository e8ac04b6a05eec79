//! `flush`, `pause` and `resume`.

use super::{Options, as_agent};
use crate::{pause, spool, terminal::say, worker};
use anyhow::{Result, ensure};
use memward_config::Home;
use memward_protocol::{event::Flushed, status::Status, text::counted};

pub fn flush(options: &Options) -> Result<()> {
    let mut api = as_agent()?;
    let (spooled, rejected) = (spool::waiting(&api.home).len(), spool::rejected(&api.home).len());
    // Asked first and without patience, so that a frozen daemon is reported rather than waited for.
    api.get::<Status>("/v1/status", &())?;
    spool::retry_rejected(&api.home);
    spool::drain(&mut api, None)?;
    if api.patient().post::<Flushed>("/v1/flush", &())?.worker_wanted {
        worker::run_and_wait(false)?;
    }
    let rejected = spool::rejected(&api.home).len().saturating_sub(rejected);
    ensure!(
        rejected == 0,
        "the daemon could not open {}; the rest is delivered: see `memward status`",
        counted(rejected, "spooled event")
    );
    let delivered =
        if spooled > 0 { format!("Delivered {}. ", counted(spooled, "spooled event")) } else { String::new() };
    options.report(&serde_json::json!({"delivered": spooled}), format_args!("{delivered}Memory is up to date."))
}

pub fn pause(options: &Options) -> Result<()> {
    ensure!(options.project.is_none(), "a pause holds in every project: for one, set capture.exclude to its folder");
    pause::begin(&Home::locate()?)?;
    say("Paused in every project: nothing is recorded until `memward resume`. Recall goes on.")
}

pub fn resume() -> Result<()> {
    say(if pause::end(&Home::locate()?)? { "Recording again." } else { "Capture was not paused." })
}
