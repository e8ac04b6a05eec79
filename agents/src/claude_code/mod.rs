//! Claude Code.

mod branches;
mod dialog;
mod files;
pub mod headless;
pub mod instructions;
mod managed;
mod notification;
pub mod past;
mod payload;
mod prompt;
mod queue;
pub mod rehearsal;
mod replay;
mod safeguards;
mod setup;
mod tools;

use std::fs::File;

use anyhow::Result;
use memward_config::Home;
use serde_json::Value;

use crate::agent::{Agent, Folders, InstructionFiles, Notice};
use crate::answer::Answer;
use crate::past::Archive;
use crate::report::Report;
use crate::settings_file::SettingsFile;
use crate::setup::{Entries, Invocation, Registration, Wanted};
use crate::transcript::Reader;

pub use files::ClaudeFiles;

const ID: &str = "claude-code";

pub struct ClaudeCode;

impl Agent for ClaudeCode {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn read(&self, payload: &Value) -> Option<Report> {
        payload::read(payload)
    }

    fn answer(&self, event_name: &str, answer: &Answer) -> Option<Value> {
        answer.hook_specific_output(event_name)
    }

    fn transcript(&self, hook: &Report) -> Option<(File, Box<dyn Reader>)> {
        let file = crate::transcript::open(&ClaudeFiles::locate().ok()?.folder, hook.transcript.as_ref()?)?;
        Some((file, Box::new(replay::Replay::for_hook(hook))))
    }

    fn archive(&self) -> Option<&'static dyn Archive> {
        Some(&past::Projects)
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

    fn obstacles(&self, invocation: &Invocation) -> Vec<String> {
        managed::obstacles(invocation)
    }

    fn safeguards(&self, home: &Home, wanted: Wanted) -> Option<Result<SettingsFile>> {
        Some(safeguards::edit(home, wanted))
    }

    fn is_plugin_host(&self) -> bool {
        setup::is_plugin_host()
    }

    fn current_session(&self) -> Option<String> {
        std::env::var("CLAUDE_CODE_SESSION_ID").ok()
    }

    fn instruction_files(&self, folders: &Folders) -> Result<InstructionFiles> {
        instructions::team::files(folders)
    }

    fn instructions_notice(&self, folders: &Folders) -> Option<Notice> {
        instructions::notice(folders)
    }
}
