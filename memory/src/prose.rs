//! Reading Markdown prose: its sentences, and the names that it sets in backticks.

use crate::{cues, terms};
use memward_protocol::text;

/// What kind of line a sentence stands in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Paragraph,
    ListItem,
    /// A line of a code block, a table or a quotation, and so not the writer's own sentence.
    Verbatim,
}

#[derive(Clone, Copy, Debug)]
pub struct Sentence<'a> {
    pub text: &'a str,
    /// The heading that it stands under.
    pub heading: &'a str,
    pub form: Form,
}

pub fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence))
}

/// The words of a heading, which may also be a line all in bold.
pub fn heading_of(line: &str) -> Option<&str> {
    let line = line.trim();
    if line.starts_with('#') {
        return line.trim_start_matches('#').strip_prefix(' ');
    }
    let bold = line.strip_prefix("**")?.trim_end_matches(':').strip_suffix("**")?;
    let is_sentence = bold.ends_with('.') || bold.len() > 60;
    (!bold.contains("**") && !is_sentence).then_some(bold)
}

pub fn sentences(text: &str) -> Vec<Sentence<'_>> {
    let mut sentences = Vec::new();
    let mut is_fenced = false;
    let mut heading = "";
    for whole_line in text.lines() {
        let line = whole_line.trim();
        if is_fence(line) {
            is_fenced = !is_fenced;
        } else if line.is_empty() {
        } else if is_fenced || line.starts_with(['>', '|']) {
            sentences.push(Sentence { text: line, heading, form: Form::Verbatim });
        } else if let Some(words) = heading_of(line) {
            heading = words;
        } else {
            let item = without_bullet(line);
            let form = if item.is_some() || whole_line.starts_with("  ") { Form::ListItem } else { Form::Paragraph };
            let mut rest = item.unwrap_or(line).trim_start();
            while !rest.is_empty() {
                let (text, after) = rest.split_at(sentence_length(rest));
                sentences.push(Sentence { text, heading, form });
                rest = after.trim_start();
            }
        }
    }
    sentences
}

fn without_bullet(line: &str) -> Option<&str> {
    let bulleted = ["- ", "* ", "• ", "✅ ", "❌ ", "✓ "].iter().find_map(|bullet| line.strip_prefix(bullet));
    let unstarred = line.trim_start_matches('*');
    let after_number = unstarred.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered = after_number.len() < unstarred.len();
    bulleted.or_else(|| [". ", ") "].iter().find_map(|mark| after_number.strip_prefix(mark).filter(|_| is_numbered)))
}

fn sentence_length(line: &str) -> usize {
    let mut in_code = false;
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        in_code ^= c == '`';
        if in_code {
            continue;
        }
        if matches!(c, '。' | '！' | '？') {
            return end;
        }
        let is_abbreviation = || ["e.g.", "i.e.", " vs.", " etc."].iter().any(|short| line[..end].ends_with(short));
        if matches!(c, '.' | '!' | '?')
            && !is_abbreviation()
            && let Some(close) = [" ", "** "].iter().find(|close| line[end..].starts_with(**close))
        {
            return end + close.len() - 1;
        }
    }
    line.len()
}

/// Removes Markdown's marks of bold text. Stars between two words or numbers, as in `1024**2`, are no such marks, and
/// neither are those in code or those without a partner.
pub fn without_bold(sentence: &str) -> String {
    let mut marks = Vec::new();
    for (at, _) in sentence.match_indices("**") {
        let in_code = sentence[..at].matches('`').count() % 2 == 1;
        let before = sentence[..at].chars().next_back();
        let after = sentence[at + 2..].chars().next();
        let opens = !before.is_some_and(char::is_alphanumeric) && after.is_some_and(|c| !c.is_whitespace() && c != '/');
        let closes =
            before.is_some_and(|c| !c.is_whitespace() && c != '/') && !after.is_some_and(char::is_alphanumeric);
        let fits = if marks.len() % 2 == 0 { opens } else { closes };
        if fits && !in_code {
            marks.push(at);
        }
    }
    let mut plain = sentence.to_string();
    for at in marks[..marks.len() - marks.len() % 2].iter().rev() {
        plain.replace_range(*at..at + 2, "");
    }
    plain
}

/// The identifiers that the writer's own sentences set in backticks, each once.
pub fn code_names(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    if !text.contains('`') {
        return names;
    }
    for sentence in sentences(text).iter().filter(|sentence| sentence.form != Form::Verbatim) {
        for quoted in sentence.text.split('`').skip(1).step_by(2) {
            let is_call = quoted.ends_with("()");
            let name = quoted.trim_end_matches("()");
            let name = if is_call { name.rsplit(['.', ':']).next().unwrap_or(name) } else { name };
            let is_word = name.len() > 3 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let has_hump =
                name.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
            if is_word && (is_call || has_hump || name.contains('_')) && !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

/// Whether the text is more than an acknowledgement.
pub fn says_something(text: &str) -> bool {
    let start = text::head(text, 1_000);
    terms::meaningful(start).len() >= 2 && !cues::SMALL_TALK.is_match(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_marks_of_bold_text_are_removed() {
        for (marked, plain) in [
            ("**Problem:** the cap is 1024**2 or 2**20", "Problem: the cap is 1024**2 or 2**20"),
            ("It takes `**kwargs` and **only** those", "It takes `**kwargs` and only those"),
            ("f(**options) matches src/**/a and 2 ** 8", "f(**options) matches src/**/a and 2 ** 8"),
        ] {
            assert_eq!(without_bold(marked), plain);
        }
    }
}
