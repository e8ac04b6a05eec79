//! `memward sync`: joins one person's machines through a folder that something else carries.
//!
//! The folder is a set of encrypted files with random names. The daemon says what has changed and merges what arrives.
//! This module only moves those changes, and never looks inside one. `round` has the steps in order.

mod coverage;
mod folder;
mod key_files;
mod keys;
mod receive;
mod replica;
mod report;
mod round;
mod segment;
mod send;
mod setup;
mod skipped;
mod state;
mod tidy;

pub use report::Report;

use crate::connection::{Api, as_admin};
use crate::options::Options;
use crate::terminal;
use anyhow::{Result, bail, ensure};
use memward_config::{Home, owned};
use memward_protocol::project::{PERSONAL, Projects};
use memward_protocol::text::counted;
use receive::Received;
use serde_json::json;
use setup::Start;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(20);
/// How long a sync waits for the one before it.
const LOCK_PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print nothing and start no daemon; hooks use this
    #[arg(long, hide = true)]
    background: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Sync through this folder from now on; the passphrase comes from a prompt or standard input
    Setup {
        /// A folder for memward alone, which Syncthing, Dropbox, git or a USB stick carries to your other machines
        folder: PathBuf,
    },
    /// Stop syncing on this machine; its memory and the folder stay as they are
    Off,
}

pub fn run(options: &Options, Arguments { command, background }: Arguments) -> Result<()> {
    ensure!(options.project.is_none(), "sync carries every project: leave out --project");
    let mut api = as_admin()?;
    if let Some(place) = api.transport.elsewhere() {
        bail!("the daemon runs {place}: run this command there");
    }
    api.patient();
    api.home.prepare()?;
    if background {
        return run_in_background(&mut api);
    }
    let _only_sync = lock(&api.home)?;
    match command {
        None => sync(options, &mut api, None),
        Some(Command::Setup { folder }) => {
            let words = match setup::join(&mut api, &folder)? {
                Start::NewFolder => {
                    "Sync is on, through a new folder, and runs by itself around your sessions. On each other machine, \
                     run `memward sync setup` with its copy of the folder and the same passphrase."
                }
                Start::ExistingFolder => "Sync is on, and runs by itself around your sessions.",
            };
            sync(options, &mut api, Some(words))
        }
        Some(Command::Off) => {
            let words = match setup::leave(&mut api)? {
                Some(Report { folder, .. }) => {
                    format!("Sync is off. Your memory stays here, and so do the files in {}.", folder.display())
                }
                None => "Sync was off already.".into(),
            };
            options.report(&json!({}), words)
        }
    }
}

fn sync(options: &Options, api: &mut Api, last_words: Option<&str>) -> Result<()> {
    let outcome = round::run(api)?;
    for line in &outcome.report.skipped {
        terminal::remark(format_args!("memward: {line}"));
    }
    let mut lines = vec![format!("Sent {}. {}", counted(outcome.sent, "change"), describe(&outcome.received))];
    lines.extend(outcome.report.describe_machines().iter().map(|machine| format!("  {machine}")));
    if outcome.received.added > 0 {
        lines.extend(describe_unplaced(api.projects()?));
    }
    lines.extend(last_words.map(String::from));
    options.report(&outcome, lines.join("\n"))
}

fn describe(received: &Received) -> String {
    if *received == Received::default() {
        return "Received nothing new.".into();
    }
    let Received { added, changed, forgotten, conflicts } = *received;
    let mut words = format!("Received {}, {changed} changed and {forgotten} forgotten.", counted(added, "new record"));
    if conflicts > 0 {
        let records = counted(conflicts, "record");
        words += &format!(" Two machines corrected {records} at the same time, and both corrections are kept.");
    }
    words
}

fn describe_unplaced(Projects { projects }: Projects) -> Option<String> {
    let unplaced = projects.into_iter().filter(|project| project.folders.is_empty() && project.name != PERSONAL);
    let names = Vec::from_iter(unplaced.map(|project| project.name));
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "No folder here yet: {}. A clone of the same repository finds its memory by itself. In any other folder, run \
         `memward project link NAME`.",
        names.join(", ")
    ))
}

/// Starts a sync if sync is on, and does not wait for it. Where it is off, this costs one look at a file.
pub fn start_in_background(home: &Home) {
    if !home.sync_report().exists() {
        return;
    }
    let Ok(program) = std::env::current_exe() else { return };
    let mut command = std::process::Command::new(program);
    command.args(["sync", "--background"]).process_group(0).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // If it does not start, the next turn starts another, and `status` shows the time of the last sync.
    if let Ok(mut sync) = command.spawn() {
        // The viewer lives on, and must collect its child.
        std::thread::spawn(move || sync.wait());
    }
}

/// One sync runs and one waits. Any further one has nothing to add, since the waiting one will see its changes.
fn run_in_background(api: &mut Api) -> Result<()> {
    api.never_start();
    let Some(place_in_queue) = owned::try_lock(&api.home.sync_queue_lock())? else { return Ok(()) };
    let _only_sync = lock(&api.home).inspect_err(|fault| report::note_failure(&api.home, fault))?;
    drop(place_in_queue);
    round::run(api).map(drop)
}

fn lock(home: &Home) -> Result<File> {
    let give_up = Instant::now() + LOCK_PATIENCE;
    let mut spinner = None;
    loop {
        if let Some(lock) = owned::try_lock(&home.sync_lock())? {
            return Ok(lock);
        }
        ensure!(
            Instant::now() < give_up,
            "an earlier `memward sync` does not end: check that the folder's disk answers"
        );
        spinner.get_or_insert_with(|| terminal::spinner("Waiting for the sync that is running"));
        std::thread::sleep(POLL);
    }
}
