//! A record in full, with what was said around it, and the notes that lead every session.

use crate::store::{Db, Direction, ProjectId, Reach, Result};
use memward_memory::conversation::surroundings;
use memward_memory::extract::files;
use memward_memory::record::{Head, Maker, RecordId};
use memward_memory::search::body;
use memward_protocol::limits;
use memward_protocol::record::{Kind, Record, Said};
use memward_protocol::search::Brief;

/// How many passages are read on each side. Most of those that are passed over are commands.
const PASSAGES_READ: usize = 30;
/// What a record's heading and its list of files take, at least.
const FRAME_BYTES: usize = 250;

pub fn with_surroundings(db: &Db, id: RecordId, reach: Reach) -> Result<Option<Record>> {
    let Some(head) = db.head(id, reach)? else { return Ok(None) };
    let mut content = db.content(id)?;
    content.mentions = files::mentions_in(&content);
    let room = limits::SHOWN_RECORD_BYTES.saturating_sub(FRAME_BYTES + content.title.len() + body(&content).len());
    let (said_before, said_after) = match head.kind {
        // A correction stands alone: the conversation around it would bring the old claim back.
        _ if head.maker == Maker::Note => (vec![], vec![]),
        Kind::Summary => (vec![], vec![]),
        Kind::Observation | Kind::Prompt | Kind::Passage => {
            let quoted = db.heads_of(&db.quoted_in(&head)?)?;
            let mut before = said_beside(db, quoted.first().unwrap_or(&head), Direction::Earlier)?;
            let mut after = said_beside(db, quoted.last().unwrap_or(&head), Direction::Later)?;
            for side in [&mut before, &mut after] {
                side.retain(|said| head.kind == Kind::Passage || !content.narrative.contains(said.text.trim()));
            }
            surroundings::choose(before, after, room)
        }
    };
    Ok(Some(Record { said_before, said_after, ..head.into_record(content) }))
}

/// The nearest comes first.
fn said_beside(db: &Db, anchor: &Head, direction: Direction) -> Result<Vec<Said>> {
    let mut said = Vec::new();
    for head in db.heads_of(&db.passages_beside(anchor, direction, PASSAGES_READ)?)? {
        if head.is_set_aside() {
            continue;
        }
        said.push(Said { id: head.id.0, standing: head.standing, text: body(&db.content(head.id)?) });
    }
    Ok(said)
}

/// The rules, pins and notes of the user's that are in force.
pub fn rules(db: &Db, reach: Reach, personal: Option<ProjectId>) -> Result<Vec<Brief>> {
    let mut projects = match reach {
        Reach::One(project) => vec![project],
        Reach::All => db.project_ids()?,
    };
    projects.retain(|project| Some(*project) != personal);
    projects.extend(personal);
    let mut rules = Vec::new();
    for project in projects {
        let notes = db.notes(project, usize::MAX)?.into_iter();
        rules.extend(notes.filter(|head| head.superseded_by.is_none() || head.standing.pinned).map(Head::into_brief));
    }
    Ok(rules)
}
