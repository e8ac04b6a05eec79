//! Cursor's transcripts. They have no times, so only a turn's last message can be placed. Claude Code's hooks, when
//! Cursor runs those alone, do not bring it.

use serde_json::Value;

use crate::fields::items;
use crate::transcript::{Entry, Reader};

#[derive(Default)]
pub struct LastMessage(String);

impl Reader for LastMessage {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        if line["role"] == "user" {
            self.0.clear();
        } else if line["role"] == "assistant" {
            self.0 = items(&line["message"]["content"]).filter_map(|part| part["text"].as_str()).collect();
        }
        Vec::new()
    }

    fn is_settled(&self) -> bool {
        true
    }

    fn closing_message(&self) -> Option<&str> {
        Some(self.0.trim()).filter(|text| !text.is_empty())
    }
}
