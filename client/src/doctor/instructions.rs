//! Whether Claude Code, started in this folder, would lose an AGENTS.md.

use anyhow::Result;
use memward_agents::claude_code::instructions::{self, Diagnosis};
use memward_protocol::text::counted;

use super::{Finding, Subject, or_ok};
use crate::worktree::Workspace;

/// Only this many losses are shown, because one CLAUDE.md can shadow a whole monorepo's files.
const SHOWN: usize = 3;

pub fn check(_: &Subject) -> Vec<Finding> {
    let Diagnosis { loaded, mut losses } = match diagnose_here() {
        Ok(diagnosis) => diagnosis,
        Err(fault) => return vec![Finding::warn(fault.context("cannot tell which load in this folder"))],
    };
    if losses.len() > SHOWN {
        let more = losses.split_off(SHOWN).len();
        losses.push(format!("and {more} more: run `memward instructions`"));
    }
    or_ok(
        losses.into_iter().map(Finding::warn),
        format_args!("no AGENTS.md is shadowed here; Claude Code would load {}", counted(loaded, "file")),
    )
}

fn diagnose_here() -> Result<Diagnosis> {
    instructions::diagnose(&Workspace::folders(&std::env::current_dir()?))
}
