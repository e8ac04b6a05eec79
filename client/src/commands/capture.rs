//! `flush`, `pause` and `resume`.

use super::{Options, as_agent};
use crate::{spool, terminal::say, worker};
use anyhow::{Result, ensure};
use memward_config::{Home, owned};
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

pub fn pause() -> Result<()> {
    let home = Home::locate()?;
    home.prepare()?;
    owned::write(&home.pause_marker(), b"")?;
    say("Paused in every project: nothing is recorded until `memward resume`. Recall goes on.")
}

pub fn resume() -> Result<()> {
    let marker = Home::locate()?.pause_marker();
    if !marker.exists() {
        return say("Capture was not paused.");
    }
    std::fs::remove_file(&marker).map_err(owned::failed("remove", &marker))?;
    say("Recording again.")
}
