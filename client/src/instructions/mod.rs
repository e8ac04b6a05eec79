//! `memward instructions`: prints which instruction files Claude Code loads in a folder, which it ignores, and why.

mod json;
mod text;

use anyhow::{Context, Result, ensure};
use memward_agents::claude_code::instructions::{self, Survey, Version};

use crate::options::Options;
use crate::worktree::Workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// What you pass to `claude --settings`, if anything
    #[arg(long, value_name = "FILE_OR_JSON")]
    settings: Option<String>,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    ensure!(
        options.project.is_none() && !options.all_projects,
        "instructions depend on the folder, not the project: run this where you start Claude Code"
    );
    let launch = std::env::current_dir().context("the current folder is gone: change to another")?;
    let survey = instructions::survey(&Workspace::folders(&launch), arguments.settings.as_deref())?;
    options.report(&json::report(&survey), text::report(&survey))
}

fn warnings(survey: &Survey) -> Vec<String> {
    let mut warnings = Vec::from_iter(survey.version.as_ref().and_then(Version::warning));
    warnings.extend(survey.settings.warnings.iter().cloned());
    if survey.prediction.partial {
        warnings.push("this tree is too large to look at whole, so files may be missing here: try a subfolder".into());
    }
    warnings
}
