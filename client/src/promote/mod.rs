//! `memward promote`: moves records into the project's instruction file. It is the only writer in a working tree.

mod lines;
mod target;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use memward_agents::Folders;
use memward_protocol::record::{Amendment, Promotion};
use memward_protocol::text;
use serde_json::json;

use crate::connection::as_admin;
use crate::options::{Options, parse_id};
use crate::terminal::{ask, has_person, remark};
use crate::worktree::{HomePaths, Workspace};
use target::Target;

#[derive(clap::Args)]
pub struct Arguments {
    /// Ids, as `memward search` lists them
    #[arg(required = true, value_name = "ID", value_parser = parse_id)]
    ids: Vec<i64>,
    /// Write to this file of the working tree, instead of the one that your agents load here
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Take each line as it is offered
    #[arg(short, long)]
    yes: bool,
}

pub fn run(options: &Options, Arguments { ids, file, yes }: Arguments) -> Result<()> {
    ensure!(
        options.project.is_none() && !options.all_projects,
        "an instruction file belongs to a folder: run this in the project's, without --project or --all-projects"
    );
    ensure!(yes || has_person(), "nothing was changed, because there is no terminal to ask on: add --yes");
    let here = Workspace::here()?;
    let home_paths = HomePaths::of(&here);
    let mut api = as_admin()?;
    let mut offers = Vec::new();
    for id in ids {
        let mut offer = api.promotion(id, &here.within()).with_context(|| format!("nothing was changed: #{id}"))?;
        ensure!(
            !(offer.needs_reading && yes),
            "nothing was changed: #{id} may hold text from outside, which agents would then obey: \
             run it in a terminal without --yes, and read the line"
        );
        offer.line = lines::inert(&home_paths.without(&offer.line));
        offers.push((id, offer));
    }

    // A home that is a repository holds many projects, and a file at its top would speak to them all.
    let folders = Folders { worktree: here.root.clone(), ..Workspace::folders(&std::env::current_dir()?) };
    let target = Target::find(&folders, file.as_deref())?;
    let name = here.name(&target.path);
    for agent in &target.missed_by {
        let loss = if target.replaces_injection { ", and memward will stop telling it too" } else { "" };
        remark(format_args!("Warning: {agent} is not known to load {name} here{loss}. See `memward instructions`."));
    }
    let mut accepted = Vec::new();
    for (id, mut offer) in offers {
        if yes || agree_on(id, &mut offer, &name)? {
            accepted.push((id, offer));
        }
    }
    ensure!(!accepted.is_empty(), "nothing was changed");

    // The file comes first, so that a failure leaves the record in force.
    target.add(&Vec::from_iter(accepted.iter().map(|(_, offer)| offer.line.as_str())))?;
    let mut words = vec![format!("{name} now has:")];
    let mut promoted = Vec::new();
    for (id, Promotion { line, version, .. }) in accepted {
        if target.replaces_injection {
            let mark = Amendment {
                promoted: Some(true),
                version: Some(version),
                by_user: has_person(),
                ..Amendment::default()
            };
            api.amend(id, &mark).with_context(|| format!("{name} has the line, but #{id} is still injected"))?;
        }
        words.push(format!("  - {line}"));
        promoted.push(json!({"id": id, "line": line, "injected": !target.replaces_injection}));
    }
    words.push(if target.replaces_injection {
        "Commit it to share it. It is no longer injected; `memward unhide ID` undoes that.".into()
    } else {
        "Commit it to share it. It is still injected, because none of your agents loads that file here.".into()
    });
    options.report(&json!({"file": target.path.to_string_lossy(), "promoted": promoted}), words.join("\n"))
}

/// Shows the line and lets the person change it. Returns whether they want it added.
fn agree_on(id: i64, offer: &mut Promotion, file_name: &str) -> Result<bool> {
    if offer.needs_reading {
        remark(format_args!("#{id} may hold text from outside. Agents obey what {file_name} says, so read it well."));
    }
    loop {
        remark(format_args!("#{id} as a line of {file_name}:\n  - {}", offer.line));
        match ask("Add it? [y/N, or e to change it]")?.to_lowercase().as_str() {
            "y" | "yes" => return Ok(true),
            "e" | "edit" => {
                let typed = text::one_line(&ask("New line (Enter keeps it):")?);
                if !typed.is_empty() {
                    offer.line = typed.strip_prefix("- ").unwrap_or(&typed).into();
                }
            }
            _ => return Ok(false),
        }
    }
}
