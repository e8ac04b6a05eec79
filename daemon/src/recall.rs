//! Chooses what to offer an agent unasked.

use crate::search;
use crate::store::{Db, Filter, Head, Reach, Result};
use memward_config::Context;
use memward_protocol::recall::{Ask, Candidate, Recall};
use memward_protocol::record::{Kind, Origin};
use memward_protocol::text;

const TEXT_BYTES: usize = 900;

pub fn run(db: &Db, _ask: &Ask, reach: Reach, settings: &Context) -> Result<Recall> {
    let Reach::One(project) = reach else { return Ok(Recall::default()) };
    let candidate = |head: Head, with_text: bool| -> Result<Candidate> {
        let body = if with_text { search::body(&db.content(head.brief.id)?) } else { String::new() };
        Ok(Candidate { brief: head.brief, score: 1.0, text: text::shorten(&body, TEXT_BYTES).into() })
    };
    let trusted = Filter {
        origins: vec![Origin::User, Origin::Agent, Origin::Imported],
        ..Filter::new(reach, &[Kind::Observation])
    };
    let recent = db
        .newest(&trusted, 0, settings.observations)?
        .into_iter()
        .filter(|head| head.brief.superseded_by.is_none())
        .enumerate();
    let summary = db.latest_summaries(project, 1)?.pop().filter(|head| head.brief.standing.origin != Origin::External);
    Ok(Recall {
        project: db.project_name(project)?,
        summary: summary.map(|head| candidate(head, true)).transpose()?,
        candidates: recent.map(|(rank, head)| candidate(head, rank < settings.full_count)).collect::<Result<_>>()?,
        full_count: settings.full_count,
        held_back: db.count_held_back(project)?,
        troubles: vec![],
    })
}
