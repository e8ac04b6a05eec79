//! `import claude-mem`. The source is read twice: once to learn its sessions and folders, and once for its records.

mod folders;
mod rows;
mod settings;
mod source;

use super::batches::{self, Batches, Fit};
use crate::connection::as_admin;
use crate::options::Options;
use crate::terminal::{self, remark};
use crate::{claude_files::ClaudeFiles, exclusion::Exclusion, shell::quote, workspace};
use anyhow::{Context, Result};
use memward_config::Home;
use memward_protocol::{project::Project, text::counted, transfer::Import};
use rows::{Sessions, Table};
use serde_json::{Value, json};
use source::Source;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const DATABASE: &str = "claude-mem.db";

fn own_folder() -> Option<PathBuf> {
    let named = std::env::var_os("CLAUDE_MEM_DATA_DIR").filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".claude-mem")))
}

/// Its database, if this user has one.
pub fn installed() -> Option<PathBuf> {
    Some(own_folder()?.join(DATABASE)).filter(|database| database.is_file())
}

/// What to say while its plugin is switched on.
pub fn still_capturing() -> Option<String> {
    let settings = crate::agent_json::parse(&std::fs::read(ClaudeFiles::locate().ok()?.settings).ok()?)?;
    let is_on = |(name, on): &(&String, &Value)| name.starts_with("claude-mem@") && **on == true;
    let (plugin, _) = settings["enabledPlugins"].as_object()?.iter().find(is_on)?;
    Some(format!(
        "claude-mem is capturing too, unencrypted, and sessions are given both memories: run `claude plugin disable {}`",
        quote(plugin)
    ))
}

pub fn run(options: &Options, path: Option<PathBuf>, dry_run: bool, yes: bool) -> Result<()> {
    let path = path.or_else(own_folder).context("cannot find claude-mem's folder: name it")?;
    let path = std::path::absolute(if path.is_dir() { path.join(DATABASE) } else { path })?;
    let source = Source::at(&path)?;

    let (mut sessions, mut evidence) = (Sessions::default(), folders::Evidence::default());
    let reading = terminal::progress("Reading", None);
    source.each(&mut |table, row| {
        reading.inc(1);
        match (table, row) {
            (Table::Sessions, Ok(row)) => sessions.add(&row),
            (_, Ok(row)) => evidence.weigh_paths(&row),
            (_, Err(_)) => {}
        }
        Ok(())
    })?;
    evidence.weigh_transcripts(&sessions);
    reading.finish_and_clear();
    if !dry_run {
        // First, so that the folders that it excluded are excluded from the import too.
        settings::offer(path.parent().filter(|folder| holds_settings(folder, &path)), yes)?;
    }
    let (proven, exclusion) = (evidence.proven(), Exclusion::load(&Home::locate()?)?);

    let progress = terminal::progress("Importing", Some(reading.position()));
    let mut batches = Batches::new(as_admin()?, Import { dry_run, ..Import::default() });
    // Each of claude-mem's projects, with its project here.
    let (mut names, mut damaged, mut excluded) = (BTreeMap::<String, Project>::new(), 0_usize, 0_usize);
    source.each(&mut |table, row| {
        progress.inc(1);
        let id = row.as_ref().map_or(String::new(), |row| format!(" row {}", row["id"]));
        let record = row.and_then(|row| rows::record(table, &row, &sessions));
        let mut fit = match record.and_then(|record| record.map(Fit::new).transpose()) {
            Ok(Some(fit)) => fit,
            Ok(None) => return Ok(()),
            Err(cause) => {
                damaged += 1;
                progress.suspend(|| remark(format_args!("Skipped {table}{id}: {cause:#}")));
                return Ok(());
            }
        };
        let theirs = fit.0.project.take().unwrap_or_default();
        let folder = proven.get(&theirs);
        if folder.is_some_and(|folder| exclusion.covers(Path::new(folder))) {
            excluded += 1;
            return Ok(());
        }
        if !names.contains_key(&theirs) {
            names.insert(theirs.clone(), batches.place(&theirs, folder, Some("claude-mem"))?);
        }
        fit.0.project = names.get(&theirs).map(|project| project.name.clone());
        batches.add(fit)
    })?;
    let done = batches.finish()?;
    progress.finish_and_clear();

    let mut lines = vec![batches::tell(&done, dry_run)];
    lines.extend(
        (damaged > 0).then(|| format!("Damage was met {}; what is named above is missing.", counted(damaged, "time"))),
    );
    lines.extend((excluded > 0).then(|| format!("Left out {} of excluded folders.", counted(excluded, "record"))));
    lines.extend(names.values().map(batches::whereabouts));
    let projects =
        Vec::from_iter(names.values().map(|project| json!({"name": project.name, "folders": project.folders})));
    let mut counts = json!(done);
    (counts["damaged"], counts["excluded"], counts["projects"]) = (damaged.into(), excluded.into(), projects.into());
    options.report(&counts, lines.join("\n"))?;
    still_capturing().into_iter().filter(|_| !dry_run).for_each(remark);
    Ok(())
}

/// A copy of the database in a repository would otherwise have that project's `.env` read as settings.
fn holds_settings(folder: &Path, source: &Path) -> bool {
    let in_repository = || workspace::resolve(folder).ancestors().any(|above| above.join(".git").exists());
    source.ends_with(DATABASE) && (Some(folder) == own_folder().as_deref() || !in_repository())
}
