//! What a session starts with, and what a subagent is told: chosen by worth, not by date alone.

use super::{Occasion, candidate};
use crate::store::{Reach, Result};
use jiff::Timestamp;
use memward_memory::record::Head;
use memward_memory::record::Maker;
use memward_memory::search::{self, excerpt};
use memward_memory::terms;
use memward_memory::trust;
use memward_protocol::recall::{Candidate, Moment, Recall};
use memward_protocol::record::{Origin, RecordType, Speaker};
use memward_protocol::text;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

/// How far back routine records are considered, beyond those asked for. Decisions and rules have a pool of their own.
const RECENT_POOL: usize = 150;
const LASTING_POOL: usize = 100;
const SUMMARY_BYTES: usize = 1_500;
/// Shared among the records that are given with their text.
const TEXT_BYTES: usize = 4_500;
const RULE_BYTES: usize = 620;
const BRIEFING_RECORDS: usize = 8;
/// Each record that is chosen makes the next of its type worth this much less, so that no type floods the rest out.
const SAME_TYPE: f32 = 0.93;
/// Unfinished work that this many records have followed has been finished or dropped.
const UNFINISHED_WITHIN: usize = 20;

pub fn session(occasion: &Occasion) -> Result<Recall> {
    let Occasion { db, project, ask, settings, reader, .. } = occasion;
    // After a resume the agent still holds all that it was given.
    let held = |head: &Head| {
        ask.moment == Moment::Resume && (reader.shown.contains(&head.id) || reader.listed.contains(&head.id))
    };
    let mut chosen = choose(occasion, pool(occasion, RECENT_POOL + settings.observations)?, settings.observations);
    chosen.retain(|(head, _)| !held(head));

    // The client may demote some, so it gets a few more texts than it will show.
    let mut texts_left = if settings.full_count == 0 { 0 } else { settings.full_count + 3 };
    let mut candidates = Vec::new();
    for (head, score) in chosen {
        let text = match is_standing(&head) {
            true if settings.full_count > 0 => excerpt::opening(&db.content(head.id)?, RULE_BYTES),
            false if texts_left > 0 => {
                excerpt::opening(&db.content(head.id)?, (TEXT_BYTES / settings.full_count).clamp(500, 2_400))
            }
            _ => String::new(),
        };
        texts_left -= usize::from(!text.is_empty() && !is_standing(&head));
        candidates.push(candidate(head, score, text));
    }

    let mut summaries = db.latest_summaries(*project, 200)?;
    summaries.retain(|head| occasion.trusts(head));
    // A script's session leads only where no person has had one.
    if summaries.iter().any(|head| head.standing.speaker != Some(Speaker::Script)) {
        summaries.retain(|head| head.standing.speaker != Some(Speaker::Script));
    }
    summaries.truncate(5);
    let summary =
        summaries.iter().find(|head| head.branch == ask.branch).or(summaries.first()).filter(|head| !held(head));
    let with_text = |head: &Head| {
        db.content(head.id)
            .map(|content| candidate(head.clone(), 1.0, text::shorten(&search::body(&content), SUMMARY_BYTES).into()))
    };
    Ok(Recall {
        summary: summary.map(with_text).transpose()?,
        candidates,
        full_count: settings.full_count,
        held_back: db.held_back(Reach::One(*project), settings.trust)?.len() as u64,
        ..Recall::default()
    })
}

pub fn briefing(occasion: &Occasion) -> Result<Vec<Candidate>> {
    let with_text = |(head, score): (Head, f32)| {
        let text = if is_standing(&head) {
            excerpt::opening(&occasion.db.content(head.id)?, RULE_BYTES)
        } else {
            String::new()
        };
        Ok(candidate(head, score, text))
    };
    let mut pool = pool(occasion, BRIEFING_RECORDS)?;
    pool.retain(|head| !occasion.is_known(head));
    choose(occasion, pool, BRIEFING_RECORDS).into_iter().map(with_text).collect()
}

fn is_standing(head: &Head) -> bool {
    head.standing.pinned || head.standing.origin == Origin::User
}

/// Newest first.
fn pool(occasion: &Occasion, recent: usize) -> Result<Vec<Head>> {
    let Occasion { db, project, .. } = occasion;
    let mut pool = db.latest_observations(*project, recent)?;
    pool.extend(db.lasting(*project, LASTING_POOL)?);
    pool.sort_by_key(|head| std::cmp::Reverse((head.created_at, head.id)));
    pool.dedup_by_key(|head| head.id);
    pool.retain(|head| {
        trust::may_lead(&head.standing, occasion.settings.trust)
            && (head.superseded_by.is_none() || head.standing.pinned)
    });
    Ok(pool)
}

/// `newer` is how many records of the pool came after it.
fn worth(head: &Head, newer: usize, branch: Option<&str>, now: Timestamp) -> f32 {
    let brief = head;
    // By position as well as by age, so that a project left alone for a month is not all equally old.
    let days = (now.duration_since(brief.created_at).as_hours() / 24).clamp(0, 365) as f32;
    let freshness = 1.0 / (1.0 + newer as f32 / 60.0) / (1.0 + days / 180.0);
    let nearness =
        if head.branch.is_none() || branch.is_none() || head.branch.as_deref() == branch { 1.0 } else { 0.45 };
    let kind = match brief.record_type {
        _ if brief.standing.pinned => return 1e6 * (1.0 + freshness),
        _ if brief.standing.origin == Origin::User => return 1e3 * (1.0 + freshness),
        _ if brief.unfinished && newer < UNFINISHED_WITHIN => 12.0,
        RecordType::Decision => 6.0,
        _ if brief.dead_end => 6.0,
        _ if head.maker == Maker::Note => 4.0,
        RecordType::Bugfix => 2.5,
        RecordType::Feature => 1.8,
        RecordType::Discovery => 1.5,
        RecordType::Refactor | RecordType::Change => 1.0,
    };
    kind * freshness * nearness
}

fn choose(occasion: &Occasion, pool: Vec<Head>, count: usize) -> Vec<(Head, f32)> {
    let branch = occasion.ask.branch.as_deref();
    let mut ranked = Vec::from_iter(
        pool.into_iter().enumerate().map(|(newer, head)| (worth(&head, newer, branch, occasion.now), head)),
    );
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut of_type = HashMap::<RecordType, f32>::new();
    for (score, head) in ranked.iter_mut().filter(|(_, head)| !is_standing(head)) {
        let factor = of_type.entry(head.record_type).or_insert(1.0);
        (*score, *factor) = (*score * *factor, *factor * SAME_TYPE);
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut titles = Titles::default();
    ranked
        .into_iter()
        .filter(|(_, head)| titles.is_new(&head.title))
        .take(count)
        .map(|(score, head)| (head, score))
        .collect()
}

/// The titles given so far, to keep a repeat out.
#[derive(Default)]
pub struct Titles(Vec<(String, OnceCell<HashSet<String>>)>);

impl Titles {
    pub fn is_new(&mut self, title: &str) -> bool {
        let words = terms::meaningful(title);
        let repeated = self
            .0
            .iter()
            .any(|(other, known)| other == title || are_alike(&words, known.get_or_init(|| terms::meaningful(other))));
        if !repeated {
            self.0.push((title.into(), words.into()));
        }
        !repeated
    }
}

/// One says what the other says, with at most a word or two more. Titles that each have a word of their own, such as
/// another number or another name, are different facts.
fn are_alike(a: &HashSet<String>, b: &HashSet<String>) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    short.len() >= 3 && 4 * short.len() >= 3 * long.len() && short.is_subset(long)
}
