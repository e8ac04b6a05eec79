//! Whether Claude Code, started in this folder, would lose an AGENTS.md.

use memward_protocol::text::counted;

use super::{Finding, Level, Patient, or_well};
use crate::instructions::{self, Diagnosis};

/// One CLAUDE.md can shadow a whole monorepo's files.
const SHOWN: usize = 3;

pub fn check(_: &Patient) -> Vec<Finding> {
    let diagnosis = std::env::current_dir().map_err(Into::into).and_then(|launch| instructions::diagnose(&launch));
    let Diagnosis { loaded, mut losses } = match diagnosis {
        Ok(diagnosis) => diagnosis,
        Err(fault) => return vec![Level::Warn.because(fault.context("cannot tell which load in this folder"))],
    };
    if losses.len() > SHOWN {
        let more = losses.split_off(SHOWN).len();
        losses.push(format!("and {more} more: run `memward instructions`"));
    }
    or_well(
        losses.into_iter().map(|loss| Level::Warn.because(loss)),
        format_args!("no AGENTS.md is shadowed here; Claude Code would load {}", counted(loaded, "file")),
    )
}
