//! The interface that each agent's folder implements.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use memward_config::Home;
use memward_config::paths::resolve;
use serde_json::Value;

use crate::answer::Answer;
use crate::past::Archive;
use crate::report::Report;
use crate::settings_file::SettingsFile;
use crate::setup::{Entries, Invocation, Registration, Wanted};
use crate::transcript::Reader;

/// What the hook, `setup`, `uninstall` and `doctor` need to know about one agent.
pub trait Agent: Sync {
    /// The agent's name on the command line and in stored events, such as `claude-code`.
    fn id(&self) -> &'static str;

    /// The agent's name in a sentence, such as "Claude Code".
    fn name(&self) -> &'static str;

    /// Reads a hook's payload. Returns `None` if it is not understood. An event that is known and that memward has no
    /// use for gives a report without an action.
    fn read(&self, payload: &Value) -> Option<Report>;

    /// Whether this agent sent the payload, to a hook that was registered for the agent with the id `owner`.
    fn has_borrowed(&self, _owner: &str, _payload: &Value) -> bool {
        false
    }

    /// The JSON that a hook prints in answer to the named event, if there is anything to print.
    fn answer(&self, event_name: &str, answer: &Answer) -> Option<Value>;

    /// Opens the transcript of the session that a hook reports on, through [`crate::transcript::open`], with a reader
    /// for what hooks do not carry.
    fn transcript(&self, _hook: &Report) -> Option<(File, Box<dyn Reader>)> {
        None
    }

    /// The agent's past sessions, if memward can read them.
    fn archive(&self) -> Option<&'static dyn Archive> {
        None
    }

    fn is_installed(&self) -> bool;

    /// The agent's settings files, edited to agree with `entries` but not yet saved.
    fn edits(&self, entries: &Entries) -> Vec<Result<SettingsFile>>;

    fn registration(&self) -> Result<Registration>;

    /// What keeps the agent from running memward's hooks or its server in the current folder, each with its remedy.
    /// Each text goes on from the agent's name.
    fn obstacles(&self, _invocation: &Invocation) -> Vec<String> {
        Vec::new()
    }

    /// The settings with or without the rules that have the agent ask before its shell touches memward itself, if it has
    /// such rules. They are optional, so they are no part of `edits`.
    fn safeguards(&self, _home: &Home, _wanted: Wanted) -> Option<Result<SettingsFile>> {
        None
    }

    /// A step that the agent reserves for the user whenever its hooks change. memward never takes it for them.
    fn manual_step(&self) -> Option<&'static str> {
        None
    }

    /// Whether the agent's files show that the user has taken the manual step.
    fn manual_step_is_taken(&self) -> bool {
        true
    }

    /// Whether this agent started the current process on behalf of memward's plugin.
    fn is_plugin_host(&self) -> bool {
        false
    }

    /// The session in which this agent started the current process, if the environment says.
    fn current_session(&self) -> Option<String> {
        None
    }

    /// The working tree's files from which the agent takes the team's instructions at a session's start.
    fn instruction_files(&self, folders: &Folders) -> Result<InstructionFiles>;

    /// A warning for the start of a session, if the agent will ignore instructions that were written for it.
    fn instructions_notice(&self, _folders: &Folders) -> Option<Notice> {
        None
    }
}

/// Where a session runs. All three paths are resolved, and outside git they are the same.
pub struct Folders {
    /// The folder in which the agent is started.
    pub launch: PathBuf,
    /// The top of the working tree that holds it.
    pub worktree: PathBuf,
    /// The repository's main working tree.
    pub repository: PathBuf,
}

/// The paths are resolved.
#[derive(Default)]
pub struct InstructionFiles {
    /// The files in which a new line belongs, the best first. One that is missing or empty loads once it has text.
    pub main: Vec<PathBuf>,
    /// Rules and imported pages, which load too.
    pub others: Vec<PathBuf>,
}

impl Folders {
    /// The folders from the top of the working tree down to the launch folder.
    pub(crate) fn downwards(&self) -> Vec<&Path> {
        let mut folders =
            Vec::from_iter(self.launch.ancestors().take_while(|folder| folder.starts_with(&self.worktree)));
        folders.reverse();
        folders
    }

    /// The files of this name that exist in those folders.
    pub(crate) fn existing(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.downwards().into_iter().map(|folder| resolve(&folder.join(name)));
        paths.filter(|path| path.is_file()).collect()
    }

    /// The same, and the one at the top of the working tree even if it does not exist yet.
    pub(crate) fn existing_or_top(&self, name: &str) -> Vec<PathBuf> {
        let top = resolve(&self.worktree.join(name));
        let mut files = self.existing(name);
        if !files.contains(&top) {
            files.insert(0, top);
        }
        files
    }
}

/// A warning that the user should hear once.
pub struct Notice {
    pub text: String,
    /// Two notices with the same subject are the same warning. It holds paths, so it must not be stored in the clear.
    pub subject: Vec<u8>,
}
