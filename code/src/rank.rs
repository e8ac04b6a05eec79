//! How well a symbol fits the words of a query.

use crate::language::Kind;
use crate::name;
use crate::symbols::Symbol;

// A word of the query earns the points of the best place in which it is found.
const WORD_OF_NAME: usize = 100;
const START_OF_WORD_OF_NAME: usize = 70;
const INSIDE_NAME: usize = 50;
const WORD_OF_OWNER: usize = 40;
const INSIDE_SIGNATURE: usize = 20;
const INSIDE_PATH: usize = 15;

const EXACT_NAME: usize = 200;
/// A symbol earns this for each of: being a definition, standing outside any function, and not being in a test.
const PROMINENCE: usize = 8;
/// Of two names that have the words, the one with less besides is more likely meant.
const BREVITY: usize = 12;
const BREVITY_LOST_PER_WORD: usize = 2;

/// The greater rank is the better one, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// How many of the query's words the symbol has.
    pub words: usize,
    points: usize,
}

impl Rank {
    /// `names` ends with the symbol's own, and `path` is in lower case. A symbol with none of the words has no rank.
    pub fn of(query: &[String], symbol: &Symbol, names: &[&str], path: &str) -> Option<Self> {
        let own_words = name::words(symbol.name());
        let own_name = own_words.concat();
        let qualified_words = name::words(&names.join(" "));
        let signature = symbol.signature.to_lowercase();

        let mut rank = Self { words: 0, points: 0 };
        for word in query {
            rank.points += if own_words.contains(word) {
                WORD_OF_NAME
            } else if own_words.iter().any(|own| own.starts_with(word)) {
                START_OF_WORD_OF_NAME
            } else if own_name.contains(word) {
                INSIDE_NAME
            } else if qualified_words.contains(word) {
                WORD_OF_OWNER
            } else if signature.contains(word) {
                INSIDE_SIGNATURE
            } else if path.contains(word) {
                INSIDE_PATH
            } else {
                continue;
            };
            rank.words += 1;
        }
        if rank.words == 0 {
            return None;
        }

        let is_qualified_name = qualified_words.ends_with(query) && query.ends_with(&own_words);
        if own_name == query.concat() || is_qualified_name {
            rank.points += EXACT_NAME;
        }
        for is_prominent in [symbol.kind != Kind::Mention, !symbol.local, !path.contains("test")] {
            if is_prominent {
                rank.points += PROMINENCE;
            }
        }
        rank.points += BREVITY.saturating_sub(BREVITY_LOST_PER_WORD * own_words.len());
        Some(rank)
    }
}
