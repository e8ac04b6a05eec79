//! `import transcripts`: the sessions on disk go the way of hooks' events, with their own times.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp};
use memward_agents::Agent;
use memward_agents::json::Line;
use memward_agents::past::{Archive, Origin, Seen, Session, Transcript};
use memward_agents::transcript::Entry;
use memward_protocol::compression::{Estimate, Provider};
use memward_protocol::event::{Action, Delivery, Event, Past};
use memward_protocol::{limits, text::counted};
use serde::Serialize;

use super::cost::Cost;
use super::transcript_source;
use crate::connection::{Api, as_agent, spool};
use crate::options::Options;
use crate::worktree::Exclusion;
use crate::{hook, pause, terminal, worker};

const EVENTS_PER_DELIVERY: usize = 200;
const BYTES_PER_DELIVERY: usize = limits::REQUEST_BYTES * 9 / 10;
/// How many files are named for each reason for giving nothing.
const FILES_NAMED: usize = 3;

/// Each agent that has transcripts, with their files.
type Found = [(&'static dyn Agent, Vec<PathBuf>)];

#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    transcripts: usize,
    added: usize,
    /// Events that were captured already, forgotten, or skipped by a setting.
    skipped: usize,
}

#[derive(Default, Serialize)]
struct Counts {
    #[serde(flatten)]
    all: Tally,
    /// By the agent's id.
    agents: BTreeMap<&'static str, Tally>,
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
    seen: Seen,
    /// How far the import of the current agent's sessions has got.
    tally: Tally,
    counts: Counts,
    /// The files that gave no event, by the reason.
    barren: BTreeMap<Barren, BTreeSet<PathBuf>>,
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
    Compressed,
    NoConversation,
    Copied,
    Paused,
    Excluded,
}

impl Barren {
    fn reason(self) -> &'static str {
        match self {
            Self::Unreadable => "it cannot be read",
            Self::UnknownFormat => "nothing names its folder, so it is empty or no transcript that memward knows",
            Self::Compressed => "it is compressed: unpack it with `zstd -d`, and import again",
            Self::NoConversation => "it holds no prompt, answer or call",
            Self::Copied => "it only repeats another transcript",
            Self::Paused => "it was written during a pause",
            Self::Excluded => "its folder is excluded by `capture.exclude`",
        }
    }
}

pub fn run(options: &Options, path: Option<PathBuf>, dry_run: bool, compress: bool) -> Result<()> {
    let found = memward_agents::transcripts_at(path.as_deref());
    match &path {
        Some(path) if found.is_empty() => {
            bail!("there is no transcript at {}: name a .jsonl file, or a folder of them", path.display())
        }
        None if found.is_empty() => {
            bail!("no agent has past sessions in its usual place: name a transcript, or a folder of them")
        }
        _ => {}
    }

    let counts = if compress {
        import_and_compress(options, &found, dry_run)?
    } else {
        import(&found, Past { compress, dry_run }, Pass::Import)?
    };
    if let Some(file) = path.filter(|path| !path.is_dir()) {
        ensure!(
            counts.all.transcripts > 0,
            "{} is not a transcript that memward knows: nothing names its folder",
            file.display()
        );
    }
    let verb = super::verb(dry_run);
    let next = if compress && !dry_run && counts.all.added > 0 {
        " The model works through them in the background: `memward status` shows how far it is."
    } else {
        ""
    };
    let mut lines = vec![format!("{verb} {}.{next}", counts.all)];
    for (agent, _) in &found {
        lines.push(format!("  {}: {}", agent.name(), counts.agents[agent.id()]));
    }
    options.report(&counts, lines.join("\n"))
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let events = counted(self.added, "event");
        let transcripts = counted(self.transcripts, "transcript");
        write!(out, "{events} from {transcripts}; {} already captured or skipped", self.skipped)
    }
}

/// Says what the model will cost before anything is stored or sent.
fn import_and_compress(options: &Options, found: &Found, dry_run: bool) -> Result<Counts> {
    let compression = as_agent()?.status()?.compression;
    ensure!(
        compression.provider != Provider::Offline,
        "no model provider is enabled: run `memward setup --provider P`, or leave out --compress"
    );
    let pass = if dry_run { Pass::Import } else { Pass::Estimate };
    let mut counts = import(found, Past { compress: true, dry_run: true }, pass)?;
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
        counts = import(found, Past { compress: true, dry_run: false }, Pass::Import)?;
        if compression.provider == Provider::Claude {
            worker::start_for_all()?;
        }
    }
    Ok(Counts { compression: Some(cost), ..counts })
}

