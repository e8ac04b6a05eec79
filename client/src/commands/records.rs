//! Commands that write records: `remember`, `edit`, `pin`, `unpin`, `hide`, `unhide` and `approve`.

use super::parse_id;
use crate::clock;
use crate::connection::{Api, as_admin, as_agent};
use crate::options::Options;
use crate::records::notes;
use crate::terminal::{self, has_person};
use crate::worktree::Workspace;
use anyhow::{Context, Result, ensure};
use memward_protocol::project::PERSONAL;
use memward_protocol::record::{Amendment, Note, Record, RecordType, Records, Within};
use memward_protocol::{limits, render, text};
use std::io::{self, Read};

/// How much of a title is quoted to confirm a change.
const QUOTED_TITLE_BYTES: usize = 200;

#[derive(clap::Args)]
pub struct RememberArguments {
    /// What to remember; `-` is standard input
    #[arg(required = true)]
    text: Vec<String>,
    /// One line to find it by; the start of the text if not given
    #[arg(long)]
    title: Option<String>,
    /// decision, bugfix, feature, refactor, discovery or change
    #[arg(long = "type", value_name = "TYPE")]
    record_type: Option<RecordType>,
    /// An earlier record that this one supersedes; `edit ID --current` undoes that
    #[arg(long, value_name = "ID", value_parser = parse_id, value_delimiter = ',')]
    replaces: Vec<i64>,
    /// Make it a personal note, which leads every session in every project. Needs a terminal
    #[arg(long, conflicts_with_all = ["project", "all_projects"])]
    everywhere: bool,
}

pub fn remember(options: &Options, arguments: RememberArguments) -> Result<()> {
    let RememberArguments { text, title, record_type, replaces, everywhere } = arguments;
    let here = Workspace::here()?;
    ensure!(
        !everywhere || has_person(),
        "only a person may make a personal note, and there is no terminal here: run it in your own"
    );
    // A container's token cannot speak for the user.
    let by_user = has_person() && (everywhere || !as_agent()?.transport.is_mounted());
    let personal = Within { project: Some(PERSONAL.into()), ..Within::default() };
    let note = Note {
        within: if everywhere { personal } else { options.one_project(&here)? },
        text: if text == ["-"] { read_piped()? } else { text.join(" ") },
        title,
        record_type,
        replaces,
        by_user,
        ..Note::default()
    };
    let mut api = if by_user { as_admin()? } else { as_agent()? };
    options.warn_of_new_project(&mut api)?;
    let saved = notes::save(&mut api, &here, note)?;
    let place = if everywhere { "for every project".into() } else { format!("in {}", saved.project) };
    options.report(&saved, format_args!("Saved as #{} {place}.", saved.id))
}

/// Reads one byte past the limit, so that a text that is too long is refused rather than cut.
fn read_piped() -> io::Result<String> {
    io::read_to_string(io::stdin().take(limits::RECORD_BYTES as u64 + 1))
}

#[derive(clap::Args)]
pub struct EditArguments {
    /// A record's id, as `memward search` lists it
    #[arg(value_parser = parse_id)]
    id: i64,
    /// The new title
    #[arg(long)]
    title: Option<String>,
    /// The new text, in place of the facts and the narrative. With no flag it is asked for, or read from a pipe
    #[arg(long)]
    text: Option<String>,
    /// decision, bugfix, feature, refactor, discovery or change
    #[arg(long = "type", value_name = "TYPE")]
    record_type: Option<RecordType>,
    /// It is not superseded after all
    #[arg(long)]
    current: bool,
}

/// No editor is opened: its file would hold the record in the clear.
pub fn edit(options: &Options, arguments: EditArguments) -> Result<()> {
    let EditArguments { id, mut title, mut text, record_type, current } = arguments;
    let mut api = as_admin()?;
    let here = Workspace::here()?;
    let has_no_flag = title.is_none() && text.is_none() && record_type.is_none() && !current;
    let mut version = None;
    if has_no_flag {
        if has_person() {
            let shown = api.record(id)?;
            terminal::remark(render::record(&shown, 0, limits::SHOWN_RECORD_BYTES, &clock::zone()));
            version = Some(shown.version);
            title = unless_blank(terminal::ask("New title (Enter keeps it):")?);
            text = unless_blank(terminal::ask("New text (Enter keeps it):")?);
        } else {
            text = unless_blank(read_piped()?);
        }
        ensure!(title.is_some() || text.is_some(), "nothing was changed: give --title, --text, --type or --current");
    }
    let change = Amendment { title, text, record_type, current, version, ..Amendment::default() };
    let change = notes::reword(change, Some(&here))?;
    amend(options, &mut api, id, change, "Changed")
}

fn unless_blank(answer: String) -> Option<String> {
    if answer.trim().is_empty() { None } else { Some(answer) }
}

#[derive(clap::Args)]
pub struct Target {
    /// A record's id, as `memward search` lists it
    #[arg(value_parser = parse_id)]
    id: i64,
}

fn need_person(verb: &str) -> Result<()> {
    ensure!(has_person(), "only a person may {verb} a record, and there is no terminal here: run it in your own");
    Ok(())
}

pub fn pin(options: &Options, Target { id }: Target) -> Result<()> {
    need_person("pin")?;
    amend(options, &mut as_admin()?, id, Amendment { pinned: Some(true), ..Amendment::default() }, "Pinned")
}

pub fn unpin(options: &Options, Target { id }: Target) -> Result<()> {
    amend(options, &mut as_admin()?, id, Amendment { pinned: Some(false), ..Amendment::default() }, "Unpinned")
}

pub fn approve(options: &Options, Target { id }: Target) -> Result<()> {
    need_person("approve")?;
    amend(options, &mut as_admin()?, id, Amendment { approved: Some(true), ..Amendment::default() }, "Approved")
}

#[derive(clap::Args)]
pub struct Targets {
    /// Ids, as `memward search` lists them
    #[arg(required = true, value_name = "ID", value_parser = parse_id)]
    ids: Vec<i64>,
}

pub fn hide(options: &Options, Targets { ids }: Targets) -> Result<()> {
    set_hidden(options, &ids, true, "Hid")
}

pub fn unhide(options: &Options, Targets { ids }: Targets) -> Result<()> {
    set_hidden(options, &ids, false, "Unhid")
}

fn set_hidden(options: &Options, ids: &[i64], hidden: bool, done: &str) -> Result<()> {
    let mut api = as_admin()?;
    for &id in ids {
        api.record(id).with_context(|| format!("nothing was changed: #{id}"))?;
    }
    let change = Amendment { hidden: Some(hidden), by_user: has_person(), ..Amendment::default() };
    let mut records = Vec::new();
    for &id in ids {
        records.push(api.amend(id, &change).with_context(|| format!("#{id}"))?);
    }
    let lines = Vec::from_iter(records.iter().map(|record| confirmation(record, done)));
    options.report(&Records { records }, lines.join("\n"))
}

fn amend(options: &Options, api: &mut Api, id: i64, amendment: Amendment, done: &str) -> Result<()> {
    let record = api.amend(id, &Amendment { by_user: has_person(), ..amendment })?;
    options.report(&record, confirmation(&record, done))
}

fn confirmation(record: &Record, done: &str) -> String {
    let title = text::one_line(&record.content.title);
    format!("{done} #{}: {}", record.id, text::shorten(&title, QUOTED_TITLE_BYTES))
}
