//! Whether a prompt is given anything.
//!
//! Scores are counted in rare words: a word that only one record holds weighs 1. That scale means much the same in a
//! small memory as in a large one.

use crate::search::{Query, vocabulary};
use crate::{cues, extract, prose, terms};
use memward_protocol::text;

/// No match below this is more than chance.
const BASE: f32 = 1.6;
/// The more words a prompt has, the more of them some passage holds by chance.
const CHANCE_SHARE: f32 = 0.22;
/// What a rare word weighs among about 15,000 passages, which is the size for which the bar is set.
const RARE_WORD_OF_A_FULL_MEMORY: f32 = 9.2;
/// The same among about 100.
const RARE_WORD_OF_A_FIRST_DAY: f32 = 4.4;
/// A reply, or a prompt about what is on the screen, has what it needs in the agent's context.
const FOR_A_REPLY: f32 = 0.8;
const FOR_POINTING: f32 = 0.7;
/// A plan, a log or a review brings its own context, and its names match any earlier work on the same code.
const FOR_A_DOCUMENT: f32 = 0.33;
/// A match must come this near to the best one in the agent's own context, or the prompt is a follow-up.
pub const SHARE_OF_OWN_MATCH: f32 = 0.7;
/// A match that clears the bar by this much is given all the room.
const STRONG_MARGIN: f32 = 0.4;
/// A longer passage says something, however it is put.
const ROUTINE_BYTES: usize = 160;
const FEWEST_OF_A_WHOLE_MATCH: u32 = 3;
const MODEST_BYTES: usize = 2_600;

/// The score that the best match needs. `asked` is the weight of all the prompt's terms, and `rare_word` the
/// weight that it is counted in.
pub fn bar(prompt: &str, asked: f32, rare_word: f32) -> f32 {
    let start = text::head(prompt, 400);
    let pointings = cues::POINTS_AT_THE_SCREEN.find_iter(start).take(2).count();
    let as_a_reply = if cues::REPLY.is_match(start) { FOR_A_REPLY } else { 0.0 };
    let is_document = prompt.lines().filter(|line| !line.trim().is_empty()).nth(2).is_some();
    let chance = if is_document { CHANCE_SHARE + FOR_A_DOCUMENT } else { CHANCE_SHARE };
    for_its_size(rare_word) * (BASE + chance * asked) + as_a_reply + FOR_POINTING * pointings as f32
}

/// Among fewer records, fewer words meet by chance. Among very few, though, every word looks rare.
fn for_its_size(rare_word: f32) -> f32 {
    let by_chance = 0.5 + 0.5 * rare_word / RARE_WORD_OF_A_FULL_MEMORY;
    let by_ignorance = 0.2 * (RARE_WORD_OF_A_FIRST_DAY - rare_word).max(0.0);
    (by_chance + by_ignorance).min(1.0)
}

pub fn is_small_talk(prompt: &str) -> bool {
    cues::SMALL_TALK.is_match(prompt)
}

/// The prompt without the addresses, branches and slash commands in it. Those match wherever they were used before,
/// whatever that was about. A file's path stays.
pub fn without_labels(prompt: &str) -> String {
    let is_label = |word: &str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '/');
        let last_part = word.rsplit_once('/').map(|(_, last)| last);
        let is_dashed = last_part.is_some_and(|last| last.matches('-').count() >= 2 && !last.contains('.'));
        word.contains("://") || is_dashed
    };
    prompt.split_inclusive(char::is_whitespace).filter(|word| !is_label(word)).collect()
}

/// An order about branches, commits or pull requests that names little else. It matches earlier chores perfectly, and
/// they teach nothing.
pub fn is_chore(prompt: &str) -> bool {
    let has_a_digit = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
    let plain = Vec::from_iter(prompt.split_whitespace().filter(|word| !has_a_digit(word))).join(" ");
    let words = terms::meaningful(&plain);
    let chore_words = words.iter().filter(|word| vocabulary::is_chore_word(word)).count();
    let is_other = |word: &&String| !vocabulary::is_chore_word(word) && !vocabulary::is_task_word(word);
    let other_words = words.iter().filter(is_other).count();
    chore_words > other_words && other_words <= 2 && !cues::ASKS_WHY.is_match(prompt)
}

/// Whether the agent says no more than what it will do next, or that a check or a chore went well.
pub fn is_routine(passage: &str) -> bool {
    passage.len() <= ROUTINE_BYTES
        && !cues::REASON.is_match(passage)
        && !prose::sentences(&without_labels(passage)).iter().any(|sentence| {
            extract::is_informative(sentence.text)
                || cues::QUESTION.is_match(sentence.text)
                || cues::CONSTRAINT.is_match(sentence.text)
        })
}

/// Whether the terms that were `found` are all of a prompt's, and too many to meet by chance.
pub fn is_whole_match(query: &Query, found: u64) -> bool {
    found.count_ones() >= FEWEST_OF_A_WHOLE_MATCH && query.is_covered_by(found)
}

/// How many of the `most` bytes the evidence earns.
pub fn room(score: f32, bar: f32, most: usize) -> usize {
    if score >= bar + STRONG_MARGIN { most } else { MODEST_BYTES.min(most) }
}

/// Whether an earlier prompt only asks what this one asks.
pub fn is_echo(earlier: &str, query: &Query) -> bool {
    let words = terms::meaningful(earlier);
    let new = words.iter().filter(|word| !query.terms.iter().any(|term| term.matches(word))).count();
    // One new word can be the very answer, but not in a question.
    if cues::QUESTION.is_match(earlier.trim()) {
        new < 2 || 3 * new < words.len()
    } else {
        5 * new < words.len().max(1)
    }
}
