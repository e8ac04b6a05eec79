//! Turns text into terms, the same way for the index and for a query.
//!
//! A word gives its English stem, and in a line of another language that language's stem too. An identifier gives its
//! parts and its whole, so `getUserName`, `get_user_name` and "user name" find one another. Scripts written without
//! spaces give each character and each pair.

use crate::languages::{self, Languages, Reading};
use crate::letters::{TERM_BYTES, fold, is_letter, is_unspaced};
use foldhash::fast::RandomState;
use memward_protocol::record::Content;
use rust_stemmers::{Algorithm, Stemmer};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::{cell::RefCell, rc::Rc, sync::LazyLock};
use unicode_normalization::UnicodeNormalization;

const TITLE_WEIGHT: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Word,
    /// A word too common to mean much.
    Stop,
    /// An identifier, a file name or a dotted name, with its parts joined.
    Whole,
    /// One character of a longer unspaced run. Indexed, so that it can be searched for alone.
    Character,
    /// The stem of the word before it in a language other than English, with that language's mark.
    Stem,
}

/// A term, with what is needed to stem its word in other languages.
pub(crate) struct Token<'a> {
    pub term: &'a str,
    pub role: Role,
    /// The word as it was written, unless it means nothing, is no single word, or is plainly English.
    pub word: Option<&'a str>,
    /// The languages other than English that the word seems to be in.
    languages: Languages,
}

impl<'a> Token<'a> {
    fn new(term: &'a str, role: Role) -> Self {
        Self { term, role, word: None, languages: Languages::NONE }
    }
}

pub fn each(text: &str, emit: impl FnMut(&str, Role)) {
    each_wanted(text, |_| true, emit)
}

/// As `each`, but may pass over terms whose first byte is not `wanted`, which spares most words their stemming.
pub fn each_wanted(text: &str, wanted: impl Fn(u8) -> bool, mut emit: impl FnMut(&str, Role)) {
    each_token(text, wanted, |token| {
        emit(token.term, token.role);
        if let Some(word) = token.word {
            token.languages.iter().for_each(|language| emit(&language.marked_stem(word), Role::Stem));
        }
    });
}

pub(crate) fn each_token(text: &str, wanted: impl Fn(u8) -> bool, mut emit: impl FnMut(Token)) {
    let normal;
    let text = if text.is_ascii() {
        text
    } else {
        normal = text.nfkc().collect::<String>().replace('’', "'");
        &normal
    };
    for (line, reading) in languages::read(text) {
        // A marked stem does not begin as its word does.
        tokens_of_line(line, reading, |byte| reading.stems != Languages::NONE || wanted(byte), &mut emit);
    }
}

fn tokens_of_line(line: &str, reading: Reading, wanted: impl Fn(u8) -> bool, emit: &mut impl FnMut(Token)) {
    let mut rest = line;
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let spaced = !rest.starts_with(is_unspaced);
        let (run, after) = rest.split_at(if spaced {
            name_length(rest)
        } else {
            rest.find(|c| !is_unspaced(c)).unwrap_or(rest.len())
        });
        match (spaced, run, after.as_bytes()) {
            (false, ..) => unspaced_run(run, emit),
            (_, "c" | "C", [b'+', b'+', ..]) => emit(Token::new("cpp", Role::Word)),
            (_, "c" | "C", [b'#', ..]) => emit(Token::new("csharp", Role::Word)),
            // A stem begins as its word does.
            _ if is_plain(run) && !wanted(run.as_bytes()[0]) => {}
            _ => name(run, reading, emit),
        }
        rest = after;
    }
}

/// The length of the words at the start of `text`, with the `_`, `-`, `.`, `::` and `'` that join them.
fn name_length(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += text[end..].find(|c| !is_letter(c)).unwrap_or(text.len() - end);
        let rest = &text[end..];
        let joint = ["::", "__", "_", "-", ".", "'"]
            .into_iter()
            .find(|joint| rest.strip_prefix(joint).is_some_and(|next| next.starts_with(is_letter)));
        match joint {
            Some(joint) => end += joint.len(),
            None => return end,
        }
    }
}

