//! The project's instruction files that Codex reads: one in each folder from the repository's top to the launch folder.

use memward_config::paths::resolve;

use crate::agent::{Folders, InstructionFiles};

pub fn files(folders: &Folders) -> InstructionFiles {
    let mut files = InstructionFiles::default();
    for folder in folders.downwards() {
        let overriding = folder.join("AGENTS.override.md");
        let plain = folder.join("AGENTS.md");
        if overriding.is_file() {
            files.others.push(resolve(&overriding));
        } else if plain.is_file() || folder == folders.worktree {
            files.main.push(resolve(&plain));
        }
    }
    files
}
