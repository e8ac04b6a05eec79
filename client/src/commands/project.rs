//! `project`.

use super::{Options, as_admin, as_agent};
use crate::{api::segment, kin, spool, terminal, workspace::Workspace};
use anyhow::{Result, ensure};
use hyper::Method;
use memward_protocol::project::{Project, ProjectChange, Projects};
use memward_protocol::text::counted;
use std::path::PathBuf;
use std::time::Duration;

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
    let (name, change) = match command {
        Command::List => {
            let listed: Projects = as_agent()?.get("/v1/projects", &())?;
            let lines = Vec::from_iter(listed.projects.iter().map(describe)).join("\n");
            return options.report(&listed, if lines.is_empty() { "There is no project yet." } else { &lines });
        }
        Command::Link { name, folder, yes } => {
            let folder = std::path::absolute(folder.unwrap_or_else(|| ".".into()))?;
            ensure!(folder.is_dir(), "{} is not a folder: name the project's own", folder.display());
            let folder = Workspace::of(&folder).folder;
            let grown =
                |own: &Project| own.folders == [&*folder] && own.name != name && own.records >= kin::YOUNG_RECORDS;
            confirm_merge(grown, &name, yes)?;
            (name, ProjectChange::Link(folder))
        }
        Command::Rename { name, new_name } => (name, ProjectChange::Rename(new_name)),
        Command::Merge { name, into, yes } => {
            confirm_merge(|project| project.name == name, &into, yes)?;
            (name, ProjectChange::MergeInto(into))
        }
    };
    ensure!(!name.is_empty(), "the project's name is empty: `memward project list` shows them");
    let (mut api, waiting) = (as_admin()?, terminal::progress("Moving records", None));
    waiting.set_style(indicatif::ProgressStyle::default_spinner());
    waiting.enable_steady_tick(Duration::from_millis(200));
    spool::drain(&mut api, None)?;
    let project = api.patient().send(Method::PATCH, &format!("/v1/projects/{}", segment(&name)), &change)?;
    drop(waiting);
    options.report(&project, describe(&project))
}

fn confirm_merge(ends: impl Fn(&Project) -> bool, into: &str, yes: bool) -> Result<()> {
    let Projects { projects } = as_agent()?.get("/v1/projects", &())?;
    projects.iter().find(|project| ends(project)).map_or(Ok(()), |Project { name, records, .. }| {
        let tokens = format!("Tokens held to {name} end, and those held to {into} can read its records.");
        terminal::confirm(&format!("{tokens}\nMerge its {} into {into}, for good?", counted(*records, "record")), yes)
    })
}

fn describe(Project { name, folders, records }: &Project) -> String {
    let place =
        |folder: &String| format!("{folder}{}", if std::path::Path::new(folder).is_dir() { "" } else { " (gone)" });
    let places = Vec::from_iter(folders.iter().map(place)).join(", ");
    format!(
        "{name}: {}, {}",
        counted(*records, "record"),
        if places.is_empty() { "linked to no folder" } else { &places }
    )
}
