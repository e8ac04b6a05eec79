//! `forget`.

use super::parse_id;
use crate::connection::{as_admin, spool};
use crate::options::{Filters, Options};
use crate::worktree::Workspace;
use crate::{clock, sync, terminal};
use anyhow::{Result, ensure};
use memward_protocol::admin::{Forget, Forgotten};
use memward_protocol::search::{Brief, Search};
use memward_protocol::text::{self, counted};
use memward_protocol::{limits, render};
use serde_json::json;

#[derive(clap::Args)]
pub struct Arguments {
    /// Records to forget, each with the rest of its turn. With only --project NAME, that whole project is forgotten
    #[arg(value_name = "ID", value_parser = parse_id, conflicts_with_all = ["query", "Filters"])]
    ids: Vec<i64>,
    /// Whatever holds all of these words, raw events included
    #[arg(long, allow_hyphen_values = true)]
    query: Option<String>,
    /// Leave the rest of each record's turn
    #[arg(long, requires = "ids")]
    only: bool,
    /// List all that would go, and forget nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(options: &Options, Arguments { mut ids, query, only, dry_run, yes, filters }: Arguments) -> Result<()> {
    let mut api = as_admin()?;
    // Drain the spool first, or the text would arrive after it was forgotten.
    spool::drain(&mut api, None)?;
    ids.sort_unstable();
    ids.dedup();
    let request = Forget {
        ids,
        within: options.within(&Workspace::here()?),
        matching: Search { query, ..filters.into_search() },
        only,
        whole_list: dry_run,
        ..Forget::default()
    };
    let mut plan = api.patient().forget(&request)?;
    let is_unfiltered = request.ids.is_empty() && json!(request.matching) == json!(Search::default());
    let whole_project = if is_unfiltered { options.project.as_deref() } else { None };
    ensure!(
        plan.records + plan.passages + plan.turns + plan.branches.len() + plan.injections > 0
            || whole_project.is_some(),
        "nothing matches, so nothing was forgotten"
    );

    let records = counted(plan.records, "record");
    let what = match (plan.turns, plan.passages) {
        (0, 0) => records,
        (0, passages) => format!("{records} and {} of the conversation", counted(passages, "passage")),
        (turns, _) => format!("{records}, and the conversation and raw events of {}", counted(turns, "turn")),
    };
    if !options.json {
        terminal::say_recalled(&list(&plan))?;
    }
    if dry_run {
        return options.report(&plan, format_args!("Would forget {what}. Nothing was changed."));
    }
    terminal::confirm(&format!("Forget {what}, for good?"), yes)?;
    api.forget(&Forget { confirmed: true, listing: plan.listing.take(), ..request })?;
    if let Some(name) = whole_project {
        api.forget_project(name)?;
    }
    // The text leaves the shared folder now, and not only at the next session.
    sync::start_in_background(&api.home);
    options.report(&plan, format_args!("Forgot {what}."))
}

fn list(plan: &Forgotten) -> String {
    let lines = |records: &[Brief]| render::list(records, limits::RESULT_BYTES, &clock::zone());
    let mut parts = vec![lines(&plan.sample)];
    if plan.records > plan.sample.len() {
        parts.push(format!("… and {} more, which --dry-run lists", plan.records - plan.sample.len()));
    }
    if !plan.rewritten.is_empty() {
        parts.push(format!("These summaries are drawn again without them:\n{}", lines(&plan.rewritten)));
    }
    if !plan.revived.is_empty() {
        parts.push(format!("These were replaced by them, and are current again:\n{}", lines(&plan.revived)));
    }
    if !plan.branches.is_empty() {
        parts.push(format!("The names of these branches go too: {}", text::one_line(&plan.branches.join(", "))));
    }
    if plan.injections > 0 {
        let injections = counted(plan.injections, "past injection");
        parts.push(format!("The words stand in {injections}, so the text of that project's past injections goes too."));
    }
    parts.join("\n")
}
