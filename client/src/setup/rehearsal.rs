//! A throwaway project in which invented sessions go through the real hook command.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use memward_agents::Agent;
use memward_agents::claude_code::{ClaudeCode, rehearsal};
use memward_agents::setup::Invocation;
use memward_config::Home;
use serde_json::Value;

pub struct Rehearsal {
    invocation: Invocation,
    project: PathBuf,
}

impl Rehearsal {
    /// Makes `project` a repository of its own, so that it is never taken for a part of one that encloses it.
    pub fn new(invocation: Invocation, project: &Path) -> Result<Self> {
        let project = init_repository(project).with_context(|| format!("cannot create {}", project.display()))?;
        Ok(Self { invocation, project })
    }

    /// Sends a Claude Code payload, completed with the session and the folder, and returns the hook's answer.
    pub fn fire(&self, session: &str, mut payload: Value) -> Result<String> {
        rehearsal::complete(&mut payload, session, &self.project);
        let command = self.invocation.hook_command(ClaudeCode.id());
        self.run(Command::new("/bin/sh").args(["-c", &command]), &payload.to_string())
    }

    /// Runs a memward command in the project and returns what it printed.
    pub fn memward(&self, arguments: &[&str]) -> Result<String> {
        self.run(Command::new(&self.invocation.program).args(arguments), "")
    }

    /// The environment is cleared, because an agent need not have this shell's variables either.
    fn run(&self, command: &mut Command, input: &str) -> Result<String> {
        command.env_clear();
        if let Some(home) = env::var_os("HOME") {
            command.env("HOME", home);
        }
        if let Some(home) = &self.invocation.home {
            command.env(Home::VARIABLE, home);
        }
        command.env(rehearsal::LAUNCH_VARIABLE, &self.project).current_dir(&self.project);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {}", self.invocation.program))?;
        if let Some(mut stdin) = child.stdin.take() {
            // A child that does not read has failed, and its own message says more than a broken pipe.
            let _ = stdin.write_all(input.as_bytes());
        }
        let output = child.wait_with_output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("memward: "));
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}

/// Writes the least that git takes for a repository, and returns the folder's real path.
fn init_repository(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder.join(".git/objects"))?;
    fs::create_dir_all(folder.join(".git/refs"))?;
    fs::write(folder.join(".git/HEAD"), "ref: refs/heads/main\n")?;
    folder.canonicalize()
}
