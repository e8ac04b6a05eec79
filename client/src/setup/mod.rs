//! `memward setup`: registers memward with the agents that are installed, and proves that it works.

mod agent;
mod claude_code;
mod invocation;
mod json_file;
mod proof;
mod provider;
mod rehearsal;
pub mod uninstall;

pub(crate) use agent::{AGENTS, Agent};
pub(crate) use invocation::{Invocation, on_path};
pub(crate) use rehearsal::Rehearsal;

use std::env;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::terminal::{confirm, say};
use claude_code::ClaudeCode;
use json_file::JsonFile;

#[derive(clap::Args)]
pub struct Options {
    /// Do not ask before changing an agent's settings
    #[arg(short, long)]
    yes: bool,
    /// Register with this agent, installed or not, instead of each one that is found
    #[arg(long = "agent", value_name = "AGENT", value_parser = PossibleValuesParser::new(AGENTS.map(Agent::id)))]
    agents: Vec<String>,
    /// Compress with this: offline, claude, anthropic, gemini, openrouter, ollama or openai-compatible
    #[arg(long)]
    provider: Option<memward_protocol::compression::Provider>,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let invocation = Invocation::current()?;
    let chosen = |agent: &&dyn Agent| match &options.agents[..] {
        [] => agent.is_installed(),
        named => named.iter().any(|id| id == agent.id()),
    };
    let agents: Vec<_> = AGENTS.into_iter().filter(chosen).collect();
    if agents.is_empty() {
        let names = AGENTS.map(Agent::name).join(", ");
        say(format_args!("No agent was found (looked for {names}). Run `memward setup` again once one is installed."))?;
    }
    let plan = |agent: &dyn Agent| agent.edits(Some(&invocation)).into_iter().collect::<Result<Vec<_>>>();

    let mut to_change = Vec::new();
    for &agent in &agents {
        let files = plan(agent)?;
        if files.iter().all(|file| file.changes().is_empty()) {
            say(format_args!("{} is already set up.", agent.name()))?;
        } else {
            say(format_args!("To set up {}, memward adds:", agent.name()))?;
            files.iter().try_for_each(show_changes)?;
            to_change.push(agent);
        }
    }
    if options.dry_run {
        return say("This was a dry run: nothing was written.");
    }
    if !to_change.is_empty() {
        confirm("Make these changes?", options.yes)?;
    }
    for agent in to_change {
        // Planned afresh: a running agent may have rewritten its files while the question stood.
        plan(agent)?.iter().try_for_each(JsonFile::save)?;
        say(format_args!("{} is set up. Memory starts with its next session.", agent.name()))?;
    }
    for agent in agents {
        for setting in agent.obstacles() {
            say(format_args!("Warning: {} runs no memward hook until you switch off {setting}.", agent.name()))?;
        }
    }
    proof::run(invocation)?;
    provider::choose(options.provider, options.yes)
}

/// Whether this process was started by the plugin although setup's hooks already do its work.
///
/// Claude Code sets the variable only for a plugin's hooks and servers.
pub fn plugin_stands_down() -> bool {
    env::var_os("CLAUDE_PLUGIN_ROOT").is_some_and(|root| !root.is_empty())
        && ClaudeCode
            .registration()
            .is_ok_and(|found| found.hooks.is_some_and(|invocation| invocation.program_exists()))
}

fn show_changes(file: &JsonFile) -> Result<()> {
    if file.changes().is_empty() {
        return Ok(());
    }
    say(format_args!("  {}\n    {}", file.path().display(), file.changes().join("\n    ")))
}
