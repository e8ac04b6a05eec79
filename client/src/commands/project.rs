//! `project`.

use crate::connection::{as_admin, as_agent, spool};
use crate::options::Options;
use crate::terminal;
use crate::worktree::{Workspace, moved_project};
use anyhow::{Result, ensure};
use memward_protocol::project::{Project, ProjectChange, Projects, Repository};
use memward_protocol::text::counted;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the projects, with their folders
    List,
    /// Give a folder the memory of an imported or moved project, along with what it has recorded itself
    Link {
        /// The project whose memory the folder gets
        name: String,
        /// The current one if not given
        folder: Option<PathBuf>,
        /// Do not ask before merging a folder that has much memory of its own
        #[arg(short, long)]
        yes: bool,
    },
    /// Change a project's name
    Rename {
        /// Its name now
        name: String,
        /// One that no other project has
        new_name: String,
    },
    /// Move a project's records and folders into another, for good
    Merge {
        /// The project that ends
        name: String,
        /// The project that stays
        into: String,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
}

pub fn run(options: &Options, command: Command) -> Result<()> {
    match command {
        Command::List => list(options),
        Command::Link { name, folder, yes } => {
            let folder = std::path::absolute(folder.unwrap_or_else(|| ".".into()))?;
            ensure!(folder.is_dir(), "{} is not a folder: name the project's own", folder.display());
            link(options, &name, Workspace::of(&folder), yes)
        }
        Command::Rename { name, new_name } => {
            change(options, &name, &ProjectChange::Rename(new_name), &Repository::default())
        }
        Command::Merge { name, into, yes } => {
            confirm_merge(|project| project.name == name, &into, yes)?;
            change(options, &name, &ProjectChange::MergeInto(into), &Repository::default())
        }
    }
}

fn list(options: &Options) -> Result<()> {
    let listed = as_agent()?.projects()?;
    let lines: Vec<_> = listed.projects.iter().map(describe).collect();
    let words = if lines.is_empty() { "There is no project yet.".into() } else { lines.join("\n") };
    options.report(&listed, words)
}

fn link(options: &Options, name: &str, workspace: Workspace, yes: bool) -> Result<()> {
    let within = workspace.within();
    // These are the counts of the repository that is in the folder now, which may not be the last one seen there.
    let status = as_agent()?.status_of(&within)?;
    if status.observations + status.summaries + status.prompts >= moved_project::YOUNG_RECORDS {
        confirm_merge(|own| own.folders == [&*workspace.folder] && own.name != name, name, yes)?;
    }
    change(options, name, &ProjectChange::Link(workspace.folder), &within.repository)
}

fn change(options: &Options, name: &str, change: &ProjectChange, seen: &Repository) -> Result<()> {
    ensure!(!name.is_empty(), "the project's name is empty: `memward project list` shows them");
    let mut api = as_admin()?;
    let spinner = terminal::spinner("Moving records");
    spool::drain(&mut api, None)?;
    let project = api.patient().change_project(name, change, seen)?;
    drop(spinner);
    options.report(&project, describe(&project))
}

/// Asks before the project that `would_end` picks, if there is one, is merged.
fn confirm_merge(would_end: impl Fn(&Project) -> bool, into: &str, yes: bool) -> Result<()> {
    let Projects { projects } = as_agent()?.projects()?;
    let Some(Project { name, records, .. }) = projects.into_iter().find(would_end) else { return Ok(()) };
    let tokens = format!("Tokens held to {name} end, and those held to {into} can read its records.");
    terminal::confirm(&format!("{tokens}\nMerge its {} into {into}, for good?", counted(records, "record")), yes)
}

fn describe(Project { name, folders, records, .. }: &Project) -> String {
    let describe_folder =
        |folder: &String| if Path::new(folder).is_dir() { folder.clone() } else { format!("{folder} (gone)") };
    let folders: Vec<_> = folders.iter().map(describe_folder).collect();
    let place = if folders.is_empty() { "linked to no folder".into() } else { folders.join(", ") };
    format!("{name}: {}, {place}", counted(*records, "record"))
}
