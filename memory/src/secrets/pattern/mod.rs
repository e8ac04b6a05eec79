//! Secrets that one regular expression describes. The rules are in this module's tables.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Captures, Regex};

use super::name::{self, Kind};
use super::{Span, ascii_regex, assignment, nearby, value};

/// One shell word after `$before`, without its quotes.
macro_rules! word_after {
    ($before:expr) => {
        concat!($before, r#"(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'`\\-][^\s"'`\\]*))"#)
    };
}

/// A string in single, double or escaped quotes, without them.
macro_rules! string {
    () => {
        r#"(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|\\+"([^"\\\n]+)\\+")"#
    };
}

// The tables follow the macros because they use them.
mod code;
mod commands;
mod connections;
mod keys;
mod named;

pub struct Rule {
    /// The rule is compiled and run only on text that has one of these, in any letter case.
    hints: &'static [&'static str],
    /// The secret is the last group that took part in the match.
    pattern: &'static str,
    takes: Takes,
    /// Text that the rule must scrub. The secret is between `«` and `»`, and `{N}` stands for N generated characters.
    #[cfg_attr(not(test), expect(dead_code))]
    pub examples: &'static [&'static str],
}

/// Which of a rule's matches are secrets. All but `Any` and `Random` need a group called `name` that holds a secret-like name.
#[derive(Clone, Copy)]
enum Takes {
    Any,
    /// What no person would have typed.
    Random,
    /// What an assignment to the name would lose.
    Literal,
    /// Only what does not read as a word, where the syntax alone leaves doubt.
    Generated,
    /// Each generated string of a list under a plural name.
    List,
}

const fn rule(hints: &'static [&'static str], pattern: &'static str, examples: &'static [&'static str]) -> Rule {
    Rule { hints, pattern, takes: Takes::Any, examples }
}

impl Rule {
    const fn taking(self, takes: Takes) -> Rule {
        Rule { takes, ..self }
    }
}

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [keys::RULES, connections::RULES, commands::RULES, code::RULES, named::RULES].into_iter().flatten()
}

/// Every hint in one automaton, and the rule that each belongs to.
static HINTS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let hints = rules().enumerate().flat_map(|(index, rule)| rule.hints.iter().map(move |&hint| (hint, index)));
    let (hints, owners): (Vec<_>, Vec<_>) = hints.unzip();
    let automaton = AhoCorasick::builder().ascii_case_insensitive(true).build(hints);
    (automaton.expect("a few hundred short hints fit in an automaton"), owners)
});

static COMPILED: LazyLock<Vec<(&Rule, OnceLock<Regex>)>> =
    LazyLock::new(|| rules().map(|rule| (rule, OnceLock::new())).collect());

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let (hints, owners) = &*HINTS;
    let mut tried = vec![false; COMPILED.len()];
    for hint in hints.find_overlapping_iter(text) {
        let index = owners[hint.pattern().as_usize()];
        if std::mem::replace(&mut tried[index], true) {
            continue;
        }
        let (rule, regex) = &COMPILED[index];
        for groups in regex.get_or_init(|| ascii_regex(rule.pattern)).captures_iter(text.as_bytes()) {
            spans.extend(secrets(text, rule.takes, &groups).into_iter().flatten());
        }
    }
}

fn secrets(text: &str, takes: Takes, groups: &Captures) -> Option<Vec<Span>> {
    let span = groups.iter().flatten().last()?.range();
    let found = text.get(span.clone())?;
    let name = groups.name("name").map_or("", |name| &text[name.range()]);
    let is_literal = |kind, value: &str| assignment::fits(kind, name, value) && assignment::is_secret_string(value);
    let is_generated = |kind, value: &str| value::is_generated(value) && is_literal(kind, value);
    let is_secret = match takes {
        Takes::Any => is_real(found),
        Takes::Random => nearby::could_be_secret(found),
        Takes::Literal => is_literal(name::classify(name)?, found),
        Takes::Generated => is_generated(name::classify(name)?, found),
        Takes::List => {
            let kind = match name::classify(name.strip_suffix(['s', 'S'])?)? {
                // A list of `tokens` is most often a lexer's.
                Kind::Ambiguous => Kind::Key,
                kind => kind,
            };
            return Some(strings(text, span).filter(|item| is_generated(kind, &text[item.clone()])).collect());
        }
    };
    is_secret.then(|| vec![span])
}

/// The inside of each string in a list.
fn strings(text: &str, list: Span) -> impl Iterator<Item = Span> {
    let pieces = text[list.clone()].split(['"', '\'']).scan(list.start, |at, piece| {
        let start = *at;
        *at += piece.len() + 1;
        Some(start..start + piece.trim_end_matches('\\').len())
    });
    pieces.skip(1).step_by(2)
}

/// `Bearer $TOKEN` and `Bearer token` describe a header and give nothing away.
fn is_real(secret: &str) -> bool {
    !value::is_stand_in(secret) && !name::listed("token tokens header scheme authentication", secret)
}
