//! A search's filters as typed here, put in the daemon's terms: it knows neither this time zone nor this folder.

use crate::clock;
use crate::worktree::{self, Workspace};
use jiff::{Timestamp, tz::TimeZone};
use memward_protocol::search::Search;
use memward_protocol::when::{self, BadDate};
use std::path::Path;

/// A day is the one that listings show. What is not understood is left for the daemon to refuse.
pub fn localised(search: Search) -> Search {
    let instant = |parse: fn(&str, &TimeZone, Timestamp) -> Result<Timestamp, BadDate>, typed: String| {
        parse(&typed, &clock::zone(), Timestamp::now()).map_or(typed, |at| at.to_string())
    };
    Search {
        since: search.since.map(|typed| instant(when::since, typed)),
        until: search.until.map(|typed| instant(when::until, typed)),
        file: search.file.map(|typed| in_project(Path::new(&typed)).unwrap_or(typed)),
        ..search
    }
}

/// The name that records have for the file at an absolute path. They name a project's files from its root.
fn in_project(path: &Path) -> Option<String> {
    if !path.is_absolute() {
        return None;
    }
    let name = Workspace::here().ok()?.name(&worktree::resolve(path));
    let is_inside = !name.is_empty() && !name.starts_with('/');
    is_inside.then_some(name)
}
