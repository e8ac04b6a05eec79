//! What a record would say as one line of an instruction file.

use crate::store::{Db, Reach, Result, no_such_record};
use memward_config::Trust;
use memward_memory::record::{Head, RecordId};
use memward_memory::{extract, trust};
use memward_protocol::record::{Content, Kind, Origin, Promotion, Within};
use memward_protocol::{problem::Problem, project::PERSONAL, text};

/// A note up to this size is its own line. Every session of the team pays for each line.
const WHOLE_NOTE_BYTES: usize = 400;

pub fn of(db: &Db, id: RecordId, within: &Within, allowed: Reach, level: Trust) -> Result<Promotion> {
    let head = db.head(id, allowed)?.ok_or_else(no_such_record)?;
    if let Some(why) = obstacle(db, &head, db.reach(within, allowed)?)? {
        return Err(Problem::conflict(why).into());
    }
    let content = db.content(id)?;
    Ok(Promotion {
        line: line(&head, &content),
        needs_reading: trust::needs_reading(&head.standing, level),
        version: head.into_record(content).version,
    })
}

fn obstacle(db: &Db, head: &Head, reach: Reach) -> Result<Option<String>> {
    Ok(if head.project == PERSONAL {
        Some("it is a personal note, which is not the team's: save it for this project with `memward remember`".into())
    } else if db.head(head.id, reach)?.is_none() {
        Some(format!("it belongs to the project {}: run this in that project's folder", head.project))
    } else if head.kind == Kind::Summary {
        Some("it is a session's summary: promote one of that session's observations".into())
    } else {
        head.superseded_by.map(|newer| format!("#{} has replaced it: promote that one", newer.0))
    })
}

fn line(head: &Head, content: &Content) -> String {
    let words = text::one_line(extract::answer_in(&content.narrative));
    let is_stated = head.is_note() || head.standing.origin == Origin::User || head.kind != Kind::Observation;
    let is_title_cut = head.title.ends_with('…');
    if (is_stated || is_title_cut) && (1..=WHOLE_NOTE_BYTES).contains(&words.len()) {
        return words;
    }
    let title = if content.title.is_empty() { &head.title } else { &content.title };
    text::shorten(&text::one_line(title), WHOLE_NOTE_BYTES).into()
}
