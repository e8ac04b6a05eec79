//! What a hook reports, in terms that belong to no one agent.

use crate::compression::{Dropped, Estimate};
use crate::project::Repository;
use crate::{is_false, record::Speaker, settings::Overrides};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Paths, relative to the project where they lie inside it, with the hash of each one's contents if it has one.
pub type FileHashes = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Two events with one id in one session are stored once.
    pub id: String,
    /// The absolute folder that identifies the project.
    pub folder: String,
    /// The repository in that folder. Without it, the folder's latest project is meant.
    #[serde(default, skip_serializing_if = "Repository::is_unknown")]
    pub repository: Repository,
    pub session: String,
    pub agent: String,
    /// The subagent in which it happened, or whose report or message it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[schemars(with = "crate::when::Rfc3339")]
    pub at: Timestamp,
    /// The `capture.*` variables of the hook's environment. They travel with the event, through the spool too.
    #[serde(default, skip_serializing_if = "Overrides::is_empty")]
    pub overrides: Overrides,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    SessionStart {
        /// The agent still holds its earlier context: it was not started afresh, cleared or compacted.
        #[serde(default, skip_serializing_if = "is_false")]
        resumed: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<StartSource>,
    },
    Prompt {
        text: String,
        /// A created token cannot speak as the user.
        #[serde(default)]
        speaker: Speaker,
    },
    /// Something that was said in the course of a turn. It is placed by its own time, and opens no turn.
    Said {
        text: String,
        speaker: Speaker,
    },
    Tool(ToolCall),
    /// A command that was sent to the background has ended.
    TaskEnd {
        /// The `task` of the call that started it.
        task: String,
        outcome: Outcome,
    },
    SubagentEnd {
        message: String,
    },
    Compaction {
        summary: String,
    },
    TurnEnd {
        message: String,
        /// The turn's files as it left them: a formatter or a script may have run since the last edit.
        #[serde(default, skip_serializing_if = "FileHashes::is_empty")]
        files: FileHashes,
    },
    SessionEnd,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub name: String,
    pub class: ToolClass,
    /// The MCP server that offers the tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The command, the pattern, the address, or the diff of an edit.
    #[serde(default)]
    pub input: String,
    #[serde(default)]
    pub output: String,
    #[serde(default, skip_serializing_if = "is_false")]
    pub failed: bool,
    /// How a command ended, where `failed` does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Outcome>,
    /// The agent's id for the background command that this call starts, or whose output it reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// It brought in text from outside. The client decides that before it withholds anything.
    #[serde(default, skip_serializing_if = "is_false")]
    pub outside: bool,
    #[serde(default, skip_serializing_if = "FileHashes::is_empty")]
    pub files: FileHashes,
}

crate::named_enum! {
    #[derive(JsonSchema)]
    ToolClass, "tool class" {
        Read = "read",
        Search = "search",
        Edit = "edit",
        Shell = "shell",
        /// A subagent, a plan, a task list: the agent's own words.
        Internal = "internal",
        Web = "web",
        Mcp = "mcp",
        Unknown = "unknown",
    }
}

crate::named_enum! {
    /// Why a session's context begins.
    #[derive(JsonSchema)]
    StartSource, "source" { Startup = "startup", Resume = "resume", Clear = "clear", Compact = "compact", Fork = "fork" }
}

crate::named_enum! {
    /// How a command ended.
    #[derive(JsonSchema)]
    Outcome, "outcome" {
        Worked = "worked",
        Failed = "failed",
        /// It was still running when the call returned.
        Background = "background",
        /// Somebody stopped it, or it was killed.
        Interrupted = "interrupted",
    }
}

impl ToolCall {
    pub fn outcome(&self) -> Outcome {
        self.ending.unwrap_or(if self.failed { Outcome::Failed } else { Outcome::Worked })
    }

    /// What is left of a call that read outside text and may not be recorded. It only marks its turn.
    pub fn mark(server: Option<String>) -> Self {
        Self {
            name: String::new(),
            class: ToolClass::Internal,
            server,
            input: String::new(),
            output: String::new(),
            failed: false,
            ending: None,
            task: None,
            outside: true,
            files: FileHashes::new(),
        }
    }

    pub fn is_mark(&self) -> bool {
        self.name.is_empty()
    }
}

impl Action {
    /// Every free text of the action.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::SessionStart { .. } | Self::TaskEnd { .. } | Self::SessionEnd => vec![],
            Self::Prompt { text, .. }
            | Self::Said { text, .. }
            | Self::SubagentEnd { message: text }
            | Self::Compaction { summary: text }
            | Self::TurnEnd { message: text, .. } => vec![text],
            Self::Tool(call) => vec![&mut call.input, &mut call.output],
        }
    }

    pub fn files(&self) -> Option<&FileHashes> {
        match self {
            Self::Tool(ToolCall { files, .. }) | Self::TurnEnd { files, .. } => Some(files),
            _ => None,
        }
    }

    pub fn files_mut(&mut self) -> Option<&mut FileHashes> {
        match self {
            Self::Tool(ToolCall { files, .. }) | Self::TurnEnd { files, .. } => Some(files),
            _ => None,
        }
    }
}

/// The body of `POST /v1/events`. The sealed events are older, and are stored first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delivery {
    /// Spool files, in base64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sealed: Vec<String>,
    #[serde(default)]
    pub events: Vec<Event>,
    /// The events are from a transcript, not from a hook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub past: Option<Past>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Past {
    /// They may be sent to the model provider.
    pub compress: bool,
    /// Count, and store nothing.
    pub dry_run: bool,
}

/// Sent once the delivery is on disk.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    /// Events that were new, and that no setting skips.
    pub stored: usize,
    /// The positions in `sealed` of the files that this daemon cannot accept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<usize>,
    /// The provider is one that the client runs, and there may be a batch for it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub worker_wanted: bool,
    /// What the user should be told at once: a standing rule was set, changed or withdrawn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// What compressing the events would take. It is given for a dry run with `compress`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
}

/// The query of `GET /v1/turn-files`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionAddress {
    pub folder: String,
    #[serde(flatten)]
    pub repository: Repository,
    pub session: String,
}

/// The files that a session's current turn has touched.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TurnFiles {
    pub paths: Vec<String>,
}

/// The answer of `POST /v1/flush`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Flushed {
    /// Batches wait for the provider that the client runs.
    pub worker_wanted: bool,
    /// What was given up since the last flush that told of it. It is not told while `worker_wanted` is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Dropped>,
}
