//! Turns text into terms, the same way for the index and for a query.
//!
//! A word gives its stem. An identifier gives its parts and its whole, so `getUserName`, `get_user_name` and
//! "user name" find one another. Scripts written without spaces give each character and each pair.

use memward_protocol::record::Content;
use rust_stemmers::{Algorithm, Stemmer};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::{borrow::Cow, cell::RefCell, rc::Rc, sync::LazyLock};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const TERM_BYTES: usize = 64;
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
}

/// Function words of English and of the languages most often mixed with it, where they are not also terms of the trade.
static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about after again all also am an and any are as at be because been before being both but by can cant could d did \
     didnt do does doesnt doing dont each for from had has have having he her here hers him his how i if in into is isnt \
     it its just ll m me might more most my no nor not now of on once only or other our ours re s she should so some such \
     t than that the their theirs them then there these they this those to too us ve very was wasnt we were what when \
     where which while who whom whose why will with wont would you your yours \
     au aux avec ce ces cette dans de du elle est et il ils je la le les ne nous ou pas pour qu que qui quoi sont sur un \
     une vous auch auf das dem den der ein eine fur ich ist mit nicht und von wie wir zu como del el en es las los para \
     por una"
        .split_whitespace()
        .collect()
});

pub fn each(text: &str, emit: impl FnMut(&str, Role)) {
    each_wanted(text, |_| true, emit)
}

/// As `each`, but may pass over terms whose first byte is not `wanted`, which spares most words their stemming.
pub fn each_wanted(text: &str, wanted: impl Fn(u8) -> bool, mut emit: impl FnMut(&str, Role)) {
    let normal;
    let text = if text.is_ascii() {
        text
    } else {
        normal = text.nfkc().collect::<String>().replace('’', "'");
        &normal
    };
    let mut rest = text;
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let spaced = !rest.starts_with(is_unspaced);
        let (run, after) = rest.split_at(if spaced {
            name_length(rest)
        } else {
            rest.find(|c| !is_unspaced(c)).unwrap_or(rest.len())
        });
        match (spaced, run, after.as_bytes()) {
            (false, ..) => unspaced_run(run, &mut emit),
            (_, "c" | "C", [b'+', b'+', ..]) => emit("cpp", Role::Word),
            (_, "c" | "C", [b'#', ..]) => emit("csharp", Role::Word),
            // A stem begins as its word does.
            _ if is_plain(run) && !wanted(run.as_bytes()[0]) => {}
            _ => name(run, &mut emit),
        }
        rest = after;
    }
}

/// Han, kana, Hangul, Thai and their neighbours. Korean has spaces, but glues particles to its words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17d3}' | '\u{3005}' | '\u{3041}'..='\u{30fa}'
        | '\u{30fc}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c))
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

fn unspaced_run(run: &str, emit: &mut impl FnMut(&str, Role)) {
    let starts: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    let role = if starts.len() == 2 { Role::Word } else { Role::Character };
    starts.windows(2).for_each(|one| emit(&run[one[0]..one[1]], role));
    starts.windows(3).for_each(|pair| emit(&run[pair[0]..pair[2]], Role::Word));
}

/// Most words are plain, and have no parts to look for.
fn is_plain(name: &str) -> bool {
    name.len() <= TERM_BYTES && name.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn name(name: &str, emit: &mut impl FnMut(&str, Role)) {
    if is_plain(name) {
        return emit(&stem(name), if STOP_WORDS.contains(name) { Role::Stop } else { Role::Word });
    }
    if name.get(name.len().saturating_sub(3)..).is_some_and(|end| end.eq_ignore_ascii_case("n't")) {
        return emit(&fold(name), Role::Stop);
    }
    let mut identifiers = 0;
    for identifier in name.split(['.', ':', '\'']).filter(|identifier| !identifier.is_empty()) {
        let mut parts = 0;
        for part in identifier.split(['_', '-']).flat_map(humps) {
            let word = fold(part);
            emit(&stem(&word), if STOP_WORDS.contains(&*word) { Role::Stop } else { Role::Word });
            parts += 1;
        }
        if parts > 1 {
            emit(&stem(&fold(identifier)), Role::Whole);
        }
        identifiers += 1;
    }
    if identifiers > 1 && !name.contains('\'') {
        // The mark keeps `a.m` from being taken for the word "am", and `1.2` for 12.
        emit(&format!("·{}", fold(name)), Role::Whole);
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

/// Lower case, without accents or punctuation.
fn fold(word: &str) -> Cow<'_, str> {
    let word = memward_protocol::text::head(word, TERM_BYTES);
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word.into();
    }
    if word.is_ascii() {
        return word
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .map(|c| c.to_ascii_lowercase())
            .collect::<String>()
            .into();
    }
    let plain: String = word
        .nfd()
        .flat_map(char::to_lowercase)
        .filter(|c| is_letter(*c) && !matches!(c, '\u{300}'..='\u{36f}'))
        .collect();
    // These have no decomposition.
    [("ß", "ss"), ("æ", "ae"), ("œ", "oe"), ("ø", "o"), ("ł", "l"), ("đ", "d"), ("ı", "i")]
        .into_iter()
        .fold(plain, |word, (letter, spelling)| word.replace(letter, spelling))
        .into()
}

/// Stemming is a third of a search's work, and a project uses the same few thousand words again and again.
fn stem(word: &str) -> Rc<str> {
    const REMEMBERED: usize = 20_000;
    static ENGLISH: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
    thread_local!(static STEMS: RefCell<HashMap<Box<str>, Rc<str>>> = RefCell::default());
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
            ("don't C++ Café l'été E0502", "dont cpp cafe l ete e0502"),
            ("更新redis配置", "更 新 更新 redi 配 置 配置"),
        ] {
            assert_eq!(terms(text).join(" "), expected);
        }
    }
}
