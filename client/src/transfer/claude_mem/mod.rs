//! `import claude-mem`. The source is read twice: once to learn its sessions and folders, and once for its records.

mod folders;
mod rows;
mod settings;
mod source;

use super::batches::{self, Batches, Fit};
use crate::commands::{Options, as_admin};
use crate::terminal::{self, remark};
use crate::{claude_files::ClaudeFiles, exclusion::Exclusion, setup::quote};
use anyhow::{Context, Result};
use memward_protocol::{text::counted, transfer::Import};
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
    let settings = crate::hook::parse_json(&std::fs::read(ClaudeFiles::locate().ok()?.settings).ok()?).ok()?;
    let is_on = |(name, on): &(&String, &Value)| name.starts_with("claude-mem@") && **on == true;
    let (plugin, _) = settings["enabledPlugins"].as_object()?.iter().find(is_on)?;
    Some(format!(
        "claude-mem is capturing too, unencrypted, and sessions are given both memories: run `claude plugin disable {}`",
        quote(plugin)
    ))
}

pub fn run(options: &Options, path: Option<PathBuf>, dry_run: bool, yes: bool) -> Result<()> {
    let path = path.or_else(own_folder).context("cannot find claude-mem's folder: name it")?;
    let path = if path.is_dir() { path.join(DATABASE) } else { path };
    let (source, api) = (Source::at(&path)?, as_admin()?);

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
    let (proven, exclusion) = (evidence.proven(), Exclusion::load(&api.home)?);
    reading.finish_and_clear();

    let progress = terminal::progress("Importing", Some(reading.position()));
    let mut batches = Batches::new(api, Import { dry_run, ..Import::default() });
    // Each of claude-mem's projects, with its name here.
    let (mut names, mut damaged, mut excluded) = (BTreeMap::<String, String>::new(), 0_usize, 0_usize);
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
            names.insert(theirs.clone(), folder.map_or(Ok(theirs.clone()), |folder| batches.place(&theirs, folder))?);
        }
        fit.0.project = names.get(&theirs).cloned();
        batches.add(fit)
    })?;
    let done = batches.finish()?;
    progress.finish_and_clear();

    let mut lines = vec![batches::tell(&done, dry_run)];
    lines.extend((damaged > 0).then(|| format!("Skipped {}.", counted(damaged, "damaged row"))));
    lines.extend((excluded > 0).then(|| format!("Left out {} of excluded folders.", counted(excluded, "record"))));
    lines.extend(names.iter().map(|(theirs, ours)| match proven.get(theirs) {
        Some(folder) => format!("  {ours}: {folder}"),
        None => format!("  {ours}: nothing proves its folder. There, run `memward project link {}`", quote(ours)),
    }));
    let projects =
        Vec::from_iter(names.iter().map(|(theirs, ours)| json!({"name": ours, "folder": proven.get(theirs)})));
    let counts = json!({"added": done.added, "skipped": done.skipped, "damaged": damaged, "excluded": excluded, "projects": projects});
    options.report(&counts, lines.join("\n"))?;
    if !dry_run {
        settings::offer(path.parent().filter(|_| matches!(source, Source::Database(_))), yes)?;
        still_capturing().into_iter().for_each(remark);
    }
    Ok(())
}
