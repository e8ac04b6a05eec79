//! Copilot Chat in VS Code. It has no hooks of its own, and runs Copilot CLI's and, if told to, Claude Code's. This
//! follows its documents and its source, and has not been run against it.

mod payload;
mod transcript;

use std::fs::File;

use anyhow::{Result, anyhow};
use serde_json::Value;

use crate::agent::{Agent, Folders, InstructionFiles};
use crate::answer::Answer;
use crate::environment;
use crate::report::Report;
use crate::settings_file::SettingsFile;
use crate::setup::{Entries, Registration};
use crate::transcript::Reader;

const ID: &str = "vscode";

pub struct VsCode;

impl Agent for VsCode {
    fn id(&self) -> &'static str {
        ID
    }

    fn name(&self) -> &'static str {
        "VS Code"
    }

    fn read(&self, payload: &Value) -> Option<Report> {
        payload::read(payload)
    }

    fn has_borrowed(&self, owner: &str, payload: &Value) -> bool {
        let is_unset = |variable| environment::path_in(variable).is_none();
        // Copilot CLI calls a result `tool_result`, and each of its transcripts `events.jsonl`.
        let has_other_transcript =
            payload["transcript_path"].as_str().is_some_and(|path| !path.ends_with("events.jsonl"));
        let is_not_copilots = has_other_transcript || payload.get("tool_response").is_some();
        match owner {
            "claude-code" => payload.get("timestamp").is_some() && is_unset("CLAUDE_CODE_ENTRYPOINT"),
            "copilot" => is_not_copilots && is_unset("COPILOT_CLI"),
            _ => false,
        }
    }

    fn answer(&self, event_name: &str, answer: &Answer) -> Option<Value> {
        answer.hook_specific_output(event_name)
    }

    fn transcript(&self, hook: &Report) -> Option<(File, Box<dyn Reader>)> {
        Some((transcript::open(hook)?, Box::new(transcript::Messages(hook.clone()))))
    }

    fn is_installed(&self) -> bool {
        false
    }

    fn edits(&self, entries: &Entries) -> Vec<Result<SettingsFile>> {
        let advice = || Err(anyhow!("VS Code runs Copilot CLI's hooks: run `memward setup --agent copilot`"));
        Vec::from_iter(entries.invocation.is_some().then(advice))
    }

    fn registration(&self) -> Result<Registration> {
        Ok(Registration::default())
    }

    fn instruction_files(&self, folders: &Folders) -> Result<InstructionFiles> {
        Ok(InstructionFiles { main: folders.existing_or_top("AGENTS.md"), others: Vec::new() })
    }
}
