//! `import transcripts`: the sessions on disk go the way of hooks' events, with their own times.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp};
use memward_agents::claude_code::branches::Branches;
use memward_agents::claude_code::replay::Replay;
use memward_agents::claude_code::transcript::Session;
use memward_agents::claude_code::{ClaudeCode, ClaudeFiles, replay, transcript};
use memward_agents::json::{self, Line};
use memward_agents::transcript::{Entry, Reader};
use memward_protocol::compression::{Estimate, Provider};
use memward_protocol::event::{Action, Delivery, Event, Past};
use memward_protocol::{limits, text::counted};
use serde::Serialize;

use super::cost::Cost;
use crate::connection::{Api, as_agent, spool};
use crate::options::Options;
use crate::worktree::{Exclusion, open_regular};
use crate::{hook, pause, terminal, worker};

const EVENTS_PER_DELIVERY: usize = 200;
const BYTES_PER_DELIVERY: usize = limits::REQUEST_BYTES * 9 / 10;
/// How many files are named for each reason for giving nothing.
const FILES_NAMED: usize = 3;

#[derive(Default, Serialize)]
struct Counts {
    transcripts: usize,
    added: usize,
    /// Events that were captured already, forgotten, or skipped by a setting.
    skipped: usize,
    /// Lines that are not JSON.
    damaged: usize,
    #[serde(skip)]
    estimate: Estimate,
    /// What compressing them takes, with `--compress`.
    #[serde(skip_serializing_if = "Option::is_none")]
    compression: Option<Cost>,
}

struct Importer {
    api: Api,
    exclusion: Exclusion,
    pauses: Vec<Range<Timestamp>>,
    progress: ProgressBar,
    pass: Pass,
    /// The events that have not been sent yet, and their size as JSON.
    delivery: Delivery,
    delivery_bytes: usize,
    /// The lines read so far. A forked or resumed session starts with a copy of its parent's.
    seen: HashSet<[u8; 16]>,
    counts: Counts,
    /// The files that gave no event, by the reason.
    barren: BTreeMap<Barren, Vec<PathBuf>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// It only finds the cost. The import that follows tells of damaged and empty files.
    Estimate,
    Import,
}

/// Why a file gave no event. Of several reasons the last one is told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Barren {
    Unreadable,
    UnknownFormat,
    NoConversation,
    Copied,
    Paused,
    Excluded,
}

impl Barren {
    fn reason(self) -> &'static str {
        match self {
            Self::Unreadable => "it cannot be read",
            Self::UnknownFormat => "no line names a folder, so it is empty or not a transcript of Claude Code",
            Self::NoConversation => "it holds no prompt, answer or call",
            Self::Copied => "it only repeats another transcript",
            Self::Paused => "it was written during a pause",
            Self::Excluded => "its folder is excluded by `capture.exclude`",
        }
    }
}

pub fn run(options: &Options, path: Option<PathBuf>, dry_run: bool, compress: bool) -> Result<()> {
    let path = match path {
        Some(path) => path,
        None => ClaudeFiles::locate()?.projects(),
    };
    let files = transcript::find(&path);
    ensure!(!files.is_empty(), "there is no transcript at {}: name a .jsonl file, or a folder of them", path.display());

    let counts = if compress {
        import_and_compress(options, files, dry_run)?
    } else {
        import(files, Past { compress, dry_run }, Pass::Import)?
    };
    ensure!(
        counts.transcripts > 0 || path.is_dir(),
        "{} is not a transcript of Claude Code: no line names a folder",
        path.display()
    );
    let verb = super::verb(dry_run);
    let events = counted(counts.added, "event");
    let transcripts = counted(counts.transcripts, "transcript");
    let skipped = counts.skipped;
    let next = if compress && !dry_run && counts.added > 0 {
        " The model works through them in the background: `memward status` shows how far it is."
    } else {
        ""
    };
    options.report(
        &counts,
        format_args!("{verb} {events} from {transcripts}; {skipped} already captured or skipped.{next}"),
    )
}

/// Says what the model will cost before anything is stored or sent.
fn import_and_compress(options: &Options, files: Vec<PathBuf>, dry_run: bool) -> Result<Counts> {
    let compression = as_agent()?.status()?.compression;
    ensure!(
        compression.provider != Provider::Offline,
        "no model provider is enabled: run `memward setup --provider P`, or leave out --compress"
    );
    let pass = if dry_run { Pass::Import } else { Pass::Estimate };
    let mut counts = import(files.clone(), Past { compress: true, dry_run: true }, pass)?;
    let cost = Cost::of(counts.estimate, compression.daily_tokens);
    if options.json {
        terminal::remark(cost);
    } else {
        terminal::say(cost)?;
    }
    if !dry_run {
        if terminal::has_person() && counts.estimate.requests > 0 {
            terminal::confirm(&format!("Import them, and send them to {}?", compression.provider), false)?;
        }
        counts = import(files, Past { compress: true, dry_run: false }, Pass::Import)?;
        if compression.provider == Provider::Claude {
            worker::start_for_all()?;
        }
    }
    Ok(Counts { compression: Some(cost), ..counts })
}

