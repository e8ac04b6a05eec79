//! Keeping each record's revision in step with the record.

use super::{Author, Db, Reach, Result, Subject, json, json_at, name_at};
use memward_memory::record::{Head, RecordId};
use memward_memory::revision::{self, Snapshot};
use memward_protocol::revision::{Revision, Successor, Switch, TextRevision};

impl Db {
    /// Every change that this machine makes to a stored record runs as `write`, so that other machines learn of it.
    pub(super) fn revising<T>(&self, id: RecordId, write: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(head) = self.head(id, Reach::All)? else { return write() };
        let before = self.snapshot(&head)?;
        let written = write()?;
        let Some(changed) = self.head(id, Reach::All)? else { return Ok(written) };
        let after = self.snapshot(&changed)?;
        if after != before {
            let old = self.stored_revision(&head.uid)?.unwrap_or_else(|| before.first_revision());
            let mut new = old.clone();
            revision::follow(&mut new, Some(&before), &after);
            if new != old {
                self.save_own_revision(&head.uid, &new)?;
            }
        }
        Ok(written)
    }

    fn snapshot(&self, head: &Head) -> Result<Snapshot> {
        let successor = self.value("SELECT uid FROM records WHERE id = ?1", [head.superseded_by.map(|id| id.0)])?;
        Ok(Snapshot::of(head, &self.content(head.id)?, successor))
    }

    pub fn revision_of(&self, head: &Head) -> Result<Revision> {
        match self.stored_revision(&head.uid)? {
            Some(revision) => Ok(revision),
            None => Ok(self.snapshot(head)?.first_revision()),
        }
    }

    /// The revision of a record that is here, or that was dropped.
    pub fn revision_by_uid(&self, uid: &str) -> Result<Option<Revision>> {
        match self.head_by_uid(uid, Reach::All)? {
            Some(head) => self.revision_of(&head).map(Some),
            None => self.stored_revision(uid),
        }
    }

    /// Returns `None` for a record that has never changed.
    pub fn stored_revision(&self, uid: &str) -> Result<Option<Revision>> {
        self.one(
            "SELECT times_forgotten, erasures, corrections, count, source, hash, approved, pinned, hidden, promoted,
                 successor_count, successor, split_from
             FROM revisions WHERE uid = ?1",
            [uid],
            |row| {
                Ok(Revision {
                    text: TextRevision {
                        times_forgotten: row.get(0)?,
                        erasures: row.get(1)?,
                        corrections: json_at(row, 2)?,
                        count: row.get(3)?,
                        source: name_at(row, 4)?,
                        hash: row.get(5)?,
                    },
                    approved: Switch(row.get(6)?),
                    pinned: Switch(row.get(7)?),
                    hidden: Switch(row.get(8)?),
                    promoted: Switch(row.get(9)?),
                    replaced_by: Successor { count: row.get(10)?, uid: row.get(11)? },
                    split_from: row.get(12)?,
                })
            },
        )
    }

    pub fn save_revision(&self, uid: &str, revision: &Revision) -> Result<()> {
        let Revision { text, approved, pinned, hidden, promoted, replaced_by, split_from } = revision;
        let TextRevision { times_forgotten, erasures, corrections, count, source, hash } = text;
        self.run(
            "INSERT OR REPLACE INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                uid,
                times_forgotten,
                erasures,
                json(corrections),
                count,
                source.as_str(),
                hash,
                approved.0,
                pinned.0,
                hidden.0,
                promoted.0,
                replaced_by.count,
                &replaced_by.uid,
                split_from,
            ),
        )?;
        Ok(())
    }

    /// A record that the feed has yet to list is left to its turn, so that a conversation travels in its order.
    fn save_own_revision(&self, uid: &str, revision: &Revision) -> Result<()> {
        self.save_revision(uid, revision)?;
        if revision.text.hash.is_none() || self.is_listed(Subject::Record, uid)? {
            self.note_change(Subject::Record, uid, Author::ThisMachine)?;
        }
        Ok(())
    }

    /// Changes a revision for a reason that the record itself does not show.
    pub(super) fn revise(&self, id: RecordId, change: impl FnOnce(&mut Revision)) -> Result<()> {
        let Some(head) = self.head(id, Reach::All)? else { return Ok(()) };
        let mut revision = self.revision_of(&head)?;
        change(&mut revision);
        self.save_own_revision(&head.uid, &revision)
    }

    /// A record that was dropped goes on from the revision that it had then.
    pub(super) fn revise_if_remade(&self, id: RecordId, uid: &str) -> Result<()> {
        let Some(mut revision) = self.stored_revision(uid)? else { return Ok(()) };
        let Some(head) = self.head(id, Reach::All)? else { return Ok(()) };
        revision::follow(&mut revision, None, &self.snapshot(&head)?);
        self.save_own_revision(uid, &revision)
    }

    /// Notes that somebody has edited the record on purpose, which no other machine's change may undo.
    pub fn add_correction(&self, id: RecordId) -> Result<()> {
        let correction = hex::encode(memward_protocol::random::<8>());
        self.revise(id, |revision| revision.text.corrections.push(correction))?;
        self.count_erasure()
    }

    /// Notes that a summary was drawn again without something that is being forgotten.
    pub fn note_summary_erasure(&self, id: RecordId) -> Result<()> {
        self.revise(id, revision::note_erasure)?;
        self.count_erasure()
    }

    /// Gives a restored record the revision that its backup names.
    pub fn restore_revision(&self, id: RecordId, restored: &Revision) -> Result<()> {
        self.revise(id, |revision| {
            let TextRevision { source, hash, .. } = revision.text.clone();
            *revision = restored.clone();
            revision.text.source = source;
            revision.text.hash = hash;
        })
    }

    /// The corrections that became records of their own, and still go when this record is forgotten elsewhere.
    pub fn splits_of(&self, uid: &str) -> Result<Vec<RecordId>> {
        self.record_ids("SELECT id FROM revisions JOIN records USING (uid) WHERE split_from = ?1", [uid])
    }
}
