//! The real Claude Code, at the version pinned in `tests/agents`, kept away from everything but loopback.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Model, Run, Sandbox};

pub struct Claude<'a>(&'a Sandbox);

impl Sandbox {
    /// Puts Claude Code on the sandbox's PATH. The first use in a target folder installs it from npm.
    pub fn install_claude(&self) -> Claude<'_> {
        std::os::unix::fs::symlink(agent_programs().join("claude"), self.bin.join("claude")).unwrap();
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
        run.env("ANTHROPIC_BASE_URL", model.url())
            .env("ANTHROPIC_API_KEY", "dummy-key")
            .env("CLAUDE_CODE_TMPDIR", &self.0.root)
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("DISABLE_AUTOUPDATER", "1")
            .env("DISABLE_ERROR_REPORTING", "1")
            .env("DISABLE_TELEMETRY", "1")
    }
}

/// The folder of the pinned agents' commands, installed again whenever the lock file changes.
fn agent_programs() -> PathBuf {
    let pins = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agents");
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("agents");
    fs::create_dir_all(&cache).unwrap();
    let turn = File::create(cache.join("install.lock")).unwrap();
    turn.lock().unwrap();
    let wanted = fs::read(pins.join("package-lock.json")).unwrap();
    // Inside node_modules, which npm clears first, so that an interrupted install leaves no receipt.
    let receipt = cache.join("node_modules/.installed");
    if !fs::read(&receipt).is_ok_and(|installed| installed == wanted) {
        for name in ["package.json", "package-lock.json"] {
            fs::copy(pins.join(name), cache.join(name)).unwrap();
        }
        // npm keeps the developer's environment: it holds their registry and proxy.
        let npm = Command::new("npm").args(["ci", "--no-audit", "--no-fund"]).current_dir(&cache).output();
        let npm = npm.expect("the tests with a real agent need npm: install Node.js, or pass `-- --skip real_`");
        assert!(npm.status.success(), "npm ci failed:\n{}", String::from_utf8_lossy(&npm.stderr));
        fs::write(receipt, wanted).unwrap();
    }
    cache.join("node_modules/.bin")
}
