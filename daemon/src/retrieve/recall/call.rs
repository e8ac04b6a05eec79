//! Recall after a tool call: for a file that was read, and for a command that failed.

use super::reader::{Reader, candidate, silence};
use crate::store::Result;
use memward_memory::recall::index::{self, Titles};
use memward_memory::search::excerpt;
use memward_memory::{capture, failure};
use memward_protocol::recall::Recall;
use memward_protocol::text;

const FILE_NOTES: usize = 2;
const FILE_NOTE_BYTES: usize = 260;
const REMEDY_BYTES: usize = 480;
const COMMAND_BYTES: usize = 160;

/// The latest decisions and traps about the file.
pub fn after_read(reader: &Reader, path: &str) -> Result<Recall> {
    let mut titles = Titles::default();
    let mut heads = reader.db.heads_of(&reader.db.notable_about(reader.project, path)?)?;
    heads.retain(|head| {
        reader.trusts(head) && head.superseded_by.is_none() && index::lasts(head) && titles.is_new(head)
    });
    heads.truncate(FILE_NOTES);
    heads.retain(|head| !reader.knows(head));
    let mut recall = silence(if heads.is_empty() { "no decision or trap about that file is news" } else { "" });
    for head in heads {
        let content = reader.db.content(head.id)?;
        let text = excerpt::opening(&content, FILE_NOTE_BYTES);
        recall.candidates.push(candidate(head, &content, 1.0, text, "it is a decision or a trap about that file"));
    }
    Ok(recall)
}

/// What helped the last time that this error was met.
pub fn after_failure(reader: &Reader, output: &str) -> Result<Recall> {
    for signature in failure::signatures(&failure::excerpt(capture::last_lines(output))) {
        let mut heads = reader.db.heads_of(&reader.db.remedies_for(reader.project, &signature)?)?;
        heads.retain(|head| reader.trusts(head) && head.superseded_by.is_none());
        if heads.iter().any(|head| reader.knows(head)) {
            return Ok(silence("the session has been told what helped"));
        }
        let Some(head) = heads.into_iter().next() else { continue };
        let content = reader.db.content(head.id)?;
        let command = text::shorten(content.narrative.lines().next().unwrap_or_default(), COMMAND_BYTES);
        let text = format!("{command}\n{}", text::shorten(&content.facts.join(" "), REMEDY_BYTES));
        let remedy = candidate(head, &content, 1.0, text, "it failed with the same error, and was overcome");
        return Ok(Recall { candidates: vec![remedy], ..Recall::default() });
    }
    Ok(silence("that error is routine, or was never overcome here"))
}
