//! Applies the segments that are new in the folder.

use super::folder::{self, Kind, Listing, Stamp};
use super::replica::{Opened, Replica};
use super::segment::{Author, Segment};
use super::skipped::{Reason, Skipped};
use super::state::{KnownFile, OwnFeed};
use anyhow::{Context, Result};
use jiff::Timestamp;
use memward_protocol::sync::SyncStep;
use serde::Serialize;

/// What the folder changed here. Passages are counted as records.
#[derive(Default, PartialEq, Serialize)]
pub struct Received {
    pub added: usize,
    pub changed: usize,
    pub forgotten: usize,
    /// Records that were corrected on two machines at once.
    pub conflicts: usize,
}

pub fn run(replica: &mut Replica, listing: &Listing, skipped: &mut Skipped) -> Result<Received> {
    for name in &listing.others {
        skipped.add(Reason::Foreign, name);
    }
    let mut files = Vec::from_iter(listing.files.iter().filter(|(name, _)| !Kind::Key.has_name(name)));
    // Any order gives the same memory. In this one fewer segments are outdated on arrival, and have to be written anew.
    files.sort_by_key(|(_, stamp)| stamp.modified);
    let mut received = Received::default();
    for (name, stamp) in files {
        if let Some(reason) = consider(replica, name, *stamp, &mut received)? {
            skipped.add(reason, name);
        }
    }
    Ok(received)
}

/// Applies the file if it is a new segment. Returns the reason if it is one that cannot be applied.
fn consider(replica: &mut Replica, name: &str, stamp: Stamp, received: &mut Received) -> Result<Option<Reason>> {
    let is_copy = !Kind::Segment.has_name(name);
    if is_copy && !folder::may_be_a_copy(name) {
        return Ok(Some(Reason::Foreign));
    }
    let is_known = replica.state.files.get(name).is_some_and(|known| known.stamp == stamp);
    if is_known {
        return Ok(is_copy.then_some(Reason::Copy));
    }
    let reason = match replica.open(name) {
        Opened::Segment { segment, digest } => {
            let path = replica.folder.path.join(name);
            take(replica, name, stamp, segment, digest, received)
                .with_context(|| format!("cannot apply {}", path.display()))?;
            return Ok(is_copy.then_some(Reason::Copy));
        }
        Opened::Gone => None,
        _ if is_copy => Some(Reason::Foreign),
        Opened::LaterFormat => Some(Reason::LaterFormat),
        Opened::Unreadable => Some(Reason::Unreadable),
    };
    replica.state.files.remove(name);
    Ok(reason)
}

fn take(
    replica: &mut Replica,
    name: &str,
    stamp: Stamp,
    segment: Segment,
    digest: String,
    received: &mut Received,
) -> Result<()> {
    // A carrier may have changed only the file's time.
    if let Some(known) = replica.state.files.get_mut(name).filter(|known| known.digest == digest) {
        known.stamp = stamp;
        return Ok(());
    }
    let Segment { author, written_at, covers, batches, .. } = segment;
    let mut file = KnownFile { stamp, digest, author_id: author.id.clone(), covers, is_own: false, needs_check: true };
    // A copy is never applied. It is noted only so that forgotten text can leave it too.
    if Kind::Segment.has_name(name) && !replica.state.has_segment(&file.digest) {
        file.needs_check = false;
        for batch in batches {
            let merged = replica.api.sync_step(&SyncStep { batch: Some(batch), ..SyncStep::default() })?;
            received.added += merged.added;
            received.changed += merged.changed;
            received.forgotten += merged.forgotten;
            received.conflicts += merged.conflicts;
            file.needs_check |= merged.is_stale;
        }
        if is_from_a_clone(replica, &author, written_at) {
            // The clone's positions mean other changes, so this home goes on as a machine of its own.
            replica.state.own = OwnFeed::new();
        }
        replica.state.hear(&author, written_at);
    }
    replica.state.files.insert(name.into(), file);
    replica.save()
}

/// A file that is older than this machine's last may be its own, from before the host was renamed.
fn is_from_a_clone(replica: &Replica, author: &Author, written_at: Timestamp) -> bool {
    let me = replica.author();
    let is_newer = replica.state.heard.get(&me.id).is_none_or(|last| last.at < written_at);
    author.id == me.id && author.home != me.home && is_newer
}
