//! `search`, `timeline`, `show`, `rules` and `context`.

use super::parse_id;
use crate::clock;
use crate::connection::as_agent;
use crate::options::{Filters, Options};
use crate::records::context;
use crate::terminal::{remark, say, say_json, say_recalled};
use crate::worktree::{self, Workspace, freshness};
use anyhow::{Context, Result};
use memward_protocol::layout::Layout;
use memward_protocol::recall::Moment;
use memward_protocol::record::Records;
use memward_protocol::search::{Order, Search, Timeline};
use memward_protocol::{limits, private, render, text};

#[derive(clap::Args)]
pub struct SearchArguments {
    /// Words or a question; "a phrase in quotes" is exact. Put `--` before a query that starts with a dash
    query: Vec<String>,
    /// How many results
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Skip this many first
    #[arg(long, value_name = "N")]
    offset: Option<usize>,
    /// relevance, newest or oldest
    #[arg(long)]
    order: Option<Order>,
    /// Search what `hide` has hidden, and nothing else
    #[arg(long)]
    hidden: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn search(options: &Options, arguments: SearchArguments) -> Result<()> {
    let SearchArguments { query, limit, offset, order, hidden, filters } = arguments;
    let query = text::head(&private::strip(&query.join(" ")), limits::QUERY_BYTES).into();
    let mut api = as_agent()?;
    let here = Workspace::here()?;
    let search = Search { query: Some(query), limit: Some(limit), offset, order, hidden, ..filters.into_search() };
    let mut found = api.search(&options.within(&here), &search)?;
    freshness::mark(&mut api, &here, &mut found.results)?;
    freshness::demote(&mut found.results, |brief| brief);
    if options.json {
        return say_json(&found);
    }
    match &found.results[..] {
        [] if options.all_projects => say("No record matches."),
        [] => say("No record matches in this project. --all-projects searches the others too."),
        results => say_recalled(&render::list(results, limits::RESULT_BYTES, &clock::zone())),
    }
}

#[derive(clap::Args)]
pub struct TimelineArguments {
    /// A record's id, as `memward search` lists it
    #[arg(value_parser = parse_id)]
    id: i64,
    /// How many earlier records
    #[arg(long, value_name = "N", default_value_t = 3)]
    before: usize,
    /// How many later records
    #[arg(long, value_name = "N", default_value_t = 3)]
    after: usize,
}

pub fn timeline(options: &Options, TimelineArguments { id, before, after }: TimelineArguments) -> Result<()> {
    let mut api = as_agent()?;
    let mut around = api.timeline(&Timeline { anchor: id, before: Some(before), after: Some(after) })?;
    freshness::mark(&mut api, &Workspace::here()?, &mut around.records)?;
    if options.json {
        say_json(&around)
    } else {
        say_recalled(&render::list(&around.records, limits::TIMELINE_ENTRY_BYTES, &clock::zone()))
    }
}

#[derive(clap::Args)]
pub struct ShowArguments {
    /// Ids, as `memward search` lists them
    #[arg(required = true, value_name = "ID", value_parser = parse_id)]
    ids: Vec<i64>,
}

pub fn show(options: &Options, ShowArguments { ids }: ShowArguments) -> Result<()> {
    let mut api = as_agent()?;
    let fetch = |id| api.record(id).with_context(|| format!("#{id}"));
    let mut records = ids.into_iter().map(fetch).collect::<Result<Vec<_>>>()?;
    freshness::mark(&mut api, &Workspace::here()?, &mut records)?;
    if options.json {
        return say_json(&Records { records });
    }
    let zone = clock::zone();
    let shown: Vec<_> =
        records.iter().map(|record| render::record(record, 0, limits::SHOWN_RECORD_BYTES, &zone)).collect();
    say_recalled(&shown.join("\n\n"))
}

pub fn rules(options: &Options) -> Result<()> {
    let mut api = as_agent()?;
    let here = Workspace::here()?;
    let mut rules = api.rules(&options.within(&here))?;
    freshness::mark(&mut api, &here, &mut rules.results)?;
    if options.json {
        return say_json(&rules);
    }
    if rules.results.is_empty() {
        return say("No rule is in force. Tell the agent \"From now on, …\", or run `memward remember TEXT`.");
    }
    say_recalled(&render::list(&rules.results, limits::RESULT_BYTES, &clock::zone()))
}

#[derive(clap::Args)]
pub struct ContextArguments {
    #[command(flatten)]
    moment: MomentArguments,
    /// Say why each item was chosen, or why none was
    #[arg(long)]
    why: bool,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct MomentArguments {
    /// What this prompt would be given
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// What reading this file would bring up
    #[arg(long, value_name = "PATH")]
    file: Option<std::path::PathBuf>,
    /// What a subagent would be told
    #[arg(long)]
    subagent: bool,
}

pub fn context(options: &Options, ContextArguments { moment, why }: ContextArguments) -> Result<()> {
    let MomentArguments { prompt, file, subagent } = moment;
    let mut api = as_agent()?;
    let here = Workspace::here()?;
    let moment = if let Some(prompt) = prompt {
        Moment::Prompt(private::strip(&prompt).into())
    } else if let Some(file) = file {
        let file = worktree::resolve(&std::path::absolute(file)?);
        Moment::File(here.name(&file))
    } else if subagent {
        Moment::Subagent
    } else {
        Moment::Start
    };
    let ask = context::ask(options.one_project(&here)?, &here, moment);
    let (Layout { text, shown, listed }, reasons) = context::preview(&mut api, &here, &ask)?;
    if options.json {
        return say_json(
            &serde_json::json!({"context": text, "bytes": text.len(), "shown": shown, "listed": listed, "why": reasons}),
        );
    }
    if text.is_empty() {
        remark("Nothing would be given.");
    } else {
        say(text)?;
    }
    if why && !reasons.is_empty() {
        say(format_args!("Why:\n  {}", reasons.join("\n  ")))?;
    }
    Ok(())
}
