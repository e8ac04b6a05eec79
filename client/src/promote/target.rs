//! The instruction file that promoted lines go to.

use std::cmp::Reverse;
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memward_agents::claude_code::{ClaudeCode, instructions::team};
use memward_agents::{AGENTS, Agent, Folders, InstructionFiles};

use super::lines;
use crate::worktree::{open_regular, resolve};

/// Claude Code skips a larger instruction file.
const FILE_BYTES: u64 = 4 << 20;
/// The umask narrows this, as for any file that an editor makes.
const NEW_FILE_MODE: u32 = 0o666;

pub struct Target {
    /// The path is resolved, and lies in the working tree.
    pub path: PathBuf,
    /// The names of the user's agents that are not known to load it.
    pub missed_by: Vec<&'static str>,
    /// Whether the user named the file, or at least one of their agents loads it.
    pub replaces_injection: bool,
}

impl Target {
    pub fn find(folders: &Folders, named: Option<&Path>) -> Result<Self> {
        let mut readers = Vec::new();
        for agent in agents_in_use() {
            readers.push((agent.name(), agent.instruction_files(folders).context(agent.name())?));
        }
        let path = match named {
            Some(file) => resolve(&folders.launch.join(file)),
            None => best(&readers).unwrap_or_else(|| resolve(&folders.worktree.join("AGENTS.md"))),
        };
        check(&path, folders)?;
        let others = readers.iter().filter(|(_, files)| !loads(files, &path));
        let missed_by = Vec::from_iter(others.map(|(name, _)| *name));
        Ok(Self { replaces_injection: named.is_some() || missed_by.len() < readers.len(), path, missed_by })
    }

    /// The file is read afresh, because it may have been edited while a question stood.
    pub fn add(&self, new_lines: &[&str]) -> Result<()> {
        let old = read(&self.path)?;
        let new = lines::added_to(&old, new_lines);
        if new == old {
            return Ok(());
        }
        replace(&self.path, &new).with_context(|| format!("nothing was changed: cannot write {}", self.path.display()))
    }
}

fn agents_in_use() -> Vec<&'static dyn Agent> {
    let installed = Vec::from_iter(AGENTS.iter().copied().filter(|agent| agent.is_installed()));
    if installed.is_empty() { vec![&ClaudeCode] } else { installed }
}

fn loads(files: &InstructionFiles, path: &Path) -> bool {
    files.main.iter().chain(&files.others).any(|file| file == path)
}

/// A file that the project already has comes before a new one, and then the one that most agents load.
fn best(readers: &[(&str, InstructionFiles)]) -> Option<PathBuf> {
    let reader_count = |path: &Path| readers.iter().filter(|(_, files)| loads(files, path)).count();
    let candidates = readers.iter().flat_map(|(_, files)| &files.main);
    candidates.min_by_key(|path| Reverse((path.exists(), reader_count(path)))).map(|path| resolve(path))
}

fn check(path: &Path, folders: &Folders) -> Result<()> {
    let shown = path.display();
    // A cloned repository can make AGENTS.md a link to any file of the user's.
    let inside = path.strip_prefix(&folders.worktree).ok().filter(|_| !path.is_symlink());
    ensure!(
        inside.is_some_and(|inside| !inside.iter().any(|part| part.eq_ignore_ascii_case(".git"))),
        "nothing was changed: {shown} is no file of this working tree, so the team would not get it: name one with --file"
    );
    if let Some(lost) = team::shadowed_by(path, folders) {
        bail!(
            "nothing was changed: {shown} would stop Claude Code from loading {}: name that with --file instead",
            lost.display()
        );
    }
    read(path).map(drop)
}

/// A file that is missing reads as empty.
fn read(path: &Path) -> Result<String> {
    if !path.exists() {
        return Ok(String::new());
    }
    let refusal = |why: &str| format!("nothing was changed: {} {why}, or name another with --file", path.display());
    let file = open_regular(path).with_context(|| refusal("is not a file that you can read: check it"))?;
    let mut bytes = Vec::new();
    file.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= FILE_BYTES, refusal("is larger than 4 MiB: shorten it"));
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.with_context(|| refusal("is not UTF-8: save it as that"))
}

/// Replaces the file whole or not at all, and keeps its mode.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(NEW_FILE_MODE)).tempfile_in(folder)?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
