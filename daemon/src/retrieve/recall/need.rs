//! Recall at the moment of need: for a prompt, and for a file that has just been read.

use super::{Occasion, candidate, start::Titles};
use crate::retrieve::search::{Hits, Match};
use crate::store::{Filter, Reach, Result};
use memward_memory::search::{Query, excerpt, vocabulary, worth_of};
use memward_memory::terms::Role;
use memward_protocol::recall::Candidate;
use memward_protocol::record::Kind;
use memward_protocol::{limits, text};

/// The bytes of text for each record, by how many there are. With their headings they fit in 2,000.
const SHARES: [&[usize]; limits::PROMPT_RECORDS] = [&[1_400], &[800, 550], &[560, 400, 280]];
const FILE_NOTES: usize = 2;
const FILE_NOTE_BYTES: usize = 260;

/// Evidence is counted in rare words: one that only a single record holds is worth 1.
const ENOUGH_EVIDENCE: f32 = 1.1;
/// The share of the prompt's own evidence that a record must hold too, unless it has plenty.
const ENOUGH_COVERAGE: f32 = 0.18;
const PLENTY_OF_EVIDENCE: f32 = 3.0;
/// A further record must score this share of the best.
const RUNNER_UP: f32 = 0.45;

pub fn prompt(occasion: &Occasion, prompt: &str) -> Result<Vec<Candidate>> {
    let prompt = text::both_ends(prompt, limits::QUERY_BYTES);
    let query = Query::of_prose(&prompt);
    if query.terms.is_empty() || !memward_memory::says_something(&prompt) {
        return Ok(vec![]);
    }
    let filter = Filter::new(Reach::One(occasion.project), &[Kind::Observation, Kind::Passage]);
    let hits = Hits::find(occasion.db, &query, &filter)?;
    let evidence = Vec::from_iter(query.terms.iter().zip(&hits.rarities).map(|(term, rarity)| match term.role {
        _ if vocabulary::is_task_word(&term.text) => 0.2 * rarity,
        // A number may be anything; a name with digits in it, such as an error code, is one thing only.
        _ if term.text.bytes().all(|byte| byte.is_ascii_digit()) && term.text.len() < 3 => 0.3 * rarity,
        _ if term.text.contains(|c: char| c.is_ascii_digit()) => 1.5 * rarity,
        Role::Whole => 0.7 * rarity,
        _ => *rarity,
    }));
    let asked: f32 = evidence.iter().sum();
    let bears_on_it = |held: f32| {
        // A very short prompt has less evidence to give, and is met if the record holds most of it.
        held >= PLENTY_OF_EVIDENCE
            || (held >= ENOUGH_EVIDENCE && held >= ENOUGH_COVERAGE * asked)
            || (held >= 0.6 && held >= 0.7 * asked)
    };

    let mut matches = hits.best(occasion.db, &query, &filter, 1)?;
    matches.retain(|found| occasion.trusts(&found.head) && found.head.superseded_by.is_none());
    // The bar is set before dropping what the agent has, so that asking twice does not bring up the next best.
    let mut best = None;
    for found in matches.iter().take(limits::PROMPT_RECORDS) {
        if bears_on_it(worth_of(found.terms, &evidence))
            && bears_on_it(excerpt::worth_together(&occasion.db.content(found.head.id)?, &query, &evidence))
        {
            best = Some(found.score);
            break;
        }
    }
    let Some(best) = best else { return Ok(vec![]) };
    let mut titles = Titles::default();
    matches.retain(|found| {
        let held = worth_of(found.terms, &evidence);
        let relevant = found.score >= RUNNER_UP * best && (bears_on_it(held) || held >= ENOUGH_EVIDENCE);
        relevant && titles.is_new(&found.head.title)
    });
    matches.truncate(limits::PROMPT_RECORDS);
    matches.retain(|found| !occasion.is_known(&found.head));

    let shares = SHARES[matches.len().saturating_sub(1)];
    let with_text = |(found, bytes): (Match, &usize)| {
        let text = excerpt::bearing_on(&occasion.db.content(found.head.id)?, &query, &evidence, *bytes);
        Ok(candidate(found.head, found.score, text))
    };
    matches.into_iter().zip(shares).map(with_text).collect()
}

/// The latest decisions and traps about the file.
pub fn file(occasion: &Occasion, path: &str) -> Result<Vec<Candidate>> {
    let (db, mut titles) = (occasion.db, Titles::default());
    let mut heads =
        db.matching(&db.notable_about(occasion.project, path)?, &Filter::new(Reach::One(occasion.project), &[]))?;
    heads.retain(|head| occasion.trusts(head) && head.superseded_by.is_none() && titles.is_new(&head.title));
    heads.truncate(FILE_NOTES);
    heads.retain(|head| !occasion.is_known(head));
    let note = |head: memward_memory::record::Head| {
        db.content(head.id).map(|content| candidate(head, 1.0, excerpt::opening(&content, FILE_NOTE_BYTES)))
    };
    heads.into_iter().map(note).collect()
}
