//! Reading a prompt's matches as they would be given, with what stands around them.

use super::reader::Reader;
use crate::store::{Direction, Reach, Result};
use memward_memory::conversation::commands;
use memward_memory::extract::{self, files};
use memward_memory::recall::pack::{ITEM_BYTES, Item, Lead};
use memward_memory::recall::{ending, gate};
use memward_memory::record::{Head, Maker};
use memward_memory::search::{Query, body, excerpt, terms_in, weight_of};
use memward_protocol::record::{Content, Kind, Origin, Speaker};

/// How many passages are read on a side of a match, and how many of those after it may be given.
const PASSAGES_READ: usize = 8;
const SEQUELS: usize = 3;
const PASSAGES_TO_A_CAUSE: usize = 20;
/// How many observations a discussion may run through.
const LONGEST_DISCUSSION: usize = 5;
/// A note is given whole up to this size.
const NOTE_BYTES: usize = 2_000;

pub struct Leads<'a> {
    pub reader: &'a Reader<'a>,
    pub query: &'a Query,
    pub weights: &'a [f32],
}

impl Leads<'_> {
    /// A chore matches an earlier chore best of all, and there is nothing to learn from that.
    pub fn tells_something(&self, head: &Head) -> Result<bool> {
        let db = self.reader.db;
        if head.kind != Kind::Passage {
            return Ok(true);
        }
        match head.standing.said_by() {
            Speaker::Command => Ok(!commands::error_in(&db.content(head.id)?.narrative).is_empty()),
            Speaker::User | Speaker::Pasted | Speaker::Script => {
                let turn = self.turn_of(head)?;
                if turn.iter().any(|other| other.kind == Kind::Observation && !other.unfinished) {
                    return Ok(true);
                }
                let was_an_order = turn.iter().any(|other| other.standing.speaker == Some(Speaker::Command));
                Ok(!was_an_order && !gate::is_echo(&db.content(head.id)?.narrative, self.query))
            }
            Speaker::Agent => Ok(!gate::is_routine(&db.content(head.id)?.narrative)),
            _ => Ok(true),
        }
    }

    fn turn_of(&self, head: &Head) -> Result<Vec<Head>> {
        let Some(turn) = head.turn else { return Ok(vec![]) };
        self.reader.db.heads_of(&self.reader.db.members_of_turn(turn)?)
    }

    /// Whether a later turn has replaced it. The model's account of the same turn leaves the conversation as it is.
    fn is_overturned(&self, head: &Head) -> Result<bool> {
        let Some(successor) = head.superseded_by else { return Ok(false) };
        match self.reader.db.head(successor, Reach::All)? {
            Some(account) if head.turn.is_some() && account.turn == head.turn => self.is_overturned(&account),
            _ => Ok(true),
        }
    }

    /// What to give for a match, if anything may be given.
    pub fn item(&self, head: Head) -> Result<Option<Item>> {
        let db = self.reader.db;
        if head.is_set_aside() {
            return Ok(None);
        }
        if head.kind != Kind::Passage {
            return self.record_item(head);
        }
        let mut is_trusted = self.reader.trusts(&head);
        if let Some(record) = head
            .quoted_by
            .as_deref()
            .map(|uid| db.head_by_uid(uid, Reach::One(self.reader.project)))
            .transpose()?
            .flatten()
        {
            if record.standing.promoted || self.is_overturned(&record)? {
                return Ok(None);
            }
            let content = db.content(record.id)?;
            // A correction takes the place of what it corrects, and a short record says all that its passages say.
            if record.superseded_by.is_none() && (record.maker == Maker::Note || body(&content).len() <= ITEM_BYTES) {
                return self.reader.trusts(&record).then(|| self.excerpt(record, content)).transpose();
            }
            is_trusted |= record.standing.approved;
        }
        if head.standing.origin == Origin::User {
            // The words that set a rule go when the rule is replaced, withdrawn, hidden or promoted.
            for rule in self.turn_of(&head)?.iter().filter(|other| other.is_the_users_note()) {
                is_trusted &= !rule.standing.is_withdrawn() && !self.is_overturned(rule)?;
            }
        }
        let content = db.content(head.id)?;
        Ok(is_trusted.then(|| Item { head, text: body(&content), mentions: content.mentions }))
    }

    /// A long record that quotes the conversation is given as its passage that matches best.
    fn record_item(&self, head: Head) -> Result<Option<Item>> {
        let db = self.reader.db;
        if !self.reader.trusts(&head) {
            return Ok(None);
        }
        let content = db.content(head.id)?;
        if head.maker == Maker::Note || body(&content).len() <= ITEM_BYTES {
            return self.excerpt(head, content).map(Some);
        }
        let mut best: Option<(f32, Head)> = None;
        for passage in db.heads_of(&db.quoted_in(&head)?)? {
            let weight = weight_of(terms_in(&db.content(passage.id)?.narrative, self.query), self.weights);
            if best.as_ref().is_none_or(|(most, _)| weight > *most) {
                best = Some((weight, passage));
            }
        }
        match best {
            Some((_, passage)) => self.item(passage),
            None => self.excerpt(head, content).map(Some),
        }
    }

    fn excerpt(&self, head: Head, mut content: Content) -> Result<Item> {
        let is_curated = head.turn.map_or(Ok(false), |turn| self.reader.db.is_curated(turn))?;
        if is_curated && self.turn_of(&head)?.iter().any(Head::is_request_set_aside) {
            content.narrative = extract::answer_in(&content.narrative).into();
        }
        let part = |bytes| excerpt::bearing_on(&content, self.query, self.weights, bytes);
        let is_note = head.is_note() || head.is_the_users_note();
        let text = if is_note { excerpt::with_corrections(&content, NOTE_BYTES, part) } else { part(ITEM_BYTES) };
        Ok(Item { head, text, mentions: files::mentions_in(&content) })
    }

    pub fn lead(&self, item: Item, score: f32, terms: u64) -> Result<Lead> {
        let mut lead = Lead { item, score, terms, before: None, after: vec![], cause: None, ending: None };
        let head = &lead.item.head;
        if head.turn.is_none() || head.is_note() {
            return Ok(lead);
        }
        // A record has its request and its answer in it.
        if head.kind == Kind::Passage {
            lead.before = self.beside(head, Direction::Earlier, 1)?.pop();
            lead.after = self.beside(head, Direction::Later, SEQUELS)?;
            lead.cause = self.cause(head)?;
        }
        lead.ending = self.ending(&lead.item)?;
        Ok(lead)
    }

    /// What the user and the agent said on one side of a passage, the nearest first.
    fn beside(&self, head: &Head, direction: Direction, most: usize) -> Result<Vec<Item>> {
        let db = self.reader.db;
        let mut items = Vec::new();
        for other in db.heads_of(&db.passages_beside(head, direction, PASSAGES_READ)?)? {
            let is_talk = matches!(other.standing.said_by(), Speaker::User | Speaker::Agent)
                || other.created_at == head.created_at;
            if is_talk && items.len() < most && !self.reader.is_in_its_context(&other) {
                let is_a_scrap =
                    if other.standing.said_by() == Speaker::Agent { gate::is_routine } else { gate::is_chore };
                items.extend(self.item(other)?.filter(|item| !is_a_scrap(&item.text)));
            }
        }
        Ok(items)
    }

    /// The first thing that the agent explained after a passage, in the same turn. A problem is usually stated many calls
    /// before its cause is found.
    fn cause(&self, head: &Head) -> Result<Option<Item>> {
        let db = self.reader.db;
        for later in db.heads_of(&db.passages_beside(head, Direction::Later, PASSAGES_TO_A_CAUSE)?)? {
            let is_the_agents = later.standing.said_by() == Speaker::Agent && !self.reader.is_in_its_context(&later);
            let is_a_later_message = later.turn == head.turn && later.created_at > head.created_at;
            if is_the_agents && is_a_later_message && ending::names_a_cause(&db.content(later.id)?.narrative) {
                return self.item(later);
            }
        }
        Ok(None)
    }

    fn ending(&self, start: &Item) -> Result<Option<(Item, bool)>> {
        let db = self.reader.db;
        let mut observations = Vec::new();
        for head in db.heads_of(&db.observations_from(&start.head, LONGEST_DISCUSSION)?)? {
            if !head.unfinished && !self.reader.is_in_its_context(&head) {
                let content = db.content(head.id)?;
                observations.push((head, content));
            }
        }
        let Some(ending) = ending::of(&start.head, &start.text, &observations) else { return Ok(None) };
        let (record, _) = observations.swap_remove(ending.position);
        // A closing message begins with its upshot.
        let opening = db.heads_of(&db.quoted_in(&record)?)?.into_iter().next().unwrap_or(record);
        Ok(self.item(opening)?.map(|item| (item, ending.is_settled)))
    }
}
