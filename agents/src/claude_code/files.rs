//! Where Claude Code keeps its things.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::environment;

/// Claude Code cuts a longer folder name here, and adds a hash of the whole path.
const NAME_LENGTH: usize = 200;

pub struct ClaudeFiles {
    /// `CLAUDE_CONFIG_DIR`, or `~/.claude`.
    pub folder: PathBuf,
    /// The file that holds hooks and permissions.
    pub settings: PathBuf,
    /// The file that holds the MCP servers of user scope and each project's approvals, among much else.
    pub state: PathBuf,
}

impl ClaudeFiles {
    pub fn locate() -> Result<Self> {
        let (folder, state_folder) = match environment::path_in("CLAUDE_CONFIG_DIR") {
            Some(folder) => (folder.clone(), folder),
            None => {
                let home = env::home_dir().context("cannot find Claude Code's settings: set HOME")?;
                (home.join(".claude"), home)
            }
        };
        // Claude Code keeps using the file of its early versions where one exists.
        let early = folder.join(".config.json");
        let state =
            if early.metadata().is_ok_and(|file| file.len() > 0) { early } else { state_folder.join(".claude.json") };
        Ok(Self { settings: folder.join("settings.json"), folder, state })
    }

    /// The folder that holds one folder of transcripts for each launch folder.
    pub fn projects(&self) -> PathBuf {
        self.folder.join("projects")
    }

    /// Two launch folders can share this folder (`a/b` and `a-b`), so a reader checks each transcript's `cwd`.
    pub fn transcripts(&self, launch: &Path) -> PathBuf {
        self.projects().join(folder_name(launch))
    }

    /// The index of Claude Code's own notes, which a repository's worktrees and subfolders share.
    pub fn auto_memory(&self, repository: &Path) -> PathBuf {
        self.transcripts(repository).join("memory/MEMORY.md")
    }
}

/// The organisation's settings and instructions.
pub fn managed_folder() -> &'static Path {
    Path::new(if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" })
}

/// The organisation's settings files, the weakest first.
pub fn managed_settings() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(managed_folder().join("managed-settings.d")).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && !name.starts_with('.')
    });
    files.sort();
    files.insert(0, managed_folder().join("managed-settings.json"));
    files
}

/// The name is made from UTF-16 units, as in JavaScript, so an emoji becomes two dashes.
fn folder_name(launch: &Path) -> String {
    let units = Vec::from_iter(launch.to_string_lossy().encode_utf16());
    let plain = |unit: &u16| u8::try_from(*unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let name = String::from_iter(units.iter().take(NAME_LENGTH).map(plain));
    if units.len() <= NAME_LENGTH {
        return name;
    }
    let hash = units.iter().fold(0_i32, |hash, &unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    format!("{name}-{}", base_36(hash.unsigned_abs()))
}

fn base_36(mut number: u32) -> String {
    let mut digits = Vec::new();
    loop {
        digits.extend(char::from_digit(number % 36, 36));
        number /= 36;
        if number == 0 {
            return digits.iter().rev().collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_is_cut_and_hashed_as_claude_code_was_seen_to_do() {
        let name = folder_name(Path::new(&format!("/tmp/mw7oqxy5nb/dev/shop/é😀_{}", "x".repeat(200))));
        assert_eq!(name, format!("-tmp-mw7oqxy5nb-dev-shop-----{}-up3zml", "x".repeat(171)));
    }
}
