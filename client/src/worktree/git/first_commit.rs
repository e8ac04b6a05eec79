//! The commit with which a history begins. It is the one thing for which git is run, and the answer is kept.
//!
//! A long history is read a step at a time, by one hook after another.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use memward_config::{Home, owned};
use memward_protocol::fingerprint;
use memward_protocol::project::Repository;
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};

use super::directories::branch_in;

/// `PATH` is not used, because direnv, npm and a project's agent settings put folders of the working tree on it.
const GIT_FOLDERS: [&str; 4] = ["/opt/homebrew/bin", "/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
/// The remote's main branch comes first, as the one that is checked out may have a history of its own.
const TIPS: [&str; 2] = ["refs/remotes/origin/HEAD", "HEAD"];
const COMMITS_PER_STEP: usize = 5_000;
const TIME_PER_STEP: Duration = Duration::from_millis(250);
/// After this many steps have failed in a row, git is left alone until a branch moves.
const MOST_FAILURES: u8 = 3;
/// A history with fewer commits may well be started over, so it is read again whenever a branch moves.
const SETTLED_COMMITS: usize = 100;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Bookmark {
    /// Changes when a branch moves.
    stamp: String,
    failures: u8,
    progress: Progress,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
enum Progress {
    #[default]
    Unread,
    /// The id of the commit from which to go on.
    Reached(String),
    /// The first commit's fingerprint, if there is a commit.
    Young(Option<String>),
    Settled(String),
}

/// A fingerprint of the first commit in the git directory `common`, if it is known by now.
pub fn of(common: &Path, repository: &Repository) -> Option<String> {
    // Where a shallow clone ends is not where its history begins.
    if common.join("shallow").exists() {
        return None;
    }
    let home = Home::locate().ok()?;
    let path = bookmark_path(&home, common, repository);
    let bytes = owned::read(&path).ok()?.unwrap_or_default();
    let mut bookmark: Bookmark = serde_json::from_slice(&bytes).unwrap_or_default();
    if !matches!(bookmark.progress, Progress::Settled(_)) {
        bookmark.notice_changes(stamp(common));
    }
    let wants_step = matches!(bookmark.progress, Progress::Unread | Progress::Reached(_));
    if wants_step && bookmark.failures < MOST_FAILURES && has_branches(common) && can_keep_bookmarks(&home) {
        bookmark.step(common);
        // If this fails, the next hook takes the same step again.
        let _ = owned::write(&path, &serde_json::to_vec(&bookmark).ok()?);
    }
    match bookmark.progress {
        Progress::Young(first) => first,
        Progress::Settled(first) => Some(first),
        Progress::Unread | Progress::Reached(_) => None,
    }
}

fn bookmark_path(home: &Home, common: &Path, repository: &Repository) -> PathBuf {
    let remote = repository.remote.as_deref().unwrap_or_default();
    let checkout = repository.checkout.as_deref().unwrap_or_default();
    home.bookmarks().join(hex::encode(fingerprint(&[&common.to_string_lossy(), remote, checkout])))
}

/// Without a bookmark, each hook would run git.
fn can_keep_bookmarks(home: &Home) -> bool {
    let folder = home.bookmarks();
    home.prepare().is_ok() && owned::make_folder(&folder).is_ok() && access(&folder, AccessFlags::W_OK).is_ok()
}

fn has_branches(common: &Path) -> bool {
    let has_loose = fs::read_dir(common.join("refs/heads")).is_ok_and(|mut entries| entries.next().is_some());
    has_loose || common.join("packed-refs").exists() || common.join("reftable").exists()
}

fn stamp(common: &Path) -> String {
    let branch = format!("refs/heads/{}", branch_in(common).unwrap_or_default());
    let files = ["HEAD", &branch, "refs/remotes/origin", "packed-refs", "reftable"];
    let times = files.map(|file| common.join(file).metadata().and_then(|found| found.modified()).ok());
    hex::encode(fingerprint(&[&format!("{times:?}")]))
}

impl Bookmark {
    fn notice_changes(&mut self, stamp: String) {
        if stamp == self.stamp {
            return;
        }
        if self.failures >= MOST_FAILURES || matches!(self.progress, Progress::Young(_)) {
            *self = Self::default();
        }
        self.stamp = stamp;
    }

    fn step(&mut self, common: &Path) {
        match self.progress.next(common) {
            Some(progress) => {
                self.progress = progress;
                self.failures = 0;
            }
            None => self.failures += 1,
        }
    }
}

impl Progress {
    /// Returns `None` if git is missing, fails or takes too long.
    fn next(&self, common: &Path) -> Option<Self> {
        let deadline = Instant::now() + TIME_PER_STEP;
        let starts = match self {
            Self::Reached(commit) => &[commit.as_str()][..],
            _ => &TIPS,
        };
        for start in starts {
            let listed = first_parents(common, start, deadline)?;
            let Some(last) = listed.lines().last() else { continue };
            let count = listed.lines().count();
            let first = hex::encode(fingerprint(&[last]));
            return Some(if count == COMMITS_PER_STEP {
                Self::Reached(last.into())
            } else if count < SETTLED_COMMITS && *self == Self::Unread {
                Self::Young(Some(first))
            } else {
                Self::Settled(first)
            });
        }
        Some(Self::Young(None))
    }
}

/// The ids of `start` and its first parents, one to a line. Other parents are left out, so that merging in another
/// repository changes nothing.
fn first_parents(common: &Path, start: &str, deadline: Instant) -> Option<String> {
    let mut git = Command::new(installed_git()?);
    git.env_clear().env("GIT_DIR", common).current_dir("/");
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_FLUSH", "0");
    // A partial clone fetches what it lacks, with programs that its settings name. The list of protocols stops a git
    // that is too old to know the first variable.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    git.args(["--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
    git.args(["rev-list", "--first-parent", "--ignore-missing", &format!("--max-count={COMMITS_PER_STEP}")]);
    git.args([start, "--"]);
    let mut child = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;

    let mut output = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut listed = String::new();
        let _ = sender.send(output.read_to_string(&mut listed).map(|_| listed));
    });
    let listed = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    // git closes its output just before it ends, so it is only killed if the time is up.
    if listed.is_err() {
        let _ = child.kill();
    }
    let has_worked = child.wait().ok()?.success();
    listed.ok()?.ok().filter(|_| has_worked)
}

fn installed_git() -> Option<PathBuf> {
    let of_nix = env::home_dir().map(|home| home.join(".nix-profile/bin"));
    let folders = GIT_FOLDERS.into_iter().map(PathBuf::from).chain(of_nix);
    folders.map(|folder| folder.join("git")).find(|program| program.is_file())
}
