//! `audit`.

use super::Whose;
use crate::clock;
use crate::options::Options;
use anyhow::Result;
use memward_protocol::admin::{AuditClass, AuditEntry, AuditQuery};

#[derive(clap::Args)]
pub struct Arguments {
    /// admin, refusal, injection or provider
    #[arg(long)]
    class: Option<AuditClass>,
    /// How many of the latest entries
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    whose: Whose,
}

pub fn run(options: &Options, Arguments { class, limit, whose }: Arguments) -> Result<()> {
    let query = AuditQuery { class, limit: Some(limit), project: options.project.clone(), ..AuditQuery::default() };
    let log = whose.api()?.audit(&query)?;
    let lines: Vec<_> = log.entries.iter().rev().map(describe).collect();
    options.report(&log, lines.join("\n"))
}

fn describe(entry: &AuditEntry) -> String {
    let AuditEntry { at, class, actor, action, count, .. } = entry;
    let repeats = if *count > 1 { format!(" ({count} times)") } else { String::new() };
    format!("{}  {class:<10}{actor}: {action}{repeats}", clock::moment(*at))
}