fn import(files: Vec<PathBuf>, past: Past, pass: Pass) -> Result<Counts> {
    let mut api = as_agent()?;
    // The status is asked first and without patience, so that a frozen daemon is reported rather than waited for.
    api.status()?;
    // What the hooks captured must be known before anything is skipped on that account.
    spool::drain(&mut api, None)?;
    api.patient();
    let total_bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
    let mut importer = Importer {
        exclusion: Exclusion::load(&api.home)?,
        pauses: pause::all(&api.home)?,
        api,
        progress: terminal::progress(
            if pass == Pass::Estimate { "Estimating" } else { "Importing" },
            Some(total_bytes),
        ),
        pass,
        delivery: Delivery { past: Some(past), ..Delivery::default() },
        delivery_bytes: 0,
        seen: HashSet::new(),
        counts: Counts::default(),
        barren: BTreeMap::new(),
    };
    for session in transcript::sessions(files) {
        importer.import_session(&session)?;
    }
    importer.send()?;
    importer.progress.finish_and_clear();
    importer.explain_barren_files();
    Ok(importer.counts)
}

impl Importer {
    /// Sends a session's events and those of its subagents in the order of their times.
    fn import_session(&mut self, session: &Session) -> Result<()> {
        let mut events = Vec::new();
        for path in &session.files {
            match self.read(path, session.launch.as_deref()) {
                Ok(read) => events.extend(read),
                Err(reason) => self.barren.entry(reason).or_default().push(path.clone()),
            }
        }
        events.sort_by_key(|event| event.at);
        let mut latest = Timestamp::UNIX_EPOCH;
        for event in events {
            // Only its time places an event, so no two may share one.
            latest = event.at.max(latest + SignedDuration::from_micros(1));
            self.add(Event { at: latest, ..event })?;
        }
        Ok(())
    }

    /// The events of one file, with times that never fall.
    fn read(&mut self, path: &Path, launch: Option<&Path>) -> Result<Vec<Event>, Barren> {
        let file = open_regular(path).ok_or(Barren::Unreadable)?;
        let launch = launch.ok_or(Barren::UnknownFormat)?;
        self.counts.transcripts += 1;
        let written = file.metadata().and_then(|file| file.modified()).map_err(|_| Barren::Unreadable)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut replay = Replay::new(&name, launch, written.try_into().unwrap_or_default());
        let mut branches = Branches::default();
        let mut barren = Barren::NoConversation;
        let mut placed = Vec::new();
        for Line { number, value, .. } in json::lines(self.progress.wrap_read(file)) {
            let Some(line) = value else {
                self.counts.damaged += 1;
                self.warn(format!("{}, line {number}: it is not whole JSON, and is skipped", path.display()));
                continue;
            };
            let before = branches.latest();
            let position = branches.add(&line);
            if replay::line_id(&line).is_some_and(|id| !self.seen.insert(id)) {
                barren = barren.max(Barren::Copied);
                continue;
            }
            for entry in replay.take(&line) {
                let position = if entry.is_of_earlier_line { before } else { position };
                placed.push((position, self.events_of(entry, &mut barren)));
            }
        }
        for entry in replay.finish() {
            placed.push((branches.latest(), self.events_of(entry, &mut barren)));
        }

        let rewound = branches.rewound();
        placed.retain(|(position, _)| !rewound.contains(*position));
        let mut events = Vec::from_iter(placed.into_iter().flat_map(|(_, events)| events));
        let mut latest = Timestamp::UNIX_EPOCH;
        for event in &mut events {
            latest = latest.max(event.at);
            event.at = latest;
        }
        if events.is_empty() { Err(barren) } else { Ok(events) }
    }

    /// Notes the reason in `barren` if the entry may not be recorded.
    fn events_of(&self, entry: Entry, barren: &mut Barren) -> Vec<Event> {
        if self.pauses.iter().any(|pause| pause.contains(&entry.at)) {
            *barren = Barren::Paused.max(*barren);
            return Vec::new();
        }
        let Some(events) = hook::from_transcript(&ClaudeCode, entry.report, &self.exclusion) else {
            *barren = Barren::Excluded;
            return Vec::new();
        };
        let at = entry.at.min(Timestamp::now());
        let branch = entry.branch.filter(|name| name.len() <= limits::LABEL_BYTES);
        events.into_iter().map(|event| Event { at, branch: branch.clone(), ..event }).collect()
    }

    fn warn(&self, warning: String) {
        if self.pass == Pass::Import {
            self.progress.suspend(|| terminal::remark(warning));
        }
    }

    fn explain_barren_files(&self) {
        for (barren, files) in &self.barren {
            for file in files.iter().take(FILES_NAMED) {
                self.warn(format!("{} gave nothing: {}", file.display(), barren.reason()));
            }
            if files.len() > FILES_NAMED {
                self.warn(format!("The same goes for {}.", counted(files.len() - FILES_NAMED, "more file")));
            }
        }
    }

    fn add(&mut self, event: Event) -> Result<()> {
        let bytes = serde_json::to_vec(&event)?.len() + ",".len();
        let count = self.delivery.events.len();
        let is_full = self.delivery_bytes + bytes > BYTES_PER_DELIVERY || count == EVENTS_PER_DELIVERY;
        let is_half_full = 2 * self.delivery_bytes > BYTES_PER_DELIVERY || 2 * count > EVENTS_PER_DELIVERY;
        // A dry run judges each delivery alone, so it would count a turn that is cut in two as two.
        if is_full || (is_half_full && matches!(event.action, Action::Prompt { .. })) {
            self.send()?;
        }
        self.delivery_bytes += bytes;
        self.delivery.events.push(event);
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let receipt = self.api.deliver(&self.delivery)?;
        let stored = receipt.stored;
        self.counts.estimate += receipt.estimate.unwrap_or_default();
        self.counts.added += stored;
        self.counts.skipped += self.delivery.events.len() - stored;
        self.delivery.events.clear();
        self.delivery_bytes = 0;
        Ok(())
    }
}
