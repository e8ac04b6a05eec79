//! Commands that write records: `remember`, `edit`, `pin`, `unpin` and `approve`.

use super::{Options, as_admin, as_agent, id};
use crate::clock;
use crate::terminal::{self, has_person};
use crate::{
    api::Api,
    records::notes::{reword, save},
    workspace::Workspace,
};
use anyhow::{Result, ensure};
use hyper::Method;
use memward_protocol::limits;
use memward_protocol::record::{Amendment, Note, Record, RecordType};
use memward_protocol::render;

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
    #[arg(long, value_name = "ID", value_parser = id, value_delimiter = ',')]
    replaces: Vec<i64>,
}

pub fn remember(
    options: &Options,
    RememberArguments { text, title, record_type, replaces }: RememberArguments,
) -> Result<()> {
    let (here, by_user) = (Workspace::here()?, has_person());
    let note = Note {
        within: options.one_project(&here)?,
        text: if text == ["-"] { piped()? } else { text.join(" ") },
        title,
        record_type,
        replaces,
        by_user,
        ..Note::default()
    };
    let saved = save(&mut if by_user { as_admin() } else { as_agent() }?, &here, note)?;
    options.report(&saved, format_args!("Saved as #{} in {}.", saved.id, saved.project))
}

fn piped() -> std::io::Result<String> {
    std::io::read_to_string(std::io::Read::take(std::io::stdin(), limits::RECORD_BYTES as u64 + 1))
}

#[derive(clap::Args)]
pub struct EditArguments {
    /// A record's id, as `memward search` lists it
    #[arg(value_parser = id)]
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
pub fn edit(
    options: &Options,
    EditArguments { id, mut title, mut text, record_type, current }: EditArguments,
) -> Result<()> {
    let (mut api, here) = (as_admin()?, Workspace::here()?);
    if title.is_none() && text.is_none() && record_type.is_none() && !current {
        let given = |answer: String| Some(answer).filter(|answer| !answer.trim().is_empty());
        if has_person() {
            terminal::remark(render::record(
                &api.get(&format!("/v1/records/{id}"), &())?,
                limits::SHOWN_RECORD_BYTES,
                &clock::zone(),
            ));
            (title, text) = (
                given(terminal::ask("New title (Enter keeps it):")?),
                given(terminal::ask("New text (Enter keeps it):")?),
            );
        } else {
            text = given(piped()?);
        }
        ensure!(title.is_some() || text.is_some(), "nothing was changed: give --title, --text, --type or --current");
    }
    let change = reword(Amendment { title, text, record_type, current, ..Amendment::default() }, Some(&here))?;
    amend(options, &mut api, id, change, "Changed")
}

#[derive(clap::Args)]
pub struct Target {
    /// A record's id, as `memward search` lists it
    #[arg(value_parser = id)]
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

fn amend(options: &Options, api: &mut Api, id: i64, amendment: Amendment, done: &str) -> Result<()> {
    let record: Record =
        api.send(Method::PATCH, &format!("/v1/records/{id}"), &Amendment { by_user: has_person(), ..amendment })?;
    options.report(
        &record,
        format_args!(
            "{done} #{id}: {}",
            memward_protocol::text::shorten(&memward_protocol::text::one_line(&record.content.title), 200)
        ),
    )
}
