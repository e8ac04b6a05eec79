//! What a value looks like: random, a stand-in for a secret, or a piece of code.

use super::name::{self, listed};

/// Types, constants, verdicts of tests and the words that follow a name in prose.
const VOCABULARY: &str = "a an and any are argument arguments array as await boolean bool buffer by bytes can char \
    data default dict empty failed false field flag flags float for from function hidden if in inherit input instead \
    int integer is it list may missing must new nil no none not null nullptr number object of off on option optional \
    options or parameter passed read required result self set should skipped str string text that the this to true \
    undefined unknown unset value void was when which will with write yes";

/// A hash, a UUID or a number.
pub fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether the text switches between digits, capitals and small letters more often than words and identifiers do.
/// Entropy cannot tell them apart at these lengths.
pub fn is_random(text: &str) -> bool {
    let bytes = text.as_bytes();
    let switches = |pair: &&[u8]| match (pair[0], pair[1]) {
        (b'a'..=b'z', b'A'..=b'Z') => true,
        (a, b) => a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() && a.is_ascii_digit() != b.is_ascii_digit(),
    };
    let in_words: usize = bytes.split(|byte| !byte.is_ascii_lowercase()).map(<[u8]>::len).filter(|&n| n >= 4).sum();
    let unbroken = || bytes.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::len).max().unwrap_or(0);
    let switches = || bytes.windows(2).filter(switches).count();
    bytes.len() >= 16 && unbroken() >= 8 && {
        let switches = switches();
        switches >= 8 && in_words * 10 < bytes.len() * 7 || switches >= 4 && in_words * 2 < bytes.len()
    }
}

/// One word that mixes letters and digits and is not a name (`tls-cert-2`, `password2`), a type or an algorithm.
pub fn is_generated(text: &str) -> bool {
    let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_mixed = text.contains(|c: char| c.is_ascii_digit()) && text.contains(char::is_alphabetic);
    let is_one_case = name::is_upper_case(text) || !text.contains(char::is_uppercase);
    let is_name = is_one_case && text.contains(['_', '-', '.', '/']) && !is_hex(text)
        || text.len() == stem.len() + 1 && is_identifier(stem) && name::classify(stem).is_some()
        || listed("aes argon argon2id base ed nvarchar pbkdf sha varchar", stem);
    !text.contains(' ') && (is_random(text) || text.len() >= 6 && is_mixed && !is_name && !is_expression(text))
}

/// A version or a range of them, as a manifest writes it: `7.3.1`, `^1.7`.
pub fn is_version(text: &str) -> bool {
    let numbers = text.trim_start_matches(['^', '~', '>', '=']);
    let is_number = |part: &str| (1..=2).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    (2..=3).contains(&numbers.split('.').count()) && numbers.split('.').all(is_number)
}

/// A reference, template or mask that stands where a secret would: `$TOKEN`, `{{ key }}`, `<password>`, `***`.
pub fn is_stand_in(value: &str) -> bool {
    let is_variable = |name: &str| {
        let name = name.split(['/', ':', '.']).next().unwrap_or(name);
        let has_digit = name.contains(|c: char| c.is_ascii_digit());
        is_identifier(name) && (name::is_upper_case(name) || !has_digit)
    };
    let wrapped = |open, close| value.starts_with(open) && value.ends_with(close);
    ["${", "$(", "{{", "#{", "%(", "<%", super::MARKER].iter().any(|opening| value.starts_with(opening))
        && !value.strip_prefix(super::MARKER).is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
        || value.strip_prefix('$').is_some_and(|name| name.len() == 1 || is_variable(name))
        || wrapped('{', '}')
        || wrapped('<', '>')
        || wrapped('%', '%')
        || matches!(value, "%s" | "%v" | "%q")
        || is_mask(value)
}

fn is_mask(value: &str) -> bool {
    let length = value.chars().count();
    let repeats = value.chars().all(|c| value.starts_with(c));
    if value.contains(char::is_alphanumeric) {
        repeats && length >= 3 && value.starts_with(['x', 'X'])
    } else {
        repeats || length <= 3
    }
}

pub fn is_path(value: &str) -> bool {
    ["/", "./", "../", "~/"].iter().any(|root| value.starts_with(root))
        && !value.contains(['+', '='])
        && !is_random(value)
}

pub fn is_vocabulary(value: &str) -> bool {
    listed(VOCABULARY, value)
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// An unquoted value that calls, indexes, borrows or reaches into something, or that is a sized type or a bit mask.
pub fn is_expression(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '@', ':', '?']);
    let (head, rest) =
        value.split_at(value.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(value.len()));
    if head.is_empty() {
        return rest.is_empty() || rest.starts_with(['(', '[', '{', '<', '|', '>', '=', '.']);
    }
    if value.strip_prefix("0x").is_some_and(|digits| digits.len() <= 8 && is_hex(digits)) {
        return true;
    }
    let stem = head.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_sized_type = listed("u i f int uint float bytes", stem) && listed("8 16 32 64 128", &head[stem.len()..]);
    let reaches = ["(", "[", "<", "::", "->", "!(", "![", "?.", "{"].iter().any(|operator| rest.starts_with(operator))
        || rest
            .strip_prefix('.')
            .is_some_and(|field| field.starts_with(char::is_alphabetic) || field.starts_with(['_', '0']));
    is_identifier(head) && (is_sized_type || reaches && !is_random(head))
}