fn import(found: &Found, past: Past, pass: Pass) -> Result<Counts> {
    let mut api = as_agent()?;
    // The status is asked first and without patience, so that a frozen daemon is reported rather than waited for.
    api.status()?;
    // What the hooks captured must be known before anything is skipped on that account.
    spool::drain(&mut api, None)?;
    api.patient();
    let files = found.iter().flat_map(|(_, files)| files);
    let total_bytes = files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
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
        seen: Seen::default(),
        tally: Tally::default(),
        counts: Counts::default(),
        barren: BTreeMap::new(),
    };
    for (agent, files) in found {
        importer.import_agent(*agent, files)?;
    }
    importer.progress.finish_and_clear();
    importer.explain_barren_files();
    Ok(importer.counts)
}

impl Importer {
    fn import_agent(&mut self, agent: &dyn Agent, files: &[PathBuf]) -> Result<()> {
        let Some(archive) = agent.archive() else { return Ok(()) };
        // One agent's damaged database must not keep the others' sessions out.
        let sessions = archive.sessions(files.into(), &transcript_source::select).unwrap_or_else(|fault| {
            self.warn(format!("{} gave nothing: {fault:#}", agent.name()));
            Vec::new()
        });
        for session in &sessions {
            self.import_session(agent, archive, session)?;
        }
        self.send()?;
        let tally = std::mem::take(&mut self.tally);
        self.counts.all.transcripts += tally.transcripts;
        self.counts.all.added += tally.added;
        self.counts.all.skipped += tally.skipped;
        self.counts.agents.insert(agent.id(), tally);
        Ok(())
    }

    /// Sends a session's events and those of its subagents in the order of their times.
    fn import_session(&mut self, agent: &dyn Agent, archive: &dyn Archive, session: &Session) -> Result<()> {
        let mut events = Vec::new();
        for transcript in &session.transcripts {
            match self.read(agent, archive, transcript, session.launch.as_deref()) {
                Ok(read) => events.extend(read),
                // The database holds other sessions too, so it has not given nothing.
                Err(_) if matches!(transcript, Transcript::Rows(_)) => {}
                Err(reason) => drop(self.barren.entry(reason).or_default().insert(transcript.path().into())),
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

    /// The events of one transcript, with times that never fall.
    fn read(
        &mut self,
        agent: &dyn Agent,
        archive: &dyn Archive,
        transcript: &Transcript,
        launch: Option<&Path>,
    ) -> Result<Vec<Event>, Barren> {
        let path = transcript.path();
        if path.extension().is_some_and(|extension| extension == "zst") {
            return Err(Barren::Compressed);
        }
        let lines = transcript_source::lines(transcript, &self.progress).map_err(|fault| {
            if let Transcript::Rows(query) = transcript {
                self.warn(format!("Session {} is skipped: {fault:#}", query.parameter));
            }
            Barren::Unreadable
        })?;
        let launch = launch.ok_or(Barren::UnknownFormat)?;
        self.tally.transcripts += 1;
        let written = path.metadata().and_then(|file| file.modified()).map_err(|_| Barren::Unreadable)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let origin = Origin { name: &name, launch, written: written.try_into().unwrap_or_default() };

        let mut damaged = Vec::new();
        let mut values = lines.filter_map(|Line { number, value, .. }| {
            if value.is_none() {
                damaged.push(number);
            }
            value
        });
        let copies_before = self.seen.copies;
        let entries = archive.replay(&origin, &mut values, &mut self.seen);
        for number in damaged {
            self.counts.damaged += 1;
            self.warn(format!("{}, line {number}: it is not whole JSON, and is skipped", path.display()));
        }

        let mut barren = if self.seen.copies > copies_before { Barren::Copied } else { Barren::NoConversation };
        let mut events =
            Vec::from_iter(entries.into_iter().flat_map(|entry| self.events_of(agent, entry, &mut barren)));
        let mut latest = Timestamp::UNIX_EPOCH;
        for event in &mut events {
            latest = latest.max(event.at);
            event.at = latest;
        }
        if events.is_empty() { Err(barren) } else { Ok(events) }
    }

    /// Notes the reason in `barren` if the entry may not be recorded.
    fn events_of(&self, agent: &dyn Agent, entry: Entry, barren: &mut Barren) -> Vec<Event> {
        if self.pauses.iter().any(|pause| pause.contains(&entry.at)) {
            *barren = Barren::Paused.max(*barren);
            return Vec::new();
        }
        let Some(events) = hook::from_transcript(agent, entry.report, &self.exclusion) else {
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
        self.tally.added += stored;
        self.tally.skipped += self.delivery.events.len() - stored;
        self.delivery.events.clear();
        self.delivery_bytes = 0;
        Ok(())
    }
}
