//! The settings in force, as typed values.

use crate::provider::{default_model, default_url};
use memward_protocol::{compression::Provider, named_enum};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub context: Context,
    pub capture: Capture,
    pub compression: Compression,
    pub retention: Retention,
    pub listen: Listen,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Context {
    pub observations: usize,
    pub full_count: usize,
    pub on_prompt: bool,
    pub on_read: bool,
    pub on_subagent: bool,
    pub trust: Trust,
}

named_enum! {
    /// What becomes of the agent's own words from a turn that read external text.
    Trust, "trust" { Marked = "marked", Strict = "strict" }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Capture {
    pub skip_tools: Vec<String>,
    pub shell: Shell,
    pub exclude: Vec<String>,
    pub trusted_servers: Vec<String>,
}

impl Capture {
    /// claude-mem's documentation calls the shell tool `BashTool`.
    pub fn skips(&self, tool: &str) -> bool {
        self.skip_tools.iter().any(|name| match name.strip_suffix('*') {
            Some(start) => tool.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)),
            None => name.eq_ignore_ascii_case(tool) || (name == "BashTool" && tool == "Bash"),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Compression {
    pub provider: Provider,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub daily_tokens: u64,
    pub language: Option<String>,
    pub proxy: Option<String>,
    pub no_proxy: Vec<String>,
    pub ca_file: Option<String>,
}

impl Compression {
    pub fn url(&self) -> Option<&str> {
        self.base_url.as_deref().or(default_url(self.provider))
    }

    pub fn model_name(&self) -> Option<&str> {
        if self.provider == Provider::Offline {
            return None;
        }
        self.model.as_deref().or(default_model(self.provider))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Retention {
    pub event_days: u32,
    pub record_days: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Listen {
    pub port: Option<u16>,
    pub tls: bool,
}

named_enum! {
    Shell, "shell capture" { Commands = "commands", Full = "full", Off = "off" }
}
