//! `export` and `import`: memory out of this store, and into it from a file, from claude-mem or from transcripts.

mod backup;
mod batches;
pub mod claude_mem;
mod cost;
pub mod export;
mod file;
mod line;
mod markdown;
mod transcript_source;
pub mod transcripts;

use crate::options::Options;
use anyhow::Result;
use memward_protocol::transfer::Import;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    subcommand_negates_reqs = true,
    override_usage = "memward import [OPTIONS] <FILE>\n       memward import claude-mem|transcripts [OPTIONS] [PATH]"
)]
pub struct Arguments {
    #[command(subcommand)]
    source: Option<Source>,
    /// An export, protected or not: a record on each line, of which only `title` is required. `-` is standard input
    #[arg(required = true)]
    file: Option<PathBuf>,
    /// The file is your own memory: keep its origins, pins, approvals and folders
    #[arg(long, requires = "file")]
    own: bool,
    /// Only count
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Bring over claude-mem's observations, summaries, prompts and settings
    ClaudeMem {
        /// Its database, its folder or its JSON export; ~/.claude-mem if not given
        path: Option<PathBuf>,
        /// Carry over its settings and its provider's key without asking
        #[arg(short, long)]
        yes: bool,
    },
    /// Build memory from the past sessions of Claude Code, Codex, Gemini CLI, Copilot CLI and OpenCode
    Transcripts {
        /// A transcript or a folder of them; all that the agents keep if not given
        path: Option<PathBuf>,
        /// Also send them to the model provider, newest first and within the daily cap. It first says what that takes
        #[arg(long)]
        compress: bool,
    },
}

pub fn import(options: &Options, Arguments { source, file, own, dry_run }: Arguments) -> Result<()> {
    anyhow::ensure!(
        source.is_none() || options.project.is_none(),
        "this import finds each record's project itself: leave out --project, and see `memward project` afterwards"
    );
    match source {
        Some(Source::ClaudeMem { path, yes }) => claude_mem::run(options, path, dry_run, yes),
        Some(Source::Transcripts { path, compress }) => transcripts::run(options, path, dry_run, compress),
        None => file::run(options, &file.unwrap_or_default(), Import { own, dry_run, ..Import::default() }),
    }
}

/// The start of the line that ends an import.
fn verb(dry_run: bool) -> &'static str {
    if dry_run { "Would add" } else { "Added" }
}
