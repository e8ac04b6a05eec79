//! `import claude-mem`. The source is read twice: once to learn its sessions and folders, and once for its records.

mod folders;
mod rows;
mod settings;
mod source;

use super::batches::{self, Batches, CheckedRecord};
use crate::connection::as_admin;
use crate::options::Options;
use crate::terminal::{self, remark};
use crate::worktree::{self, Exclusion};
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use memward_agents::claude_code::ClaudeFiles;
use memward_agents::shell::quote;
use memward_config::Home;
use memward_protocol::{project::Project, text::counted, transfer::Import};
use rows::{Sessions, Table};
use serde_json::{Value, json};
use source::Source;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

const DATABASE: &str = "claude-mem.db";

fn own_folder() -> Option<PathBuf> {
    let named = std::env::var_os("CLAUDE_MEM_DATA_DIR").filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".claude-mem")))
}

/// claude-mem's database, if this user has one.
pub fn installed() -> Option<PathBuf> {
    Some(own_folder()?.join(DATABASE)).filter(|database| database.is_file())
}

/// What to say while claude-mem's plugin is switched on.
pub fn still_capturing() -> Option<String> {
    let settings = memward_agents::json::parse(&std::fs::read(ClaudeFiles::locate().ok()?.settings).ok()?)?;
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

    let survey = Survey::of(&source)?;
    if !dry_run {
        // The settings come first, so that the folders that claude-mem excluded are excluded from the import too.
        settings::offer(path.parent().filter(|folder| holds_settings(folder, &path)), yes)?;
    }
    let mut importer = Importer {
        exclusion: Exclusion::load(&Home::locate()?)?,
        progress: terminal::progress("Importing", Some(survey.rows)),
        batches: Batches::new(as_admin()?, Import { dry_run, from_claude_mem: true, ..Import::default() }),
        survey,
        projects: BTreeMap::new(),
        damaged: 0,
        excluded: 0,
    };
    source.each(&mut |table, row| importer.take(table, row))?;
    importer.finish(options, dry_run)?;
    if !dry_run && let Some(warning) = still_capturing() {
        remark(warning);
    }
    Ok(())
}

/// What the first reading learns.
struct Survey {
    rows: u64,
    sessions: Sessions,
    /// The folder of each of claude-mem's projects, where that is certain.
    folders: HashMap<String, String>,
}

impl Survey {
    fn of(source: &Source) -> Result<Self> {
        let mut sessions = Sessions::default();
        let mut evidence = folders::Evidence::default();
        let progress = terminal::progress("Reading", None);
        source.each(&mut |table, row| {
            progress.inc(1);
            match row {
                Ok(row) if table == Table::Sessions => sessions.add(&row),
                Ok(row) => evidence.weigh_paths(&row),
                // The second reading reports the damage.
                Err(_) => {}
            }
            Ok(())
        })?;
        evidence.weigh_transcripts(&sessions);
        Ok(Self { rows: progress.position(), sessions, folders: evidence.proven() })
    }
}

/// The second reading.
struct Importer {
    survey: Survey,
    exclusion: Exclusion,
    progress: ProgressBar,
    batches: Batches,
    /// Each of claude-mem's projects, with its project here.
    projects: BTreeMap<String, Project>,
    damaged: usize,
    excluded: usize,
}

impl Importer {
    fn take(&mut self, table: Table, row: Result<Value>) -> Result<()> {
        self.progress.inc(1);
        let which = row.as_ref().map_or(String::new(), |row| format!(" row {}", row["id"]));
        match self.check(table, row) {
            Ok(Some(checked)) => self.add(checked),
            Ok(None) => Ok(()),
            Err(cause) => {
                self.damaged += 1;
                self.progress.suspend(|| remark(format_args!("Skipped {table}{which}: {cause:#}")));
                Ok(())
            }
        }
    }

    fn check(&self, table: Table, row: Result<Value>) -> Result<Option<CheckedRecord>> {
        let record = rows::record(table, &row?, &self.survey.sessions)?;
        record.map(CheckedRecord::new).transpose()
    }

    fn add(&mut self, mut checked: CheckedRecord) -> Result<()> {
        let theirs = checked.record.project.take().unwrap_or_default();
        let folder = self.survey.folders.get(&theirs);
        if folder.is_some_and(|folder| self.exclusion.covers(Path::new(folder))) {
            self.excluded += 1;
            return Ok(());
        }
        if !self.projects.contains_key(&theirs) {
            let ours = self.batches.place(&theirs, folder, Some("claude-mem"))?;
            self.projects.insert(theirs.clone(), ours);
        }
        checked.record.project = Some(self.projects[&theirs].name.clone());
        self.batches.add(checked)
    }

    /// Sends the last batch, and reports the whole import.
    fn finish(self, options: &Options, dry_run: bool) -> Result<()> {
        let Self { batches, progress, projects, damaged, excluded, .. } = self;
        let done = batches.finish()?;
        progress.finish_and_clear();

        let mut lines = vec![batches::outcome(&done, dry_run)];
        if damaged > 0 {
            lines.push(format!("Damage was met {}; what is named above is missing.", counted(damaged, "time")));
        }
        if excluded > 0 {
            lines.push(format!("Left out {} of excluded folders.", counted(excluded, "record")));
        }
        lines.extend(projects.values().map(batches::whereabouts));

        let mut counts = json!(done);
        counts["damaged"] = damaged.into();
        counts["excluded"] = excluded.into();
        counts["projects"] =
            projects.values().map(|project| json!({"name": project.name, "folders": project.folders})).collect();
        options.report(&counts, lines.join("\n"))
    }
}

/// Whether the files beside `source` are claude-mem's. A copy of the database in a repository
/// would otherwise have that project's `.env` read as settings.
fn holds_settings(folder: &Path, source: &Path) -> bool {
    let in_repository = || worktree::resolve(folder).ancestors().any(|above| above.join(".git").exists());
    source.ends_with(DATABASE) && (Some(folder) == own_folder().as_deref() || !in_repository())
}
