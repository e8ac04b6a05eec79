//! Random values with a telling name beside them, in whatever syntax or none.
//!
//! The other finders know a syntax, and so can take even a weak password. This one knows none, and so takes only what
//! no person would type: beside a name on its own line, or alone on a line next to one.

use std::sync::LazyLock;

use memward_protocol::text::{head, tail};
use regex::bytes::Regex;

use super::name::{self, Kind};
use super::{Span, ascii_regex, value};

/// How far from the value its name may be.
const REACH: usize = 120;
/// Anything longer is a picture or a file in base64.
const LONGEST: usize = 512;
/// The starts of ids that vendors hand out in the open.
const PUBLIC_PREFIXES: &str = "acct call chatcmpl cus evt h1 msg org pk price prod req resp ses sha1 sha256 sha384 \
    sha512 srvtoolu sub toolu user";
/// The last words of names whose values are random and no secret.
const PUBLIC_NAMES: &str = "arn checksum commit digest etag fingerprint hash id ids integrity nonce rev revision session \
    sha sha1 sha256 sha512 signature uid uuid version";
/// The words that may stand between a name and a hexadecimal value.
const LINKS: &str = "is n now string to value was";

static WORD: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r#"[!#-&*+\-./0-9?-Z^_a-z~]{12,}=*"#));
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(r"(?i:api|access|secret|private|signing|license|licence|master) (?i:key)\b|[A-Za-z][\w.-]*")
});
/// A line with one value and no name, or with a name that says nothing.
static LONE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r#"^\s*(?:[-+] )?(?:["']?(?i:value|default)["']?\s*[:=]\s*|<(?:string|value)>)?"#,
        r#"(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`|([^\s"'`<]*[^\s"'`<,;]))(?:</\w+>)?[\s,;+\\)]*$"#,
    ))
});

pub fn find(text: &str, spans: &mut Vec<Span>) {
    for word in words(text) {
        let candidate = &text[word.clone()];
        let before = tail(&text[..word.start], REACH);
        let is_named = || {
            let may_be_an_id =
                value::is_hex(candidate) && (matches!(candidate.len(), 40 | 64) || candidate.contains('-'));
            follows_its_name(before)
                || !may_be_an_id && has_name_beside(before, candidate, head(&text[word.end..], REACH))
        };
        if could_be_secret(candidate) && is_named() {
            spans.push(word);
        }
    }
}

/// The words that are long enough to be random, without the punctuation of a sentence around them.
pub fn words(text: &str) -> impl Iterator<Item = Span> {
    WORD.find_iter(text.as_bytes()).map(|found| {
        let word = &text[found.range()];
        // The `n` of an escaped newline is not part of the word.
        let escape = usize::from(text[..found.start()].ends_with('\\') && word.starts_with(['n', 'r', 't']));
        let start = found.end() - word[escape..].trim_start_matches('*').len();
        start..start + text[start..found.end()].trim_end_matches(['.', '*', '?']).len()
    })
}

/// Where the value is, if the line has nothing else.
pub fn lone_value(line: &str) -> Option<Span> {
    Some(LONE_VALUE.captures(line.as_bytes())?.iter().flatten().last()?.range())
}

fn is_long_hex(word: &str) -> bool {
    word.len() >= 20 && word.contains(char::is_alphabetic) && word.contains(|c: char| c.is_ascii_digit())
}

/// Whether a machine made the word up, and it is no path, address, name or public id.
pub fn could_be_secret(word: &str) -> bool {
    if value::is_hex(word) {
        return is_long_hex(word);
    }
    let prefix = word.split(['_', '-']).next().unwrap_or_default();
    let is_place = word.starts_with(['.', '~', '$'])
        || word.starts_with("//")
        || word.contains('/') && (word.contains(['.', '-', '_']) || word.split('/').any(is_lower_case_word))
        || word.rsplit_once('.').is_some_and(|(_, ending)| is_lower_case_word(ending));
    if word.len() > LONGEST || is_place || name::classify(word).is_some() || name::listed(PUBLIC_PREFIXES, prefix) {
        return false;
    }
    word.split(['_', '-', '.']).any(is_jumbled)
        || !word.contains(['_', '.']) && value::is_random(word) && is_mixed(word)
}

