//! Languages other than English: which one a line is in, its function words and its stems.
//!
//! A script other than Latin names its language. A Latin line is told by its function words, its letters and a few
//! endings, and counts as English unless those speak against it. A statistical detector would take code and paths for
//! any language at all. Where several languages fit equally well, a word is stemmed in each.
//!
//! The index depends on every table here, and on the two crates' versions: see `terms`.

use crate::letters::{TERM_BYTES, fold};
use foldhash::fast::RandomState;
use rust_stemmers::{Algorithm, Stemmer};
use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, OnceLock};

/// It is no letter, so no word gives a term that begins with it.
const MARK: char = '§';
/// A word of three letters or more is enough to tell a language. One of two letters may be an abbreviation.
const ENOUGH_EVIDENCE: u32 = 2;
/// After this many words that only English has, and none of another language, the rest of a line is not read.
const ENOUGH_ENGLISH: u32 = 2;
/// An ending tells a language only in a word of this many bytes.
const LONG_WORD: usize = 7;
/// Stemming a stem again may leave too little to tell words apart.
const SHORTEST_SECOND_STEM: usize = 4;

const ENGLISH: &str = "a about after again all also am an and any are as at be because been before being both but by can \
    cant could d did didnt do does doesnt doing dont each for from had has have having he her here hers him his how i if \
    in into is isnt it its just ll m me might more most my no nor not now of on once only or other our ours re s she \
    should so some such t than that the their theirs them then there these they this those to too us ve very was wasnt we \
    were what when where which while who whom whose why will with wont would you your yours";

/// These function words mean nothing in English either, so they are left out whatever the line's language.
const NEVER_MEANINGFUL: &str = "au aux avec ce ces cette dans de du elle est et il ils je la le les ne nous ou pas pour qu \
    que qui quoi sont sur un une vous auch auf das dem den der ein eine fur ich ist mit nicht und von wie wir zu como del \
    el en es las los para por una";

/// English words, names and terms of the trade that look like another language's. They are no sign of it.
const ALSO_ENGLISH: &str = "ad ai al alt ante ar aura aux av az bare ben bin biz ble ca cam care cat ci cite col com \
    come con cu cum dan dat deg del dell den des die dies dig din dir dog door dos dove du ed eg em end er era est et \
    eu face fi fora ge ha ham hat hay hem ii ill im ind inn ins intr io ise kim ma mal man med meg men met min mine \
    mint mir mod mon mot mu multi nas non nu num ob op os oss over par para per pic pot quanta sale samsung sea seas \
    sedan seg sem ser sig sin sine sit son spate sub sue tale till tine todo todos ton tot ul um under van var vars vi \
    vid want war wat ya yo";

/// The lists have these as forms of a verb, but in talk about software they are the noun "state".
const MEANINGFUL: [&str; 2] = ["estado", "estados"];

struct Traits {
    code: &'static str,
    algorithm: Algorithm,
    /// The letters beyond ASCII, for a language in Latin script.
    letters: &'static str,
    /// Endings that English words lack.
    endings: &'static [&'static str],
    /// Words of asking that the crate's list lacks.
    asking: &'static str,
}

const fn traits(
    code: &'static str,
    algorithm: Algorithm,
    letters: &'static str,
    endings: &'static [&'static str],
    asking: &'static str,
) -> Traits {
    Traits { code, algorithm, letters, endings, asking }
}

