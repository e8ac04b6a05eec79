//! Notes and corrections on their way out: private spans are stripped, and the files that they name are hashed.

use crate::connection::Api;
use crate::worktree::{Workspace, freshness};
use anyhow::{Result, ensure};
use memward_protocol::record::{Amendment, Note, Record};
use memward_protocol::{limits, private};

pub fn save(api: &mut Api, here: &Workspace, mut note: Note) -> Result<Record> {
    note.text = without_private(&note.text)?;
    note.title = note.title.as_deref().map(without_private).transpose()?;
    // A project that is asked for by name may have another working tree than this one.
    note.file_hashes = match note.within.project {
        None => freshness::files_named_in(&note.text, here),
        Some(_) => Default::default(),
    };
    Ok(api.remember(&note)?)
}

/// The change as it may leave the client, with the hashes of the files in `tree` that its text names.
pub fn reword(mut change: Amendment, tree: Option<&Workspace>) -> Result<Amendment> {
    change.title = change.title.as_deref().map(without_private).transpose()?;
    change.text = change.text.as_deref().map(without_private).transpose()?;
    change.file_hashes = match (&change.text, tree) {
        (Some(text), Some(tree)) => freshness::files_named_in(text, tree),
        _ => Default::default(),
    };
    Ok(change)
}

fn without_private(text: &str) -> Result<String> {
    ensure!(text.len() <= limits::RECORD_BYTES, "a record may have {} bytes: save it in parts", limits::RECORD_BYTES);
    Ok(private::strip(text).into())
}
