//! The command line.

use super::{
    Whose, audit, capture, config, daemon, demo, forget, key, project, records, retrieve, secret, shared_flags, status,
    token,
};
use crate::options::Options;
use crate::{
    container, doctor, embeddings, hook, instructions, mcp, promote, service, setup, sync, terminal, transfer, viewer,
    worker,
};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use memward_protocol::version;
use std::io;
use std::process::ExitCode;

/// A memory for coding agents that is safe to keep on a shared workstation
#[derive(Parser)]
#[command(name = "memward", version = version::current(), arg_required_else_help = true)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Register memward with your agents, and prove that it works
    Setup(setup::Options),
    /// Undo `setup` and stop the daemon; the memory is kept
    Uninstall(setup::uninstall::Options),
    /// Check every link from the agent to the database, and name each remedy
    Doctor,
    /// Replay a sample in a throwaway home, and show what the next session would get
    Demo(demo::Arguments),
    /// Watch, search, correct and configure memory in a browser
    View(viewer::Arguments),
    /// Search memory; with no query, list the most recent records
    Search(Box<retrieve::SearchArguments>),
    /// Show what happened before and after a record
    Timeline(retrieve::TimelineArguments),
    /// Show records in full
    Show(retrieve::ShowArguments),
    /// Show what a session would be given, and record nothing
    Context(retrieve::ContextArguments),
    /// List the rules, pins and notes that lead every session here
    Rules,
    /// Show which CLAUDE.md and AGENTS.md files Claude Code loads here, and why it ignores others
    Instructions(instructions::Arguments),
    /// Save a note
    Remember(records::RememberArguments),
    /// Correct a record
    Edit(records::EditArguments),
    /// Put a record first in every session's start
    Pin(records::Target),
    /// Undo `pin`
    Unpin(records::Target),
    /// Keep records, but never inject them, offer them for review or find them by a default search
    Hide(records::Targets),
    /// Undo `hide`
    Unhide(records::Targets),
    /// Vouch for a record drawn from external text, or for a proposed rule, so that sessions may be given it
    Approve(records::Target),
    /// Add a record to the project's instruction file, for the whole team, and stop injecting it
    Promote(promote::Arguments),
    /// Erase records and the raw events behind them, for good
    Forget(Box<forget::Arguments>),
    /// Show what has been recorded, and anything that is wrong
    Status,
    /// Deliver spooled events and turn every pending event into records
    Flush,
    /// Stop recording until `resume`
    Pause,
    /// Record again after `pause`
    Resume,
    /// Write records as JSON Lines or Markdown, to share them or as a backup
    Export(Box<transfer::export::Arguments>),
    /// Add records from an export, from claude-mem or from your agents' past sessions
    Import(transfer::Arguments),
    /// Keep your machines' memory the same, through a folder that something else carries
    Sync(sync::Arguments),
    /// List, link, rename and merge projects
    #[command(subcommand)]
    Project(project::Command),
    /// Prepare this project's memory for a dev container, and print the lines that mount it
    Container,
    /// Read and change settings
    #[command(subcommand)]
    Config(config::Command),
    /// Switch search by meaning on or off
    #[command(subcommand)]
    Embeddings(embeddings::Command),
    /// Set, remove and list provider keys
    #[command(subcommand)]
    Secret(secret::Command),
    /// Create, list, revoke and rotate API tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Manage the database key and its passphrase
    Key {
        #[command(subcommand)]
        command: key::Command,
        #[command(flatten)]
        whose: Whose,
    },
    /// Close the store until `unlock`; needs a passphrase
    Lock(Whose),
    /// Open the store with its passphrase
    Unlock(Whose),
    /// List administrative actions, refusals, injections and provider calls
    Audit(audit::Arguments),
    /// Start or stop the daemon; any command starts it when needed
    #[command(subcommand)]
    Daemon(daemon::Command),
    /// Run the daemon under systemd or launchd
    #[command(subcommand)]
    Service(service::Command),
    /// Handle one hook event from an agent, with its payload on standard input
    Hook {
        /// claude-code, codex, gemini, copilot, opencode or cursor
        #[arg(value_parser = memward_agents::find)]
        agent: &'static dyn memward_agents::Agent,
    },
    /// Serve MCP on standard input and output
    Mcp,
    /// Run Claude Code on waiting batches; hooks and `flush` start it
    #[command(hide = true)]
    Worker(worker::Arguments),
}