/// The store keeps sets of positions in this table, so a new language goes at its end.
const TRAITS: [Traits; 17] = [
    traits("ar", Algorithm::Arabic, "", &[], ""),
    traits("el", Algorithm::Greek, "", &[], "γιατι παρακαλω τησ τουσ ενα μια ενασ εχει"),
    traits("ru", Algorithm::Russian, "", &[], "это эта почему пожалуйста можешь нужно давай очень также который"),
    traits("ta", Algorithm::Tamil, "", &[], ""),
    traits("da", Algorithm::Danish, "æøåé", &[], "hvorfor hvordan kan"),
    traits(
        "de",
        Algorithm::German,
        "äöüß",
        &["ung", "ungen", "heit", "heiten", "keit", "keiten", "lich"],
        "warum wieso wann wer bitte danke kannst musst müssen sollen wurde wurden mal schon gibt beim ja nein",
    ),
    traits(
        "es",
        Algorithm::Spanish,
        "áéíóúüñ",
        &["ciones", "dades"],
        "cómo dónde cuándo cuál puedes puede gracias así",
    ),
    traits("fi", Algorithm::Finnish, "äö", &[], "miten voitko kiitos"),
    traits(
        "fr",
        Algorithm::French,
        "àâçéèêëîïôùûœ",
        &["eaux"],
        "pourquoi quand quoi où peux peut merci ça cela cet cette être fait très aussi",
    ),
    traits("hu", Algorithm::Hungarian, "áéíóöőúüű", &[], "kérlek ő ők előtt"),
    traits("it", Algorithm::Italian, "àèéìòù", &["zione", "zioni"], "quando cosa puoi può grazie essere"),
    traits("nl", Algorithm::Dutch, "éëï", &["ingen", "lijk", "lijke"], "waarom waar wanneer kun graag alsjeblieft wij"),
    traits("no", Algorithm::Norwegian, "æøåé", &[], ""),
    traits("pt", Algorithm::Portuguese, "áàâãçéêíóôõú", &[], "porque onde pode obrigado obrigada"),
    traits("ro", Algorithm::Romanian, "ăâîșțşţ", &[], "și în"),
    traits("sv", Algorithm::Swedish, "åäöé", &[], "ska också"),
    traits("tr", Algorithm::Turkish, "çğıöşüâ", &[], "bir bunu lütfen değil misin"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Language(usize);

impl Language {
    fn named(code: &str) -> Option<Self> {
        TRAITS.iter().position(|traits| traits.code == code).map(Self)
    }

    fn is_latin(self) -> bool {
        !TRAITS[self.0].letters.is_empty()
    }

    /// The language that the word's script names, unless that is Latin or has no stemmer.
    fn of_script(word: &str) -> Option<Self> {
        match word.chars().next()? {
            '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Self::named("el"),
            '\u{400}'..='\u{4ff}' => Self::named("ru"),
            '\u{600}'..='\u{6ff}' => Self::named("ar"),
            '\u{b80}'..='\u{bff}' => Self::named("ta"),
            _ => None,
        }
    }

    fn function_words(self) -> impl Iterator<Item = &'static str> {
        let Traits { code, asking, .. } = TRAITS[self.0];
        let listed = stop_words::get(code).iter().map(|word| word.trim());
        listed.chain(asking.split_whitespace()).filter(|word| !MEANINGFUL.contains(word))
    }

    /// The term that stands for every form of `word` in this language.
    pub fn marked_stem(self, word: &str) -> String {
        let Traits { code, algorithm, .. } = TRAITS[self.0];
        let mut stem = match algorithm {
            Algorithm::Turkish => lower_case(&word.replace('I', "ı")),
            Algorithm::Russian => lower_case(word).replace('ё', "е"),
            _ => lower_case(word),
        };
        // The Greek stemmer panics on a few words.
        let stem_of = |word: &str| std::panic::catch_unwind(|| Stemmer::create(algorithm).stem(word).into_owned()).ok();
        stem = stem_of(&stem).filter(|shorter| !shorter.is_empty()).unwrap_or(stem);
        // These stemmers take a word's own last letters for an ending, but not while a real ending follows them.
        if matches!(algorithm, Algorithm::Turkish | Algorithm::Hungarian) {
            stem = stem_of(&stem).filter(|shorter| shorter.chars().count() >= SHORTEST_SECOND_STEM).unwrap_or(stem);
        }
        format!("{MARK}{code}{}", fold(&stem))
    }
}

/// A set of languages, as bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Languages(pub u32);

impl Languages {
    pub const NONE: Self = Self(0);
    const ALL: Self = Self((1 << TRAITS.len()) - 1);

    /// The languages of the marked stems among `terms`.
    pub fn marked_in<'a>(terms: impl Iterator<Item = &'a str>) -> Self {
        terms.filter_map(language_of_mark).collect()
    }

    pub fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    fn has(self, language: Language) -> bool {
        self.0 >> language.0 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Language> {
        let end = (u32::BITS - self.0.leading_zeros()) as usize;
        (0..end.min(TRAITS.len())).map(Language).filter(move |language| self.has(*language))
    }
}

impl FromIterator<Language> for Languages {
    fn from_iter<I: IntoIterator<Item = Language>>(languages: I) -> Self {
        Self(languages.into_iter().fold(0, |bits, language| bits | 1 << language.0))
    }
}

fn language_of_mark(term: &str) -> Option<Language> {
    Language::named(term.strip_prefix(MARK)?.get(..2)?)
}

/// The dot of the Turkish `İ` would otherwise stay behind as a mark of its own.
fn lower_case(word: &str) -> String {
    if word.is_ascii() { word.to_ascii_lowercase() } else { word.replace('İ', "i").to_lowercase() }
}

/// Whether a stemmer may make something of the word.
pub(crate) fn has_stems(word: &str) -> bool {
    (3..=TERM_BYTES).contains(&word.len()) && !word.bytes().any(|byte| byte.is_ascii_digit())
}

/// A word of a query. A query is too short to have a language, so the word is stemmed in whichever one is asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Stems {
    word: String,
    known: Box<[OnceLock<String>; TRAITS.len()]>,
}

