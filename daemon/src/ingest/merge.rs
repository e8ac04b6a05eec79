//! Merging a record from another machine, or from a later backup, with what is here.

use crate::store::{Author, Db, ProjectId, Reach, Result, Subject};
use memward_memory::record::{Draft, Head, RecordId};
use memward_memory::redact::{Redacted, Redactor};
use memward_memory::revision;
use memward_protocol::problem::Problem;
use memward_protocol::record::{Kind, Origin};
use memward_protocol::revision::Revision;
use memward_protocol::sync::{Merged, Provenance};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A merge is cut into steps, and a step takes no further entry once it has run this long.
pub const STEP_TIME: Duration = Duration::from_millis(20);

/// The other side's state of a record.
#[derive(Clone)]
pub struct Theirs {
    pub project: ProjectId,
    pub draft: Redacted<Draft>,
    pub provenance: Redacted<Provenance>,
    pub revision: Redacted<Revision>,
}

/// What a merge did, and what is left to do after it.
#[derive(Default)]
pub struct Outcome {
    pub merged: Merged,
    /// The sessions whose summaries may no longer tell what their turns do.
    pub sessions: BTreeSet<(ProjectId, String)>,
    /// The user's own statements that were added, by project. Some may be rules.
    pub statements: BTreeMap<ProjectId, Vec<RecordId>>,
    /// The projects that have lost forgotten words.
    pub erased_in: BTreeSet<ProjectId>,
}

/// One job's merging. `author` is who tells other machines of a record that is taken as it came.
pub struct Merger<'a> {
    pub db: &'a Db,
    pub redactor: &'a Redactor,
    pub author: Author,
    pub outcome: &'a mut Outcome,
}

pub fn malformed() -> Problem {
    Problem::invalid("a revision, a turn or a project in it is not as memward writes them: send it unaltered")
}

/// Whether forgetting keeps this record out.
pub fn is_barred(db: &Db, uid: &str, turn: Option<&str>, revision: &Revision) -> Result<bool> {
    // A summary that was drawn after one was forgotten says so, and its revision decides.
    if revision.text.times_forgotten == 0 && db.is_forgotten(uid)? {
        return Ok(true);
    }
    if let Some(turn) = turn
        && db.is_forgotten(turn)?
    {
        return Ok(true);
    }
    match &revision.split_from {
        Some(original) => Ok(db.is_forgotten(original)? && db.id_of(uid)?.is_none()),
        None => Ok(false),
    }
}

impl Theirs {
    fn is_barred(&self, db: &Db) -> Result<bool> {
        is_barred(db, &self.draft.uid, self.provenance.turn.as_deref(), &self.revision)
    }

    /// Whether this store has never had the record, and may take it.
    pub fn is_new(&self, db: &Db) -> Result<bool> {
        let uid = &self.draft.uid;
        Ok(db.id_of(uid)?.is_none() && db.stored_revision(uid)?.is_none() && !self.is_barred(db)?)
    }
}

