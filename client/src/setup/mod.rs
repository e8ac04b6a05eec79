//! `memward setup`: registers memward with the agents that are installed, and proves that it works.

mod proof;
mod provider;
mod rehearsal;
mod safeguards;
pub mod uninstall;

use anyhow::{Result, ensure};
use memward_agents::setup::{Entries, Invocation};
use memward_agents::{AGENTS, Agent, SettingsFile};
use memward_config::{Home, Layer};
use memward_protocol::compression::Provider;

pub use rehearsal::Rehearsal;
use safeguards::Consent;

use crate::connection::transport::Transport;
use crate::hook::unreadable;
use crate::terminal::{agrees, confirm, has_person, say};
use crate::transfer::{claude_mem, transcripts};
use crate::{embeddings, mcp};

#[derive(clap::Args)]
pub struct Options {
    /// Do not ask before changing an agent's settings
    #[arg(short, long)]
    yes: bool,
    /// claude-code, codex, gemini, copilot, opencode or cursor: register with it, installed or not, instead of each one that is found
    #[arg(long = "agent", value_name = "AGENT", value_parser = memward_agents::find)]
    agents: Vec<&'static dyn Agent>,
    /// Compress with this: offline, claude, anthropic, gemini, openrouter, ollama or openai-compatible
    #[arg(long)]
    provider: Option<Provider>,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let invocation = Invocation::current()?;
    let agents = chosen_agents(options);
    if agents.is_empty() {
        say("No agent was found. Run `memward setup` again once one is installed, or name one with --agent.")?;
    }
    let to_change = show_plan(&agents, &invocation)?;
    if options.dry_run {
        safeguards::show(&agents)?;
        return say("This was a dry run: nothing was written.");
    }
    if !to_change.is_empty() {
        confirm("Make these changes?", options.yes)?;
    }
    let mut unwritten = Vec::new();
    for &agent in &to_change {
        unwritten.extend(register(agent, &invocation)?);
    }
    ensure!(
        unwritten.is_empty(),
        "{}; or add what is printed above by hand, and run setup again",
        unwritten.join("; ")
    );
    unreadable::reset(&Home::locate()?);
    for &agent in &agents {
        if let Some(step) = agent.manual_step()
            && (includes(&to_change, agent) || !agent.manual_step_is_taken())
        {
            say(format_args!("One step is yours. {step}."))?;
        }
        for obstacle in agent.obstacles(&invocation) {
            say(format_args!("Warning: {} {obstacle}", agent.name()))?;
        }
        let is_wanted_now = includes(&to_change, agent) || includes(&options.agents, agent);
        let consent = match (options.yes, is_wanted_now) {
            (true, _) => Consent::Given,
            (false, true) => Consent::ToBeAsked,
            (false, false) => Consent::AskedBefore,
        };
        safeguards::offer(agent, consent)?;
    }
    if let Some(place) = Transport::of(&Home::locate()?).elsewhere() {
        if options.provider.is_some() {
            say(format_args!("Warning: --provider has no effect, because the daemon runs {place}: choose it there."))?;
        }
        return proof::run_without_probe(&place);
    }
    proof::run(invocation)?;
    offer_claude_mem(options)?;
    // The first run settles the provider. A later one asks nothing that was answered then.
    let is_first_run = !Layer::from_file(&Home::locate()?.config())?.values().contains_key("compression.provider");
    provider::choose(options)?;
    let may_ask = has_person() && !options.yes && options.provider.is_none();
    embeddings::offer(is_first_run && may_ask)?;
    offer_past_sessions(may_ask && (is_first_run || !to_change.is_empty()))
}

/// What an agent's settings should hold for it to run `invocation`, or with none, to be rid of memward.
pub fn entries(invocation: Option<&Invocation>) -> Entries<'_> {
    Entries { invocation, read_only_tools: mcp::read_only_tools().collect() }
}

fn chosen_agents(options: &Options) -> Vec<&'static dyn Agent> {
    let all = AGENTS.iter().copied();
    if options.agents.is_empty() {
        all.filter(|agent| agent.is_installed()).collect()
    } else {
        all.filter(|agent| includes(&options.agents, *agent)).collect()
    }
}

fn includes(agents: &[&dyn Agent], agent: &dyn Agent) -> bool {
    agents.iter().any(|listed| listed.id() == agent.id())
}

fn plan(agent: &dyn Agent, invocation: &Invocation) -> Result<Vec<SettingsFile>> {
    agent.edits(&entries(Some(invocation))).into_iter().collect()
}

/// Says what would change for each agent, and returns those for which anything would.
fn show_plan(agents: &[&'static dyn Agent], invocation: &Invocation) -> Result<Vec<&'static dyn Agent>> {
    let mut to_change = Vec::new();
    for &agent in agents {
        let files = plan(agent, invocation)?;
        if files.iter().all(|file| file.changes().is_empty()) {
            say(format_args!("{} is already set up.", agent.name()))?;
        } else {
            say(format_args!("To set up {}, memward adds:", agent.name()))?;
            show_changes(&files)?;
            to_change.push(agent);
        }
    }
    Ok(to_change)
}

fn show_changes(files: &[SettingsFile]) -> Result<()> {
    for file in files.iter().filter(|file| !file.changes().is_empty()) {
        say(format_args!("  {}\n    {}", file.path().display(), file.changes().join("\n    ")))?;
    }
    Ok(())
}

/// Returns why each file that is read-only could not be written, after printing what it lacks.
fn register(agent: &dyn Agent, invocation: &Invocation) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    // The edits are planned afresh, because a running agent may have rewritten its files while the question stood.
    for file in plan(agent, invocation)? {
        if let Err(fault) = file.save() {
            say(format_args!(
                "\n{} was not changed. It needs these entries:\n{}",
                file.path().display(),
                file.additions()
            ))?;
            faults.push(format!("{fault:#}"));
        }
    }
    if faults.is_empty() {
        let next = if agent.manual_step().is_none() { " Memory starts with its next session." } else { "" };
        say(format_args!("{} is set up.{next}", agent.name()))?;
    }
    Ok(faults)
}

/// Nothing is imported unasked, not even with `--yes`.
fn offer_past_sessions(may_ask: bool) -> Result<()> {
    let names = Vec::from_iter(memward_agents::transcripts_at(None).into_iter().map(|(agent, _)| agent.name()));
    if names.is_empty() {
        return Ok(());
    }
    say(format_args!("\nThere are past sessions of {} on this machine.", names.join(", ")))?;
    if may_ask && agrees("Build memory from them? Their files are left as they are, and no model sees them.")? {
        return transcripts::run(&Default::default(), None, false, false);
    }
    say("`memward import transcripts` builds memory from them.")
}

/// Nothing is imported unasked, not even with `--yes`.
fn offer_claude_mem(options: &Options) -> Result<()> {
    if let Some(database) = claude_mem::installed() {
        say(format_args!("\nclaude-mem has a memory in {}.", database.display()))?;
        if !options.yes && agrees("Import it? Its files are left as they are.")? {
            return claude_mem::run(&Default::default(), Some(database), false, false);
        }
        say("`memward import claude-mem` brings it over, with its settings.")?;
    }
    if let Some(warning) = claude_mem::still_capturing() {
        say(format_args!("Warning: {warning}."))?;
    }
    Ok(())
}
