//! BM25 over posting lists, and what is added to it for the best matches.

use super::Query;
use crate::record::{Head, RecordId};
use crate::terms;
use memward_protocol::record::{Kind, Origin, Speaker};

/// One term's presence in one record.
#[derive(Clone, Copy)]
pub struct Posting {
    pub id: RecordId,
    /// How often the term occurs. An occurrence in the title counts more than once.
    pub frequency: f32,
    /// The record's length in words.
    pub length: f32,
}

/// The records that hold a term, in order of id.
#[derive(Default)]
pub struct Postings {
    pub found: Vec<Posting>,
    /// About how many older ones were not read.
    pub unread: f32,
}

impl Postings {
    /// Adds those of another form of the term. A stem counts every form, so a record's highest frequency is kept.
    pub fn merge(&mut self, other: Self) {
        self.found.extend(other.found);
        self.found.sort_by(|a, b| a.id.cmp(&b.id).then(b.frequency.total_cmp(&a.frequency)));
        self.found.dedup_by_key(|posting| posting.id);
        self.unread = self.unread.max(other.unread);
    }

    pub fn document_frequency(&self) -> f32 {
        self.found.len() as f32 + self.unread
    }
}

const K1: f32 = 1.2;
/// It is below the textbook 0.75, because a long record here is one that learnt more, not one that rambles.
const B: f32 = 0.5;
/// A young memory is treated as larger than it is: there, that most records share a word says little about the word.
const UNSEEN_RECORDS: f32 = 20.0;

const TURN_SHARE: f32 = 0.25;
const TURN_B: f32 = 0.8;
const USUAL_TURN_RECORDS: f32 = 12.0;
const PHRASE_SHARE: f32 = 0.8;

#[derive(Clone, Copy, Debug)]
pub struct Scored {
    pub id: RecordId,
    pub score: f32,
    /// Bit `n` is set if the record holds the query's term `n`.
    pub terms: u64,
}

pub fn idf(document_frequency: f32, records: f32) -> f32 {
    (1.0 + ((records + UNSEEN_RECORDS - document_frequency).max(0.0) + 0.5) / (document_frequency + 0.5)).ln()
}

/// A text repeats the word that it is about, and says "rather" or "morning" once. So a word that tends to be repeated
/// weighs a little more than its idf, and one that does not weighs less. This holds in any language and any project.
pub fn burstiness(postings: &[Posting]) -> f32 {
    const USUAL_SHARE: f32 = 0.3;
    const IMAGINED_POSTINGS: f32 = 5.0;
    let repeating = postings.iter().filter(|posting| posting.frequency > 1.0).count() as f32;
    let share = (repeating + USUAL_SHARE * IMAGINED_POSTINGS) / (postings.len() as f32 + IMAGINED_POSTINGS);
    (share / USUAL_SHARE).powf(0.2)
}

fn saturated(frequency: f32, relative_length: f32, b: f32) -> f32 {
    frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - b + b * relative_length))
}

/// The records that hold one term.
pub struct List {
    pub weight: f32,
    /// The term's bit in `Scored::terms`.
    pub bit: u64,
    pub postings: Vec<Posting>,
}

/// Every record that holds any of the query's own terms, in order of id.
pub fn score(lists: &[List], mean_length: f32) -> Vec<Scored> {
    let mut scored = Vec::with_capacity(lists.iter().map(|list| list.postings.len()).sum());
    for List { weight, bit, postings } in lists {
        scored.extend(postings.iter().map(|posting| {
            let score = weight * saturated(posting.frequency, posting.length / mean_length, B);
            Scored { id: posting.id, score, terms: *bit }
        }));
    }
    // The lists are sorted already, which the stable sort notices: it only merges them.
    scored.sort_by_key(|entry| entry.id);
    scored.dedup_by(|entry, sum| {
        let same = entry.id == sum.id;
        if same {
            sum.score += entry.score;
            sum.terms |= entry.terms;
        }
        same
    });
    scored.retain(|entry| entry.terms != 0);
    scored
}

/// What a match is worth for what it is, whatever the query.
pub fn prior(head: &Head) -> f32 {
    match (head.kind, head.standing.said_by()) {
        _ if head.is_the_users_note() => 1.25,
        // A raw page holds every word of its subject, and nobody has checked it.
        _ if head.standing.origin == Origin::External && !head.standing.approved => 0.1,
        // These retell what others say better, or list what the code shows.
        (Kind::Summary, _) | (Kind::Passage, Speaker::Subagent | Speaker::Recap) => 0.5,
        (Kind::Passage, Speaker::Command | Speaker::Pasted) => 0.8,
        (Kind::Passage, Speaker::User) => 1.1,
        _ => 1.0,
    }
}

/// What a match gains from the turn around it, which is scored as one text. `members` has the terms of each record.
pub fn turn_bonus(members: &[u64], weights: &[f32]) -> f32 {
    let relative_length = members.len() as f32 / USUAL_TURN_RECORDS;
    let score = |(position, weight): (usize, &f32)| {
        let frequency = members.iter().filter(|terms| *terms >> position & 1 == 1).count();
        weight * saturated(frequency as f32, relative_length, TURN_B)
    };
    TURN_SHARE * weights.iter().enumerate().map(score).sum::<f32>()
}

/// What a match gains for having words side by side as the query has them.
pub fn phrase_bonus(asked: &[(usize, usize)], found: &[(usize, usize)], weights: &[f32]) -> f32 {
    let shared = found.iter().filter(|pair| asked.binary_search(pair).is_ok());
    PHRASE_SHARE * shared.map(|&(first, second)| weights[first].min(weights[second])).sum::<f32>()
}

/// Whether `answer` says little that neither `source` nor the query says.
pub fn retells(answer: &str, source: &str, query: &Query) -> bool {
    let said = terms::meaningful(answer);
    let known = terms::meaningful(source);
    let is_known = |word: &&String| known.contains(*word) || query.terms.iter().any(|term| term.matches(word));
    5 * said.iter().filter(is_known).count() >= 3 * said.len()
}
