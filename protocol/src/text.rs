//! Cutting and cleaning text without splitting a character.

use std::borrow::Cow;

/// At most `bytes` from the start.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most `bytes` from the end.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// At most `bytes`, ending in `…` if cut, at a space where one is near.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let Some(room) = bytes.checked_sub('…'.len_utf8()) else { return "".into() };
    let kept = head(text, room);
    let end = kept.rfind(char::is_whitespace).filter(|space| kept.len() - space <= 24 && *space > 0);
    format!("{}…", kept[..end.unwrap_or(kept.len())].trim_end()).into()
}

/// At most `bytes`, taken from both ends: a log's verdict and a message's conclusion stand last.
pub fn both_ends(text: &str, bytes: usize) -> Cow<'_, str> {
    const GAP: &str = "\n[…]\n";
    if text.len() <= bytes {
        return text.into();
    }
    let Some(room) = bytes.checked_sub(GAP.len()) else { return head(text, bytes).into() };
    format!("{}{GAP}{}", head(text, room - room / 3), tail(text, room / 3)).into()
}

/// The visible words of `text`, on one line.
pub fn one_line(text: &str) -> String {
    visible(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` without the characters that steer a terminal, reorder a line or hide a message from a person.
pub fn visible(text: &str) -> String {
    let break_lines = |c| if matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}') { '\n' } else { c };
    text.chars().map(break_lines).filter(|c| matches!(c, '\n' | '\t') || !is_hidden(*c)).collect()
}

/// Controls, and Unicode's Default_Ignorable_Code_Point.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// "1 record", "2 records".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count: u64 = count.try_into().unwrap_or(0);
    if count == 1 {
        return format!("1 {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e']) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn cuts_keep_their_bound_and_leave_short_text_alone(text in "\\PC{0,60}", bytes in 0..120usize) {
            for cut in [shorten(&text, bytes), both_ends(&text, bytes), head(&text, bytes).into(), tail(&text, bytes).into()] {
                prop_assert!(cut.len() <= bytes);
                prop_assert!(text.len() > bytes || cut == text);
            }
        }
    }
}
