//! `import transcripts`: the sessions on disk go the way of hooks' events, with their own times.

use super::replay::{self, Firing, Replay};
use crate::api::Api;
use crate::connection::as_agent;
use crate::options::Options;
use crate::{claude_files::ClaudeFiles, exclusion::Exclusion, hook, pause, spool, terminal, transcript, workspace};
use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp};
use memward_protocol::compression::Provider;
use memward_protocol::event::{Delivery, Event, Past, Receipt};
use memward_protocol::{fingerprint, limits, status::Status, text::counted};
use serde::Serialize;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const EVENTS_PER_DELIVERY: usize = 200;

#[derive(Default, Serialize)]
struct Counts {
    transcripts: usize,
    added: usize,
    /// Captured already, forgotten, or skipped by a setting.
    skipped: usize,
    /// Lines that are not JSON.
    damaged: usize,
}

struct Importer {
    api: Api,
    exclusion: Exclusion,
    pauses: Vec<std::ops::Range<Timestamp>>,
    delivery: Delivery,
    bytes: usize,
    /// A forked or resumed session starts with a copy of its parent's lines.
    seen: HashSet<[u8; 16]>,
    counts: Counts,
}

pub fn run(options: &Options, path: Option<PathBuf>, dry_run: bool, compress: bool) -> Result<()> {
    let path = path.map_or_else(|| ClaudeFiles::locate().map(|files| files.projects()), Ok)?;
    let mut files = transcript::find(&path);
    ensure!(!files.is_empty(), "there is no transcript at {}: name a .jsonl file, or a folder of them", path.display());
    // A parent comes before its copy, and a session's turns before its subagents' calls.
    files.sort_by_cached_key(|file| {
        let in_subagent = file.parent().filter(|folder| folder.ends_with("subagents")).and_then(Path::parent);
        let session = in_subagent.map_or(file.clone(), |session| session.with_extension("jsonl"));
        (
            session.metadata().and_then(|file| file.created().or(file.modified())).ok(),
            in_subagent.is_some(),
            file.clone(),
        )
    });

    let mut api = as_agent()?;
    let offline = api.get::<Status>("/v1/status", &())?.compression.provider == Provider::Offline;
    ensure!(
        !(compress && offline),
        "no model provider is enabled: run `memward setup --provider P`, or leave out --compress"
    );
    // What the hooks captured must be known before anything is skipped on that account.
    spool::drain(&mut api, None)?;
    api.patient();
    let delivery = Delivery { past: Some(Past { compress, dry_run }), ..Delivery::default() };
    let (exclusion, pauses) = (Exclusion::load(&api.home)?, pause::all(&api.home)?);
    let mut importer =
        Importer { api, exclusion, pauses, delivery, bytes: 0, seen: HashSet::new(), counts: Counts::default() };
    let size = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
    let progress = terminal::progress("Importing", Some(size));
    files.iter().try_for_each(|file| importer.read(file, &progress))?;
    importer.send()?;
    progress.finish_and_clear();

    let Counts { transcripts, added, skipped, .. } = importer.counts;
    ensure!(
        transcripts > 0 || path.is_dir(),
        "{} is not a transcript of Claude Code: no line names a folder",
        path.display()
    );
    let (verb, events, files) = (super::verb(dry_run), counted(added, "event"), counted(transcripts, "transcript"));
    let then = if compress && !dry_run { " `memward flush` waits for the model." } else { "" };
    options.report(
        &importer.counts,
        format_args!("{verb} {events} from {files}; {skipped} already captured or skipped.{then}"),
    )
}

impl Importer {
    fn read(&mut self, path: &Path, progress: &ProgressBar) -> Result<()> {
        let Some(file) = workspace::open_regular(path) else {
            progress.suspend(|| terminal::remark(format_args!("{} cannot be read, and is skipped", path.display())));
            return Ok(());
        };
        let written = file.metadata()?.modified()?.try_into().unwrap_or_default();
        let mut replay = Replay::new(&path.file_stem().unwrap_or_default().to_string_lossy(), written);
        let session = path.parent().filter(|folder| folder.ends_with("subagents")).and_then(Path::parent);
        // A subagent starts wherever its session's `cd` has led.
        let launch = session.and_then(|session| transcript::launch_folder(&session.with_extension("jsonl")));
        let (launch, mut latest) = (launch.or_else(|| transcript::launch_folder(path)), Timestamp::UNIX_EPOCH);
        self.counts.transcripts += usize::from(launch.is_some());
        let mut add = |importer: &mut Self, firings: Vec<Firing>| {
            firings.into_iter().try_for_each(|Firing { at, branch, mut payload }| {
                let Some(launch) = &launch else { return Ok(()) };
                if payload["cwd"].is_null() {
                    payload["cwd"] = launch.to_string_lossy().into();
                }
                // Only its time places an event, so the times must rise as the lines do.
                latest = at.min(Timestamp::now()).max(latest + SignedDuration::from_micros(1));
                let branch = branch.filter(|name| name.len() <= limits::LABEL_BYTES);
                let event = hook::past_event(&payload, launch, &importer.exclusion);
                let event = event.filter(|_| !importer.pauses.iter().any(|pause| pause.contains(&at)));
                event.map_or(Ok(()), |event| importer.add(Event { at: latest, branch, ..event }))
            })
        };
        for (number, line) in transcript::lines(progress.wrap_read(file)) {
            let Some(line) = line else {
                self.counts.damaged += 1;
                progress.suspend(|| {
                    terminal::remark(format_args!(
                        "{}, line {number}: it is not whole JSON, and is skipped",
                        path.display()
                    ))
                });
                continue;
            };
            if replay::matters(&line) && line["uuid"].as_str().is_none_or(|uuid| self.seen.insert(fingerprint(&[uuid])))
            {
                add(self, replay.take(&line))?;
            }
        }
        add(self, replay.finish())
    }

    fn add(&mut self, event: Event) -> Result<()> {
        let bytes = serde_json::to_vec(&event)?.len() + 1;
        if self.bytes + bytes > limits::REQUEST_BYTES * 9 / 10 || self.delivery.events.len() == EVENTS_PER_DELIVERY {
            self.send()?;
        }
        self.bytes += bytes;
        self.delivery.events.push(event);
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let Receipt { stored, .. } = self.api.post("/v1/events", &self.delivery)?;
        self.counts.added += stored;
        self.counts.skipped += self.delivery.events.len() - stored;
        (self.delivery.events, self.bytes) = (vec![], 0);
        Ok(())
    }
}
