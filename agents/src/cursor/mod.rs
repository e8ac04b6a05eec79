//! Cursor. This follows its documents and other projects' reports, and has not been run against it.

mod payload;
mod setup;
mod transcript;

use std::fs::File;

use anyhow::Result;
use serde_json::Value;

use crate::agent::{Agent, Folders, InstructionFiles};
use crate::answer::Answer;
use crate::report::Report;
use crate::settings_file::SettingsFile;
use crate::setup::{Entries, Registration};
use crate::transcript::Reader;

const ID: &str = "cursor";

pub struct Cursor;

impl Agent for Cursor {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "Cursor"
    }

    fn read(&self, payload: &Value) -> Option<Report> {
        payload::read(payload)
    }

    /// It runs Claude Code's hooks beside its own, with its own payloads. Their ids keep an event from being doubled.
    fn has_borrowed(&self, _: &str, payload: &Value) -> bool {
        payload.get("cursor_version").is_some()
    }

    fn answer(&self, _: &str, answer: &Answer) -> Option<Value> {
        answer.in_fields("additional_context", "user_message")
    }

    fn transcript(&self, hook: &Report) -> Option<(File, Box<dyn Reader>)> {
        let file = crate::transcript::open(&setup::folder().ok()?, hook.transcript.as_ref()?)?;
        Some((file, Box::new(transcript::LastMessage::default())))
    }

    fn is_installed(&self) -> bool {
        setup::is_installed()
    }

    fn edits(&self, entries: &Entries) -> Vec<Result<SettingsFile>> {
        setup::edits(entries)
    }

    fn registration(&self) -> Result<Registration> {
        setup::registration()
    }

    fn instruction_files(&self, folders: &Folders) -> Result<InstructionFiles> {
        Ok(InstructionFiles { main: folders.existing_or_top("AGENTS.md"), others: Vec::new() })
    }
}
