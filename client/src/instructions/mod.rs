//! `memward instructions`: which instruction files Claude Code loads in a folder, which it ignores, and why.
//!
//! `rules` predicts it from `settings` and the files; `witness` reads what a session really got. Nothing here edits
//! those files, and nothing read from them sets anything of memward's.

mod cause;
mod client;
mod disk;
mod imports;
mod notice;
mod report;
mod rules;
mod settings;
mod witness;

pub use notice::shadow_notice;

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::options::Options;
use client::Client;
use report::{Names, Report};
use rules::{Prediction, Reach};
use settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    /// What you pass to `claude --settings`, if anything
    #[arg(long, value_name = "FILE_OR_JSON")]
    settings: Option<String>,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    ensure!(
        options.project.is_none() && !options.all_projects,
        "instructions depend on the folder, not the project: run this where you start Claude Code"
    );
    let launch = env::current_dir().context("the current folder is gone: change to another")?;
    let mut settings = Settings::read(&launch, arguments.settings.as_deref())?;
    let session = witness::last_session(&settings.files.transcripts(&launch), &launch);
    let client = Client::installed().or_else(|| Client::seen_in(session.as_ref()?));
    settings.too_old = client.as_ref().is_some_and(Client::predates_agents_md);
    let prediction = rules::predict(&settings, Reach::Subfolders);
    let report = Report { settings, prediction, client, session };
    options.report(&report.json(), report.text())
}

/// What `doctor` says of a folder.
pub struct Diagnosis {
    /// How many files load at a session's start.
    pub loaded: usize,
    /// One line, with its fix, for each AGENTS.md that is lost without the user having chosen that.
    pub losses: Vec<String>,
}

pub fn diagnose(launch: &Path) -> Result<Diagnosis> {
    let mut settings = Settings::read(launch, None)?;
    let mut prediction = rules::predict(&settings, Reach::Subfolders);
    // Asking for the version starts a large program, so it is done only where the answer matters.
    if prediction.relies_on_agents_md() && Client::installed().is_some_and(|client| client.predates_agents_md()) {
        settings.too_old = true;
        prediction = rules::predict(&settings, Reach::Subfolders);
    }
    Ok(Diagnosis { loaded: prediction.loaded.len(), losses: losses(&prediction, &Names::Short(&settings)) })
}

fn losses(prediction: &Prediction, names: &Names) -> Vec<String> {
    let describe = |lost: &rules::Ignored| {
        let (reason, fix) = lost.cause.explain(&lost.path, names);
        format!("Claude Code ignores {}, because {reason}: {fix}", names.of(&lost.path))
    };
    prediction.lost(names.settings()).map(describe).collect()
}
