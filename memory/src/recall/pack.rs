//! Filling a prompt's room with whole passages: the best matches, what they answer, and how they ended.

use crate::cues;
use crate::record::Head;
use crate::search::weight_of;
use memward_protocol::recall::Candidate;
use memward_protocol::record::{Kind, Mention, Speaker};
use memward_protocol::search::Brief;
use memward_protocol::text;

/// How many matches may lead to something.
pub const MOST_LEADS: usize = 8;
/// A further match needs this share of the best one's score, and this score of its own.
pub const RUNNER_UP_SHARE: f32 = 0.3;
pub const RUNNER_UP_SCORE: f32 = 1.3;
/// A record of up to this size is given whole. Of a longer one, the passages that matter are given.
pub const ITEM_BYTES: usize = 1_000;

/// What a heading takes, and the labels that it may have besides a branch.
const HEADING_BYTES: usize = 50;
const OUTSIDE_LABEL_BYTES: usize = 37;
const CHANGED_LABEL_BYTES: usize = 50;
const SHORT_REPLY_BYTES: usize = 240;
/// Each of these is a share of the value of the match beside which it stands.
const ANSWER: f32 = 0.8;
const CAUSE: f32 = 0.8;
const SEQUEL: f32 = 0.6;
const LEAD_UP: f32 = 0.3;
const SETTLED_ENDING: f32 = 0.8;
const OPEN_ENDING: f32 = 0.5;
const EACH_STEP_AWAY: f32 = 0.7;
/// A later match that has this share of an earlier one's words returns to its subject.
const SAME_SUBJECT: f32 = 0.7;
const RETURN_VALUE: f32 = 0.6;
const LEAST_VALUE: f32 = 0.25;

/// A passage or a record, as it would be given.
#[derive(Clone)]
pub struct Item {
    pub head: Head,
    pub text: String,
    pub mentions: Vec<Mention>,
}

/// A match, with what stands around it.
pub struct Lead {
    pub item: Item,
    /// In rare words.
    pub score: f32,
    /// Bit `n` is set if it holds the query's term `n`.
    pub terms: u64,
    pub before: Option<Item>,
    /// The nearest comes first.
    pub after: Vec<Item>,
    /// What the agent explained later in the same turn.
    pub cause: Option<Item>,
    /// With it comes whether the matter was settled there.
    pub ending: Option<(Item, bool)>,
}

struct Offer<'a> {
    item: &'a Item,
    lead: &'a Lead,
    value: f32,
    why: String,
}

impl Item {
    fn bytes(&self) -> usize {
        let title = if self.head.kind == Kind::Passage { 0 } else { self.head.title.len() };
        let outside = if self.head.standing.exposed { OUTSIDE_LABEL_BYTES } else { 0 };
        let changed = if self.mentions.is_empty() { 0 } else { CHANGED_LABEL_BYTES };
        HEADING_BYTES + outside + changed + title + self.text.len() + 2 * self.text.lines().count()
    }

    fn repeats(&self, other: &Self) -> bool {
        let has_its_words = self.head.kind == Kind::Passage && other.text.contains(self.text.trim());
        self.head.id == other.head.id
            || has_its_words
            || (self.text == other.text && self.head.title == other.head.title)
    }
}

fn returns_to(later: &Lead, earlier: &Lead, weights: &[f32]) -> bool {
    let is_later = later.item.head.created_at > earlier.item.head.created_at
        && later.item.head.session != earlier.item.head.session;
    is_later && weight_of(later.terms & earlier.terms, weights) >= SAME_SUBJECT * weight_of(earlier.terms, weights)
}

fn offers<'a>(lead: &'a Lead, best: &Lead, weights: &[f32]) -> Vec<Offer<'a>> {
    let mut value = (lead.score / best.score).powf(1.5).max(LEAST_VALUE);
    if returns_to(lead, best, weights) {
        value = value.max(RETURN_VALUE);
    }
    let id = lead.item.head.id.0;
    let offer = |item, share: f32, why: String| Offer { item, lead, value: value * share, why };
    let mut offers = vec![offer(&lead.item, 1.0, format!("it matches with a score of {:.1}", lead.score))];
    let is_the_users = lead.item.head.kind == Kind::Passage && lead.item.head.standing.said_by() == Speaker::User;
    if let Some(before) = &lead.before {
        let is_reply =
            is_the_users && lead.item.text.len() <= SHORT_REPLY_BYTES && cues::REPLY.is_match(&lead.item.text);
        offers.push(offer(before, if is_reply { 1.0 } else { LEAD_UP }, format!("it leads up to #{id}")));
    }
    let mut share = if is_the_users { ANSWER } else { SEQUEL };
    for after in &lead.after {
        offers.push(offer(after, share, format!("it follows #{id}")));
        share *= EACH_STEP_AWAY;
    }
    if let Some(cause) = &lead.cause {
        offers.push(offer(cause, CAUSE, format!("it explains #{id}")));
    }
    if let Some((ending, is_settled)) = &lead.ending {
        let share = if *is_settled { SETTLED_ENDING } else { OPEN_ENDING };
        offers.push(offer(ending, share, format!("the discussion of #{id} ended there")));
    }
    offers
}

