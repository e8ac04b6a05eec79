//! One row for each setting: its shape, its default, and who may write it.

use crate::{Shape, Shell, Trust};
use memward_protocol::compression::Provider;
use serde_json::Value;

pub struct Spec {
    pub key: &'static str,
    pub shape: Shape,
    /// The default, written in JSON.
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
    /// It chooses a destination, a program or a listener. Only `config.toml` holds it, and `config set` restarts
    /// the daemon.
    Restart,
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
        key: "context.on_prompt",
        shape: Shape::Switch,
        default: "true",
        write: Write::Api,
        claude_mem: None,
        help: "Give up to three records that bear on each prompt",
    },
    Spec {
        key: "context.on_read",
        shape: Shape::Switch,
        default: "true",
        write: Write::Api,
        claude_mem: None,
        help: "Give a file's known decisions and traps when it is read",
    },
    Spec {
        key: "context.on_subagent",
        shape: Shape::Switch,
        default: "true",
        write: Write::Api,
        claude_mem: None,
        help: "Give each subagent a short briefing",
    },
    Spec {
        key: "context.trust",
        shape: Shape::Choice(Trust::NAMES),
        default: r#""marked""#,
        write: Write::Api,
        claude_mem: None,
        help: "What the agent wrote after reading external text is given with a mark, or held back",
    },
    Spec {
        key: "capture.skip_tools",
        shape: Shape::Tools,
        default: r#"["TodoWrite", "AskUserQuestion", "ToolSearch", "Skill", "SlashCommand", "ListMcpResourcesTool",
            "update_plan", "request_user_input", "tool_search", "write_todos", "ask_user", "activate_skill"]"#,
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
        key: "capture.trusted_servers",
        shape: Shape::Names,
        default: "[]",
        write: Write::Api,
        claude_mem: None,
        help: "MCP servers whose answers do not count as external",
    },
    Spec {
        key: "capture.exclude",
        shape: Shape::Folders,
        default: "[]",
        write: Write::File,
        claude_mem: None,
        help: "Folders in which nothing is recorded",
    },
    Spec {
        key: "compression.provider",
        shape: Shape::Choice(Provider::NAMES),
        default: r#""offline""#,
        write: Write::Restart,
        claude_mem: Some("CLAUDE_MEM_PROVIDER"),
        help: "The model provider that compresses turns; offline sends nothing anywhere",
    },
    Spec {
        key: "compression.model",
        shape: Shape::Name,
        default: "null",
        write: Write::Api,
        claude_mem: Some("CLAUDE_MEM_MODEL"),
        help: "The model; the provider's small one if not set",
    },
    Spec {
        key: "compression.base_url",
        shape: Shape::ProviderUrl,
        default: "null",
        write: Write::Restart,
        claude_mem: None,
        help: "The provider's address; its own if not set",
    },
    Spec {
        key: "compression.daily_tokens",
        shape: Shape::Number(0, 1_000_000_000),
        default: "2000000",
        write: Write::Api,
        claude_mem: None,
        help: "A hard cap on the tokens of one day (UTC)",
    },
    Spec {
        key: "compression.language",
        shape: Shape::Name,
        default: "null",
        write: Write::Api,
        claude_mem: None,
        help: "The language of the model's records; that of each request if not set",
    },
    Spec {
        key: "compression.proxy",
        shape: Shape::ProxyUrl,
        default: "null",
        write: Write::Restart,
        claude_mem: None,
        help: "A proxy for the provider",
    },
    Spec {
        key: "compression.no_proxy",
        shape: Shape::Names,
        default: "[]",
        write: Write::Restart,
        claude_mem: None,
        help: "Hosts and networks that are reached without compression.proxy, as in NO_PROXY",
    },
    Spec {
        key: "compression.ca_file",
        shape: Shape::File,
        default: "null",
        write: Write::Restart,
        claude_mem: None,
        help: "PEM certificates to trust beside the system's",
    },
    Spec {
        key: "retention.event_days",
        shape: Shape::Number(1, 365),
        default: "30",
        write: Write::Api,
        claude_mem: None,
        help: "The longest that raw events wait for a model; others go after two days",
    },
    Spec {
        key: "retention.record_days",
        shape: Shape::Number(1, 36_500),
        default: "null",
        write: Write::Api,
        claude_mem: None,
        help: "Records are forgotten after this long, pinned ones too; never if not set",
    },
    Spec {
        key: "listen.port",
        shape: Shape::Number(1, 65_535),
        default: "null",
        write: Write::Restart,
        claude_mem: None,
        help: "Also serve the API on 127.0.0.1 at this port",
    },
    Spec {
        key: "listen.tls",
        shape: Shape::Switch,
        default: "false",
        write: Write::Restart,
        claude_mem: None,
        help: "Serve that port over TLS, with the daemon's own certificate",
    },
    Spec {
        key: "connect.address",
        shape: Shape::Name,
        default: "null",
        write: Write::File,
        claude_mem: None,
        help: "Use the daemon at this HOST:PORT instead of one's own",
    },
    Spec {
        key: "connect.certificate",
        shape: Shape::File,
        default: "null",
        write: Write::File,
        claude_mem: None,
        help: "A copy of that daemon's keys/listener.pem",
    },
    Spec {
        key: "key.passphrase_command",
        shape: Shape::Command,
        default: "null",
        write: Write::File,
        claude_mem: None,
        help: "A shell command that prints the passphrase",
    },
];

impl Spec {
    pub fn variable(&self) -> String {
        format!("MEMWARD_{}", self.key.replace('.', "_").to_uppercase())
    }

    pub fn default_value(&self) -> Value {
        serde_json::from_str(self.default).expect("a test parses every default")
    }

    /// A project's settings can set variables for a hook, so none may choose a program or where tokens go.
    pub fn has_variable(&self) -> bool {
        !self.key.starts_with("connect.") && !self.key.starts_with("key.")
    }

    /// The client sends these with its own requests; the daemon ignores them in its own environment.
    pub fn follows_the_client(&self) -> bool {
        self.key.starts_with("context.") || self.key.starts_with("capture.")
    }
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
