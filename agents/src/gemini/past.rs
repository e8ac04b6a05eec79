//! Gemini CLI's past sessions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::setup;
use super::transcript::Chat;
use crate::fields::{items, label};
use crate::json;
use crate::past::{self, Archive, Origin, Query, Seen, Session};
use crate::transcript::{Entry, Reader};

pub struct Chats;

impl Archive for Chats {
    fn places(&self) -> Vec<PathBuf> {
        Vec::from_iter(setup::folder().map(|folder| folder.join("tmp")))
    }

    fn recognises(&self, _: &Path, head: &str) -> bool {
        head.contains("\"projectHash\"")
    }

    fn sessions(&self, mut files: Vec<PathBuf>, _: &dyn Fn(&Query) -> Result<Vec<Value>>) -> Result<Vec<Session>> {
        // A subagent's report is in its session's own transcript.
        files.retain(|file| past::first(file, |line| Some(line["kind"] == "subagent")) != Some(true));
        // A file's name starts with its time.
        files.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
        Ok(files.into_iter().map(|file| Session::of_file(file.clone(), launch_folder(&file))).collect())
    }

    fn replay(&self, origin: &Origin, lines: &mut dyn Iterator<Item = Value>, _: &mut Seen) -> Vec<Entry> {
        let mut place = origin.report();
        let mut messages: Vec<Value> = Vec::new();
        for line in lines {
            if let Some(session) = label(&line, "sessionId") {
                place.session = session;
                // Older versions kept the whole session in this one value.
                messages.extend(items(&line["messages"]).cloned());
            } else if let Some(id) = line.get("$rewindTo") {
                let kept = messages.iter().position(|message| message["id"] == *id);
                messages.truncate(kept.unwrap_or(messages.len()));
            } else if line["id"].is_string() {
                messages.push(line);
            }
        }
        let mut chat = Chat::new(place, origin.written);
        let mut entries = Vec::from_iter(messages.into_iter().flat_map(|message| chat.take(&message)));
        entries.extend(chat.finish());
        entries
    }
}

/// A transcript lies in `tmp/NAME/chats`, and does not name its folder. `NAME/.project_root` does, and `projects.json`.
fn launch_folder(transcript: &Path) -> Option<PathBuf> {
    let project = transcript.ancestors().find(|folder| folder.ends_with("chats"))?.parent()?;
    if let Ok(root) = fs::read_to_string(project.join(".project_root")) {
        return Some(root.trim_end_matches(['\r', '\n']).into());
    }
    let registry = json::parse(&fs::read(project.parent()?.with_file_name("projects.json")).ok()?)?;
    let name = project.file_name()?.to_str()?;
    let (root, _) = registry["projects"].as_object()?.iter().find(|(_, short)| *short == name)?;
    Some(root.into())
}
