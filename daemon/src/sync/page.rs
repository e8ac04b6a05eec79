//! Reading a page of the feed as a batch.

use crate::store::{Author, Change, Db, ProjectId, Reach, Result, Subject};
use memward_memory::record::{Head, RecordId};
use memward_protocol::sync::{Batch, ChangePage, ChangeRange, Dropped, SharedProject, SharedRecord};
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};

/// Hooks wait for the store while it reads a page.
const PAGE_CHANGES: usize = 500;
/// A page ends with the record that takes it past this size. With the largest record it still fits in a request.
const PAGE_BYTES: usize = 384 * 1024;

/// It writes too, since the feed learns of new records only when it is read.
pub fn read(db: &Db, range: &ChangeRange) -> Result<ChangePage> {
    let is_all_listed = db.list_new()?;
    let author = (!range.all).then_some(Author::ThisMachine);
    let changes = db.changes_after(range.after, author, PAGE_CHANGES)?;
    let mut is_full = changes.len() == PAGE_CHANGES;
    let mut page = Page::default();
    let mut through = range.after;
    for change in changes {
        if page.bytes > PAGE_BYTES {
            is_full = true;
            break;
        }
        through = change.position;
        page.add(db, change)?;
    }
    if !is_full {
        through = through.max(db.last_position()?);
    }
    Ok(ChangePage { batch: page.into_batch(), through, more: is_full || !is_all_listed, erasures: db.erasures()? })
}

/// Each record brings its turn and its project, so that a batch can be merged before any other.
#[derive(Default)]
struct Page {
    batch: Batch,
    projects: BTreeMap<ProjectId, SharedProject>,
    turns: HashSet<String>,
    /// They go out in the order in which they were stored, which is the order of passages that share a time.
    records: BTreeMap<RecordId, SharedRecord>,
    bytes: usize,
}

impl Page {
    fn add(&mut self, db: &Db, Change { subject, key, .. }: Change) -> Result<()> {
        match subject {
            Subject::Project => {
                for project in db.projects_with_uids(&[key])? {
                    self.add_project(db, project)?;
                }
            }
            Subject::Turn => self.add_turn(db, &key)?,
            Subject::Record => match db.head_by_uid(&key, Reach::All)? {
                Some(head) => self.add_record(db, head)?,
                None => {
                    if let Some(revision) = db.stored_revision(&key)? {
                        let dropped = Dropped { uid: key, revision };
                        self.bytes += size(&dropped);
                        self.batch.dropped.push(dropped);
                    }
                }
            },
            Subject::Tombstone => self.batch.forgotten.push(key),
        }
        Ok(())
    }

    /// Returns the uid that names it.
    fn add_project(&mut self, db: &Db, project: ProjectId) -> Result<String> {
        let shared = match self.projects.remove(&project) {
            Some(shared) => shared,
            None => db.shared_project(project).inspect(|shared| self.bytes += size(shared))?,
        };
        let uid = shared.uids.first().cloned().unwrap_or_default();
        self.projects.insert(project, shared);
        Ok(uid)
    }

    fn add_turn(&mut self, db: &Db, uid: &str) -> Result<()> {
        if !self.turns.insert(uid.into()) || db.is_turn_erased(uid)? {
            return Ok(());
        }
        let Some((project, mut turn)) = db.shared_turn(uid)? else { return Ok(()) };
        if let Some(opening) = &turn.opening {
            self.add_turn(db, opening)?;
        }
        turn.project = self.add_project(db, project)?;
        self.bytes += size(&turn);
        self.batch.turns.push(turn);
        Ok(())
    }

    fn add_record(&mut self, db: &Db, head: Head) -> Result<()> {
        let Some(project) = db.project_of(head.id)? else { return Ok(()) };
        let provenance = db.provenance(&head)?;
        if let Some(turn) = &provenance.turn {
            self.add_turn(db, turn)?;
        }
        let record = SharedRecord {
            project: self.add_project(db, project)?,
            content: db.content(head.id)?,
            revision: db.revision_of(&head)?,
            provenance,
            uid: head.uid,
            standing: head.standing,
            session: head.session,
            agent: head.agent,
            branch: head.branch,
            created_at: head.created_at,
            maker: head.maker.to_string(),
        };
        self.bytes += size(&record);
        self.records.insert(head.id, record);
        Ok(())
    }

    fn into_batch(self) -> Batch {
        let projects = self.projects.into_values().collect();
        Batch { projects, records: self.records.into_values().collect(), ..self.batch }
    }
}

fn size(entry: &impl Serialize) -> usize {
    serde_json::to_vec(entry).map_or(0, |json| json.len())
}
