//! Which instruction files Claude Code loads in a folder, which it ignores, and why.
//!
//! `rules` predicts it from `settings` and the files, and `witness` reads what a session really got. Nothing here
//! edits those files, and nothing read from them sets anything of memward's.

mod cause;
mod disk;
mod imports;
mod names;
mod rules;
mod settings;
pub mod team;
mod version;
mod witness;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use memward_protocol::text;

pub use cause::{Cause, Explanation};
pub use names::{Names, escaped};
pub use rules::{Ignored, Kind, Loaded, Prediction, Trigger};
pub use settings::{Settings, Source};
pub use version::{Evidence, Version};
pub use witness::{Difference, Session};

use crate::agent::{Folders, Notice};
use rules::{AGENTS_FILES, Depth};

/// A notice is cut to this length, which leaves the rest of the status line its room.
const NOTICE_BYTES: usize = 240;

/// All that is known about the instructions in one folder.
pub struct Survey {
    pub settings: Settings,
    pub prediction: Prediction,
    pub version: Option<Version>,
    pub last_session: Option<Session>,
}

/// `settings_flag` is the argument of `claude --settings`.
pub fn survey(folders: &Folders, settings_flag: Option<&str>) -> Result<Survey> {
    let mut settings = Settings::read(folders, settings_flag)?;
    let last_session = witness::last_session(&settings.files.transcripts(&folders.launch), &folders.launch);
    let version = Version::installed().or_else(|| Version::seen_in(last_session.as_ref()?));
    settings.too_old = version.as_ref().is_some_and(Version::predates_agents_md);
    let prediction = rules::predict(&settings, Depth::Subfolders);
    Ok(Survey { settings, prediction, version, last_session })
}

/// What `doctor` says of a folder.
pub struct Diagnosis {
    /// How many files load at a session's start.
    pub loaded: usize,
    /// One line, with its fix, for each AGENTS.md that is lost without the user having chosen that.
    pub losses: Vec<String>,
}

pub fn diagnose(folders: &Folders) -> Result<Diagnosis> {
    let mut settings = Settings::read(folders, None)?;
    let mut prediction = rules::predict(&settings, Depth::Subfolders);
    // Asking for the version starts a large program, so it is done only where the answer matters.
    if prediction.relies_on_agents_md() && Version::installed().is_some_and(|version| version.predates_agents_md()) {
        settings.too_old = true;
        prediction = rules::predict(&settings, Depth::Subfolders);
    }
    let names = Names::Short(&settings);
    let losses = prediction.lost(&settings).map(|lost| {
        let Explanation { reason, fix } = lost.cause.explain(&lost.path, &names);
        format!("Claude Code ignores {}, because {reason}: {fix}", names.of(&lost.path))
    });
    Ok(Diagnosis { loaded: prediction.loaded.len(), losses: losses.collect() })
}

/// A warning for the start of a session in which an AGENTS.md is lost.
pub(super) fn notice(folders: &Folders) -> Option<Notice> {
    let has_agents_file = |folder: &Path| AGENTS_FILES.iter().any(|name| folder.join(name).is_file());
    if !folders.launch.ancestors().any(has_agents_file) {
        return None;
    }
    let settings = Settings::read(folders, None).ok()?;
    let prediction = rules::predict(&settings, Depth::Start);
    if prediction.partial {
        // A file that was not read may hold the import that loads the AGENTS.md after all.
        return None;
    }
    let lost = Vec::from_iter(prediction.lost(&settings));
    let (nearest, others) = lost.split_last()?;
    let others = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
    let names = Names::Short(&settings);
    let reason = nearest.cause.explain(&nearest.path, &names).reason;
    let fact = format!("Claude Code ignores {}{others}, because {reason}", names.of(&nearest.path));
    let text = format!("{}: `memward instructions` gives the fix", text::shorten(&fact, NOTICE_BYTES));
    Some(Notice { text, subject: notice_subject(&folders.launch, &lost) })
}

/// The folder, and each lost file with its cause.
fn notice_subject(launch: &Path, lost: &[&Ignored]) -> Vec<u8> {
    let mut parts = vec![launch];
    for file in lost {
        parts.push(&file.path);
        parts.push(Path::new(file.cause.code()));
        parts.extend(file.cause.files().iter().map(|path| path.as_path()));
    }
    Vec::from_iter(parts.iter().map(|part| part.as_os_str().as_bytes())).join(&0)
}
