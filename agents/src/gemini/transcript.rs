//! Gemini CLI's transcripts. Each is a log of changes: a message is written again, under its id, as its calls advance.

use jiff::Timestamp;
use serde_json::Value;

use crate::fields::{items, string};
use crate::report::Report;
use crate::transcript::{Entry, Message, Reader, time_of};

/// Gemini CLI says this in the user's name when the model stops too early.
const NUDGE: &str = "Please continue.";

pub struct Chat {
    hook: Report,
    last_message: Option<Message>,
    /// The id of the last remark, whose later copies say nothing new.
    last_remark: Option<String>,
}

impl Chat {
    pub fn new(hook: &Report) -> Self {
        Self { hook: hook.clone(), last_message: None, last_remark: None }
    }

    fn remark(&mut self) -> Option<Entry> {
        let message = self.last_message.take()?;
        self.last_remark = Some(message.id.clone());
        (!message.text.trim().is_empty()).then(|| message.into_remark(&self.hook))
    }
}

impl Reader for Chat {
    fn take(&mut self, line: &Value) -> Vec<Entry> {
        let id = string(line, "id");
        let at = time_of(line).unwrap_or_else(Timestamp::now);
        let text = text_of(&line["content"]);
        let mut entries = Vec::new();
        match string(line, "type") {
            "gemini" if self.last_remark.as_deref() != Some(id) => {
                if self.last_message.as_ref().is_some_and(|last| last.id != id) {
                    entries.extend(self.remark());
                }
                self.last_message = Some(Message { id: id.into(), text, at });
                if items(&line["toolCalls"]).next().is_some() {
                    entries.extend(self.remark());
                }
            }
            // A line without text brings the results of calls.
            "user" if !text.is_empty() && text != NUDGE => {
                self.last_message = None;
                entries.push(Entry::prompt(&self.hook, at));
            }
            _ => {}
        }
        entries
    }

    fn is_settled(&self) -> bool {
        self.last_message.is_none()
    }

    fn closing_message(&self) -> Option<&str> {
        self.last_message.as_ref().map(|message| message.text.trim()).filter(|text| !text.is_empty())
    }
}

fn text_of(content: &Value) -> String {
    let spoken = items(content).filter(|part| part["thought"] != true).map(|part| string(part, "text"));
    content.as_str().into_iter().chain(spoken).collect()
}
