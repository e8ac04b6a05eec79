//! The real Claude Code, at the version pinned in `tests/agents`, kept away from everything but loopback.

use super::{Model, Run, Sandbox};

pub struct Claude<'a>(&'a Sandbox);

impl Sandbox {
    /// Puts Claude Code on the sandbox's PATH. The first use in a target folder installs it from npm.
    pub fn install_claude(&self) -> Claude<'_> {
        std::os::unix::fs::symlink(super::npm::programs().join("claude"), self.bin.join("claude")).unwrap();
        Claude(self)
    }
}

impl Claude<'_> {
    /// `claude ARGS`, talking to `model`.
    pub fn run(&self, model: &Model, args: &[&str]) -> Run {
        self.talking_to(model, self.0.run(self.0.bin.join("claude")).args(args))
    }

    /// `run`, with the variables by which a Claude Code that it starts talks to `model`.
    pub fn talking_to(&self, model: &Model, run: Run) -> Run {
        self.quietly(run).env("ANTHROPIC_BASE_URL", model.url()).env("ANTHROPIC_API_KEY", "dummy-key")
    }

    /// `run`, with the variables that keep a Claude Code which it starts from calling anything but its model.
    pub fn quietly(&self, run: Run) -> Run {
        run.env("CLAUDE_CODE_TMPDIR", &self.0.root)
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("METADATA_SERVER_DETECTION", "none")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("DISABLE_AUTOUPDATER", "1")
            .env("DISABLE_ERROR_REPORTING", "1")
            .env("DISABLE_TELEMETRY", "1")
    }
}