impl Stems {
    pub(crate) fn of(word: &str) -> Self {
        Self { word: word.into(), known: Box::default() }
    }

    fn in_language(&self, language: Language) -> &str {
        self.known[language.0].get_or_init(|| language.marked_stem(&self.word))
    }

    /// Its marked stems in those of `languages` that are written in its script.
    pub fn among(&self, languages: Languages) -> impl Iterator<Item = &str> {
        let script = Language::of_script(&self.word);
        let fits = move |language: &Language| script.map_or(language.is_latin(), |own| own == *language);
        languages.iter().filter(fits).map(|language| self.in_language(language))
    }

    pub(crate) fn include(&self, term: &str) -> bool {
        language_of_mark(term).is_some_and(|language| self.in_language(language) == term)
    }
}

/// What a line's words say about its language.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    /// It has function words that only English has, and no other language fits better.
    pub is_english: bool,
    /// The languages that its Latin words are stemmed in.
    pub stems: Languages,
    /// Those of them that are told by function words. A name such as Zürich does not make "war" a German word.
    certain: Languages,
}

impl Reading {
    pub fn languages_of(self, word: &str) -> Languages {
        Language::of_script(word).map_or(self.stems, |language| Languages::from_iter([language]))
    }

    pub fn is_function_word(self, written: &str, folded: &str) -> bool {
        static ALWAYS: LazyLock<HashSet<&str, RandomState>> =
            LazyLock::new(|| ENGLISH.split_whitespace().chain(NEVER_MEANINGFUL.split_whitespace()).collect());
        static FOLDED: [OnceLock<HashSet<String>>; TRAITS.len()] = [const { OnceLock::new() }; TRAITS.len()];
        let lists_it = |language: Language| {
            let folded_list = || language.function_words().map(|word| fold(word).into_owned()).collect();
            FOLDED[language.0].get_or_init(folded_list).contains(folded)
        };
        ALWAYS.contains(folded)
            || match Language::of_script(written) {
                Some(language) => lists_it(language),
                None => self.certain.iter().any(lists_it) && !is_acronym(written),
            }
    }
}

