//! Which records are worth a line where there is no prompt to go by: at a start, for a file, and for a subagent.

use super::gate;
use crate::record::{Head, Maker};
use crate::{cues, extract, terms};
use jiff::{SignedDuration, Timestamp};
use memward_protocol::record::RecordType;
use regex::Regex;
use std::cell::{LazyCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::LazyLock;

/// Each record that is chosen makes the next of its type, and of its session, worth this much less.
const SAME_TYPE: f32 = 0.95;
const SAME_SESSION: f32 = 0.7;
/// Unfinished work that this many records have followed has been finished or dropped.
const UNFINISHED_WITHIN: usize = 6;
/// How many lines may be the extractor's, or what share of a longer index.
const MOST_GUESSES: usize = 12;
/// After this much further work, too much may have changed without a word for a drawn line to be given unasked.
const LIFE_OF_A_GUESS: SignedDuration = SignedDuration::from_hours(14 * 24);
const MOST_FINDINGS: usize = 6;
const MOST_GUESSES_SHARE: f32 = 0.12;
/// With no more records than this, even a plain statement tells a good part of what has been done.
pub const YOUNG_MEMORY: usize = 60;
/// The `promise` of a title that explains something and stands on its own.
const A_LASTING_FINDING: f32 = 2.0;

/// Whether the extractor picked its title from what was said, where anybody else would have written one.
fn is_guess(head: &Head) -> bool {
    matches!(head.maker, Maker::Extractor | Maker::Backup)
        && !head.is_note()
        && !head.is_the_users_note()
        && !head.standing.approved
}

/// How likely a record is to help somebody who sees only its title. A plain statement has 1.
fn promise(head: &Head) -> f32 {
    // Every start weighs much the same titles, and that would be half of its work. Only their hashes are kept.
    const REMEMBERED: usize = 4_000;
    thread_local!(static KNOWN: RefCell<HashMap<u64, f32>> = RefCell::default());
    if !is_guess(head) {
        return A_LASTING_FINDING;
    }
    KNOWN.with_borrow_mut(|known| {
        if known.len() >= REMEMBERED {
            known.clear();
        }
        let hash = known.hasher().hash_one((&head.title, head.record_type));
        *known.entry(hash).or_insert_with(|| promise_of_a_guess(head))
    })
}

fn promise_of_a_guess(head: &Head) -> f32 {
    let title = &head.title;
    if !extract::is_informative(title) {
        return 0.0;
    }
    let has = |cues: &[&LazyLock<Regex>]| cues.iter().any(|cue| cue.is_match(title));
    let factors = [
        (has(&[&cues::REASON, &cues::GOTCHA, &cues::DECISION, &cues::DEAD_END]), A_LASTING_FINDING),
        (has(&[&cues::CONSTRAINT]), 1.5),
        (has(&[&cues::CHANGE]) && head.record_type != RecordType::Discovery, 1.5),
        (terms::meaningful(title).len() < 5, 0.7),
        (title.ends_with('…'), 0.6),
        (has(&[&cues::NO_SUBJECT, &cues::NEEDS_CONTEXT, &cues::NUMBERED]), 0.3),
        (has(&[&cues::HYPOTHETICAL, &cues::SUSPICION]), 0.3),
        (has(&[&cues::UPKEEP, &cues::IN_PASSING]), 0.4),
    ];
    factors.into_iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product()
}

/// Among many records, one that the extractor drew needs more to be worth a line. What was only found in the code is
/// often a fault that has since been mended, and what a later title returns to has often been undone.
fn still_stands(head: &Head, newest: Timestamp, is_revisited: impl Fn(&Head) -> bool) -> bool {
    let needed = if head.record_type == RecordType::Discovery { 1.5 * A_LASTING_FINDING } else { A_LASTING_FINDING };
    promise(head) >= needed && newest.duration_since(head.created_at) <= LIFE_OF_A_GUESS && !is_revisited(head)
}

fn is_revisited(head: &Head, titles: &[(Timestamp, HashSet<String>)]) -> bool {
    let subject = terms::meaningful(&head.title);
    let returns_to_it = |(at, words): &(Timestamp, HashSet<String>)| {
        *at > head.created_at && 5 * words.intersection(&subject).count() >= 3 * subject.len()
    };
    titles.iter().any(returns_to_it)
}

/// Of the latest sessions' summaries, newest first, those whose titles say what the work was. Of two about one subject
/// only the later counts, since it often undoes the earlier.
pub fn distinct_work(summaries: Vec<Head>) -> Vec<Head> {
    let mut later_subjects: Vec<HashSet<String>> = Vec::new();
    let mut distinct = Vec::new();
    for head in summaries.into_iter().filter(|head| head.record_type != RecordType::Discovery && !head.unfinished) {
        let subject = terms::meaningful(&head.title);
        let is_redone = later_subjects.iter().any(|later| 2 * later.intersection(&subject).count() > subject.len());
        let is_vague =
            [&cues::IN_PASSING, &cues::UPKEEP, &cues::NEEDS_CONTEXT].iter().any(|cue| cue.is_match(&head.title));
        let is_a_chore = gate::is_chore(&gate::without_labels(&head.title));
        if !is_redone
            && !is_a_chore
            && head.title.starts_with(char::is_alphanumeric)
            && !is_vague
            && subject.len() >= 4
            && !head.title.ends_with('…')
            && extract::is_informative(&head.title)
        {
            distinct.push(head);
        }
        later_subjects.push(subject);
    }
    distinct
}

/// Whether the record is worth an interruption: it is a note, or explains something on its own.
pub fn lasts(head: &Head) -> bool {
    !head.unfinished && promise(head) >= A_LASTING_FINDING
}

pub struct Entry {
    pub head: Head,
    pub score: f32,
    pub why: &'static str,
}

/// `newer` is how many records came after it.
fn weigh(head: Head, newer: usize, branch: Option<&str>, now: Timestamp) -> Entry {
    // It ages by position as well as by date, so that a project left alone for a month is not all equally old.
    let days = (now.duration_since(head.created_at).as_hours() / 24).clamp(0, 365) as f32;
    let freshness = 1.0 / (1.0 + newer as f32 / 150.0) / (1.0 + days / 180.0);
    let is_elsewhere = head.branch.is_some() && branch.is_some() && head.branch.as_deref() != branch;
    let drawn = |weight: f32| weight * promise(&head) * freshness * if is_elsewhere { 0.6 } else { 1.0 };
    let (score, why) = match head.record_type {
        _ if head.standing.pinned => (1e6 * (1.0 + freshness), "it is pinned"),
        _ if head.is_the_users_note() => (1e4 * (1.0 + freshness), "the user stated it"),
        _ if head.is_note() => (1e2 * (1.0 + freshness), "an agent saved it"),
        _ if head.unfinished && newer < UNFINISHED_WITHIN => (50.0 * freshness, "it is recent and unfinished"),
        _ if head.unfinished => (0.0, ""),
        RecordType::Decision => (drawn(if is_guess(&head) { 2.0 } else { 6.0 }), "it is a decision"),
        _ if head.dead_end => (drawn(if is_guess(&head) { 2.0 } else { 6.0 }), "it rules something out"),
        RecordType::Bugfix => (drawn(1.8), "it is a recent fix"),
        RecordType::Feature => (drawn(1.6), "it is a recent feature"),
        RecordType::Discovery => (drawn(1.3), "it is a recent finding"),
        RecordType::Refactor | RecordType::Change => (drawn(1.2), "it is a recent change"),
    };
    Entry { head, score, why }
}

/// `pool` is newest first, and the result best first.
pub fn choose(pool: Vec<Head>, count: usize, branch: Option<&str>, now: Timestamp) -> Vec<Entry> {
    let is_young = pool.len() <= YOUNG_MEMORY;
    let later = Vec::from_iter(
        pool.iter().filter(|head| !is_young && is_guess(head)).map(|head| (head.created_at, head.title.clone())),
    );
    let newest = later.first().map_or(now, |(at, _)| *at);
    let later = LazyCell::new(|| Vec::from_iter(later.iter().map(|(at, title)| (*at, terms::meaningful(title)))));
    let best_first = |a: &Entry, b: &Entry| b.score.total_cmp(&a.score);
    let mut ranked = Vec::from_iter(pool.into_iter().enumerate().map(|(newer, head)| weigh(head, newer, branch, now)));
    ranked.retain(|entry| entry.score > 0.0);
    ranked.sort_by(best_first);
    let mut of_type = HashMap::<RecordType, f32>::new();
    let mut of_session = HashMap::<Option<String>, f32>::new();
    for Entry { head, score, .. } in
        ranked.iter_mut().filter(|entry| !entry.head.is_note() && !entry.head.is_the_users_note())
    {
        let type_factor = of_type.entry(head.record_type).or_insert(1.0);
        let session_factor = of_session.entry(head.session.clone()).or_insert(1.0);
        *score *= *type_factor * *session_factor;
        *type_factor *= SAME_TYPE;
        *session_factor *= if head.session.is_some() { SAME_SESSION } else { 1.0 };
    }
    ranked.sort_by(best_first);

    let most_guesses =
        if is_young { MOST_GUESSES } else { MOST_FINDINGS }.max((MOST_GUESSES_SHARE * count as f32) as usize);
    let mut titles = Titles::default();
    let mut guesses = 0;
    let mut chosen = Vec::new();
    for entry in ranked {
        if chosen.len() == count {
            break;
        }
        let is_worth_it = || {
            is_young || entry.head.unfinished || still_stands(&entry.head, newest, |head| is_revisited(head, &later))
        };
        let has_room = !is_guess(&entry.head) || (guesses < most_guesses && is_worth_it());
        if has_room && titles.is_new(&entry.head) {
            guesses += usize::from(is_guess(&entry.head));
            chosen.push(entry);
        }
    }
    chosen
}

/// The titles given so far, to keep a repeat out.
#[derive(Default)]
pub struct Titles(Vec<(String, HashSet<String>)>);

impl Titles {
    pub fn is_new(&mut self, head: &Head) -> bool {
        // A report on something that is being watched differs from the last one only in its numbers.
        let is_report = head.turn.is_some() && head.record_type == RecordType::Discovery;
        let title = if is_report { without_numbers(&head.title) } else { head.title.clone() };
        let words = terms::meaningful(&title);
        let is_repeat = self.0.iter().any(|(other, known)| *other == title || are_alike(&words, known));
        if !is_repeat {
            self.0.push((title, words));
        }
        !is_repeat
    }
}

fn without_numbers(title: &str) -> String {
    title.replace(|c: char| c.is_ascii_digit(), "")
}

/// One says what the other says, with at most a word or two more. Titles that each have a word of their own, such as
/// another name, are different facts.
fn are_alike(a: &HashSet<String>, b: &HashSet<String>) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    short.len() >= 3 && 4 * short.len() >= 3 * long.len() && short.is_subset(long)
}

/// Whether two narratives are ticks of one loop: the same request, and an earlier answer that explained nothing.
pub fn is_next_tick(narrative: &str, earlier: &str) -> bool {
    let Some(request) = extract::request_in(narrative).filter(|request| extract::request_in(earlier) == Some(request))
    else {
        return false;
    };
    let answer = &earlier[extract::ASKED.len() + request.len()..];
    let explains = [&cues::REASON, &cues::CAUSE, &cues::DECISION].iter().any(|cue| cue.is_match(answer));
    let is_a_report = terms::meaningful(request).len() >= 2 && answer.len() < 300 && !explains;
    let words = terms::meaningful(&without_numbers(answer));
    let repeated = words.intersection(&terms::meaningful(narrative)).count();
    (is_a_report && 2 * repeated >= words.len()) || without_numbers(narrative) == without_numbers(earlier)
}
