//! `forget`.

use super::{Options, as_admin, id, retrieve::Filters};
use crate::{spool, terminal, workspace::Workspace};
use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use memward_protocol::admin::{Forget, Forgotten};
use memward_protocol::render;
use memward_protocol::{limits, search::Search, text::counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// Records to forget, each with the rest of its turn. With only --project NAME, that whole project is forgotten
    #[arg(value_name = "ID", value_parser = id, conflicts_with_all = ["query", "Filters"])]
    ids: Vec<i64>,
    /// Whatever holds all of these words, raw events included
    #[arg(long, allow_hyphen_values = true)]
    query: Option<String>,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(options: &Options, Arguments { mut ids, query, yes, filters }: Arguments) -> Result<()> {
    let mut api = as_admin()?;
    // Or the text would arrive after it was forgotten.
    spool::drain(&mut api, None)?;
    ids.sort_unstable();
    ids.dedup();
    let wish = Forget {
        ids,
        within: options.within(&Workspace::here()?),
        matching: Search { query, ..filters.into_search() },
        confirmed: false,
    };
    let Forgotten { records, turns, sample } = api.patient().post("/v1/forget", &wish)?;
    ensure!(records + turns > 0, "nothing matches, so nothing was forgotten");
    let what = format!("{} and the raw events of {}", counted(records, "record"), counted(turns, "turn"));
    if !options.json {
        let more =
            if records > sample.len() { format!("\n… and {} more", records - sample.len()) } else { String::new() };
        terminal::say_recalled(&(render::list(&sample, limits::RESULT_BYTES, &TimeZone::system()) + &more))?;
    }
    terminal::confirm(&format!("Forget {what}, for good?"), yes)?;
    let done: Forgotten = api.post("/v1/forget", &Forget { confirmed: true, ..wish })?;
    options.report(&done, format_args!("Forgot {what}."))
}