fn is_acronym(word: &str) -> bool {
    word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// Each line with its reading. A line that tells nothing, such as an item of a list, is stemmed like the one before.
pub(crate) fn read(text: &str) -> impl Iterator<Item = (&str, Reading)> {
    let mut before = Languages::NONE;
    text.lines().map(move |line| {
        let mut reading = Tally::of(line).reading();
        if reading.is_english || reading.certain != Languages::NONE {
            before = reading.certain;
        }
        reading.stems = reading.stems.with(before);
        (line, reading)
    })
}

/// What is known of a function word in Latin script.
#[derive(Clone, Copy, Default)]
struct FunctionWord {
    languages: Languages,
    in_english: bool,
    /// It would be no surprise in English text.
    looks_english: bool,
}

static FUNCTION_WORDS: LazyLock<HashMap<&str, FunctionWord, RandomState>> = LazyLock::new(|| {
    let mut words = HashMap::<&str, FunctionWord, RandomState>::default();
    for language in Languages::ALL.iter().filter(|language| language.is_latin()) {
        for word in language.function_words() {
            words.entry(word).or_default().languages.0 |= 1 << language.0;
        }
    }
    for word in ENGLISH.split_whitespace() {
        words.entry(word).or_default().in_english = true;
    }
    for word in ENGLISH.split_whitespace().chain(ALSO_ENGLISH.split_whitespace()) {
        words.entry(word).or_default().looks_english = true;
    }
    words
});

#[derive(Clone, Copy, Default)]
struct Count {
    /// The words that fit the language, also those that English shares.
    votes: u32,
    /// The evidence of its function words, where they do not look English.
    function_words: u32,
    /// The evidence of its letters and endings.
    spellings: u32,
}

#[derive(Default)]
struct Tally {
    counts: [Count; TRAITS.len()],
    english: u32,
    only_english: u32,
    has_evidence: bool,
}

impl Tally {
    fn of(line: &str) -> Self {
        let mut tally = Self::default();
        let mut previous = "";
        for piece in line.split_ascii_whitespace() {
            let follows_die = std::mem::replace(&mut previous, piece).eq_ignore_ascii_case("die");
            let Some(word) = prose_word(piece) else { continue };
            // The commonest German word is English too, but only German goes on with a capital.
            if follows_die && word.starts_with(char::is_uppercase) && !is_acronym(word) {
                tally.add_evidence(Language::named("de").into_iter().collect(), ENOUGH_EVIDENCE);
            }
            if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
                tally.add(word, false);
            } else if !is_acronym(word) {
                // What stands before an apostrophe is a word of its own: "qu'il", "it's".
                let first = word.split('\'').next().unwrap_or(word);
                tally.add(&lower_case(first), word.starts_with(char::is_uppercase));
            }
            if tally.only_english >= ENOUGH_ENGLISH && !tally.has_evidence {
                break;
            }
        }
        tally
    }

    fn add(&mut self, word: &str, has_capital: bool) {
        let Some(known) = FUNCTION_WORDS.get(word) else { return self.add_spelling(word) };
        self.english += u32::from(known.in_english);
        self.only_english += u32::from(known.in_english && known.languages == Languages::NONE && word.len() > 1);
        known.languages.iter().for_each(|language| self.counts[language.0].votes += 1);
        match word.len() {
            _ if known.looks_english => {}
            1 => {}
            // With a capital it opens a sentence, and is no abbreviation.
            2 if word.is_ascii() && !has_capital => self.add_evidence(known.languages, 1),
            _ => self.add_evidence(known.languages, ENOUGH_EVIDENCE),
        }
    }

    fn add_evidence(&mut self, languages: Languages, evidence: u32) {
        languages.iter().for_each(|language| self.counts[language.0].function_words += evidence);
        self.has_evidence = true;
    }

    fn add_spelling(&mut self, word: &str) {
        // The last three letters rule out nearly every English word with one lookup.
        static LAST_LETTERS: LazyLock<HashSet<&[u8], RandomState>> = LazyLock::new(|| {
            let endings = TRAITS.iter().flat_map(|traits| traits.endings);
            endings.map(|ending| &ending.as_bytes()[ending.len() - 3..]).collect()
        });
        let is_ascii = word.is_ascii();
        if is_ascii && (word.len() < LONG_WORD || !LAST_LETTERS.contains(&word.as_bytes()[word.len() - 3..])) {
            return;
        }
        for (traits, count) in TRAITS.iter().zip(&mut self.counts) {
            let has_letters = !is_ascii && word.chars().all(|c| c.is_ascii() || traits.letters.contains(c));
            let has_ending = word.len() >= LONG_WORD && traits.endings.iter().any(|ending| word.ends_with(ending));
            if has_letters || has_ending {
                count.votes += 1;
                count.spellings += ENOUGH_EVIDENCE;
                self.has_evidence = true;
            }
        }
    }

    fn reading(&self) -> Reading {
        let count = |language: &Language| self.counts[language.0];
        let is_possible = |language: &Language| {
            let Count { votes, function_words, spellings } = count(language);
            votes > self.english && function_words + spellings >= ENOUGH_EVIDENCE
        };
        let possible =
            if self.has_evidence { Languages::ALL.iter().filter(is_possible).collect() } else { Languages::NONE };
        let most = possible.iter().map(|language| count(&language).votes).max();
        let stems: Languages = possible.iter().filter(|language| Some(count(language).votes) == most).collect();
        let certain = stems.iter().filter(|language| count(language).function_words >= ENOUGH_EVIDENCE).collect();
        Reading { is_english: self.only_english > 0 && stems == Languages::NONE, stems, certain }
    }
}

/// The word without its punctuation, if it stands as in a sentence. A flag, a path or code says nothing of a language.
fn prose_word(piece: &str) -> Option<&str> {
    if piece.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return Some(piece);
    }
    let word = piece.trim_start_matches(['*', '¿', '¡', '«', '„', '“']);
    let word = word.trim_end_matches(['.', ',', ':', '!', '?', '*', '»', '“', '”', '…']);
    let is_word = word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphabetic() || c == '\'');
    is_word.then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The index is erased by analysing a record again. If this changes, a migration must rebuild the index.
    #[test]
    fn the_function_words_and_the_stemmers_are_fixed() {
        let mut text = String::new();
        for language in Languages::ALL.iter() {
            text.extend(language.function_words().map(|word| format!("{word} {} ", language.marked_stem(word))));
        }
        let checksum = text.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        assert_eq!(checksum, 3_047_646_892);
    }
}
