//! Gemini CLI.

mod instructions;
mod past;
mod payload;
mod setup;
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

const ID: &str = "gemini";

pub struct Gemini;

impl Agent for Gemini {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "Gemini CLI"
    }

    fn read(&self, payload: &Value) -> Option<Report> {
        payload::read(payload)
    }

    fn answer(&self, event_name: &str, answer: &Answer) -> Option<Value> {
        answer.hook_specific_output(event_name)
    }

    fn transcript(&self, hook: &Report) -> Option<(File, Box<dyn Reader>)> {
        let file = crate::transcript::open(&setup::folder().ok()?, hook.transcript.as_ref()?)?;
        Some((file, Box::new(transcript::Chat::new(hook.clone(), Timestamp::now()))))
    }

    fn archive(&self) -> Option<&'static dyn Archive> {
        Some(&past::Chats)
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
        instructions::files(folders)
    }
}
