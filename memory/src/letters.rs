//! What counts as a letter, and which spellings count as one.

use std::borrow::Cow;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

pub const TERM_BYTES: usize = 64;

/// Han, kana, Hangul, Thai and their neighbours. Korean has spaces, but glues particles to its words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17d3}' | '\u{3005}' | '\u{3041}'..='\u{30fa}'
        | '\u{30fc}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

pub fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c))
}

/// Lower case, without accents or punctuation.
pub fn fold(word: &str) -> Cow<'_, str> {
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
    [("ß", "ss"), ("æ", "ae"), ("œ", "oe"), ("ø", "o"), ("ł", "l"), ("đ", "d"), ("ı", "i"), ("ς", "σ")]
        .into_iter()
        .fold(plain, |word, (letter, spelling)| word.replace(letter, spelling))
        .into()
}