fn unspaced_run(run: &str, emit: &mut impl FnMut(Token)) {
    let starts: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    let role = if starts.len() == 2 { Role::Word } else { Role::Character };
    starts.windows(2).for_each(|one| emit(Token::new(&run[one[0]..one[1]], role)));
    starts.windows(3).for_each(|pair| emit(Token::new(&run[pair[0]..pair[2]], Role::Word)));
}

/// Most words are plain, and have no parts to look for.
fn is_plain(name: &str) -> bool {
    name.len() <= TERM_BYTES && name.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn word(written: &str, folded: &str, reading: Reading, emit: &mut impl FnMut(Token)) {
    let term = &stem(folded);
    if reading.is_function_word(written, folded) {
        emit(Token::new(term, Role::Stop));
    } else if (reading.is_english && is_plain(written)) || !languages::has_stems(written) {
        emit(Token::new(term, Role::Word));
    } else {
        emit(Token { term, role: Role::Word, word: Some(written), languages: reading.languages_of(written) });
    }
}

fn name(name: &str, reading: Reading, emit: &mut impl FnMut(Token)) {
    if is_plain(name) {
        return word(name, name, reading, emit);
    }
    if name.get(name.len().saturating_sub(3)..).is_some_and(|end| end.eq_ignore_ascii_case("n't")) {
        return emit(Token::new(&fold(name), Role::Stop));
    }
    let mut identifiers = 0;
    for identifier in name.split(['.', ':', '\'']).filter(|identifier| !identifier.is_empty()) {
        let mut parts = 0;
        for part in identifier.split(['_', '-']).flat_map(humps) {
            word(part, &fold(part), reading, emit);
            parts += 1;
        }
        if parts > 1 {
            emit(Token::new(&stem(&fold(identifier)), Role::Whole));
        }
        identifiers += 1;
    }
    if identifiers > 1 && !name.contains('\'') {
        // The mark keeps `a.m` from being taken for the word "am", and `1.2` for 12.
        emit(Token::new(&format!("·{}", fold(name)), Role::Whole));
    }
}

/// `parseHTTPResponse` as `parse`, `HTTP`, `Response`. `URLs` stays whole.
fn humps(word: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut start) = (word.as_bytes(), 0);
    let boundary = move |at: &usize| {
        let (before, after) = (bytes[at - 1], &bytes[at + 1..]);
        let begins_word =
            matches!(after, [next, second, ..] if next.is_ascii_lowercase() && second.is_ascii_lowercase());
        bytes[*at].is_ascii_uppercase() && (before.is_ascii_lowercase() || begins_word)
    };
    (1..word.len())
        .filter(boundary)
        .chain([word.len()])
        .map(move |end| &word[std::mem::replace(&mut start, end)..end])
        .filter(|part| !part.is_empty())
}

/// Stemming is a third of a search's work, and a project uses the same few thousand words again and again.
fn stem(word: &str) -> Rc<str> {
    const REMEMBERED: usize = 20_000;
    static ENGLISH: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
    thread_local!(static STEMS: RefCell<HashMap<Box<str>, Rc<str>, RandomState>> = RefCell::default());
    if word.len() <= 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word.into();
    }
    STEMS.with_borrow_mut(|stems| {
        if stems.len() >= REMEMBERED {
            stems.clear();
        }
        stems
            .get(word)
            .cloned()
            .unwrap_or_else(|| stems.entry(word.into()).or_insert(ENGLISH.stem(word).into()).clone())
    })
}

