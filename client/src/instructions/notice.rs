//! Telling the user at a session's start, once, that an AGENTS.md is lost.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memward_config::{Home, owned};
use memward_protocol::text;
use ring::digest;

use super::report::Names;
use super::rules::{self, AGENTS_FILES, Ignored, Reach};
use super::settings::Settings;
use crate::workspace;

/// Beyond this the oldest notice is forgotten, and may be given again.
const REMEMBERED: usize = 1_000;
/// Leaves the rest of the status line its room.
const NOTICE_BYTES: usize = 240;

/// A part for the status line, the first time that this folder loses an AGENTS.md to this cause.
pub fn shadow_notice(home: &Home, launch: &Path) -> Option<String> {
    let launch = workspace::resolve(launch);
    if !launch.ancestors().any(|folder| AGENTS_FILES.iter().any(|name| folder.join(name).is_file())) {
        return None;
    }
    let settings = Settings::read(&launch, None).ok()?;
    let prediction = rules::predict(&settings, Reach::Start);
    let lost = Vec::from_iter(prediction.lost(&settings));
    // What was not read may have been the import that loads it.
    let nearest = lost.last().filter(|_| !prediction.partial)?;
    if !is_news(home, &fingerprint(&launch, &lost)) {
        return None;
    }
    let names = Names::Short(&settings);
    let others = if lost.len() > 1 { format!(" (and {} more)", lost.len() - 1) } else { String::new() };
    let (reason, _) = nearest.cause.explain(&nearest.path, &names);
    let fact = format!("Claude Code ignores {}{others}, because {reason}", names.of(&nearest.path));
    Some(format!("{}: `memward instructions` gives the fix", text::shorten(&fact, NOTICE_BYTES)))
}

/// A hash, because no project's path may lie on disk in the clear.
fn fingerprint(launch: &Path, lost: &[&Ignored]) -> String {
    let mut parts = vec![launch];
    for file in lost {
        parts.extend([&file.path, Path::new(file.cause.code())]);
        parts.extend(file.cause.files().iter().map(|path| path.as_path()));
    }
    let bytes = Vec::from_iter(parts.iter().map(|part| part.as_os_str().as_bytes())).join(&0);
    hex::encode(&digest::digest(&digest::SHA256, &bytes).as_ref()[..16])
}

/// Notes the fingerprint. Where that fails the user hears it again, which is better than never.
fn is_news(home: &Home, fingerprint: &str) -> bool {
    let note = owned::read(&home.shadow_note()).ok().flatten().unwrap_or_default();
    let note = String::from_utf8_lossy(&note);
    if note.lines().any(|line| line == fingerprint) {
        return false;
    }
    let lines = Vec::from_iter([fingerprint].into_iter().chain(note.lines()).take(REMEMBERED));
    let _ = home.prepare().and_then(|()| owned::write(&home.shadow_note(), lines.join("\n").as_bytes()));
    true
}
