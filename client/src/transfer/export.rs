//! `export`.

use super::{backup, markdown};
use crate::connection::{Api, as_admin, spool};
use crate::options::{Filters, Options};
use crate::terminal;
use crate::worktree::{self, Workspace};
use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use memward_protocol::transfer::Cursor;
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
    /// Write this file, with mode 600, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Either has your prompts too, unless --kind leaves them out. The conversation needs --kind passage, or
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
    format: Format,
    is_backup: bool,
    /// It has everything, the conversation included.
    is_whole: bool,
    shows_progress: bool,
}

pub fn run(options: &Options, Arguments { output, format, protect, dry_run, filters }: Arguments) -> Result<()> {
    let mut filters = filters.into_search();
    // Whoever takes everything wants the conversation too. Any other export is for sharing, and must ask for it.
    let is_whole = options.all_projects && format == Format::Jsonl && json!(filters) == json!(Search::default());
    if is_whole {
        filters.kind = Some(Kind::NAMES.join(","));
    }
    let mut job = Job {
        within: options.within(&Workspace::here()?),
        filters,
        api: as_admin()?,
        format,
        is_backup: protect && options.all_projects && format == Format::Jsonl,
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
            let page = self.api.patient().export(&self.within, &self.filters, &cursor)?;
            progress.inc(page.records.len() as u64);
            for record in page.records {
                match self.format {
                    Format::Jsonl if self.is_whole && record.content.kind == Kind::Passage => {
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
