//! VS Code's transcripts. No hook has any of the agent's messages, so they all come from here.

use std::fs::File;

use jiff::Timestamp;
use serde_json::Value;

use crate::environment;
use crate::fields::string;
use crate::report::Report;
use crate::transcript::{self, Entry, Reader, time_of};

/// Where VS Code keeps its data, in the user's home: on Linux, on a Mac, and as a remote server.
const FOLDERS: [&str; 6] = [
    ".config/Code",
    ".config/Code - Insiders",
    "Library/Application Support/Code",
    "Library/Application Support/Code - Insiders",
    ".vscode-server",
    ".vscode-server-insiders",
];

pub fn open(hook: &Report) -> Option<File> {
    let path = hook.transcript.as_ref()?;
    FOLDERS.iter().find_map(|folder| transcript::open(&environment::in_home(folder).ok()?, path))
}

/// A reader for the session that the report is from.
pub struct Messages(pub Report);

impl Reader for Messages {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        let at = time_of(line).unwrap_or_else(Timestamp::now);
        let text = string(&line["data"], "content");
        match string(line, "type") {
            "user.message" => vec![Entry::turn_start(&self.0, at)],
            "assistant.message" if !text.trim().is_empty() => {
                vec![Entry::unhooked(&self.0, string(line, "id"), at, transcript::remark(text))]
            }
            _ => Vec::new(),
        }
    }

    fn is_settled(&self) -> bool {
        true
    }
}
