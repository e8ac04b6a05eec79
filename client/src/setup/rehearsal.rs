//! A throwaway project in which invented sessions go through the real hook command.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use memward_config::Home;
use serde_json::Value;

use super::invocation::Invocation;

pub struct Rehearsal {
    invocation: Invocation,
    project: PathBuf,
}

impl Rehearsal {
    /// Makes `project` a repository of its own, so that it is never taken for a part of one that encloses it.
    pub fn new(invocation: Invocation, project: &Path) -> Result<Self> {
        let make = || {
            ["objects", "refs"].iter().try_for_each(|name| fs::create_dir_all(project.join(".git").join(name)))?;
            fs::write(project.join(".git/HEAD"), "ref: refs/heads/main\n")?;
            project.canonicalize()
        };
        Ok(Self { invocation, project: make().with_context(|| format!("cannot create {}", project.display()))? })
    }

    /// Sends a Claude Code payload, completed with the session and the folder, and returns the hook's answer.
    pub fn fire(&self, session: &str, mut payload: Value) -> Result<String> {
        payload["session_id"] = session.into();
        payload["cwd"] = self.project.to_string_lossy().into();
        if let Some(Value::String(path)) = payload.pointer_mut("/tool_input/file_path") {
            *path = self.project.join(&path).to_string_lossy().into();
        }
        let command = self.invocation.hook_command(crate::hook::Agent::ClaudeCode);
        self.run(Command::new("/bin/sh").args(["-c", &command]), &payload.to_string())
    }

    /// Runs a memward command in the project and returns what it printed.
    pub fn memward(&self, arguments: &[&str]) -> Result<String> {
        self.run(Command::new(&self.invocation.program).args(arguments), "")
    }

    /// The environment is cleared, because an agent need not have this shell's variables either.
    fn run(&self, command: &mut Command, input: &str) -> Result<String> {
        command.env_clear().envs(env::var_os("HOME").map(|home| ("HOME", home)));
        command.envs(self.invocation.home.iter().map(|home| (Home::VARIABLE, home)));
        command.env("CLAUDE_PROJECT_DIR", &self.project).current_dir(&self.project);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {}", self.invocation.program))?;
        // A child that does not read has failed, and its own message says more than a broken pipe.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("memward: "));
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}
