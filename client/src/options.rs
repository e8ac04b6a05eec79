//! The options that several commands take.

use crate::connection::Api;
use crate::records::filters;
use crate::terminal;
use crate::worktree::Workspace;
use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use memward_agents::shell::quote;
use memward_protocol::record::{Kind, Origin, RecordType, Within};
use memward_protocol::search::Search;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Shared options")]
pub struct Options {
    /// Work on this project instead of the current folder's
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "all_projects")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub project: Option<String>,
    /// Work on every project
    #[arg(long, global = true)]
    pub all_projects: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    pub fn within(&self, here: &Workspace) -> Within {
        match &self.project {
            Some(name) => Within { project: Some(name.clone()), ..Within::default() },
            None if self.all_projects => Within::default(),
            None => here.within(),
        }
    }

    /// Like `within`, for a command that makes no sense across projects.
    pub fn one_project(&self, here: &Workspace) -> Result<Within> {
        ensure!(!self.all_projects, "this command works on one project: leave out --all-projects");
        Ok(self.within(here))
    }

    /// Call it before storing anything. A slip in the name would otherwise start a project that no session reads.
    pub fn warn_of_new_project(&self, api: &mut Api) -> Result<()> {
        if let Some(name) = &self.project
            && !api.projects()?.projects.iter().any(|project| project.name == *name)
        {
            terminal::remark(format_args!(
                "There is no project {name} yet, so this makes a new one. Sessions get its memory once you run \
                 `memward project link {}` in its folder; `memward project list` shows the others.",
                quote(name)
            ));
        }
        Ok(())
    }

    /// Prints `value` as JSON if that was asked for, and `words` if not.
    pub fn report(&self, value: &impl serde::Serialize, words: impl std::fmt::Display) -> Result<()> {
        if self.json { terminal::say_json(value) } else { terminal::say(words) }
    }
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// observation, summary, prompt or passage
    #[arg(long, value_delimiter = ',')]
    kind: Vec<Kind>,
    /// decision, bugfix, feature, refactor, discovery or change
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    record_type: Vec<RecordType>,
    /// user, agent, external or imported
    #[arg(long, value_delimiter = ',')]
    origin: Vec<Origin>,
    /// Such as gotcha or trade-off
    #[arg(long, value_delimiter = ',')]
    concept: Vec<String>,
    /// Any part of a path that the record read or modified
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// claude-code, codex, gemini, copilot, opencode, cursor or vscode
    #[arg(long)]
    agent: Option<String>,
    /// The agent's session id
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// From this day or moment (2026-03-31, yesterday, or 7d for seven days ago; local time unless it has an offset)
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Up to and including this day or moment
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
}

impl Filters {
    pub fn into_search(self) -> Search {
        filters::localised(Search {
            kind: with_commas(&self.kind),
            record_type: with_commas(&self.record_type),
            origin: with_commas(&self.origin),
            concept: with_commas(&self.concept),
            file: self.file,
            agent: self.agent,
            session: self.session,
            since: self.since,
            until: self.until,
            ..Search::default()
        })
    }
}

/// A record's id, with or without the `#` that lists print.
pub fn parse_id(text: &str) -> Result<i64, String> {
    text.trim_start_matches('#').parse().map_err(|_| "an id is a number, as `memward search` lists them".into())
}

pub fn with_commas(items: &[impl ToString]) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    let words: Vec<_> = items.iter().map(ToString::to_string).collect();
    Some(words.join(","))
}
