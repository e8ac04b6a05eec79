//! Earlier records that a new one may overturn.

use crate::retrieve::search::Hits;
use crate::store::{Db, Filter, ProjectId, Reach, Result};
use memward_config::Trust;
use memward_memory::extract::dead_end;
use memward_memory::model::prompt;
use memward_memory::recall::index;
use memward_memory::record::{Head, RecordId};
use memward_memory::search::Query;
use memward_memory::trust::{self, Claim};
use memward_memory::turn::TurnId;
use memward_protocol::record::{Kind, Origin};

const OFFERED_TO_THE_MODEL: usize = 6;
const SUSPECTS: usize = 5;

fn earlier(
    db: &Db,
    project: ProjectId,
    turn: TurnId,
    text: &str,
    before: jiff::Timestamp,
) -> Result<impl Iterator<Item = Head>> {
    let (query, filter) = (
        Query::of_prose(text),
        Filter { until: Some(before), ..Filter::new(Reach::One(project), &[Kind::Observation]) },
    );
    let heads = Hits::find(db, &query, &filter)?.best(db, &query, &filter, 1)?.into_iter().map(|found| found.head);
    Ok(heads.filter(move |head| head.superseded_by.is_none() && head.turn != Some(turn)))
}

/// The older records that the model is shown beside a turn. They are only those that its answer could replace.
pub fn for_model(
    db: &Db,
    project: ProjectId,
    turn: TurnId,
    text: &str,
    before: jiff::Timestamp,
    new: Claim,
    level: Trust,
) -> Result<Vec<Head>> {
    let is_open = |head: &Head| {
        head.standing.origin != Origin::External
            && !head.unfinished
            && prompt::is_worth_listing(head, text)
            && trust::may_replace(new, head.claim(), level)
    };
    Ok(earlier(db, project, turn, text, before)?.filter(is_open).take(OFFERED_TO_THE_MODEL).collect())
}

/// Where a record rules out what an earlier one only suspected, the earlier becomes a dead end that it supersedes.
pub fn link_ruled_out(db: &Db, project: ProjectId, id: RecordId, level: Trust) -> Result<()> {
    let (Some(head), content) = (db.head(id, Reach::All)?, db.content(id)?) else { return Ok(()) };
    let Some(turn) = head.turn.filter(|_| content.dead_end && head.standing.origin == Origin::Agent) else {
        return Ok(());
    };
    let ruled_out = dead_end::ruled_out(&content.narrative);
    for suspect in earlier(db, project, turn, &ruled_out, head.created_at)?.take(SUSPECTS) {
        let shared = dead_end::shared_with_suspicion(&ruled_out, &db.content(suspect.id)?.narrative);
        let needed = if suspect.session == head.session { 1 } else { 2 };
        if shared >= needed
            && suspect.standing.origin == Origin::Agent
            && !suspect.dead_end
            && trust::may_replace(head.claim(), suspect.claim(), level)
        {
            db.supersede(suspect.id, id)?;
            db.mark_dead_end(suspect.id)?;
        }
    }
    Ok(())
}

/// Of a loop's reports only the latest stands, so that a night of polling crowds nothing out.
pub fn replace_last_tick(db: &Db, id: RecordId, level: Trust) -> Result<()> {
    let Some(head) = db.head(id, Reach::All)?.filter(|head| !head.unfinished) else { return Ok(()) };
    let neighbours = Vec::from_iter(db.neighbours(&head)?.into_iter().map(|(id, _)| id));
    let narrative = db.content(id)?.narrative;
    for earlier in db.heads_of(&neighbours)? {
        let is_open = earlier.superseded_by.is_none() && trust::may_replace(head.claim(), earlier.claim(), level);
        if is_open && earlier.created_at < head.created_at && earlier.turn != head.turn {
            let content = db.content(earlier.id)?;
            if content.files_modified.is_empty() && index::is_next_tick(&narrative, &content.narrative) {
                db.supersede(earlier.id, id)?;
            }
        }
    }
    Ok(())
}
