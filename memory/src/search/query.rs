//! What people type, as terms. There is no syntax to get wrong: only a pair of quotes and a final `*` mean anything.

use crate::languages::Stems;
use crate::terms::{self, Role, Token};
use memward_protocol::{limits, record::Content, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub text: String,
    pub role: Role,
    pub prefix: bool,
    /// For a prefix, the stems of the words that it may become, where they are shorter than itself.
    pub completions: Vec<String>,
    /// Its stems in languages other than English, any of which matches in its place.
    pub stems: Option<Stems>,
    /// It is part of a quoted phrase.
    pub required: bool,
}

impl Term {
    pub fn matches(&self, term: &str) -> bool {
        term == self.text
            || (self.prefix && term.starts_with(&self.text))
            || self.completions.iter().any(|stem| stem == term)
            || self.stems.as_ref().is_some_and(|stems| stems.include(term))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub terms: Vec<Term>,
    /// The positions of the terms that were typed side by side, in order.
    pub pairs: Vec<(usize, usize)>,
    /// In `plain` form.
    phrases: Vec<String>,
    /// For erasing, the names that were typed in parts.
    names: Vec<Name>,
}

/// A name such as `CartTotal`, as bits of the query's terms.
#[derive(Clone, Debug)]
struct Name {
    whole: u64,
    parts: u64,
}

impl Query {
    pub fn parse(typed: &str) -> Self {
        let mut query = Self::read(typed);
        if query.terms.iter().any(|term| term.role != Role::Stop) {
            query.terms.retain(|term| term.role != Role::Stop);
        }
        query.finish(typed)
    }

    /// For a search by meaning. A sentence quotes a message as its writer recalls it, so there quotes require nothing.
    pub fn parse_loosely(typed: &str) -> Self {
        const SENTENCE_WORDS: usize = 5;
        const QUOTES: [char; 3] = ['"', '“', '”'];
        let unquoted_words = typed.split(QUOTES).step_by(2).flat_map(str::split_whitespace).count();
        if unquoted_words < SENTENCE_WORDS { Self::parse(typed) } else { Self::parse(&typed.replace(QUOTES, " ")) }
    }

    /// For erasing, where each word that is left out takes more. A version or an address is its numbers in order.
    pub fn of_every_word(typed: &str) -> Self {
        let mut query = Self::read(typed);
        // A word's language is a guess, and nothing is erased on a guess.
        query.terms.iter_mut().for_each(|term| term.stems = None);
        let numbers = typed.split(|c: char| !c.is_ascii_digit() && c != '.').map(|number| number.trim_matches('.'));
        query.phrases.extend(numbers.filter(|number| number.contains('.') && occurs(number, typed)).map(String::from));
        query = query.finish(typed);
        for word in typed.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-') {
            let own = Self::read(word);
            let parts = query.bits_of(|term| own.terms.iter().any(|part| part.text == term.text));
            let whole = parts & query.bits_of(|term| term.role == Role::Whole);
            query.names.push(Name { whole, parts });
        }
        query
    }

    fn read(typed: &str) -> Self {
        let typed = typed.replace(['“', '”'], "\"");
        let pieces: Vec<&str> = typed.split('"').collect();
        let mut query = Self::default();
        for (position, piece) in pieces.iter().enumerate() {
            let quoted = position % 2 == 1 && position + 1 < pieces.len();
            query.add(piece, quoted);
            query.phrases.extend(Some(plain(piece)).filter(|phrase| quoted && !phrase.is_empty()));
        }
        if let Some(last) = query.terms.last_mut().filter(|last| typed.trim_end().ends_with('*') && last.text.len() > 1)
        {
            last.prefix = true;
            last.completions = terms::completions(&last.text);
            last.stems = None;
        }
        query
    }

    /// Running text, in which quotes are only punctuation, and words that mean nothing are nothing to go by.
    pub fn of_prose(prose: &str) -> Self {
        let mut query = Self::default();
        query.add(prose, false);
        query.terms.retain(|term| term.role != Role::Stop);
        query.finish(prose)
    }

