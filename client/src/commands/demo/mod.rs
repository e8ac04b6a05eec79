//! `memward demo`: two invented sessions in a throwaway home, and what a third would be given.

mod history;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use memward_config::Home;
use memward_protocol::text::counted;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::setup::Rehearsal;
use crate::terminal::say;
use crate::viewer;
use crate::worktree::Workspace;
use memward_agents::setup::Invocation;

/// This leaves room for the daemon's socket, whose path must fit in about 100 bytes.
const TEMPORARY_PATH_BYTES: usize = 50;

#[derive(Deserialize)]
struct Sample {
    /// The project as the sessions left it.
    files: BTreeMap<String, String>,
    sessions: Vec<Vec<Value>>,
}

#[derive(clap::Args)]
#[command(mut_group("viewer", |group| group.requires("view")))]
pub struct Arguments {
    /// Open the viewer on a month of sample memory instead
    #[arg(long)]
    view: bool,
    #[command(flatten)]
    viewer: viewer::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let sample: Sample = serde_json::from_str(include_str!("sample.json"))?;
    let temporary = env::temp_dir();
    let is_usable = temporary.is_absolute() && temporary.as_os_str().len() <= TEMPORARY_PATH_BYTES;
    let parent = if is_usable { temporary } else { PathBuf::from("/tmp") };
    let scratch = tempfile::TempDir::with_prefix_in("memward-demo-", &parent)
        .with_context(|| format!("cannot create a folder in {}: set TMPDIR to a writable one", parent.display()))?;
    let project = scratch.path().join("shop");
    let home = Home::at(scratch.path().join("home"));
    let rehearsal = Rehearsal::new(Invocation::with_home(Some(home.root()))?, &project)?;

    write_files(&sample, &project)?;
    let shown = if arguments.view {
        view(sample, &rehearsal, home, Workspace::of(&project), &arguments.viewer)
    } else {
        narrate(sample, &rehearsal)
    };
    // The daemon is stopped even if the demo failed.
    let stopped = rehearsal.memward(&["daemon", "stop"]);
    shown?;
    stopped?;
    scratch.close().context("cannot remove the throwaway home")?;
    say("\nThe throwaway home is gone. `memward setup` does this for your own sessions.")
}

fn write_files(sample: &Sample, project: &Path) -> Result<()> {
    for (path, content) in &sample.files {
        let path = project.join(path);
        fs::create_dir_all(path.parent().unwrap_or(project))?;
        fs::write(path, content)?;
    }
    Ok(())
}

fn replay(sample: Sample, rehearsal: &Rehearsal, tell: impl Fn(String) -> Result<()>) -> Result<()> {
    rehearsal.memward(&["daemon", "start"])?;
    for (number, payloads) in (1..).zip(sample.sessions) {
        let prompt = payloads.iter().find_map(|payload| payload["prompt"].as_str()).unwrap_or_default();
        let calls = payloads.iter().filter(|payload| payload["tool_name"].is_string()).count();
        tell(format!("\nSession {number} ({})\n> {prompt}", counted(calls, "tool call")))?;
        for payload in payloads {
            rehearsal.fire(&format!("session-{number}"), payload)?;
        }
    }
    rehearsal.memward(&["flush"]).map(drop)
}

/// Returns the hook's answer.
fn start_next_session(rehearsal: &Rehearsal) -> Result<String> {
    rehearsal.fire("next", json!({"hook_event_name": "SessionStart", "source": "startup"}))
}

fn view(sample: Sample, rehearsal: &Rehearsal, home: Home, here: Workspace, viewer: &viewer::Arguments) -> Result<()> {
    history::write(&home, &here)?;
    replay(sample, rehearsal, |_| Ok(()))?;
    start_next_session(rehearsal)?;
    viewer::serve(home, here, viewer::Opening::Here, viewer)
}

fn narrate(sample: Sample, rehearsal: &Rehearsal) -> Result<()> {
    say("Replaying invented sessions through the hook, in a throwaway home.")?;
    replay(sample, rehearsal, say)?;
    let answer = start_next_session(rehearsal)?;
    let answer: Value = serde_json::from_str(&answer).context("the session-start hook gave no answer")?;
    let line = answer["systemMessage"].as_str().unwrap_or_default();
    let context = answer["hookSpecificOutput"]["additionalContext"].as_str();
    let context = context.with_context(|| format!("the next session was given nothing: {line}"))?;
    say(format_args!("\nAt the next session's start you see:\n\n{line}\n\nand the agent is given:\n\n{context}"))
}
