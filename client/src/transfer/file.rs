//! `import FILE`: JSON Lines, plain or protected.

use super::backup;
use super::batches::{self, Batches, CheckedRecord};
use super::line::{self, Line};
use crate::connection::{as_admin, spool, troubles};
use crate::options::Options;
use crate::worktree::Workspace;
use crate::{pause, terminal};
use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use memward_config::Home;
use memward_protocol::project::{PERSONAL, Project, Projects};
use memward_protocol::text::counted;
use memward_protocol::transfer::Import;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

const AGE_HEADER: &[u8] = b"age-encryption.org/";
/// At this factor scrypt takes 1 GiB. A file could otherwise ask for any amount.
const MAX_SCRYPT_WORK_FACTOR: u8 = 20;
const MAX_FIELDS_NAMED: usize = 20;

/// `terms` says whether the file is the user's own, and whether to count only.
pub fn run(options: &Options, path: &Path, terms: Import) -> Result<()> {
    let Import { own, dry_run, .. } = terms;
    let (mut input, progress) = open(path, &terms)?;
    let within = options.within(&Workspace::here()?);
    options.warn_of_new_project(&mut as_admin()?)?;
    let mut importer = Importer {
        batches: Batches::new(as_admin()?, Import { within, ..terms }),
        own,
        dry_run,
        into: options.project.clone(),
        present: as_admin()?.projects()?.projects,
        names: HashMap::new(),
        losses: Losses::default(),
    };
    for number in 1.. {
        match line::read(&mut input) {
            Ok(Some(line)) => importer.take(line)?,
            Ok(None) => break,
            Err(cause) => match importer.batches.finish()?.added {
                added @ 1.. if !dry_run => bail!(
                    "line {number}: {cause:#}. {} added before it; importing the file again adds only the rest",
                    counted(added, "record")
                ),
                _ => bail!("line {number}: {cause:#}"),
            },
        }
    }
    let done = importer.batches.finish()?;
    progress.finish_and_clear();
    importer.losses.remark();
    if own && !dry_run {
        finish_restore()?;
    }

    let mut lines = vec![batches::outcome(&done, dry_run)];
    // A dry run places nothing, so a namesake here may not be where a backup's records would go.
    if !(own && dry_run) {
        let Projects { projects } = as_admin()?.projects()?;
        let was_named = |project: &&Project| importer.names.values().any(|name| *name == project.name);
        lines.extend(projects.iter().filter(was_named).map(batches::whereabouts));
    }
    options.report(&done, lines.join("\n"))
}

/// Delivers what waited while there was no database to take it.
fn finish_restore() -> Result<()> {
    let mut api = as_admin()?;
    troubles::forget_fresh_start(&api.home);
    spool::retry_rejected(&api.home);
    spool::drain(&mut api, None).context("the records are restored, but the spool still waits: run `memward flush`")?;
    if pause::is_on(&api.home) {
        terminal::remark("Capture is paused: run `memward resume` to end that.");
    }
    Ok(())
}

/// The file's plain text, and a progress bar that follows the reading.
fn open(path: &Path, terms: &Import) -> Result<(Box<dyn BufRead>, ProgressBar)> {
    let is_piped = path == "-";
    let mut size = None;
    let input: Box<dyn Read> = if is_piped {
        Box::new(io::stdin())
    } else {
        ensure!(!path.is_dir(), "{} is a folder: name a file", path.display());
        size = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
    };
    let progress = terminal::progress("Importing", size);
    let mut input = BufReader::new(progress.wrap_read(input));

    if input.fill_buf()?.starts_with(AGE_HEADER) {
        ensure!(!is_piped, "a protected file needs standard input for its passphrase: give the file's name");
        let passphrase = progress.suspend(|| terminal::ask_secret("Passphrase:"))?;
        return Ok((Box::new(BufReader::new(decrypt(input, passphrase)?)), progress));
    }
    ensure!(
        !terms.own || terminal::has_person() || io::stderr().is_terminal(),
        "only a person may vouch for a plain file, and there is no terminal here: \
         run it in your own, or leave out --own"
    );
    Ok((Box::new(input), progress))
}

