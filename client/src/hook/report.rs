//! What an adapter makes of its agent's payload, and the pieces from which adapters build it.

use crate::exclusion::Exclusion;
use crate::workspace::{self, Workspace};
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::{limits, private, text};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// How much of a file's text one call may search, over all its edits, to learn which of them are private. The edits
/// beyond that are left out, since they may be.
pub const PRIVACY_SEARCH_BYTES: usize = 16 << 20;

pub struct Report {
    /// The agent's name for the event, which the answer must repeat.
    pub event_name: String,
    pub session: String,
    /// Where the agent was started.
    pub launch: PathBuf,
    /// Where it is now.
    pub cwd: PathBuf,
    /// The agent's id for the call or the prompt, if it has one.
    pub id: Option<String>,
    /// A tool call's files are as the agent named them, without hashes.
    pub action: Option<Action>,
    /// The subagent in which it happened.
    pub subagent: Option<String>,
    pub starts_subagent: bool,
}

impl Report {
    /// The fields that all agents share. `None` if the payload has no event name or no session.
    pub fn of(payload: &Value) -> Option<Self> {
        let absolute = |path: PathBuf| path.is_absolute().then_some(path);
        let cwd = absolute(string(payload, "cwd").into()).or_else(|| std::env::current_dir().ok())?;
        Some(Self {
            event_name: label(payload, "hook_event_name")?,
            session: label(payload, "session_id")?,
            launch: cwd.clone(),
            cwd: workspace::resolve(&cwd),
            id: None,
            action: None,
            subagent: None,
            starts_subagent: false,
        })
    }

    /// For an agent whose `cwd` follows its `cd`, and which names its launch folder in a variable.
    pub fn launched_in(mut self, variable: &str) -> Self {
        self.launch =
            std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or(self.launch);
        self
    }

    pub fn starts_session(&self) -> bool {
        matches!(self.action, Some(Action::SessionStart { .. }))
    }

    /// The launch folder decides the project. If the agent has since entered another worktree of it, paths and the
    /// branch are that worktree's.
    pub fn workspace(&self) -> Workspace {
        let launched = Workspace::of(&self.launch);
        let entered = (self.cwd != launched.root).then(|| Workspace::of(&self.cwd));
        entered.filter(|entered| entered.folder == launched.folder).unwrap_or(launched)
    }

    pub fn is_excluded(&self, workspace: &Workspace, exclusion: &Exclusion) -> bool {
        let touches = |call: &ToolCall| {
            call.files.keys().any(|path| exclusion.covers(&workspace::resolve(&self.cwd.join(path))))
                || (call.class != ToolClass::Edit && exclusion.is_named_in(&call.input, &self.cwd, true))
                || (matches!(call.class, ToolClass::Search | ToolClass::Shell)
                    && exclusion.is_named_in(&call.output, &self.cwd, false))
        };
        [&*self.cwd, &workspace.root, Path::new(&workspace.folder)].iter().any(|folder| exclusion.covers(folder))
            || matches!(&self.action, Some(Action::Tool(call)) if touches(call))
    }
}

/// The text at `key`, or nothing.
pub fn string<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

/// A short name or id.
pub fn label(value: &Value, key: &str) -> Option<String> {
    Some(text::head(string(value, key), limits::LABEL_BYTES).to_string()).filter(|label| !label.is_empty())
}

/// A value of unknown shape as readable text. Names stay with their values, which is how a secret is recognised.
pub fn flatten(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => private::strip(text).into(),
        Value::Array(items) => items.iter().map(flatten).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n"),
        Value::Object(_) if matches!(string(value, "type"), "image" | "audio" | "document") => String::new(),
        Value::Object(fields) if fields.len() <= 2 && value["text"].is_string() => flatten(&value["text"]),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| {
                Some(flatten(value)).filter(|text| !text.is_empty()).map(|text| format!("{name}: {text}"))
            };
            fields.iter().filter_map(field).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}

/// An edit as a diff without context.
pub fn diff(old: &str, new: &str) -> String {
    // Cut first: marking millions of lines that the event has no room for would take seconds.
    let mark = |text: &str, sign: char| {
        let public = private::strip(text);
        text::both_ends(&public, limits::LOOSE_TEXT_BYTES)
            .lines()
            .map(|line| format!("{sign}{line}\n"))
            .collect::<String>()
    };
    mark(old, '-') + &mark(new, '+')
}

/// Whether an edit of `old` in the file `original` falls inside a private block, whose tags its diff would not show.
pub fn edits_private_text(original: &str, old: &str) -> bool {
    let public = private::strip(original);
    public.len() != original.len() && public.matches(old).count() != original.matches(old).count()
}

pub fn call(name: String, class: ToolClass, input: String, output: String) -> ToolCall {
    ToolCall { name, class, server: None, input, output, failed: false, files: Default::default() }
}

/// Our own tools' answers are memory already.
pub fn is_our_server(server: &str) -> bool {
    server == "memward" || server.starts_with("plugin_memward_")
}

/// A whole file written anew, as the lines that it lost and gained.
pub fn rewrite(original: &str, content: &str) -> String {
    let (old, new) = (private::strip(original), private::strip(content));
    let only_in = |text: &str, other: &str| {
        let other: std::collections::HashSet<&str> = other.lines().collect();
        text.lines().filter(|line| !other.contains(line)).collect::<Vec<_>>().join("\n")
    };
    diff(&only_in(&old, &new), &only_in(&new, &old))
}

/// The server in a tool name of the form `mcp__SERVER__TOOL`.
pub fn mcp_server(tool: &str) -> Option<String> {
    tool.strip_prefix("mcp__").map(|rest| rest.split("__").next().unwrap_or(rest).into())
}
