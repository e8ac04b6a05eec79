//! `forget`.

use super::{Options, as_admin, id};
use crate::clock;
use crate::options::Filters;
use crate::{spool, terminal, workspace::Workspace};
use anyhow::{Result, ensure};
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
    let is_unfiltered = wish.ids.is_empty() && serde_json::json!(wish.matching) == serde_json::json!(Search::default());
    let whole_project = options.project.as_ref().filter(|_| is_unfiltered);
    ensure!(records + turns > 0 || whole_project.is_some(), "nothing matches, so nothing was forgotten");
    let what = format!("{} and the raw events of {}", counted(records, "record"), counted(turns, "turn"));
    if !options.json {
        let more =
            if records > sample.len() { format!("\n… and {} more", records - sample.len()) } else { String::new() };
        terminal::say_recalled(&(render::list(&sample, limits::RESULT_BYTES, &clock::zone()) + &more))?;
    }
    terminal::confirm(&format!("Forget {what}, for good?"), yes)?;
    let done: Forgotten = api.post("/v1/forget", &Forget { confirmed: true, ..wish })?;
    if let Some(name) = whole_project {
        api.delete(&format!("/v1/projects/{}", crate::api::segment(name)))?;
    }
    options.report(&done, format_args!("Forgot {what}."))
}
