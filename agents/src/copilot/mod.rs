//! GitHub Copilot CLI.

mod past;
mod payload;
mod setup;
mod tools;
mod transcript;

use std::fs::File;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use crate::agent::{Agent, Folders, InstructionFiles};
use crate::answer::Answer;
use crate::past::Archive;
use crate::report::Report;
use crate::settings_file::SettingsFile;
use crate::setup::{Entries, Invocation, Registration};
use crate::transcript::Reader;

const ID: &str = "copilot";

pub struct Copilot;

impl Agent for Copilot {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "Copilot CLI"
    }

    fn read(&self, payload: &Value) -> Option<Report> {
        payload::read(payload)
    }

    /// It installs Claude Code's plugins, whose launcher may take it for Codex, and runs a project's Claude Code hooks.
    /// An agent that its shell starts has the variable too, but those two send no time.
    fn has_borrowed(&self, owner: &str, payload: &Value) -> bool {
        let is_marked = setup::is_running() || payload.get("tool_result").is_some();
        matches!(owner, "claude-code" | "codex") && is_marked && payload.get("timestamp").is_some()
    }

    fn answer(&self, _: &str, answer: &Answer) -> Option<Value> {
        answer.in_fields("additionalContext", "systemMessage")
    }

    fn transcript(&self, hook: &Report) -> Option<(File, Box<dyn Reader>)> {
        Some((transcript::open(hook)?, Box::new(transcript::Events::new(hook.clone(), Timestamp::now()))))
    }

    fn archive(&self) -> Option<&'static dyn Archive> {
        Some(&past::SessionState)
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

    fn obstacles(&self, _: &Invocation) -> Vec<String> {
        setup::obstacles()
    }

    fn is_plugin_host(&self) -> bool {
        setup::is_plugin_host()
    }

    /// It loads every one of these that exists.
    fn instruction_files(&self, folders: &Folders) -> Result<InstructionFiles> {
        let mut main = folders.existing_or_top("AGENTS.md");
        for name in [".github/copilot-instructions.md", "CLAUDE.md", "GEMINI.md"] {
            main.extend(folders.existing_or_top(name));
        }
        Ok(InstructionFiles { main, others: Vec::new() })
    }
}
