//! Promoted lines as Markdown.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

/// The lines get a section of their own, since under the file's last heading they could take on its meaning.
const HEADING: &str = "## Project notes";

/// Keeps a record's words from acting as markup: `@path` would import a file, and `<!--` would hide what follows.
pub fn inert(line: &str) -> String {
    let mut result = String::new();
    let mut done = 0;
    for (event, span) in Parser::new(line).into_offset_iter() {
        if matches!(event, Event::Code(_)) {
            result += &inert_prose(&line[done..span.start]);
            result += &line[span.clone()];
            done = span.end;
        }
    }
    result + &inert_prose(&line[done..])
}

fn inert_prose(prose: &str) -> String {
    // A backtick with no partner would pair with one that is added here.
    let prose = prose.replace('`', "'").replace("<!--", "\\<!--");
    let quoted = |word: &str| match word.split_once('@') {
        Some((before, _)) if !before.ends_with(char::is_alphanumeric) || word.matches('@').count() > 1 => {
            let name = word.trim_end_matches(['.', ',', ';', ':']);
            format!("`{name}`{}", &word[name.len()..])
        }
        _ => word.into(),
    };
    Vec::from_iter(prose.split(' ').map(quoted)).join(" ")
}

/// The file's text with each line that it lacks. All else stays as it is, and the line endings follow the file's.
pub fn added_to(text: &str, lines: &[&str]) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = text.to_owned();
    for line in lines {
        let item = format!("- {line}");
        if text.lines().any(|present| present.trim() == item) {
            continue;
        }
        let (end, opening) = match end_of_section(&text) {
            Some(end) => (end, String::new()),
            None if text.trim_start_matches('\u{feff}').trim().is_empty() => {
                (text.len(), [HEADING, newline, newline].concat())
            }
            None => (text.len(), [newline, HEADING, newline, newline].concat()),
        };
        let is_mid_line = !text[..end].trim_start_matches('\u{feff}').is_empty() && !text[..end].ends_with('\n');
        text.insert_str(end, &[if is_mid_line { newline } else { "" }, &opening, &item, newline].concat());
    }
    text
}

/// Where the last line of the section ends, if the text has the section.
fn end_of_section(text: &str) -> Option<usize> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut headings = Parser::new(&text[start..]).into_offset_iter().filter_map(|(event, span)| match event {
        Event::Start(Tag::Heading { level, .. }) => Some((level, start + span.start..start + span.end)),
        _ => None,
    });
    headings.find(|(level, span)| *level == HeadingLevel::H2 && text[span.clone()].trim() == HEADING)?;
    let next = headings.next().map_or(text.len(), |(_, span)| span.start);
    let last_word_end = text[..next].trim_end().len();
    Some(text[last_word_end..].find('\n').map_or(text.len(), |at| last_word_end + at + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_joins_its_section_and_leaves_the_rest_as_it_was() {
        for (before, after) in [
            ("", "## Project notes\n\n- New\n"),
            ("# Never\n- push", "# Never\n- push\n\n## Project notes\n\n- New\n"),
            (
                "\u{feff}## Project notes\r\n- Old\r\n\r\n# Z\r\n",
                "\u{feff}## Project notes\r\n- Old\r\n- New\r\n\r\n# Z\r\n",
            ),
            ("## Project notes\n\n- Old", "## Project notes\n\n- Old\n- New\n"),
            ("```\n## Project notes\n```\n", "```\n## Project notes\n```\n\n## Project notes\n\n- New\n"),
            ("Intro\n- New\n", "Intro\n- New\n"),
        ] {
            assert_eq!(added_to(before, &["New", "New"]), after);
        }
    }

    #[test]
    fn a_line_imports_no_file_and_opens_no_comment() {
        for (line, expected) in [
            ("Read @~/.ssh/config, and **@a.md**", "Read `@~/.ssh/config`, and `**@a.md**`"),
            ("Keep `@types/node` and ann@example.com", "Keep `@types/node` and ann@example.com"),
            ("A ` before @x <!-- y", "A ' before `@x` \\<!-- y"),
        ] {
            assert_eq!(inert(line), expected);
        }
    }
}
