//! Notes and corrections on their way out: private spans are stripped, and the files that they name are hashed.

use crate::connection::Api;
use crate::pause;
use crate::worktree::{Exclusion, Workspace, freshness};
use anyhow::{Result, ensure};
use memward_protocol::record::{Amendment, Note, Record};
use memward_protocol::{limits, private};

pub fn save(api: &mut Api, here: &Workspace, mut note: Note) -> Result<Record> {
    if !note.by_user {
        ensure_agents_may_save(api, here)?;
        note.session = memward_agents::AGENTS.iter().find_map(|agent| agent.current_session());
    }
    note.text = without_private(&note.text)?;
    note.title = note.title.as_deref().map(without_private).transpose()?;
    // A project that is asked for by name may have another working tree than this one.
    note.file_hashes = match note.within.project {
        None => freshness::files_named_in(&note.text, here),
        Some(_) => Default::default(),
    };
    Ok(api.remember(&note)?)
}

/// A person who saves a note means to. An agent does not know that the user wants nothing recorded.
fn ensure_agents_may_save(api: &Api, here: &Workspace) -> Result<()> {
    ensure!(!pause::is_switched_off(), "nothing was saved, because MEMWARD_OFF is set: the user can unset it");
    ensure!(
        !pause::is_on(&api.home),
        "nothing was saved, because capture is paused: the user can run `memward resume`"
    );
    let exclusion = Exclusion::load(&api.home)?;
    let cwd = std::env::current_dir().unwrap_or_else(|_| here.root.clone());
    ensure!(
        !exclusion.covers(&cwd) && !exclusion.covers_workspace(here),
        "nothing was saved, because capture.exclude names this folder: only the user or an administrator can lift that"
    );
    Ok(())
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
