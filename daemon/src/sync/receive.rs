//! Merging a batch, in steps so short that hooks are answered in between.

use super::projects;
use crate::derive::{drawing, rules};
use crate::forget::elsewhere::{self, Witness};
use crate::ingest::merge::{self, Merger, Outcome, STEP_TIME, Theirs, malformed};
use crate::state::State;
use crate::store::{Author, Db, Fingerprint, ProjectId, Result, TurnMerge};
use memward_memory::record::Draft;
use memward_memory::redact::{Redacted, Redactor};
use memward_memory::revision;
use memward_memory::turn::TurnId;
use memward_protocol::problem::Problem;
use memward_protocol::revision::Revision;
use memward_protocol::sync::{Batch, Dropped, Merged, Provenance, SharedProject, SharedRecord, SharedTurn};
use memward_protocol::{is_fingerprint, limits};
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

const NEW_RECORDS_PER_STEP: usize = 100;

/// A batch that has been checked and redacted.
pub struct Prepared {
    projects: Vec<SharedProject>,
    /// The turns come before the records.
    entries: VecDeque<Entry>,
    forgotten: Vec<Fingerprint>,
}

enum Entry {
    Turn(Box<Redacted<SharedTurn>>),
    Record(Box<RecordEntry>),
    Dropped(Redacted<String>, Box<Redacted<Revision>>),
}

struct RecordEntry {
    project: String,
    draft: Redacted<Draft>,
    provenance: Redacted<Provenance>,
    revision: Redacted<Revision>,
}

/// This is the part that takes processor time, and it does not touch the store.
pub fn prepare(redactor: &Redactor, batch: Batch) -> std::result::Result<Prepared, Problem> {
    let Batch { projects, turns, records, dropped, forgotten } = batch;
    let mut described = HashSet::new();
    for project in &projects {
        if project.uids.is_empty() || !project.uids.iter().all(|uid| is_fingerprint(uid)) {
            return Err(malformed());
        }
        project.repositories.iter().try_for_each(|repository| repository.check())?;
        described.extend(&project.uids);
    }
    let mut named = turns.iter().map(|turn| &turn.project).chain(records.iter().map(|record| &record.project));
    if !named.all(|uid| described.contains(uid)) {
        return Err(malformed());
    }
    let turns = turns.into_iter().map(|turn| Some(Entry::Turn(Box::new(redactor.shared_turn(turn)?))));
    let records = records.into_iter().map(|record| prepare_record(redactor, record));
    let dropped = dropped.into_iter().map(|dropped| prepare_dropped(redactor, dropped));
    Ok(Prepared {
        projects,
        entries: turns.chain(records).chain(dropped).collect::<Option<_>>().ok_or_else(malformed)?,
        forgotten: forgotten
            .iter()
            .map(|text| hex::FromHex::from_hex(text).ok())
            .collect::<Option<_>>()
            .ok_or_else(malformed)?,
    })
}

fn prepare_record(redactor: &Redactor, record: SharedRecord) -> Option<Entry> {
    let SharedRecord {
        uid,
        project,
        content,
        standing,
        session,
        agent,
        branch,
        created_at,
        maker,
        provenance,
        revision,
    } = record;
    if uid.is_empty() || content.bytes() > limits::STORED_RECORD_BYTES || revision.text.hash.is_none() {
        return None;
    }
    let standing = revision::with_marks(standing, &revision);
    let maker = maker.parse().ok()?;
    let draft = Draft { uid, content, standing, session, agent, branch, created_at, turn: None, maker };
    Some(Entry::Record(Box::new(RecordEntry {
        project,
        draft: redactor.draft(draft),
        provenance: redactor.provenance(provenance)?,
        revision: redactor.revision(revision)?,
    })))
}

fn prepare_dropped(redactor: &Redactor, Dropped { uid, revision }: Dropped) -> Option<Entry> {
    if revision.text.hash.is_some() {
        return None;
    }
    Some(Entry::Dropped(redactor.text(uid), Box::new(redactor.revision(revision)?)))
}

/// The entries that are still to be merged, and what has come of the others.
struct Progress {
    entries: VecDeque<Entry>,
    /// The project here for each uid of the batch.
    projects: HashMap<String, ProjectId>,
    outcome: Outcome,
}

/// Forgetting follows the records, so that a summary which it draws again is not then replaced by one that knows less.
pub async fn run(state: &Arc<State>, Prepared { projects, entries, forgotten }: Prepared) -> Result<Merged> {
    let find_wanted = move |db: &Db| Ok((wanted_projects(db, &entries)?, entries));
    let (wanted, entries) = state.store.read(find_wanted).await?;
    let mut progress = Progress { entries, projects: HashMap::new(), outcome: Outcome::default() };
    for project in &projects {
        let to_store = project.uids.iter().any(|uid| wanted.contains(uid));
        projects::meet(state, project.clone(), to_store).await?;
    }
    while !progress.entries.is_empty() {
        let shared = Arc::clone(state);
        let projects = projects.clone();
        let step = move |db: &Db| {
            // Projects may have been merged since the last step.
            progress.find_projects(db, &projects)?;
            progress.step(db, &shared)?;
            Ok(progress)
        };
        progress = state.store.write(step).await?;
    }
    let Outcome { mut merged, sessions, statements, erased_in } = progress.outcome;
    summarise_all(state, sessions).await?;
    if !erased_in.is_empty() {
        state.store.scour().await?;
    }
    merged.forgotten += elsewhere::run(state, forgotten, Witness::Machine).await?;
    for (project, arrived) in statements {
        state.store.write(move |db| rules::settle_arrived(db, project, &arrived)).await?;
    }
    Ok(merged)
}