/// Half a word can be longer than its stem: "deploym" is on its way to "deployment", whose stem is "deploy".
pub fn completions(start: &str) -> Vec<String> {
    const ENDINGS: &str = "ability able al ance ant ate ating ation ator ed ence ent er es ful ible ical ing ion isation \
        ism ity ive ization ize ly ment ness ous";
    let rests = ENDINGS
        .split_whitespace()
        .flat_map(|ending| (0..ending.len()).filter(|cut| start.ends_with(&ending[..*cut])).map(|cut| &ending[cut..]));
    let stems = rests.map(|rest| stem(&format!("{start}{rest}")).to_string()).filter(|stem| !stem.starts_with(start));
    stems.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The distinct terms of `text` that carry meaning.
pub fn meaningful(text: &str) -> HashSet<String> {
    let mut found = HashSet::new();
    each(text, |term, role| {
        if role == Role::Word {
            found.insert(term.into());
        }
    });
    found
}

/// Each term of a record with its weight, and the record's length in words.
pub fn weigh(content: &Content) -> (HashMap<String, u32>, u32) {
    let (mut weights, mut words) = (HashMap::<String, u32>::new(), 0);
    // A fact that is a sentence of the narrative is the same words, not more evidence.
    let repeats = |text: &&str| {
        text.len() < content.narrative.len() && content.narrative.len() < 8_192 && content.narrative.contains(text)
    };
    let body =
        content.prose().filter(|text| !repeats(text)).chain(content.files().map(String::as_str)).map(|text| (text, 1));
    for (text, weight) in [(content.title.as_str(), TITLE_WEIGHT)].into_iter().chain(body) {
        each(text, |term, role| {
            words += u32::from(role == Role::Word);
            match weights.get_mut(term) {
                Some(total) => *total += weight,
                None => drop(weights.insert(term.into(), weight)),
            }
        });
    }
    (weights, words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        each(text, |term, _| terms.push(term.to_string()));
        terms
    }

    /// The index is erased by analysing a record again. If this changes, a migration must rebuild the index.
    #[test]
    fn the_analysis_of_stored_text_is_fixed() {
        for (text, expected) in [
            ("Retrying parseHTTPResponse URLs", "retri pars http respons parsehttprespons url"),
            ("get_user src/a.rs a::b", "get user getus src a rs ·ars a b ·ab"),
            ("don't C++ Café l'été E0502", "dont cpp cafe §frcaf §itcaf l ete §frete §itete e0502"),
            ("更新redis配置", "更 新 更新 redi 配 置 配置"),
            ("Die Rechnungen für Kunden", "die rechnungen §derechnung fur kunden §dekund"),
            ("Las conexiones caducan", "las conexion §esconexion caducan §escaduc"),
            ("İndirim faturaları", "indirim §trindir faturalari §trfatur"),
            ("не ошибки, πληρωμές, الفاتورة", "не ошибки §ruошибк πληρωμεσ §elπληρωμ الفاتورة §arفاتور"),
        ] {
            assert_eq!(terms(text).join(" "), expected);
        }
    }

    fn meaning(text: &str) -> String {
        Vec::from_iter(BTreeSet::from_iter(meaningful(text))).join(" ")
    }

    #[test]
    fn a_word_is_a_function_word_only_in_its_own_language() {
        for (text, expected) in [
            ("Also, was hat man damit vor? Die war doch schon weg.", ""),
            ("Почему это всё ещё не так?", ""),
            ("¿Pero por qué no está eso también?", ""),
            ("Das ist bei uns im OS so", "os"),
            ("Workers die, come war", "come die war worker"),
            ("Workers die. Restart helps", "die help restart worker"),
            ("man hat die war", "die hat man war"),
            ("MIT man page, Red Hat", "hat man page red"),
            ("war in Zürich", "war zurich"),
            ("Warum ist das so?\nThe man and the hat", "hat man"),
        ] {
            assert_eq!(meaning(text), expected, "{text}");
        }
    }

    #[test]
    fn english_and_code_give_no_other_stems() {
        for text in ["José said that the workers die", "ls -la | du -sh; fi", "var min = os.path", "Most tests pass"] {
            each(text, |term, role| assert_ne!(role, Role::Stem, "{term} in {text}"));
        }
    }

    #[test]
    fn a_word_that_the_stemmer_fails_on_is_its_own_stem() {
        assert_eq!(terms("υκαθετε"), ["υκαθετε", "§elυκαθετε"]);
    }
}
