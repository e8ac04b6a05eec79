//! Commands that write records.

use super::{Options, as_admin, as_agent};
use crate::{api::Api, terminal, workspace::Workspace};
use anyhow::{Result, ensure};
use memward_protocol::record::{Note, Record, RecordType};
use memward_protocol::{limits, private};

#[derive(clap::Args)]
pub struct RememberArguments {
    /// What to remember
    #[arg(required = true)]
    text: Vec<String>,
    /// One line to find it by; the start of the text if not given
    #[arg(long)]
    title: Option<String>,
    /// decision, bugfix, feature, refactor, discovery or change
    #[arg(long = "type", value_name = "TYPE")]
    record_type: Option<RecordType>,
}

pub fn remember(options: &Options, RememberArguments { text, title, record_type }: RememberArguments) -> Result<()> {
    let (here, by_user) = (Workspace::here()?, terminal::has_person());
    let note = Note { within: options.one_project(&here)?, text: text.join(" "), title, record_type, by_user };
    let saved = save(&mut if by_user { as_admin() } else { as_agent() }?, &here, note)?;
    options.report(&saved, format_args!("Saved as #{} in {}.", saved.id, saved.project))
}

pub fn save(api: &mut Api, _here: &Workspace, mut note: Note) -> Result<Record> {
    for text in [&mut note.text].into_iter().chain(&mut note.title) {
        *text = private::strip(text).into_owned();
    }
    ensure!(
        note.text.len() <= limits::RECORD_BYTES,
        "a record may have {} bytes: save it in parts",
        limits::RECORD_BYTES
    );
    Ok(api.post("/v1/records", &note)?)
}
