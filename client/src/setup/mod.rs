//! `memward setup`: registers memward with the agents that are installed, and proves that it works.

mod agent;
mod claude_code;
mod codex;
mod entries;
mod file;
mod gemini;
mod invocation;
mod proof;
mod provider;
mod rehearsal;
pub mod uninstall;

pub(crate) use invocation::{Invocation, on_path};
pub(crate) use rehearsal::Rehearsal;

use std::env;

use anyhow::Result;

use crate::hook::Agent;
use crate::terminal::{agrees, confirm, say};
use crate::{claude_files::ClaudeFiles, transfer::claude_mem};
use file::SettingsFile;

#[derive(clap::Args)]
pub struct Options {
    /// Do not ask before changing an agent's settings
    #[arg(short, long)]
    yes: bool,
    /// claude-code, codex or gemini: register with it, installed or not, instead of each one that is found
    #[arg(long = "agent", value_name = "AGENT")]
    agents: Vec<Agent>,
    /// Compress with this: offline, claude, anthropic, gemini, openrouter, ollama or openai-compatible
    #[arg(long)]
    provider: Option<memward_protocol::compression::Provider>,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let invocation = Invocation::current()?;
    let chosen = |agent: &&Agent| match &options.agents[..] {
        [] => agent.integration().is_installed(),
        named => named.contains(agent),
    };
    let agents = Vec::from_iter(Agent::ALL.iter().filter(chosen).map(|agent| agent.integration()));
    if agents.is_empty() {
        let names = Vec::from_iter(Agent::ALL.iter().map(|agent| agent.integration().name())).join(", ");
        say(format_args!("No agent was found (looked for {names}). Run `memward setup` again once one is installed."))?;
    }
    let plan = |agent: &dyn agent::Integration| agent.edits(Some(&invocation)).into_iter().collect::<Result<Vec<_>>>();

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
    for &agent in &to_change {
        // Planned afresh: a running agent may have rewritten its files while the question stood.
        plan(agent)?.iter().try_for_each(SettingsFile::save)?;
        let then = if agent.left_to_the_user(true).is_none() { " Memory starts with its next session." } else { "" };
        say(format_args!("{} is set up.{then}", agent.name()))?;
    }
    for agent in agents {
        let changed = to_change.iter().any(|changed| changed.name() == agent.name());
        agent.left_to_the_user(changed).map_or(Ok(()), |step| say(format_args!("One step is yours. {step}.")))?;
        for setting in agent.obstacles() {
            say(format_args!("Warning: {} runs no memward hook until you switch off {setting}.", agent.name()))?;
        }
    }
    proof::run(invocation)?;
    offer_a_past(options.yes)?;
    provider::choose(options.provider, options.yes)
}

/// Nothing is imported unasked, not even with `--yes`.
fn offer_a_past(yes: bool) -> Result<()> {
    if let Some(database) = claude_mem::installed() {
        say(format_args!("\nclaude-mem has a memory in {}.", database.display()))?;
        if !yes && agrees("Import it? Its files are left as they are.")? {
            return claude_mem::run(&Default::default(), Some(database), false, false);
        }
        say("`memward import claude-mem` brings it over, with its settings.")?;
    } else if ClaudeFiles::locate().is_ok_and(|files| files.projects().is_dir()) {
        say("`memward import transcripts` builds memory from your past Claude Code sessions.")?;
    }
    claude_mem::still_capturing().map_or(Ok(()), |warning| say(format_args!("Warning: {warning}.")))
}

/// Whether this process was started by the plugin although setup's hooks already do its work.
///
/// The agents set these variables only for a plugin's hooks and servers. Codex, which installs the same plugin, sets both.
pub fn plugin_stands_down() -> bool {
    let Some(root) = env::var_os("CLAUDE_PLUGIN_ROOT").filter(|root| !root.is_empty()) else { return false };
    let agent = if env::var_os("PLUGIN_ROOT") == Some(root) { Agent::Codex } else { Agent::ClaudeCode };
    agent
        .integration()
        .registration()
        .is_ok_and(|found| found.hooks.is_some_and(|invocation| invocation.program_exists()))
}

fn show_changes(file: &SettingsFile) -> Result<()> {
    if file.changes().is_empty() {
        return Ok(());
    }
    say(format_args!("  {}\n    {}", file.path().display(), file.changes().join("\n    ")))
}
