//! OpenCode. It has no command hooks, so a plugin of memward's passes its events on.

mod past;
mod payload;
mod setup;
mod tools;

use anyhow::Result;
use serde_json::Value;

use crate::agent::{Agent, Folders, InstructionFiles};
use crate::answer::Answer;
use crate::past::Archive;
use crate::report::Report;
use crate::settings_file::SettingsFile;
use crate::setup::{Entries, Registration};

const ID: &str = "opencode";

pub struct OpenCode;

impl Agent for OpenCode {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "OpenCode"
    }

    fn read(&self, payload: &Value) -> Option<Report> {
        payload::read(payload)
    }

    fn answer(&self, _: &str, answer: &Answer) -> Option<Value> {
        answer.in_fields("context", "status")
    }

    fn archive(&self) -> Option<&'static dyn Archive> {
        Some(&past::Database)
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

    /// It loads `CLAUDE.md` only where there is no `AGENTS.md`, so a new `AGENTS.md` must not come before that.
    fn instruction_files(&self, folders: &Folders) -> Result<InstructionFiles> {
        let fallback = folders.existing("CLAUDE.md");
        let falls_back = folders.existing("AGENTS.md").is_empty() && !fallback.is_empty();
        let main = if falls_back { fallback } else { folders.existing_or_top("AGENTS.md") };
        Ok(InstructionFiles { main, others: Vec::new() })
    }
}
