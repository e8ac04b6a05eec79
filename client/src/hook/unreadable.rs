//! Counts the payloads that a hook could not read, for `doctor`. Only the agent and the time are kept.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use memward_agents::Agent;
use memward_config::{Home, owned};

/// An older payload says nothing about the agent's present version.
pub const DAYS: i64 = 7;
/// When the file has grown to this, its older half is dropped.
const FILE_BYTES: u64 = 256 * 1024;

/// A count that cannot be written is lost, as the payload is.
pub fn count(agent: &dyn Agent) {
    let _ = append(agent);
}

fn append(agent: &dyn Agent) -> Result<()> {
    let home = Home::locate()?;
    home.prepare()?;
    let path = home.unreadable_payloads();
    let mut file = owned::append(&path)?;
    // One write is one line, however many hooks append at once.
    file.write_all(format!("{} {}\n", agent.id(), Timestamp::now().as_second()).as_bytes())?;
    if file.metadata()?.len() > FILE_BYTES {
        let lines = owned::read(&path)?.unwrap_or_default();
        owned::write(&path, &lines[lines.len() / 2..])?;
    }
    Ok(())
}

/// How many payloads of each agent could not be read in the last days, by the agent's name.
pub fn recent(home: &Home) -> BTreeMap<&'static str, usize> {
    let since = Timestamp::now() - SignedDuration::from_hours(24 * DAYS);
    let lines = owned::read(&home.unreadable_payloads()).ok().flatten().unwrap_or_default();
    let mut counts = BTreeMap::new();
    for (id, second) in String::from_utf8_lossy(&lines).lines().filter_map(|line| line.split_once(' ')) {
        if let Ok(agent) = memward_agents::find(id)
            && second.parse().is_ok_and(|second: i64| second >= since.as_second())
        {
            *counts.entry(agent.name()).or_default() += 1;
        }
    }
    counts
}

pub fn reset(home: &Home) {
    let _ = std::fs::remove_file(home.unreadable_payloads());
}
