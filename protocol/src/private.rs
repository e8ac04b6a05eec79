//! Removes what must never be recorded: the user's `<private>` text, and memward's own fenced output.

use std::borrow::Cow;

/// The tag around everything that memward hands to an agent.
pub const FENCE: &str = "memward-memory";

pub fn strip(text: &str) -> Cow<'_, str> {
    // An unclosed fence is only somebody naming the tag, so unlike `<private>` it does not hide the rest.
    match strip_element(text, "private", Unclosed::HidesTheRest) {
        Cow::Borrowed(text) => strip_element(text, FENCE, Unclosed::Stays),
        Cow::Owned(text) => strip_element(&text, FENCE, Unclosed::Stays).into_owned().into(),
    }
}

/// `text` without the closed elements of this name.
pub fn without_element<'a>(text: &'a str, name: &str) -> Cow<'a, str> {
    strip_element(text, name, Unclosed::Stays)
}

#[derive(PartialEq)]
enum Unclosed {
    HidesTheRest,
    Stays,
}

fn strip_element<'a>(text: &'a str, name: &str, unclosed: Unclosed) -> Cow<'a, str> {
    let mut kept = String::new();
    let mut depth = 0usize;
    // Where the text that has been neither kept nor dropped begins.
    let mut undecided = 0;
    let mut after_tag = 0;
    for (at, _) in text.match_indices('<') {
        if at < after_tag {
            continue;
        }
        let Some(tag) = tag_at(&text[at..], name) else { continue };
        after_tag = at + tag.length;
        if depth == 0 {
            kept.push_str(&text[undecided..at]);
            undecided = at;
        }
        depth = if tag.closing { depth.saturating_sub(1) } else { depth + 1 };
        if depth == 0 {
            undecided = after_tag;
        }
    }
    if after_tag == 0 {
        return text.into();
    }
    if depth == 0 || unclosed == Unclosed::Stays {
        kept.push_str(&text[undecided..]);
    }
    kept.into()
}

struct Tag {
    closing: bool,
    length: usize,
}

/// Reads `<name>`, `</name>` or `<name attributes>` in any letter case, with spaces anywhere.
fn tag_at(text: &str, name: &str) -> Option<Tag> {
    const LONGEST_TAG: usize = 400;
    let window = crate::text::head(text, LONGEST_TAG);
    let inside = window[1..].trim_start_matches(' ');
    let closing = inside.starts_with('/');
    let inside = if closing { inside[1..].trim_start() } else { inside };
    let (word, rest) = inside.split_at_checked(name.len())?;
    if !word.eq_ignore_ascii_case(name) {
        return None;
    }
    let end = rest.find(['<', '>']).filter(|end| rest[*end..].starts_with('>'))?;
    let attributes = &rest[..end];
    let well_formed = attributes.trim().is_empty()
        || (!closing && attributes.starts_with(char::is_whitespace) && attributes.contains('='));
    well_formed.then(|| Tag { closing, length: window.len() - rest.len() + end + 1 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    #[test]
    fn examples() {
        for (text, kept) in [
            ("a <private>x</private> b", "a  b"),
            ("a <PRIVATE>x</Private > b", "a  b"),
            ("a <private>x<private>y</private>z</private> b", "a  b"),
            ("a <private why=\"hr\">x", "a "),
            ("a </private> b", "a  b"),
            ("Vec<private_key> and <private key>", "Vec<private_key> and <private key>"),
            ("a <memward-memory project=\"p\">x</memward-memory> b", "a  b"),
            ("the <memward-memory> tag", "the <memward-memory> tag"),
        ] {
            assert_eq!(strip(text), kept);
        }
    }

    fn private_block() -> impl Strategy<Value = String> {
        let tags = ("(?i-u)<private ?>", "(?i-u)</private ?>");
        "SECRET[a-z<> é/]{0,6}".prop_recursive(4, 16, 3, move |inner| {
            (tags, prop::collection::vec(inner, 1..3))
                .prop_map(|((open, close), parts)| format!("SECRET{open}{}{close}", parts.concat()))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn private_text_goes_and_the_rest_stays(before in "[a-z é>]{0,9}", inside in private_block(), after in "[a-z é<]{0,9}") {
            prop_assert_eq!(strip(&format!("{before}<private>{inside}</private>{after}")).into_owned(), format!("{before}{after}"));
            prop_assert_eq!(strip(&format!("{before}<private>{inside}{after}")).into_owned(), before);
        }
    }
}
