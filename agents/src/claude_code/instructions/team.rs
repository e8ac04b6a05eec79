//! Where a line for the whole team can go, so that Claude Code loads it and loses nothing else.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rules::{self, AGENTS_FILES, CLAUDE_FILES, Depth, Kind, Loaded};
use super::{Settings, Version, disk, imports};
use crate::agent::{Folders, InstructionFiles};

pub(in crate::claude_code) fn files(folders: &Folders) -> Result<InstructionFiles> {
    let mut settings = Settings::read(folders, None)?;
    settings.too_old = Version::installed().is_some_and(|version| version.predates_agents_md());
    let prediction = rules::predict(&settings, Depth::Start);
    let is_the_teams =
        |file: &&Loaded| matches!(file.kind, Kind::Project | Kind::Agents) && file.path.starts_with(&folders.worktree);
    let (mut main, others): (Vec<_>, Vec<_>) =
        prediction.loaded.iter().filter(is_the_teams).partition(|file| is_main(file));
    // A record holds in the whole project, so the highest file comes first. More agents read an AGENTS.md.
    main.sort_by_key(|file| (height(file), !file.path.ends_with("AGENTS.md")));
    let mut files = Vec::from_iter(main.iter().map(|file| file.path.clone()));
    if files.is_empty() {
        let claude_md = folders.worktree.join("CLAUDE.md");
        if rules::would_load_agents_md(&settings) {
            files.push(folders.worktree.join("AGENTS.md"));
        } else if shadowed_by(&claude_md, folders).is_none() {
            files.push(claude_md);
        }
    }
    Ok(InstructionFiles { main: files, others: others.iter().map(|file| file.path.clone()).collect() })
}

/// Whether it has one of the names that Claude Code looks for, unlike a rule or an imported page.
fn is_main(file: &Loaded) -> bool {
    let found_as = file.link.as_ref().unwrap_or(&file.path);
    found_as.ends_with("AGENTS.md") || found_as.ends_with("CLAUDE.md")
}

fn height(file: &Loaded) -> usize {
    file.link.as_ref().unwrap_or(&file.path).components().count()
}

/// The AGENTS.md that Claude Code would stop loading, for anybody with the default settings, once `file` has text.
pub fn shadowed_by(file: &Path, folders: &Folders) -> Option<PathBuf> {
    let is_shadow_name = CLAUDE_FILES.iter().any(|name| file.ends_with(name));
    let has_text = disk::text(file, disk::DOCUMENT_BYTES).is_ok_and(|text| !imports::parse(&text).blank);
    if !is_shadow_name || has_text {
        return None;
    }
    let folder = file.parent()?;
    let folder = if folder.ends_with(".claude") { folder.parent()? } else { folder };
    let below = disk::subfolders(folder, &folders.worktree).paths;
    let affected = folder.ancestors().chain(below.iter().map(PathBuf::as_path));
    let mut candidates = affected.flat_map(|folder| AGENTS_FILES.map(|name| folder.join(name)));
    candidates.find(|candidate| candidate.is_file())
}
