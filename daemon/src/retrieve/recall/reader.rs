//! The agent that is to be given something: what it may see, and what it has already.

use crate::store::{Db, Held, ProjectId, Reach};
use jiff::Timestamp;
use memward_config::Context;
use memward_memory::extract::files;
use memward_memory::record::Head;
use memward_memory::search::excerpt;
use memward_memory::trust;
use memward_protocol::recall::{Ask, Candidate, Recall};
use memward_protocol::record::Content;
use memward_protocol::search::Brief;

pub struct Reader<'a> {
    pub db: &'a Db,
    pub project: ProjectId,
    /// What the caller's token may reach.
    pub allowed: Reach,
    pub ask: &'a Ask,
    pub settings: &'a Context,
    pub held: Held,
    pub now: Timestamp,
}

impl Reader<'_> {
    pub fn trusts(&self, head: &Head) -> bool {
        trust::may_be_given(&head.standing, self.settings.trust)
    }

    pub fn is_of_its_session(&self, head: &Head) -> bool {
        head.session.is_some() && head.session == self.ask.session
    }

    /// Whether it comes from the conversation that the agent still holds.
    pub fn is_in_its_context(&self, head: &Head) -> bool {
        self.ask.subagent.is_none() && self.is_of_its_session(head) && head.created_at >= self.held.context_since
    }

    pub fn knows(&self, head: &Head) -> bool {
        self.held.shown.contains(&head.id) || self.is_in_its_context(head)
    }
}

pub fn silence(why: impl Into<String>) -> Recall {
    Recall { why: why.into(), ..Recall::default() }
}

pub fn candidate(head: Head, content: &Content, score: f32, text: String, why: &str) -> Candidate {
    let brief = Brief { score, mentions: files::mentions_in(content), ..head.into_brief() };
    let title_only = text.is_empty() && !excerpt::title_says_all(content);
    Candidate { brief, text, title_only, continued_in: vec![], note: false, why: why.into() }
}
