//! What a hook says back to its agent.

use memward_protocol::text;
use serde_json::{Map, Value, json};

const STATUS_LINE_BYTES: usize = 900;

#[derive(Default)]
pub struct Answer {
    /// Text for the model.
    pub context: String,
    /// A line for the user, which the model does not see.
    pub status_line: Option<String>,
}

impl Answer {
    /// An answer that gives the model nothing.
    pub fn status(line: String) -> Self {
        Self { context: String::new(), status_line: Some(line) }
    }

    /// The answer for an agent that reads `hookSpecificOutput` and `systemMessage`.
    pub(crate) fn hook_specific_output(&self, event_name: &str) -> Option<Value> {
        let mut output = Map::new();
        if !self.context.is_empty() {
            let context = json!({"hookEventName": event_name, "additionalContext": self.context});
            output.insert("hookSpecificOutput".into(), context);
        }
        self.with_status_line(output, "systemMessage")
    }

    /// The answer for an agent that reads the context and the status line from two top-level fields.
    pub(crate) fn in_fields(&self, context_field: &str, status_field: &str) -> Option<Value> {
        let mut output = Map::new();
        if !self.context.is_empty() {
            output.insert(context_field.into(), self.context.as_str().into());
        }
        self.with_status_line(output, status_field)
    }

    fn with_status_line(&self, mut output: Map<String, Value>, field: &str) -> Option<Value> {
        if let Some(line) = &self.status_line {
            output.insert(field.into(), text::shorten(&text::one_line(line), STATUS_LINE_BYTES).into());
        }
        (!output.is_empty()).then_some(Value::Object(output))
    }
}