impl Merger<'_> {
    /// Adds records that are new. The index takes many at once far more quickly than one by one.
    pub fn add(&mut self, records: &[Theirs]) -> Result<()> {
        for theirs in records.iter().filter(|theirs| theirs.revision.text.times_forgotten > 0) {
            self.db.lift_tombstone(&theirs.draft.uid)?;
        }
        let ids = self.db.add_records(records.iter().map(|theirs| (theirs.project, &theirs.draft)))?;
        let mut repeated = Vec::new();
        for (theirs, id) in records.iter().zip(ids) {
            match id {
                Some(id) => self.complete(id, theirs, &theirs.revision)?,
                None => repeated.push(theirs),
            }
        }
        repeated.into_iter().try_for_each(|theirs| self.record(theirs))
    }

    /// Gives a record that was just added the rest of its state.
    fn complete(&mut self, id: RecordId, theirs: &Theirs, merged: &Revision) -> Result<()> {
        self.db.set_provenance(id, theirs.draft.created_at, &theirs.provenance)?;
        self.settle(&theirs.draft.uid, Some(id), merged.clone(), &theirs.revision)?;
        for waiting in self.db.heads_of(&self.db.take_awaiting(&theirs.draft.uid)?)? {
            let mut revision = self.db.revision_of(&waiting)?;
            if !self.db.set_merged_successor(waiting.id, Some(&theirs.draft.uid))? {
                revision.replaced_by.set(None);
                self.db.save_revision(&waiting.uid, &revision)?;
                self.db.note_change(Subject::Record, &waiting.uid, Author::ThisMachine)?;
            }
        }
        if theirs.draft.standing.origin == Origin::User && theirs.draft.content.kind == Kind::Observation {
            self.outcome.statements.entry(theirs.project).or_default().push(id);
        }
        self.outcome.merged.added += 1;
        Ok(())
    }

    pub fn record(&mut self, theirs: &Theirs) -> Result<()> {
        if theirs.is_barred(self.db)? {
            self.outcome.merged.is_stale = true;
            return Ok(());
        }
        match self.db.head_by_uid(&theirs.draft.uid, Reach::All)? {
            Some(head) => self.merge_with(&head, theirs),
            None => self.add_unless_dropped(theirs),
        }
    }

    fn add_unless_dropped(&mut self, theirs: &Theirs) -> Result<()> {
        let uid = &theirs.draft.uid;
        let ours = self.db.stored_revision(uid)?;
        let merged = revision::merge(ours.as_ref().unwrap_or(&theirs.revision), &theirs.revision);
        if merged.text.hash.is_none() {
            self.outcome.merged.is_stale = true;
            return if ours.as_ref() == Some(&merged) {
                Ok(())
            } else {
                self.settle(uid, None, merged, &theirs.revision)
            };
        }
        self.db.lift_tombstone(uid)?;
        let Some(id) = self.db.add_records([(theirs.project, &theirs.draft)])?[0] else { return Ok(()) };
        if let Some(head) = self.db.head(id, Reach::All)? {
            self.db.set_merged_marks(&head, &merged)?;
        }
        self.complete(id, theirs, &merged)
    }

    fn merge_with(&mut self, head: &Head, theirs: &Theirs) -> Result<()> {
        let db = self.db;
        let Some(project) = db.project_of(head.id)? else { return Ok(()) };
        let ours = db.revision_of(head)?;
        let merged = revision::merge(&ours, &theirs.revision);
        let takes_their_text = merged.text != ours.text;
        // A branch's name that one side lacks was forgotten there, so the lack stands.
        let takes_their_branch = theirs.draft.branch < head.branch;
        self.outcome.merged.is_stale |= is_outdated(&theirs.revision, &ours) || theirs.draft.branch > head.branch;
        if takes_their_text {
            self.keep_our_correction(head, project, &ours, &merged)?;
        } else {
            self.split(theirs, &merged)?;
        }
        if merged == ours && !takes_their_branch {
            return Ok(());
        }
        if takes_their_text && head.kind != theirs.draft.content.kind {
            db.remove_records(&[head.id])?;
            db.save_revision(&head.uid, &merged)?;
            return self.add_unless_dropped(theirs);
        }
        if takes_their_text {
            db.rewrite(head, &theirs.draft)?;
            db.set_provenance(head.id, theirs.draft.created_at, &theirs.provenance)?;
        }
        if takes_their_branch {
            db.set_merged_branch(head.id, &theirs.draft)?;
        }
        let has_lost_words = revision::has_forgotten_more(&merged.text, &ours.text) || takes_their_branch;
        if has_lost_words {
            self.outcome.erased_in.insert(project);
        }
        if has_lost_words || merged.text.corrections != ours.text.corrections {
            db.count_erasure()?;
        }
        // Were a summary's own arrival reason enough to draw it again, two machines could answer each other for ever.
        if let Some(session) = &head.session
            && (head.kind != Kind::Summary || has_lost_words)
        {
            self.outcome.sessions.insert((project, session.clone()));
        }
        db.set_merged_marks(head, &merged)?;
        self.outcome.merged.changed += 1;
        self.settle(&head.uid, Some(head.id), merged, &theirs.revision)
    }

    /// Merges the news that a record is gone on the other side.
    pub fn dropped(&mut self, uid: &Redacted<String>, theirs: &Redacted<Revision>) -> Result<()> {
        let db = self.db;
        if is_barred(db, uid, None, theirs)? {
            return Ok(());
        }
        let ours = db.revision_by_uid(uid)?;
        let merged = revision::merge(ours.as_ref().unwrap_or(theirs), theirs);
        if ours.as_ref() == Some(&merged) {
            return Ok(());
        }
        let (Some(head), Some(ours)) = (db.head_by_uid(uid, Reach::All)?, ours) else {
            if revision::has_forgotten_more(&merged.text, &Default::default()) {
                db.count_erasure()?;
            }
            return self.settle(uid, None, merged, theirs);
        };
        if merged.text.hash.is_some() {
            db.set_merged_marks(&head, &merged)?;
            self.outcome.merged.changed += 1;
            return self.settle(uid, Some(head.id), merged, theirs);
        }
        let Some(project) = db.project_of(head.id)? else { return Ok(()) };
        if merged.text.times_forgotten > ours.text.times_forgotten {
            db.forget_records(&[head.id])?;
        } else if revision::has_forgotten_more(&merged.text, &ours.text) {
            db.withdraw_summary(head.id)?;
        } else {
            self.keep_our_correction(&head, project, &ours, &merged)?;
            db.remove_records(&[head.id])?;
        }
        if revision::has_forgotten_more(&merged.text, &ours.text) {
            self.outcome.erased_in.insert(project);
            self.outcome.merged.forgotten += 1;
        } else {
            self.outcome.merged.changed += 1;
        }
        self.settle(uid, None, merged, theirs)
    }

    /// Links the record as the revision says, and stores that. It is sent on if the other side lacks any of it.
    fn settle(&self, uid: &str, id: Option<RecordId>, mut merged: Revision, theirs: &Revision) -> Result<()> {
        // If two machines each made one of two records replace the other, the link that would close the circle goes.
        if let Some(id) = id
            && !self.db.set_merged_successor(id, merged.replaced_by.uid.as_deref())?
        {
            merged.replaced_by.set(None);
        }
        self.db.save_revision(uid, &merged)?;
        self.db.note_change(Subject::Record, uid, if merged == *theirs { self.author } else { Author::ThisMachine })
    }

    /// Our text is about to give way.
    fn keep_our_correction(
        &mut self,
        head: &Head,
        project: ProjectId,
        ours: &Revision,
        merged: &Revision,
    ) -> Result<()> {
        if revision::uid_of_split(&merged.text, &ours.text).is_none() {
            return Ok(());
        }
        let loser = Theirs {
            project,
            draft: self.redactor.draft(self.db.draft_of(head)?),
            provenance: self.redactor.provenance(self.db.provenance(head)?).ok_or_else(malformed)?,
            revision: self.redactor.revision(ours.clone()).ok_or_else(malformed)?,
        };
        self.split(&loser, merged)
    }

    /// Makes a record of the text that lost, if it has a correction that the winner never saw.
    fn split(&mut self, loser: &Theirs, merged: &Revision) -> Result<()> {
        let Some(uid) = revision::uid_of_split(&merged.text, &loser.revision.text) else { return Ok(()) };
        let was_known = self.db.id_of(&uid)?.is_some();
        let revision = Revision { split_from: Some(loser.draft.uid.clone()), ..(*loser.revision).clone() };
        let split = Theirs {
            draft: self.redactor.draft(Draft { uid: uid.clone(), ..(*loser.draft).clone() }),
            revision: self.redactor.revision(revision).ok_or_else(malformed)?,
            ..loser.clone()
        };
        // The text that lost is about to be sifted out of its batch, so this machine sends the new record.
        Merger { author: Author::ThisMachine, db: self.db, redactor: self.redactor, outcome: self.outcome }
            .record(&split)?;
        if !was_known && self.db.id_of(&uid)?.is_some() {
            self.outcome.merged.conflicts += 1;
        }
        Ok(())
    }
}

pub fn is_outdated(theirs: &Revision, ours: &Revision) -> bool {
    revision::compare_progress(&theirs.text, &ours.text).is_lt()
}
