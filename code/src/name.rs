//! Names of symbols, taken apart so that `Cart::total`, `Cart.total` and `cart_total` can be compared.

use crate::limits;
use memward_protocol::text;

/// A shorter name is inside too many others for that to mean anything.
const SHORTEST_PART: usize = 3;

/// `Cart` and `total`, from `Cart<T>::total`, `(*Cart).total`, `Cart#total` or `Cart.prototype.total`.
pub fn segments(name: &str) -> Vec<String> {
    let mut plain = String::new();
    let mut depth = 0;
    for c in text::one_line(text::head(name, limits::NAME_BYTES)).chars() {
        let after_a_type = plain.ends_with(char::is_alphanumeric) && !plain.ends_with("operator");
        match c {
            '<' | '[' if after_a_type => depth += 1,
            '>' | ']' if depth > 0 => depth -= 1,
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    let bare = |segment: &str| {
        let trimmed = segment.trim_matches(['(', ')', '*', '&', '"', '\'', ' ']);
        let is_operator = trimmed.is_empty() || trimmed == "operator";
        if is_operator { segment.replace(' ', "") } else { trimmed.replace("operator ", "operator") }
    };
    plain.split(['.', ':', '#']).map(bare).filter(|segment| !segment.is_empty() && segment != "prototype").collect()
}

/// `parse`, `http` and `header`, from `parseHTTPHeader` or `parse_http_header`.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let letters: Vec<_> = run.char_indices().collect();
        let mut start = 0;
        for (index, &(at, letter)) in letters.iter().enumerate().skip(1) {
            let before_lower = letters.get(index + 1).is_some_and(|(_, next)| next.is_lowercase());
            let after_upper = letters[index - 1].1.is_uppercase();
            if letter.is_uppercase() && (!after_upper || before_lower) {
                words.push(run[start..at].to_lowercase());
                start = at;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

/// How unlike two names are: 0 if they differ only in case and separators, 1 if one holds the other, and else the
/// edits between them.
pub fn distance(one: &str, other: &str) -> usize {
    let one = words(one).concat();
    let other = words(other).concat();
    if one.len().min(other.len()) >= SHORTEST_PART && (one.contains(&other) || other.contains(&one)) {
        return usize::from(one != other);
    }
    strsim::levenshtein(&one, &other)
}
