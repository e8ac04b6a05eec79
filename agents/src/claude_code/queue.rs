//! Messages that arrive while the agent works. Older transcripts have them only as operations on a queue.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde_json::Value;

use crate::fields::string;

/// Beyond this many waiting messages the oldest is forgotten, which bounds the work for each line.
const CAPACITY: usize = 64;

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<Waiting>,
    /// The messages that were handed to the model in the middle of a turn, and that no line of their own has shown.
    handed_over: VecDeque<(String, Timestamp)>,
}

struct Waiting {
    text: String,
    has_seen_a_prompt: bool,
}

impl Queue {
    /// Follows a `queue-operation` line, whose content has this text.
    pub fn apply(&mut self, line: &Value, text: String, at: Timestamp) {
        match string(line, "operation") {
            "enqueue" => {
                if self.waiting.len() == CAPACITY {
                    self.waiting.pop_front();
                }
                self.waiting.push_back(Waiting { text, has_seen_a_prompt: false });
            }
            // The message becomes the next prompt, with a line of its own.
            "dequeue" => drop(self.waiting.pop_front()),
            // The user took what they had typed back into the editor. Claude Code's own messages stay.
            "popAll" => self.waiting.retain(|message| message.text.starts_with('<')),
            "remove" => {
                // A slash command waits for the turn's end.
                let is_meant = |message: &Waiting| {
                    if text.is_empty() { !message.text.starts_with('/') } else { message.text == text }
                };
                let removed = self.waiting.iter().position(is_meant).and_then(|index| self.waiting.remove(index));
                // The versions that give a reason also write a line for each message that the model saw.
                if line["reason"].is_null() && self.handed_over.len() < CAPACITY {
                    self.handed_over.extend(removed.map(|message| (message.text, at)));
                }
            }
            _ => {}
        }
    }

    /// Notes that a line of its own has shown this message.
    pub fn shown(&mut self, text: &str) {
        self.handed_over.retain(|(message, _)| message.trim() != text.trim());
        self.waiting.retain(|message| message.text.trim() != text.trim());
    }

    /// Drops what has waited through a whole turn. It was left behind when Claude Code quit.
    pub fn note_prompt(&mut self) {
        self.waiting.retain(|message| !message.has_seen_a_prompt);
        for message in &mut self.waiting {
            message.has_seen_a_prompt = true;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.handed_over.is_empty()
    }

    /// Each message comes with the time at which it was handed over.
    pub fn take_handed_over(&mut self) -> VecDeque<(String, Timestamp)> {
        std::mem::take(&mut self.handed_over)
    }
}
