//! Reading the fields of a payload, any of which may be missing or of the wrong type.

use memward_protocol::{limits, private, text};
use serde_json::Value;

/// The text at `key`, or an empty string.
pub fn string<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

/// A short name or id.
pub fn label(value: &Value, key: &str) -> Option<String> {
    as_label(string(value, key))
}

pub fn as_label(text: &str) -> Option<String> {
    let label = text::head(text, limits::LABEL_BYTES);
    (!label.is_empty()).then(|| label.to_string())
}

/// A value of unknown shape as readable text. Names stay with their values, which is how a secret is recognised.
pub fn flatten(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => private::strip(text).into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(flatten).filter(|text| !text.is_empty())).join("\n"),
        Value::Object(_) if matches!(string(value, "type"), "image" | "audio" | "document") => String::new(),
        Value::Object(fields) if fields.len() <= 2 && value["text"].is_string() => flatten(&value["text"]),
        Value::Object(fields) => {
            let mut lines = Vec::new();
            for (name, value) in fields {
                let text = flatten(value);
                if !text.is_empty() {
                    lines.push(format!("{name}: {text}"));
                }
            }
            lines.join("\n")
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// The items of a list. Anything else has none.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
