//! How an agent starts memward: which program, with which home.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use memward_config::{Home, paths};

use crate::environment;
use crate::shell::quote;

#[derive(Debug, PartialEq)]
pub struct Invocation {
    pub program: String,
    /// A home other than the default one. It is written into the agent's settings, because an agent that is started
    /// from a desktop launcher has none of the shell's variables.
    pub home: Option<String>,
}

impl Invocation {
    /// This program, with the home that it is using.
    pub fn current() -> Result<Self> {
        let home = Home::locate()?;
        let is_custom = environment::path_in(Home::VARIABLE).is_some();
        Self::with_home(is_custom.then_some(home.root()))
    }

    pub fn with_home(home: Option<&Path>) -> Result<Self> {
        let program = environment::stable_program().context("cannot find the path of this program")?;
        Ok(Self { program: utf8(&program)?, home: home.map(utf8).transpose()? })
    }

    /// The hook as one shell command. An agent that does not know the `args` form of a hook would run a bare
    /// `memward`, whose exit status of 2 discards the user's prompt.
    pub fn hook_command(&self, agent_id: &str) -> String {
        let command = format!("{} hook {agent_id}", quote(&self.program));
        match &self.home {
            Some(home) => format!("{}={} {command}", Home::VARIABLE, quote(home)),
            None => command,
        }
    }

    /// Recognises exactly what `hook_command` writes. A command that wraps or mentions ours is somebody else's.
    pub(crate) fn from_hook_command(command: &str, agent_id: &str) -> Option<Self> {
        let words = shlex::split(command.strip_suffix(&format!(" hook {agent_id}"))?)?;
        let (program, before) = words.split_last()?;
        let home = before.first().and_then(|word| word.strip_prefix(Home::VARIABLE)?.strip_prefix('='));
        let invocation = Self { program: program.clone(), home: home.map(str::to_owned) };
        (is_memward(program) && invocation.hook_command(agent_id) == command).then_some(invocation)
    }

    /// Whether both run one program with one home, by whatever links.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let resolved = |program: &str| paths::resolve(Path::new(program));
        self.home == other.home && resolved(&self.program) == resolved(&other.program)
    }

    pub fn program_exists(&self) -> bool {
        if self.program.contains('/') {
            environment::is_executable(Path::new(&self.program))
        } else {
            environment::on_path(&self.program).is_some()
        }
    }
}

/// Whether a registered program is some copy of memward, or this one under another name.
pub fn is_memward(program: &str) -> bool {
    let program = Path::new(program);
    program.ends_with("memward") || env::current_exe().is_ok_and(|this| this == program)
}

fn utf8(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8, as JSON needs: rename it", path.display()))?;
    Ok(text.to_owned())
}
