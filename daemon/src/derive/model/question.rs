//! Gathers what the model is shown beside a batch: what was said just before, and what memory holds already.

use crate::derive::{curation, drawing, related};
use crate::store::{Db, Result, StoredTurn};
use jiff::Timestamp;
use memward_config::Trust;
use memward_memory::conversation;
use memward_memory::model::batch::Span;
use memward_memory::model::log;
use memward_memory::model::prompt::{self, Known};
use memward_memory::record::{Head, Maker, RecordId};
use memward_memory::trust::{self, Claim};
use memward_protocol::record::{Kind, Speaker, Standing};

const PASSAGES_BEFORE: usize = 12;
const RECORDS_OF_THE_SESSION: usize = 6;

/// The standing of an answer follows from what was sent, whatever the answer says of itself.
pub fn standing_of_answer(stored: &StoredTurn, external: bool, level: Trust) -> Standing {
    if external { trust::external_standing() } else { trust::standing_of(Speaker::Agent, stored.turn.exposure, level) }
}

/// The prompt for the batch, and the records that it lists. The answer may replace no others.
pub fn about(db: &Db, stored: &StoredTurn, span: Span, size: usize, level: Trust) -> Result<(String, Vec<RecordId>)> {
    let mut known = Known::default();
    let mut before = Vec::new();
    if let Some(first) = span.steps(&stored.turn).next().filter(|_| !span.external) {
        let answer = standing_of_answer(stored, false, level);
        // What waits for approval must not get round that by being retold in an answer that does not wait.
        let may_inform = |head: &Head| {
            let is_overruled = head.kind == Kind::Passage && head.superseded_by.is_some();
            head.standing.speaker != Some(Speaker::Proposal)
                && !head.standing.hidden
                && !is_overruled
                && (!trust::is_held_back(&head.standing, level) || trust::is_held_back(&answer, level))
        };
        let mut passages = db.heads_of(&db.passages_for_model(stored, first.at, PASSAGES_BEFORE)?)?;
        passages.retain(may_inform);
        passages.reverse();
        before = drawing::passages_from(db, passages)?;
        known = known_before(db, stored, first.at, &answer, level)?;
        known.of_session.retain(may_inform);
        known.related.retain(may_inform);
    }
    let log = log::write(&stored.turn, span, &conversation::messages(&before), size);
    let listed = known.of_session.iter().chain(&known.related).map(|head| head.id).collect();
    Ok((prompt::user(&log, span.external, &known), listed))
}

fn known_before(db: &Db, stored: &StoredTurn, moment: Timestamp, answer: &Standing, level: Trust) -> Result<Known> {
    let mut of_session = db.heads_of(&db.observations_for_model(stored, moment, RECORDS_OF_THE_SESSION)?)?;
    of_session.retain(|head| head.turn != Some(stored.id) || head.maker != Maker::Extractor);
    of_session.reverse();
    let mut related = Vec::new();
    if let Some(digest) = &stored.turn.digest {
        let gist = [digest.request.clone(), digest.completed.join(" "), digest.learned.join(" ")].join(" ");
        let claim = Claim { standing: answer, is_note: false };
        related = related::for_model(db, stored.project, stored.id, &gist, moment, claim, level)?;
        related.retain(|head| of_session.iter().all(|listed| listed.id != head.id));
    }
    let digests = curation::digests(db, stored.session)?;
    let titled = digests.into_iter().rfind(|digest| !digest.title.is_empty());
    let session_title = titled.filter(|digest| !digest.exposed || answer.exposed || level != Trust::Strict);
    Ok(Known { session_title: session_title.map(|digest| digest.title), of_session, related })
}
