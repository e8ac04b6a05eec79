//! How an agent starts memward: which program, with which home.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memward_config::Home;

use crate::{hook::Agent, shell::quote};

#[derive(Debug, PartialEq)]
pub struct Invocation {
    pub program: String,
    /// Absent for the default home. An agent started from a desktop launcher has none of the shell's variables.
    pub home: Option<String>,
}

impl Invocation {
    /// This program, with the home that it is using.
    pub fn current() -> Result<Self> {
        let custom = env::var_os(Home::VARIABLE).is_some_and(|home| !home.is_empty());
        let home = Home::locate()?;
        Self::with_home(custom.then_some(home.root()))
    }

    pub fn with_home(home: Option<&Path>) -> Result<Self> {
        let program = env::current_exe().context("cannot find the path of this program")?;
        Ok(Self { program: text(&program)?, home: home.map(text).transpose()? })
    }

    /// A shell command. An agent that does not know the `args` form of a hook would run a bare `memward`, whose
    /// exit status of 2 discards the user's prompt.
    pub fn hook_command(&self, agent: Agent) -> String {
        let home = self.home.as_ref().map_or(String::new(), |home| format!("{}={} ", Home::VARIABLE, quote(home)));
        format!("{home}{} hook {agent}", quote(&self.program))
    }

    /// Recognises exactly what `hook_command` writes. A command that wraps or mentions ours is somebody else's.
    pub fn from_hook_command(command: &str, agent: Agent) -> Option<Self> {
        let words = shlex::split(command.strip_suffix(&format!(" hook {agent}"))?)?;
        let (program, before) = words.split_last()?;
        let home = before.first().and_then(|word| word.strip_prefix(Home::VARIABLE)?.strip_prefix('='));
        let invocation = Self { program: program.clone(), home: home.map(str::to_owned) };
        (is_memward(program) && invocation.hook_command(agent) == command).then_some(invocation)
    }

    pub fn program_exists(&self) -> bool {
        if self.program.contains('/') { is_executable(self.program.as_ref()) } else { on_path(&self.program).is_some() }
    }
}

/// Whether a registered program is some copy of memward, or this one under another name.
pub fn is_memward(program: &str) -> bool {
    let program = Path::new(program);
    program.ends_with("memward") || env::current_exe().is_ok_and(|this| this == program)
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn text(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8, as JSON needs: rename it", path.display()))?;
    Ok(text.to_owned())
}
