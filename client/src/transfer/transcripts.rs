//! `import transcripts`: the sessions on disk go the way of hooks' events, with their own times.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp};
use memward_agents::claude_code::replay::{Firing, Replay};
use memward_agents::claude_code::{ClaudeCode, ClaudeFiles, replay, transcript};
use memward_agents::json::{self, Line};
use memward_protocol::compression::Provider;
use memward_protocol::event::{Delivery, Event, Past};
use memward_protocol::{fingerprint, limits, text::counted};
use serde::Serialize;

use crate::connection::{Api, as_agent, spool};
use crate::options::Options;
use crate::worktree::{Exclusion, open_regular};
use crate::{hook, pause, terminal};

const EVENTS_PER_DELIVERY: usize = 200;
const BYTES_PER_DELIVERY: usize = limits::REQUEST_BYTES * 9 / 10;

#[derive(Default, Serialize)]
struct Counts {
    transcripts: usize,
    added: usize,
    /// Events that were captured already, forgotten, or skipped by a setting.
    skipped: usize,
    /// Lines that are not JSON.
    damaged: usize,
}

struct Importer {
    api: Api,
    exclusion: Exclusion,
    pauses: Vec<Range<Timestamp>>,
    progress: ProgressBar,
    /// The events that have not been sent yet, and their size as JSON.
    delivery: Delivery,
    delivery_bytes: usize,
    /// The lines read so far. A forked or resumed session starts with a copy of its parent's.
    seen: HashSet<[u8; 16]>,
    counts: Counts,
}

/// What the events of one transcript share.
struct Session {
    launch: Option<PathBuf>,
    last_event_at: Timestamp,
}

pub fn run(options: &Options, path: Option<PathBuf>, dry_run: bool, compress: bool) -> Result<()> {
    let path = match path {
        Some(path) => path,
        None => ClaudeFiles::locate()?.projects(),
    };
    let mut files = transcript::find(&path);
    ensure!(!files.is_empty(), "there is no transcript at {}: name a .jsonl file, or a folder of them", path.display());
    transcript::sort(&mut files);

    let counts = import(&files, Past { compress, dry_run })?;
    ensure!(
        counts.transcripts > 0 || path.is_dir(),
        "{} is not a transcript of Claude Code: no line names a folder",
        path.display()
    );
    let verb = super::verb(dry_run);
    let events = counted(counts.added, "event");
    let transcripts = counted(counts.transcripts, "transcript");
    let skipped = counts.skipped;
    let next = if compress && !dry_run { " `memward flush` waits for the model." } else { "" };
    options.report(
        &counts,
        format_args!("{verb} {events} from {transcripts}; {skipped} already captured or skipped.{next}"),
    )
}

fn import(files: &[PathBuf], past: Past) -> Result<Counts> {
    let mut api = as_agent()?;
    let has_provider = api.status()?.compression.provider != Provider::Offline;
    ensure!(
        has_provider || !past.compress,
        "no model provider is enabled: run `memward setup --provider P`, or leave out --compress"
    );
    // What the hooks captured must be known before anything is skipped on that account.
    spool::drain(&mut api, None)?;
    api.patient();
    let total_bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
    let mut importer = Importer {
        exclusion: Exclusion::load(&api.home)?,
        pauses: pause::all(&api.home)?,
        api,
        progress: terminal::progress("Importing", Some(total_bytes)),
        delivery: Delivery { past: Some(past), ..Delivery::default() },
        delivery_bytes: 0,
        seen: HashSet::new(),
        counts: Counts::default(),
    };
    for file in files {
        importer.read(file)?;
    }
    importer.send()?;
    importer.progress.finish_and_clear();
    Ok(importer.counts)
}

impl Importer {
    fn read(&mut self, path: &Path) -> Result<()> {
        let Some(file) = open_regular(path) else {
            self.warn(format!("{} cannot be read, and is skipped", path.display()));
            return Ok(());
        };
        let written = file.metadata()?.modified()?.try_into().unwrap_or_default();
        let mut replay = Replay::new(&path.file_stem().unwrap_or_default().to_string_lossy(), written);
        let mut session =
            Session { launch: transcript::session_launch_folder(path), last_event_at: Timestamp::UNIX_EPOCH };
        if session.launch.is_some() {
            self.counts.transcripts += 1;
        }
        for Line { number, value } in json::lines(self.progress.wrap_read(file)) {
            let Some(line) = value else {
                self.counts.damaged += 1;
                self.warn(format!("{}, line {number}: it is not whole JSON, and is skipped", path.display()));
                continue;
            };
            if replay::matters(&line) && replay::line_id(&line).is_none_or(|id| self.seen.insert(fingerprint(&[id]))) {
                self.replay(&mut session, replay.take(&line))?;
            }
        }
        self.replay(&mut session, replay.finish())
    }

    fn warn(&self, warning: String) {
        self.progress.suspend(|| terminal::remark(warning));
    }

    fn replay(&mut self, session: &mut Session, firings: Vec<Firing>) -> Result<()> {
        let Some(launch) = &session.launch else { return Ok(()) };
        for mut firing in firings {
            // Only its time places an event, so the times must rise as the lines do.
            let earliest = session.last_event_at + SignedDuration::from_micros(1);
            session.last_event_at = firing.at.min(Timestamp::now()).max(earliest);
            if self.pauses.iter().any(|pause| pause.contains(&firing.at)) {
                continue;
            }
            let Some(report) = firing.report(launch) else { continue };
            let Some(event) = hook::past_event(&ClaudeCode, report, &self.exclusion) else { continue };
            let branch = firing.branch.filter(|name| name.len() <= limits::LABEL_BYTES);
            self.add(Event { at: session.last_event_at, branch, ..event })?;
        }
        Ok(())
    }

    fn add(&mut self, event: Event) -> Result<()> {
        let bytes = serde_json::to_vec(&event)?.len() + ",".len();
        if self.delivery_bytes + bytes > BYTES_PER_DELIVERY || self.delivery.events.len() == EVENTS_PER_DELIVERY {
            self.send()?;
        }
        self.delivery_bytes += bytes;
        self.delivery.events.push(event);
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let stored = self.api.deliver(&self.delivery)?.stored;
        self.counts.added += stored;
        self.counts.skipped += self.delivery.events.len() - stored;
        self.delivery.events.clear();
        self.delivery_bytes = 0;
        Ok(())
    }
}
