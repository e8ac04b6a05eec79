//! Chooses what to offer an agent unasked. An explicit search is never filtered; this is, strictly.

mod need;
mod start;

use crate::store::{Db, Held, ProjectId, Reach, Result};
use jiff::Timestamp;
use memward_config::Context;
use memward_memory::record::Head;
use memward_memory::trust;
use memward_protocol::recall::{Ask, Candidate, Moment, Recall};

/// The circumstances of one recollection.
struct Occasion<'a> {
    db: &'a Db,
    project: ProjectId,
    ask: &'a Ask,
    settings: &'a Context,
    reader: Held,
    now: Timestamp,
}

pub fn run(db: &Db, ask: &Ask, reach: Reach, settings: &Context, now: Timestamp) -> Result<Recall> {
    let Reach::One(project) = reach else { return Ok(Recall::default()) };
    let reader = db.held_by(project, ask.session.as_deref().unwrap_or_default(), ask.subagent.as_deref())?;
    let occasion = Occasion { db, project, ask, settings, reader, now };
    let only = |candidates| Recall { candidates, ..Recall::default() };
    let recall = match &ask.moment {
        Moment::Start | Moment::Resume => start::session(&occasion)?,
        Moment::Subagent if settings.on_subagent => only(start::briefing(&occasion)?),
        Moment::Prompt(prompt) if settings.on_prompt => only(need::prompt(&occasion, prompt)?),
        Moment::File(path) if settings.on_read => only(need::file(&occasion, path)?),
        _ => Recall::default(),
    };
    Ok(Recall { project: db.project_name(project)?, ..recall })
}

impl Occasion<'_> {
    fn trusts(&self, head: &Head) -> bool {
        !trust::is_held_back(&head.standing, self.settings.trust)
    }

    /// The agent has it already: it was shown, or it comes from the conversation that the agent still holds.
    fn is_known(&self, head: &Head) -> bool {
        let own = self.ask.subagent.is_none() && head.session.is_some() && head.session == self.ask.session;
        self.reader.shown.contains(&head.id) || (own && head.created_at >= self.reader.context_since)
    }
}

fn candidate(head: Head, score: f32, text: String) -> Candidate {
    Candidate { brief: memward_protocol::search::Brief { score, ..head.into_brief() }, text }
}