/// `leads` are best first. The latest discussion comes first, and each is told in its own order.
pub fn choose(leads: &[Lead], weights: &[f32], mut room: usize) -> Vec<Candidate> {
    let mut all = Vec::from_iter(leads.iter().flat_map(|lead| offers(lead, &leads[0], weights)));
    all.sort_by(|a, b| b.value.total_cmp(&a.value));
    let mut chosen: Vec<Offer> = Vec::new();
    for offer in all.into_iter().filter(|offer| offer.value >= LEAST_VALUE) {
        let is_given = |item: &Item| chosen.iter().any(|given| item.repeats(given.item));
        let has_its_lead = offer.item.head.id == offer.lead.item.head.id || is_given(&offer.lead.item);
        if has_its_lead && offer.item.bytes() <= room && !is_given(offer.item) {
            room -= offer.item.bytes();
            // A record that quotes its request makes the request's own passage needless.
            for needless in chosen.extract_if(.., |given| given.item.repeats(offer.item)) {
                room += needless.item.bytes();
            }
            chosen.push(offer);
        }
    }

    let mut discussions: Vec<Vec<Offer>> = Vec::new();
    for offer in chosen {
        let session = &offer.item.head.session;
        match discussions.iter_mut().find(|discussion| session.is_some() && discussion[0].item.head.session == *session)
        {
            Some(discussion) => discussion.push(offer),
            None => discussions.push(vec![offer]),
        }
    }
    put_returns_first(&mut discussions, weights);
    let mut candidates = Vec::new();
    for (position, discussion) in discussions.iter().enumerate() {
        let later = discussions[..position].iter().find(|other| returns_to(other[0].lead, discussion[0].lead, weights));
        let score = 0.9_f32.powi(position as i32);
        let mut told = tell(discussion, score);
        told[0].brief.revisited_in = later.map(|later| later[0].item.head.id.0);
        // One label of a branch serves for the whole discussion.
        let branch = told[0].brief.branch.clone();
        for later in told.iter_mut().skip(1).filter(|later| later.brief.branch == branch) {
            later.brief.branch = None;
        }
        candidates.extend(told);
    }
    candidates
}

/// The best discussion leads, unless a later one returns to its subject.
fn put_returns_first(discussions: &mut [Vec<Offer>], weights: &[f32]) {
    for position in 1..discussions.len() {
        let lead = discussions[position][0].lead;
        if let Some(earlier) = discussions[..position].iter().position(|other| returns_to(lead, other[0].lead, weights))
        {
            discussions[earlier..=position].rotate_right(1);
        }
    }
}

/// Passages that continue one message share a heading.
fn tell(discussion: &[Offer], score: f32) -> Vec<Candidate> {
    let mut in_order = Vec::from_iter(discussion);
    in_order.sort_by_key(|offer| (offer.item.head.created_at, offer.item.head.id));
    let continues = |a: &&Offer, b: &&Offer| {
        let (a, b) = (&a.item.head, &b.item.head);
        (a.kind, b.kind) == (Kind::Passage, Kind::Passage)
            && (a.created_at, a.standing) == (b.created_at, b.standing)
            && a.id.0 + 1 == b.id.0
    };
    let candidate = |run: &[&Offer]| Candidate {
        brief: Brief {
            score,
            mentions: run.iter().flat_map(|offer| offer.item.mentions.clone()).collect(),
            ..run[0].item.head.clone().into_brief()
        },
        text: without_rules(&Vec::from_iter(run.iter().map(|offer| offer.item.text.trim_end())).join("\n")),
        continued_in: run[1..].iter().map(|offer| offer.item.head.id.0).collect(),
        note: false,
        title_only: false,
        why: run[0].why.clone(),
    };
    in_order.chunk_by(continues).map(candidate).collect()
}

/// Markdown's horizontal rules, and those under a table's head, say nothing.
fn without_rules(text: &str) -> String {
    let is_rule = |line: &str| line.contains("---") && text::one_line(line).chars().all(|c| "-|: ".contains(c));
    Vec::from_iter(text.lines().filter(|line| !is_rule(line))).join("\n")
}