/// The uids of the projects for which the batch has something that is not forgotten.
fn wanted_projects(db: &Db, entries: &VecDeque<Entry>) -> Result<HashSet<String>> {
    let mut wanted = HashSet::new();
    for entry in entries {
        match entry {
            Entry::Turn(turn) if turn.digest.json.is_some() && !db.is_forgotten(&turn.uid)? => {
                wanted.insert(turn.project.clone());
            }
            Entry::Record(record) if !wanted.contains(&record.project) => {
                let RecordEntry { project, draft, provenance, revision } = &**record;
                let is_dropped =
                    db.stored_revision(&draft.uid)?.is_some_and(|ours| merge::is_outdated(revision, &ours));
                if !is_dropped && !merge::is_barred(db, &draft.uid, provenance.turn.as_deref(), revision)? {
                    wanted.insert(project.clone());
                }
            }
            _ => {}
        }
    }
    Ok(wanted)
}

impl Progress {
    fn find_projects(&mut self, db: &Db, projects: &[SharedProject]) -> Result<()> {
        self.projects.clear();
        for project in projects {
            if let Some(&id) = db.projects_with_uids(&project.uids)?.first() {
                self.projects.extend(project.uids.iter().map(|uid| (uid.clone(), id)));
            }
        }
        Ok(())
    }

    fn step(&mut self, db: &Db, state: &State) -> Result<()> {
        let began = Instant::now();
        let mut merger =
            Merger { db, redactor: &state.redactor, author: Author::AnotherMachine, outcome: &mut self.outcome };
        let mut new = Vec::new();
        while let Some(entry) = self.entries.pop_front() {
            match entry {
                Entry::Turn(turn) => merge_turn(db, self.projects.get(&turn.project).copied(), &turn, merger.outcome)?,
                Entry::Record(record) => match record.placed_in(&self.projects) {
                    Some(theirs) if theirs.is_new(db)? => new.push(theirs),
                    Some(theirs) => merger.record(&theirs)?,
                    None => merger.outcome.merged.is_stale = true,
                },
                Entry::Dropped(uid, revision) => {
                    merger.add(&std::mem::take(&mut new))?;
                    merger.dropped(&uid, &revision)?;
                }
            }
            if new.len() == NEW_RECORDS_PER_STEP || began.elapsed() > STEP_TIME {
                break;
            }
        }
        merger.add(&new)?;
        for &project in &self.outcome.erased_in {
            db.erase_given_texts(project)?;
        }
        Ok(())
    }
}

impl RecordEntry {
    fn placed_in(self, projects: &HashMap<String, ProjectId>) -> Option<Theirs> {
        let Self { project, draft, provenance, revision } = self;
        Some(Theirs { project: *projects.get(&project)?, draft, provenance, revision })
    }
}

fn merge_turn(db: &Db, project: Option<ProjectId>, turn: &Redacted<SharedTurn>, outcome: &mut Outcome) -> Result<()> {
    let is_forgotten = db.is_forgotten(&turn.uid)?;
    let Some(project) = project.filter(|_| !is_forgotten) else {
        outcome.merged.is_stale = true;
        return Ok(());
    };
    outcome.merged.is_stale |= super::sift::holds_erased_words(db, turn)?;
    let merged = db.merge_turn(project, turn)?;
    if merged != TurnMerge::Unchanged {
        outcome.sessions.insert((project, turn.session.clone()));
    }
    if merged == TurnMerge::Erased {
        outcome.erased_in.insert(project);
        db.count_erasure()?;
    }
    Ok(())
}

/// Only a machine that captured some of a session is sure to have its turns. The others wait for that one's summary.
async fn summarise_all(state: &Arc<State>, sessions: BTreeSet<(ProjectId, String)>) -> Result<()> {
    let find_captured = move |db: &Db| {
        let turns = sessions.iter().map(|(project, session)| db.latest_captured_turn(*project, session));
        turns.collect::<Result<Vec<_>>>()
    };
    for turn in state.store.read(find_captured).await?.into_iter().flatten() {
        let shared = Arc::clone(state);
        state.store.write(move |db| summarise(db, &shared, turn)).await?;
    }
    Ok(())
}

/// A summary that was forgotten is not drawn again until its session goes on.
fn summarise(db: &Db, state: &State, turn: TurnId) -> Result<()> {
    match db.latest_turn_beside(turn)? {
        Some(latest) if db.summary_of(latest.project, &latest.turn.session)?.is_some() => {
            drawing::summarise(db, state, &latest)
        }
        _ => Ok(()),
    }
}