fn decrypt(input: impl BufRead, passphrase: String) -> Result<impl Read> {
    let mut identity = age::scrypt::Identity::new(passphrase.into());
    identity.set_max_work_factor(MAX_SCRYPT_WORK_FACTOR);
    let opened = age::Decryptor::new_buffered(input).and_then(|file| file.decrypt([&identity as _].into_iter()));
    opened.map_err(|cause| match cause {
        age::DecryptError::DecryptionFailed => anyhow!("the passphrase is wrong: try again"),
        other => anyhow!("the protected file cannot be opened ({other}): try `age --decrypt` on it"),
    })
}

struct Importer {
    batches: Batches,
    /// Whether the user vouches for the file as their own memory.
    own: bool,
    dry_run: bool,
    /// The project that takes every record, if the user named one.
    into: Option<String>,
    /// The projects that were here before the import.
    present: Vec<Project>,
    /// Each project that the file names, with its name here.
    names: HashMap<String, String>,
    losses: Losses,
}

impl Importer {
    fn take(&mut self, line: Line) -> Result<()> {
        match line {
            Line::Record { checked, unknown_fields } => {
                let room = MAX_FIELDS_NAMED - self.losses.unknown_fields.len();
                self.losses.unknown_fields.extend(unknown_fields.into_iter().take(room));
                self.add(*checked)
            }
            Line::Backup(backup::Line::Project(theirs)) if self.own && self.into.is_none() => self.place(theirs),
            Line::Backup(backup::Line::Fingerprints(fingerprints)) if self.own => self.batches.restore(&fingerprints),
            Line::Backup(backup::Line::Pause { began, ended }) if self.own && !self.dry_run => {
                pause::restore(&Home::locate()?, began, ended)
            }
            Line::Blank | Line::Backup(_) => Ok(()),
        }
    }

    fn add(&mut self, mut checked: CheckedRecord) -> Result<()> {
        let record = &mut checked.record;
        if !self.own && self.into.is_none() && record.project.as_deref() == Some(PERSONAL) {
            self.losses.personal_notes += 1;
            return Ok(());
        }
        if !self.own && (record.standing.pinned || record.standing.approved) {
            self.losses.pinned_or_approved += 1;
        }
        if let Some(theirs) = self.into.clone().or(record.project.take()) {
            let ours = self.names.entry(theirs.clone()).or_insert(theirs);
            record.project = Some(ours.clone());
        }
        self.batches.add(checked)
    }

    /// Settles where a backup's project goes, unless that is left to its name. Two repositories can share a name, so a
    /// project that had a folder never joins one that has only other folders.
    fn place(&mut self, Project { name, folders, records, .. }: Project) -> Result<()> {
        let exists = |folder: &&String| Path::new(folder).is_dir();
        let is_linked = |folder: &&String| self.present.iter().any(|project| project.folders.contains(folder));
        let folder = folders.iter().find(exists).or_else(|| folders.iter().find(is_linked));
        let goes_by_name = folders.is_empty() && self.present.iter().any(|project| project.name == name);
        if folder.is_none() && (records == 0 || goes_by_name) {
            return Ok(());
        }
        let source = format!("backup {}", folders.iter().min().map_or("", String::as_str));
        let ours = self.batches.place(&name, folder, Some(&source))?;
        self.names.insert(name, ours.name);
        Ok(())
    }
}

/// What the file held and the import left out.
#[derive(Default)]
struct Losses {
    /// How many records lost a pin or an approval.
    pinned_or_approved: usize,
    personal_notes: usize,
    unknown_fields: BTreeSet<String>,
}

impl Losses {
    fn remark(self) {
        if self.pinned_or_approved > 0 {
            terminal::remark(format_args!(
                "The pins and approvals of {} are left out. If the file is your own, import it with --own.",
                counted(self.pinned_or_approved, "record")
            ));
        }
        if self.personal_notes > 0 {
            terminal::remark(format_args!(
                "Left out: {}. If the file is your own, import it with --own.",
                counted(self.personal_notes, "personal note")
            ));
        }
        if !self.unknown_fields.is_empty() {
            terminal::remark(format_args!(
                "These fields are unknown, and are ignored: {}. A record's text goes in `narrative` or `facts`.",
                Vec::from_iter(self.unknown_fields).join(", ")
            ));
        }
    }
}
