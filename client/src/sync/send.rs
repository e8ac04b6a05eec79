//! Writes this machine's changes to the folder.

use super::coverage::{self, Range};
use super::replica::Replica;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use memward_protocol::sync::{Batch, ChangeRange};

/// A machine with nothing to say still writes this often, so that the others can tell that it syncs.
const HEARTBEAT: SignedDuration = SignedDuration::from_hours(24);

pub struct Sent {
    pub changes: usize,
    /// The daemon's count of erasures at the end of the feed.
    pub erasures: i64,
}

/// Writes what is new. The first time that is all memory, including what other machines once sent through another folder.
pub fn new_changes(replica: &mut Replica) -> Result<Sent> {
    let mut sent = 0;
    loop {
        let own = &replica.state.own;
        let page = replica.api.sync_changes(&ChangeRange { after: own.read, all: !own.has_joined })?;
        if !page.batch.is_empty() {
            sent += size(&page.batch);
            let range = Range(own.written, page.through);
            replica.write_own(vec![range], vec![page.batch])?;
            replica.state.own.written = page.through;
        }
        // A machine that has just joined knows no earlier file, so only later erasures concern it.
        replica.state.erasures.get_or_insert(page.erasures);
        replica.state.own.read = page.through;
        replica.state.own.has_joined |= !page.more;
        replica.save()?;
        if !page.more {
            return Ok(Sent { changes: sent, erasures: page.erasures });
        }
    }
}

/// Writes again what this machine once wrote, and the folder has lost or damaged.
pub fn lost_changes(replica: &mut Replica) -> Result<usize> {
    let own = &replica.state.own;
    let mut sent = 0;
    for Range(mut start, end) in coverage::gaps(replica.state.coverage(&own.author_id), own.written) {
        while start < end {
            let page = replica.api.sync_changes(&ChangeRange { after: start, all: true })?;
            let reached = if page.more { page.through.min(end) } else { end };
            sent += size(&page.batch);
            replica.write_own(vec![Range(start, reached)], vec![page.batch])?;
            replica.save()?;
            start = reached;
        }
    }
    Ok(sent)
}

pub fn heartbeat(replica: &mut Replica) -> Result<()> {
    let last = replica.state.heard.get(&replica.state.own.author_id);
    if last.is_none_or(|last| Timestamp::now().duration_since(last.at).abs() > HEARTBEAT) {
        replica.write_own(Vec::new(), Vec::new())?;
    }
    Ok(())
}

fn size(batch: &Batch) -> usize {
    batch.records.len() + batch.dropped.len() + batch.forgotten.len()
}
