//! `export`.

use super::{backup, markdown};
use crate::api::Api;
use crate::connection::as_admin;
use crate::options::{Filters, Options};
use crate::{spool, terminal, workspace::Workspace};
use anyhow::{Context, Result, ensure};

use memward_protocol::transfer::{Cursor, ExportPage};
use memward_protocol::{limits, record::Within, search::Search, text::counted};
use serde_json::json;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// scrypt's cost, as in `age` itself: 256 MiB and about a second. It is fixed so that a slower machine can restore.
const WORK: u8 = 18;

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
    /// Either has your prompts too, unless --kind leaves them out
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
}

pub fn run(options: &Options, Arguments { output, format, protect, dry_run, filters }: Arguments) -> Result<()> {
    let (within, filters) = (options.within(&Workspace::here()?), filters.into_search());
    let job = Job {
        api: as_admin()?,
        within,
        filters,
        format,
        is_backup: protect && options.all_projects && format == Format::Jsonl,
    };
    let told = |verb: &str, records: u64| {
        options.report(&json!({"records": records}), format_args!("{verb} {}.", counted(records, "record")))
    };
    if dry_run {
        return told("Would export", job.write(io::sink(), true)?);
    }
    let on_screen = output.is_none() && io::stdout().is_terminal();
    ensure!(!(protect && on_screen), "a protected export is not text: add --output FILE");
    let passphrase = protect.then(|| terminal::ask_new_passphrase("Passphrase for the file:")).transpose()?;
    ensure!(
        passphrase.as_ref().is_none_or(|passphrase| passphrase.chars().count() >= limits::SHORTEST_PASSPHRASE),
        "a passphrase needs at least {} characters: several unrelated words are best",
        limits::SHORTEST_PASSPHRASE
    );
    let Some(path) = output.filter(|path| path != "-") else {
        let records = job.write_sealed(io::stdout().lock(), passphrase, !on_screen)?;
        if !on_screen && io::stderr().is_terminal() {
            terminal::remark(format_args!("Exported {}.", counted(records, "record")));
        }
        return Ok(());
    };
    // An export that fails must not take the place of the last good backup.
    let (path, failed) =
        (crate::workspace::resolve(&std::path::absolute(&path)?), || format!("cannot write {}", path.display()));
    ensure!(!path.exists() || path.is_file(), "{}: it is not a plain file, so name one", failed());
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("/"))).with_context(failed)?;
    let records = job.write_sealed(draft.as_file(), passphrase, true)?;
    draft.as_file().sync_all().and_then(|()| Ok(draft.persist(&path)?)).with_context(failed)?;
    told("Exported", records)
}

impl Job {
    fn write_sealed(self, out: impl Write, passphrase: Option<String>, with_progress: bool) -> Result<u64> {
        let Some(passphrase) = passphrase else { return self.write(out, with_progress) };
        let mut recipient = age::scrypt::Recipient::new(passphrase.into());
        recipient.set_work_factor(WORK);
        let mut sealed = age::Encryptor::with_recipients([&recipient as _].into_iter())?.wrap_output(out)?;
        let records = self.write(&mut sealed, with_progress)?;
        sealed.finish()?.flush()?;
        Ok(records)
    }

    fn write(mut self, out: impl Write, with_progress: bool) -> Result<u64> {
        if let Err(fault) = spool::drain(&mut self.api, None) {
            terminal::remark(format_args!("What waits in the spool is left out: {fault:#}"));
        }
        let progress =
            if with_progress { terminal::progress("Exporting", None) } else { indicatif::ProgressBar::hidden() };
        let (mut out, mut after) = (BufWriter::new(out), None);
        if self.is_backup {
            backup::write_preface(&mut self.api, &mut out)?;
        }
        if self.format == Format::Markdown {
            writeln!(out, "{}", markdown::HEADING)?;
        }
        loop {
            let page: ExportPage =
                self.api.patient().get("/v1/export", &(&self.within, &self.filters, Cursor { after }))?;
            progress.inc(page.records.len() as u64);
            for record in page.records {
                match self.format {
                    Format::Jsonl => writeln!(out, "{}", terminal::json_line(&record)?)?,
                    Format::Markdown => write!(out, "{}", markdown::section(&record))?,
                }
            }
            after = page.next;
            if after.is_none() {
                out.flush()?;
                return Ok(progress.position());
            }
        }
    }
}
