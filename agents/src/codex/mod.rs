//! Codex.

mod instructions;
mod past;
mod payload;
mod rollout;
mod setup;
mod shell;
mod transcript;

use std::fs::File;

use anyhow::Result;
use serde_json::Value;

use crate::agent::{Agent, Folders, InstructionFiles};
use crate::answer::Answer;
use crate::past::Archive;
use crate::report::Report;
use crate::settings_file::SettingsFile;
use crate::setup::{Entries, Invocation, Registration};
use crate::transcript::Reader;

const ID: &str = "codex";

pub struct Codex;

impl Agent for Codex {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "Codex"
    }

    fn read(&self, payload: &Value) -> Option<Report> {
        payload::read(payload)
    }

    fn answer(&self, event_name: &str, answer: &Answer) -> Option<Value> {
        answer.hook_specific_output(event_name)
    }

    fn transcript(&self, hook: &Report) -> Option<(File, Box<dyn Reader>)> {
        Some((transcript::open(hook)?, Box::new(rollout::Rollout::new(hook.clone()))))
    }

    fn archive(&self) -> Option<&'static dyn Archive> {
        Some(&past::Rollouts)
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

    fn instruction_files(&self, folders: &Folders) -> Result<InstructionFiles> {
        Ok(instructions::files(folders))
    }

    fn manual_step(&self) -> Option<&'static str> {
        Some(
            "Codex skips a new or changed hook until you have reviewed it: start `codex`, type /hooks, and trust memward's",
        )
    }

    fn manual_step_is_taken(&self) -> bool {
        setup::start_hook_is_trusted() == Some(true)
    }

    fn is_plugin_host(&self) -> bool {
        setup::is_plugin_host()
    }
}
