//! Every setting: its typed place in `Settings`, and its row in `TABLE`.

use memward_protocol::named_enum;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub context: Context,
    pub capture: Capture,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Context {
    pub observations: usize,
    pub full_count: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Capture {
    pub skip_tools: Vec<String>,
    pub shell: Shell,
    pub exclude: Vec<String>,
}

named_enum! {
    Shell, "shell capture" { Commands = "commands", Full = "full", Off = "off" }
}

pub struct Spec {
    pub key: &'static str,
    pub shape: Shape,
    /// In JSON.
    pub default: &'static str,
    pub write: Write,
    pub claude_mem: Option<&'static str>,
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    /// The API may save it.
    Api,
    /// Only `config.toml` holds it, because the client reads it without asking the daemon.
    File,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Number(u64, u64),
    Choice(&'static [&'static str]),
    Names,
    Folders,
}

pub const TABLE: &[Spec] = &[
    Spec {
        key: "context.observations",
        shape: Shape::Number(1, 200),
        default: "50",
        write: Write::Api,
        claude_mem: Some("CLAUDE_MEM_CONTEXT_OBSERVATIONS"),
        help: "Records in the index that a session starts with",
    },
    Spec {
        key: "context.full_count",
        shape: Shape::Number(0, 20),
        default: "5",
        write: Write::Api,
        claude_mem: Some("CLAUDE_MEM_CONTEXT_FULL_COUNT"),
        help: "How many of those come with their text",
    },
    Spec {
        key: "capture.skip_tools",
        shape: Shape::Names,
        default: r#"["TodoWrite", "AskUserQuestion", "ToolSearch", "Skill", "SlashCommand", "ListMcpResourcesTool"]"#,
        write: Write::Api,
        claude_mem: Some("CLAUDE_MEM_SKIP_TOOLS"),
        help: "Tools whose calls are not recorded",
    },
    Spec {
        key: "capture.shell",
        shape: Shape::Choice(Shell::NAMES),
        default: r#""commands""#,
        write: Write::Api,
        claude_mem: None,
        help: "What is kept of a shell call: the command, its outcome and the end of a failure's output; all; nothing",
    },
    Spec {
        key: "capture.exclude",
        shape: Shape::Folders,
        default: "[]",
        write: Write::File,
        claude_mem: None,
        help: "Folders in which nothing is recorded",
    },
];

const LIST_ITEMS: usize = 200;

impl Spec {
    pub fn variable(&self) -> String {
        format!("MEMWARD_{}", self.key.replace('.', "_").to_uppercase())
    }

    pub fn default_value(&self) -> Value {
        serde_json::from_str(self.default).expect("a test parses every default")
    }

    /// The client sends these with its own requests; the daemon ignores them in its own environment.
    pub fn follows_the_client(&self) -> bool {
        self.key.starts_with("context.") || self.key.starts_with("capture.")
    }
}

impl Shape {
    pub fn describe(self) -> String {
        match self {
            Self::Number(least, most) => format!("a whole number from {least} to {most}"),
            Self::Choice(names) => format!("one of {}", names.join(", ")),
            Self::Names => "a list of names".into(),
            Self::Folders => "a list of folders, each starting with / or ~/".into(),
        }
    }

    /// `value` in its one stored form, if it is allowed. Text stands for any shape, as it must in a variable.
    pub fn accept(self, value: &Value) -> Option<Value> {
        let text = value.as_str().map(str::trim);
        match self {
            Self::Number(least, most) => {
                let number = value.as_u64().or_else(|| text?.replace('_', "").parse().ok())?;
                (least..=most).contains(&number).then(|| number.into())
            }
            Self::Choice(names) => names
                .iter()
                .find(|name| text.is_some_and(|text| name.eq_ignore_ascii_case(text)))
                .map(|name| (*name).into()),
            Self::Names => list(value).map(Value::from),
            Self::Folders => list(value)
                .filter(|folders| folders.iter().all(|folder| folder.starts_with('/') || folder.starts_with("~/")))
                .map(Value::from),
        }
    }
}

/// An array of strings, the same as JSON text, or items separated by commas.
fn list(value: &Value) -> Option<Vec<String>> {
    let items: Vec<String> = match value.as_str().map(str::trim) {
        Some(json) if json.starts_with('[') => serde_json::from_str(json).ok()?,
        Some(text) => text.split(',').map(String::from).collect(),
        None => Vec::deserialize(value).ok()?,
    };
    let items: Vec<String> =
        items.iter().map(|item| item.trim().into()).filter(|item: &String| !item.is_empty()).collect();
    let modest = |item: &String| item.len() <= memward_protocol::limits::PATH_BYTES && !item.contains(char::is_control);
    (items.len() <= LIST_ITEMS && items.iter().all(modest)).then_some(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_allowed_and_has_a_typed_place() {
        for spec in TABLE {
            let default = spec.default_value();
            assert!(default.is_null() || spec.shape.accept(&default) == Some(default), "{}", spec.key);
        }
        assert_eq!(crate::Layers::default().settings().context.observations, 50);
    }
}
