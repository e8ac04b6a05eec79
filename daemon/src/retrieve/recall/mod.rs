//! Chooses what to offer an agent unasked. An explicit search is never filtered; this is, strictly.

mod call;
mod leads;
mod prompt;
mod reader;
mod start;

use crate::store::{Db, Reach, Result};
use jiff::Timestamp;
use memward_config::Context;
use memward_memory::search::vector::Vector;
use memward_protocol::recall::{Ask, Moment, Recall};
use reader::{Reader, silence};

pub fn run(
    db: &Db,
    ask: &Ask,
    meaning: Option<&Vector>,
    reach: Reach,
    allowed: Reach,
    settings: &Context,
    now: Timestamp,
) -> Result<Recall> {
    let Reach::One(project) = reach else { return Ok(silence("nothing has been recorded in this project")) };
    let held = db.held_by(project, ask.session.as_deref().unwrap_or_default(), ask.subagent.as_deref())?;
    let reader = Reader { db, project, allowed, ask, settings, held, now };
    let recall = match &ask.moment {
        Moment::Start | Moment::Resume => start::session(&reader)?,
        Moment::Subagent if !settings.on_subagent => silence("context.on_subagent is off"),
        Moment::Subagent => start::briefing(&reader)?,
        Moment::Prompt(_) | Moment::Failure(_) if !settings.on_prompt => silence("context.on_prompt is off"),
        Moment::Prompt(text) => prompt::recall(&reader, text, meaning)?,
        Moment::Failure(output) => call::after_failure(&reader, output)?,
        Moment::File(_) if !settings.on_read => silence("context.on_read is off"),
        Moment::File(path) => call::after_read(&reader, path)?,
    };
    Ok(Recall { project: db.project_name(project)?, ..recall })
}
