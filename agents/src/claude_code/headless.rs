//! Running Claude Code as a model: one prompt, no tools, and the user's own way to the API.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use memward_protocol::compression::Question;
use serde_json::{Value, json};

use super::files::{ClaudeFiles, managed_settings};

/// These belong to the session whose hook started the worker.
const SESSION_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SSE_PORT",
];

const CREDENTIALS: &[&str] =
    &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
/// A shorter value is a placeholder for a gateway that wants none, and could be any word of an answer.
const SHORTEST_CREDENTIAL: usize = 8;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Each variable that turns Claude Code to a cloud, with the one that names its address there.
const CLOUDS: &[(&str, &str)] = &[
    ("CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL"),
    ("CLAUDE_CODE_USE_MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL"),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"),
    ("CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_BASE_URL"),
    ("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL"),
];

/// The variables that decide where a request goes.
type Routing = BTreeMap<&'static str, String>;

/// Whose batches are to be sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Batches {
    /// Those of the project whose session started this process.
    OfTheSession,
    All,
}

pub enum Destination {
    Anthropic,
    /// A cloud's own endpoint.
    Cloud,
    Address(String),
}

/// How Claude Code will reach its model.
pub struct Connection {
    routing: Routing,
    reads_user_settings: bool,
}

impl Connection {
    /// In Claude Code the shell's variables are the weakest. Then come its state file, the user's settings and the
    /// organisation's.
    pub fn find(batches: Batches) -> Result<Self> {
        let files = ClaudeFiles::locate()?;
        let inherited = Routing::from_iter(routing_names().filter_map(|name| Some((name, env::var(name).ok()?))));
        let users = routing_in(&files.settings);
        let mut managed = Routing::new();
        managed.extend(managed_settings().iter().flat_map(|file: &PathBuf| routing_in(file)));
        // A session passes on the variables that it ended up with. Where those overrule the user's settings, the
        // project has a gateway of its own, and its text must not go to the user's.
        let is_overruled = |(name, value): (&&str, &String)| {
            !managed.contains_key(*name) && inherited.get(*name).is_some_and(|own| own != value)
        };
        let is_in_session = batches == Batches::OfTheSession && env::var_os("CLAUDECODE").is_some();
        let reads_user_settings = !(is_in_session && users.iter().any(is_overruled));

        let mut routing = inherited;
        routing.extend(routing_in(&files.state));
        if reads_user_settings {
            routing.extend(users);
        }
        routing.extend(managed);
        Ok(Self { routing, reads_user_settings })
    }

    pub fn destinations(&self) -> Vec<Destination> {
        let address =
            |name: &str| self.routing.get(name).filter(|url| !url.is_empty()).cloned().map(Destination::Address);
        let is_on = |name: &str| {
            self.routing
                .get(name)
                .is_some_and(|value| matches!(value.trim().to_lowercase().as_str(), "1" | "true" | "yes" | "on"))
        };
        let clouds = CLOUDS.iter().filter(|(switch, _)| is_on(switch));
        let mut destinations = Vec::from_iter(clouds.map(|(_, url)| address(url).unwrap_or(Destination::Cloud)));
        if destinations.is_empty() {
            destinations.push(address(BASE_URL).unwrap_or(Destination::Anthropic));
        }
        destinations
    }

    /// Claude Code with no tools or session, which reads its prompt from standard input. Safe mode leaves out the
    /// user's hooks, instructions and MCP servers, and keeps their variables and credential helpers.
    pub fn command(&self, program: &Path, question: &Question) -> Command {
        // The user's settings would overrule these if they were plain variables. A variable also beats `--effort`.
        let variables = json!({
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            "CLAUDE_CODE_EFFORT_LEVEL": "low",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": question.max_output_tokens.to_string(),
            "MAX_THINKING_TOKENS": "0",
        });
        let settings =
            json!({"env": variables, "outputStyle": "default", "language": "", "alwaysThinkingEnabled": false});
        let mut command = Command::new(program);
        command
            .args(["-p", "--safe-mode"])
            .args(["--setting-sources", if self.reads_user_settings { "user" } else { "" }])
            .args(["--settings", &settings.to_string()])
            .args(["--tools", ""])
            .args(["--disable-slash-commands", "--no-session-persistence"])
            // In plan mode Claude Code would take a larger model.
            .args(["--permission-mode", "default"])
            .args(["--output-format", "json"])
            .args(["--model", &question.model])
            .args(["--system-prompt", &question.system])
            .args(["--json-schema", &question.schema.to_string()]);
        // Should Claude Code pass over a settings file that it finds invalid, it still goes where the policy was asked about.
        command.envs(&self.routing);
        for (name, value) in variables.as_object().into_iter().flatten() {
            command.env(name, value.as_str().unwrap_or_default());
        }
        for name in SESSION_VARIABLES {
            command.env_remove(name);
        }
        command
    }
}

/// A gateway's error may quote the key, in a form that no rule of redaction knows.
pub fn without_credentials(printed: &str) -> String {
    let settings = ClaudeFiles::locate().map(|files| read_settings(&files.settings)).unwrap_or_default();
    let mut printed = printed.to_string();
    for name in CREDENTIALS {
        let values = [env::var(name).ok(), settings["env"][name].as_str().map(String::from)];
        for value in values.iter().flatten().filter(|value| value.len() >= SHORTEST_CREDENTIAL) {
            printed = printed.replace(value, "[redacted]");
        }
    }
    printed
}

fn read_settings(file: &Path) -> Value {
    let text = fs::read_to_string(file).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn routing_names() -> impl Iterator<Item = &'static str> {
    CLOUDS.iter().flat_map(|(switch, url)| [*switch, *url]).chain([BASE_URL])
}

fn routing_in(file: &Path) -> Routing {
    let settings = read_settings(file);
    let value_of = |name: &str| match settings["env"].get(name)? {
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    routing_names().filter_map(|name| Some((name, value_of(name)?))).collect()
}