/// The whole tree of commands, as it is parsed and as its help shows it.
pub fn command_line() -> clap::Command {
    shared_flags::hide_where_unused(Cli::command())
}

pub fn main() -> ExitCode {
    // A hook goes round clap, whose usage errors exit 2, which to an agent means "block this".
    // It also saves the time that building the tree of commands takes.
    if let Some(agent) = hook_agent() {
        hook::main(&agent);
        return ExitCode::SUCCESS;
    }
    let Cli { options, command } =
        Cli::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|fault| fault.exit());
    match run(&options, command) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has what it wanted.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::remark(format_args!("memward: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// The word after `hook`, if this process is a hook and not a call for its help.
fn hook_agent() -> Option<String> {
    let mut words = std::env::args_os().skip(1);
    if words.next()? != "hook" {
        return None;
    }
    let agent = words.next().unwrap_or_default().to_string_lossy().into_owned();
    let asks_for_help = matches!(agent.as_str(), "-h" | "--help");
    if asks_for_help { None } else { Some(agent) }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

fn run(options: &Options, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Setup(arguments) => setup::run(&arguments),
        Command::Uninstall(arguments) => setup::uninstall::run(&arguments),
        Command::Doctor => doctor::run(options),
        Command::Demo(arguments) => demo::run(&arguments),
        Command::View(arguments) => viewer::run(options, &arguments),
        Command::Search(arguments) => retrieve::search(options, *arguments),
        Command::Timeline(arguments) => retrieve::timeline(options, arguments),
        Command::Show(arguments) => retrieve::show(options, arguments),
        Command::Context(arguments) => retrieve::context(options, arguments),
        Command::Rules => retrieve::rules(options),
        Command::Instructions(arguments) => instructions::run(options, &arguments),
        Command::Remember(arguments) => records::remember(options, arguments),
        Command::Edit(arguments) => records::edit(options, arguments),
        Command::Pin(target) => records::pin(options, target),
        Command::Unpin(target) => records::unpin(options, target),
        Command::Hide(targets) => records::hide(options, targets),
        Command::Unhide(targets) => records::unhide(options, targets),
        Command::Approve(target) => records::approve(options, target),
        Command::Promote(arguments) => promote::run(options, arguments),
        Command::Container => container::run(options),
        Command::Status => status::run(options),
        Command::Flush => capture::flush(options),
        Command::Pause => capture::pause(options),
        Command::Resume => capture::resume(),
        Command::Export(arguments) => transfer::export::run(options, *arguments),
        Command::Project(command) => project::run(options, command),
        Command::Import(arguments) => transfer::import(options, arguments),
        Command::Sync(arguments) => sync::run(options, arguments),
        Command::Config(command) => config::run(options, command),
        Command::Embeddings(command) => embeddings::run(command),
        Command::Daemon(command) => daemon::run(command),
        Command::Hook { agent } => {
            hook::main(agent.id());
            Ok(())
        }
        Command::Secret(command) => secret::run(options, command),
        Command::Worker(arguments) => worker::main(arguments),
        Command::Forget(arguments) => forget::run(options, *arguments),
        Command::Token(command) => token::run(options, command),
        Command::Key { command, whose } => key::run(command, &whose),
        Command::Lock(whose) => key::lock(&whose),
        Command::Unlock(whose) => key::unlock(&whose),
        Command::Service(command) => service::run(command),
        Command::Audit(arguments) => audit::run(options, arguments),
        Command::Mcp => mcp::serve(),
    }
}
