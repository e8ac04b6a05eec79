//! The project's instruction files that Gemini CLI reads, in each folder from the repository's top to the launch folder.

use anyhow::Result;
use memward_config::paths::resolve;
use serde_json::Value;

use super::setup;
use crate::agent::{Folders, InstructionFiles};

pub fn files(folders: &Folders) -> Result<InstructionFiles> {
    let names = file_names()?;
    let mut files = InstructionFiles::default();
    for folder in folders.downwards() {
        let paths = names.iter().map(|name| resolve(&folder.join(name)));
        files.main.extend(paths.filter(|path| path.is_file() || folder == folders.worktree));
    }
    Ok(files)
}

/// The user's setting `context.fileName` is one name or a list.
fn file_names() -> Result<Vec<String>> {
    let context = setup::settings_file()?.get("context").unwrap_or_default();
    Ok(match &context["fileName"] {
        Value::String(name) => vec![name.clone()],
        Value::Array(names) => names.iter().filter_map(Value::as_str).map(String::from).collect(),
        _ => vec!["GEMINI.md".into()],
    })
}
