//! `export`.

use super::{backup, markdown};
use crate::connection::{Api, as_admin, spool};
use crate::options::{Filters, Options, parse_id, with_commas};
use crate::terminal;
use crate::worktree::{self, HomePaths, Workspace};
use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use memward_protocol::transfer::{Choice, Cursor};
use memward_protocol::{
    limits,
    record::{Kind, Within},
    search::Search,
    text::counted,
};
use serde_json::json;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// scrypt's cost, as in `age` itself: 256 MiB and about a second. It is fixed so that a slower machine can restore.
const SCRYPT_WORK_FACTOR: u8 = 18;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A record on each line, for `import`
    Jsonl,
    /// For reading
    Markdown,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these records, for sharing
    #[arg(value_name = "ID", value_parser = parse_id, conflicts_with = "pinned")]
    ids: Vec<i64>,
    /// Only the pinned records, for sharing
    #[arg(long)]
    pinned: bool,
    /// Keep your prompts and home paths in what is for sharing: ids, --pinned and Markdown
    #[arg(long)]
    verbatim: bool,
    /// Write this file, with mode 600, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// JSON Lines have your prompts too, unless records are chosen. The conversation needs --kind passage, or
    /// --all-projects with no filter
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// Encrypt it with a passphrase, in the age format. With --all-projects this is the backup
    #[arg(long)]
    protect: bool,
    /// Only count
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    filters: Filters,
}

struct Job {
    api: Api,
    within: Within,
    filters: Search,
    choice: Choice,
    /// What is taken out of an export for sharing.
    home_paths: Option<HomePaths>,
    format: Format,
    is_backup: bool,
    /// It has everything, the conversation included.
    is_whole: bool,
    shows_progress: bool,
}

pub fn run(options: &Options, arguments: Arguments) -> Result<()> {
    let Arguments { ids, pinned, verbatim, output, format, protect, dry_run, filters } = arguments;
    let here = Workspace::here()?;
    let is_chosen = pinned || !ids.is_empty();
    // Programs read the other exports and move memory with them, so those stay word for word.
    let shared = (is_chosen || format == Format::Markdown) && !verbatim;
    let takes_all = options.all_projects && format == Format::Jsonl && !is_chosen;
    let mut filters = filters.into_search();
    // Whoever takes everything wants the conversation too. Any other export is for sharing, and must ask for it.
    let is_whole = takes_all && json!(filters) == json!(Search::default());
    if is_whole {
        filters.kind = Some(Kind::NAMES.join(","));
    }
    let mut job = Job {
        // An id names its record from any folder.
        within: if ids.is_empty() || options.project.is_some() { options.within(&here) } else { Within::default() },
        filters,
        choice: Choice { ids: with_commas(&ids), pinned, shared },
        home_paths: shared.then(|| HomePaths::of(&here)),
        api: as_admin()?,
        format,
        is_backup: protect && takes_all,
        is_whole,
        shows_progress: true,
    };
    let report = |verb: &str, records: u64| {
        options.report(&json!({"records": records}), format_args!("{verb} {}.", counted(records, "record")))
    };
    if dry_run {
        return report("Would export", job.write(io::sink())?);
    }
    let on_screen = output.is_none() && io::stdout().is_terminal();
    ensure!(!(protect && on_screen), "a protected export is not text: add --output FILE");
    let passphrase = if protect { Some(ask_passphrase()?) } else { None };
    if let Some(path) = output.filter(|path| path != "-") {
        return report("Exported", job.write_file(&path, passphrase)?);
    }
    job.shows_progress = !on_screen;
    let records = job.write_protected(io::stdout().lock(), passphrase)?;
    if !on_screen && io::stderr().is_terminal() {
        terminal::remark(format_args!("Exported {}.", counted(records, "record")));
    }
    Ok(())
}

fn ask_passphrase() -> Result<String> {
    let passphrase = terminal::ask_new_passphrase("Passphrase for the file:")?;
    ensure!(
        passphrase.chars().count() >= limits::SHORTEST_PASSPHRASE,
        "a passphrase needs at least {} characters: several unrelated words are best",
        limits::SHORTEST_PASSPHRASE
    );
    Ok(passphrase)
}

/// Each of these methods returns the number of records that it wrote.
impl Job {
    /// Writes a draft first, since an export that fails must not take the place of the last good backup.
    fn write_file(self, path: &Path, passphrase: Option<String>) -> Result<u64> {
        let path = worktree::resolve(&std::path::absolute(path)?);
        let failed = || format!("cannot write {}", path.display());
        ensure!(!path.exists() || path.is_file(), "{}: it is not a plain file, so name one", failed());
        let folder = path.parent().unwrap_or(Path::new("/"));
        let draft = tempfile::NamedTempFile::new_in(folder).with_context(failed)?;
        let records = self.write_protected(draft.as_file(), passphrase)?;
        draft.as_file().sync_all().with_context(failed)?;
        draft.persist(&path).map_err(io::Error::from).with_context(failed)?;
        Ok(records)
    }

    /// Encrypts the export if there is a passphrase.
    fn write_protected(self, out: impl Write, passphrase: Option<String>) -> Result<u64> {
        let Some(passphrase) = passphrase else { return self.write(out) };
        let mut recipient = age::scrypt::Recipient::new(passphrase.into());
        recipient.set_work_factor(SCRYPT_WORK_FACTOR);
        let mut sealed = age::Encryptor::with_recipients([&recipient as _].into_iter())?.wrap_output(out)?;
        let records = self.write(&mut sealed)?;
        sealed.finish()?.flush()?;
        Ok(records)
    }

    fn write(mut self, out: impl Write) -> Result<u64> {
        if let Err(fault) = spool::drain(&mut self.api, None) {
            terminal::remark(format_args!("What waits in the spool is left out: {fault:#}"));
        }
        let progress = if self.shows_progress { terminal::progress("Exporting", None) } else { ProgressBar::hidden() };
        let mut out = BufWriter::new(out);
        if self.is_backup {
            backup::write_preface(&mut self.api, &mut out)?;
        }
        if self.format == Format::Markdown {
            writeln!(out, "{}", markdown::HEADING)?;
        }
        let mut cursor = Cursor { after: None };
        loop {
            let page = self.api.patient().export(&self.within, &self.filters, &self.choice, &cursor)?;
            progress.inc(page.records.len() as u64);
            for mut record in page.records {
                if let Some(home_paths) = &self.home_paths {
                    home_paths.remove_from(&mut record.content);
                }
                let is_repeated = record.uid.as_ref().is_some_and(|uid| page.repeated.contains(uid));
                match self.format {
                    Format::Jsonl if self.is_whole && is_repeated => {
                        let line = terminal::json_line(&record)?;
                        writeln!(out, "{}", line.replacen('{', backup::CONVERSATION_MARK, 1))?;
                    }
                    Format::Jsonl => writeln!(out, "{}", terminal::json_line(&record)?)?,
                    Format::Markdown => write!(out, "{}", markdown::section(&record))?,
                }
            }
            if page.next.is_none() {
                break;
            }
            cursor.after = page.next;
        }
        out.flush()?;
        Ok(progress.position())
    }
}
