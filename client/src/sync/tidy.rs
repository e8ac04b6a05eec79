//! Takes forgotten text and needless files out of the folder. A file goes only once its successor is on disk.

use super::coverage;
use super::folder::Kind;
use super::replica::{Opened, Replica};
use super::segment::Segment;
use anyhow::Result;
use std::collections::BTreeSet;

/// Each turn adds a file, and a machine combines its small ones when it has this many.
const SMALL_FILES: usize = 64;
const SMALL_FILE_BYTES: u64 = 64 * 1024;
const COMBINED_BYTES: u64 = 512 * 1024;

/// Replaces each file that holds forgotten or corrected text, whoever wrote it, since that machine may never sync again.
pub fn remove_forgotten(replica: &mut Replica, erasures: i64) -> Result<()> {
    if replica.state.erasures != Some(erasures) {
        for file in replica.state.files.values_mut() {
            file.needs_check = true;
        }
        replica.state.erasures = Some(erasures);
    }
    let unchecked = replica.state.files.iter().filter(|(_, file)| file.needs_check);
    for (name, is_own) in Vec::from_iter(unchecked.map(|(name, file)| (name.clone(), file.is_own))) {
        let Some(mut segment) = reopen(replica, &name) else { continue };
        let mut is_clean = true;
        for batch in &mut segment.batches {
            if let Some(sifted) = replica.api.sync_sift(batch)?.batch {
                *batch = sifted;
                is_clean = false;
            }
        }
        if is_clean {
            replica.state.files.entry(name).and_modify(|file| file.needs_check = false);
            continue;
        }
        if Kind::Segment.has_name(&name) {
            // Even an empty successor is written, or its author would take the file for lost.
            segment.batches.retain(|batch| !batch.is_empty());
            replica.write(&segment, is_own)?;
        }
        replica.remove(&name)?;
    }
    replica.save()
}

/// Two machines that clear one file at the same time each write its successor. All keep the one whose name comes first.
pub fn remove_duplicates(replica: &mut Replica) -> Result<()> {
    let mut digests = BTreeSet::new();
    let duplicates = replica.state.segments().filter(|(_, file)| !digests.insert(&file.digest));
    for name in Vec::from_iter(duplicates.map(|(name, _)| name.clone())) {
        replica.remove(&name)?;
    }
    Ok(())
}

pub fn combine_small_files(replica: &mut Replica) -> Result<()> {
    let state = &replica.state;
    let own = state.segments().filter(|(_, file)| file.is_own && file.author_id == state.own.author_id);
    let mut small = Vec::from_iter(own.filter(|(_, file)| file.stamp.bytes < SMALL_FILE_BYTES));
    if small.len() < SMALL_FILES {
        return Ok(());
    }
    small.sort_by_key(|(_, file)| &file.covers);
    let small = Vec::from_iter(small.into_iter().map(|(name, file)| (name.clone(), file.stamp.bytes)));

    let mut names = Vec::new();
    let mut covers = Vec::new();
    let mut batches = Vec::new();
    let mut bytes = 0;
    for (name, size) in small {
        bytes += size;
        if bytes > COMBINED_BYTES {
            break;
        }
        let Some(segment) = reopen(replica, &name) else { continue };
        names.push(name);
        covers.extend(segment.covers);
        batches.extend(segment.batches);
    }
    replica.write_own(coverage::union(covers), batches)?;
    names.iter().try_for_each(|name| replica.remove(name))
}

/// Reads a known file again. If it is no longer the same, the next sync takes it for new, and reports it if need be.
fn reopen(replica: &mut Replica, name: &str) -> Option<Segment> {
    let known = replica.state.files.get(name)?;
    match replica.open(name) {
        Opened::Segment { segment, digest } if digest == known.digest => Some(segment),
        _ => {
            replica.state.files.remove(name);
            None
        }
    }
}
