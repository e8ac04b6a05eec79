//! `audit`.

use super::{Options, Whose};
use crate::clock;
use anyhow::Result;
use memward_protocol::admin::{AuditClass, AuditEntry, AuditLog, AuditQuery};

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
    let log: AuditLog = whose.api()?.get("/v1/audit", &AuditQuery { class, limit: Some(limit) })?;
    let line = |AuditEntry { at, class, actor, action, count, .. }: &AuditEntry| {
        format!(
            "{}  {class:<10}{actor}: {action}{}",
            clock::moment(*at),
            if *count > 1 { format!(" ({count} times)") } else { String::new() }
        )
    };
    options.report(&log, Vec::from_iter(log.entries.iter().rev().map(line)).join("\n"))
}
