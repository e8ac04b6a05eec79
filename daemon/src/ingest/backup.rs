//! Merging the lines of the user's own backup with the records that are here already.

use super::import::Prepared;
use super::merge::{self, Merger, Outcome, STEP_TIME, Theirs, malformed};
use crate::state::State;
use crate::store::{Author, Db, Reach, Result};
use memward_memory::record::{Draft, EXTRACTOR_VERSION, Head, Maker};
use memward_memory::redact::Redactor;
use memward_memory::revision;
use memward_protocol::revision::{Revision, TextSource};
use memward_protocol::sync::{Merged, Provenance};
use std::sync::Arc;
use std::time::Instant;

pub async fn merge(state: &Arc<State>, records: Vec<Prepared>) -> Result<Merged> {
    let mut records = records.into_iter();
    let mut outcome = Outcome::default();
    while records.len() > 0 {
        let shared = Arc::clone(state);
        let step = move |db: &Db| {
            let began = Instant::now();
            let redactor = &shared.redactor;
            let mut merger = Merger { db, redactor, author: Author::ThisMachine, outcome: &mut outcome };
            for record in records.by_ref() {
                if let Some(theirs) = their_state(db, redactor, record)? {
                    merger.record(&theirs)?;
                }
                if began.elapsed() > STEP_TIME {
                    break;
                }
            }
            outcome.erased_in.iter().try_for_each(|project| db.erase_given_texts(*project))?;
            Ok((records, outcome))
        };
        (records, outcome) = state.store.write(step).await?;
    }
    if !outcome.erased_in.is_empty() {
        state.store.scour().await?;
    }
    Ok(outcome.merged)
}

/// Returns `None` if the line has nothing to add.
fn their_state(db: &Db, redactor: &Redactor, record: Prepared) -> Result<Option<Theirs>> {
    let Prepared { within, draft, revision: Some(revision), turn, quoted_by, .. } = record else { return Ok(None) };
    if merge::is_barred(db, &draft.uid, turn.as_deref(), &revision)? {
        return Ok(None);
    }
    let head = db.head_by_uid(&draft.uid, Reach::All)?;
    // Somebody else's record may have the same uid, and must not gain the standing of the user's.
    let is_somebody_elses = head.as_ref().is_some_and(|head| head.maker == Maker::Import);
    let has_no_news = *revision == Revision::default() && head.as_ref().is_none_or(|head| head.branch == draft.branch);
    if is_somebody_elses || has_no_news {
        return Ok(None);
    }
    let ours = db.revision_by_uid(&draft.uid)?;
    let mut theirs = (*revision).clone();
    theirs.text.source = TextSource::Backup;
    theirs.text.hash = Some(draft.content.version());
    // A backup has nothing to break a tie with, so the text here stays.
    if let Some(ours) = ours.as_ref().filter(|ours| revision::compare_progress(&theirs.text, &ours.text).is_eq()) {
        theirs.text = ours.text.clone();
    }
    let project = match &head {
        Some(head) => db.project_of(head.id)?,
        None if ours.is_some_and(|ours| theirs.text <= ours.text) => None,
        None => Some(db.destination(&within, Reach::All)?),
    };
    let Some(project) = project else { return Ok(None) };

    let is_corrected = !theirs.text.corrections.is_empty();
    let provenance = Provenance {
        turn,
        quoted_by,
        version: head.as_ref().map_or(EXTRACTOR_VERSION, |head| head.version),
        corrected_through: is_corrected.then_some(draft.created_at),
        imported: match &head {
            Some(head) => db.provenance(head)?.imported,
            None => true,
        },
    };
    let maker = maker_of(head.as_ref(), &draft, is_corrected);
    Ok(Some(Theirs {
        project,
        draft: if maker == draft.maker { draft } else { redactor.draft(Draft { maker, ..(*draft).clone() }) },
        provenance: redactor.provenance(provenance).ok_or_else(malformed)?,
        revision: redactor.revision(theirs).ok_or_else(malformed)?,
    }))
}

/// A backup does not name a record's maker. A correction is a note, and anything else stays its maker's to revise.
fn maker_of(ours: Option<&Head>, theirs: &Draft, is_corrected: bool) -> Maker {
    match ours {
        _ if is_corrected => Maker::Note,
        Some(ours) => ours.maker,
        None => theirs.maker,
    }
}