fn is_lower_case_word(text: &str) -> bool {
    text.len() >= 2 && text.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn is_mixed(word: &str) -> bool {
    let has_digit = word.contains(|c: char| c.is_ascii_digit());
    has_digit && word.contains(char::is_uppercase) && word.contains(char::is_lowercase) && !reads_as_words(word)
}

/// Whether most of it is in runs of small letters with a vowel, as a name in camel case is.
fn reads_as_words(word: &str) -> bool {
    let runs = word.split(|c: char| !c.is_ascii_lowercase());
    let readable = runs.filter(|run| run.len() >= 3 && run.contains(['a', 'e', 'i', 'o', 'u', 'y']));
    readable.map(str::len).sum::<usize>() * 2 >= word.len()
}

/// Whether an unbroken run changes between digits, capitals and small letters too often for a name.
fn is_jumbled(run: &str) -> bool {
    let characters = Vec::from_iter(run.bytes().filter(u8::is_ascii_alphanumeric));
    let switches = |differ: fn(u8, u8) -> bool| characters.windows(2).filter(|pair| differ(pair[0], pair[1])).count();
    let to_digits = switches(|a, b| a.is_ascii_digit() != b.is_ascii_digit());
    let of_case = switches(|a, b| a.is_ascii_uppercase() != b.is_ascii_uppercase());
    let capitals = characters.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let is_one_case = capitals == 0 || name::is_upper_case(run);
    match characters.len() {
        0..10 => false,
        length if value::is_hex(run) => length >= 32,
        length if is_one_case => to_digits >= 5 || length >= 16 && to_digits >= 3,
        // A name in camel case has a capital for each word, and a random run has one for each small letter.
        length if reads_as_words(run) => {
            to_digits >= 5 || capitals * 4 > length && (to_digits + of_case) * 5 >= length * 2
        }
        length => (to_digits + of_case) * 4 >= length,
    }
}

fn names(text: &str) -> impl Iterator<Item = (&str, usize)> {
    NAME.find_iter(text.as_bytes()).map(|found| (text[found.range()].trim_end_matches('.'), found.end()))
}

fn is_telling(word: &str) -> bool {
    match name::classify(word) {
        Some(Kind::Credential) => true,
        // A test passes, and `pwd` prints a folder.
        Some(Kind::Ambiguous) => !name::listed("pass pwd pw", word),
        Some(Kind::Key) => name::is_upper_case(word) && word.contains('_'),
        None => name::listed("passwords secrets", word),
    }
}

/// What has the shape of a digest or a UUID is mostly one, so its name must come right before it.
fn follows_its_name(before: &str) -> bool {
    let Some((name, end)) = names(before).filter(|(word, _)| !name::listed(LINKS, word)).last() else { return false };
    let between = &before[end..];
    is_telling(name)
        && between.matches('\n').count() <= usize::from(between.trim_start().starts_with([':', '=']))
        && !between.contains(['/', '.'])
}

fn has_name_beside(before: &str, candidate: &str, after: &str) -> bool {
    let (above, left) = before.rsplit_once('\n').unwrap_or(("", before));
    let (right, below) = after.split_once('\n').unwrap_or((after, ""));
    if names(left).last().is_some_and(|(own, _)| name::listed(PUBLIC_NAMES, name::last_word(own))) {
        return false;
    }
    let has_name = |text| names(text).any(|(word, _)| is_telling(word));
    let continues = above.ends_with('\\');
    let is_alone = || lone_value(&[left, candidate, right].concat()).is_some();
    let mut neighbours =
        above.lines().rev().filter(|line| !line.trim().is_empty()).take(2).chain(below.lines().take(1));
    has_name(left) || has_name(right) || (continues || is_alone()) && neighbours.any(has_name)
}