    fn add(&mut self, piece: &str, quoted: bool) {
        let add_term = |Token { term: text, role, word, .. }: Token| {
            // A phrase may be part of a longer name, whose whole is another term.
            let required = quoted && role == Role::Word;
            let full = self.terms.len() > 4 * limits::QUERY_TERMS;
            match self.terms.iter_mut().find(|term| term.text == text) {
                _ if role == Role::Character || text.is_empty() => {}
                Some(term) => term.required |= required,
                None if full => {}
                None => self.terms.push(Term {
                    text: text.into(),
                    role,
                    prefix: false,
                    completions: vec![],
                    stems: word.map(Stems::of),
                    required,
                }),
            }
        };
        terms::each_token(piece, |_| true, add_term);
    }

    fn finish(mut self, typed: &str) -> Self {
        self.terms.truncate(limits::QUERY_TERMS);
        self.pairs = self.pairs_in(typed);
        // Each phrase costs a pass over every candidate record.
        self.phrases.sort_unstable();
        self.phrases.dedup();
        self
    }

    /// The terms that follow one another in `text`, stop words aside. Each pair comes once.
    pub fn pairs_in(&self, text: &str) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        let mut previous = None;
        terms::each(text, |found, role| {
            if role == Role::Word {
                let position = self.terms.iter().position(|term| term.matches(found));
                pairs.extend(previous.zip(position).filter(|(first, second)| first != second));
                previous = position;
            }
        });
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// Bit `n` is set if term `n` is such a one.
    pub fn bits_of(&self, is_such: impl Fn(&Term) -> bool) -> u64 {
        self.terms.iter().enumerate().fold(0, |bits, (position, term)| bits | u64::from(is_such(term)) << position)
    }

    pub fn has_phrases(&self) -> bool {
        !self.phrases.is_empty()
    }

    /// Whether the terms that were `found` are every word. A name counts whether it is spelled whole or in parts.
    pub fn is_covered_by(&self, found: u64) -> bool {
        let spelled_whole = self.names.iter().filter(|name| found & name.whole != 0);
        let found = spelled_whole.fold(found, |found, name| found | name.parts);
        self.bits_of(|term| term.role != Role::Whole) & !found == 0
    }

    /// Whether `text` holds every word and every phrase.
    pub fn is_all_in(&self, text: String) -> bool {
        self.is_covered_by(super::terms_in(&text, self))
            && (!self.has_phrases() || self.phrases_occur_in(&Content { narrative: text, ..Content::default() }))
    }

    pub fn phrases_occur_in(&self, content: &Content) -> bool {
        let fields =
            [content.title.as_str()].into_iter().chain(content.prose()).chain(content.files().map(String::as_str));
        let fields: Vec<String> = fields.map(plain).collect();
        self.phrases.iter().all(|phrase| fields.iter().any(|field| occurs(phrase, field)))
    }
}

/// Letter case, spacing and Markdown's marks do not make a phrase another.
fn plain(text: &str) -> String {
    text::one_line(&text.to_lowercase().replace(['`', '*'], ""))
}

/// Not as part of a longer Latin word: "art" is not in "cart".
fn occurs(phrase: &str, field: &str) -> bool {
    let glued = |a: Option<char>, b: Option<char>| [a, b].iter().all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric()));
    field.match_indices(phrase).any(|(at, _)| {
        !glued(field[..at].chars().last(), phrase.chars().next())
            && !glued(phrase.chars().last(), field[at + phrase.len()..].chars().next())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    #[test]
    fn a_mark_without_a_letter_is_no_term() {
        assert_eq!(Query::parse("\u{345}").terms, []);
    }

    #[test]
    fn a_passage_holds_a_term_in_any_form() {
        let query = Query::of_prose("Warum wird der Kunde bei dem Fehler gesperrt?");
        assert_eq!(Vec::from_iter(query.terms.iter().map(|term| &term.text)), ["kund", "fehler", "gesperrt"]);
        assert_eq!(crate::search::terms_in("Bei solchen Fehlern warnen wir die Kunden", &query), 0b011);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_finds_a_record_that_holds_it(typed in "(\\PC|[a-zA-Z_.:'\"*+ -]){0,40}") {
            let content = Content { title: typed.clone(), ..Content::default() };
            let (query, (indexed, _)) = (Query::parse(&typed), terms::weigh(&content));
            for term in &query.terms {
                prop_assert!(indexed.keys().any(|indexed| term.matches(indexed)), "{term:?}");
                let alone = Query { terms: vec![term.clone()], ..Query::default() };
                prop_assert_eq!(crate::search::terms_in(&typed, &alone), 1, "{:?}", term);
                prop_assert!(!term.text.contains(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()), "{term:?}");
            }
        }
    }
}
