//! Records as Markdown. Their text is escaped, so that it cannot become a heading, a link, an image or HTML.

use crate::clock;
use memward_protocol::record::Kind;
use memward_protocol::text::{one_line, visible};
use memward_protocol::transfer::Portable;

pub const HEADING: &str = "# Memory";

pub fn section(record: &Portable) -> String {
    let content = &record.content;
    let mut blocks = vec![format!("## {}", inline(&content.title)), format!("*{}*", inline(&byline(record)))];
    for (label, text) in content.summary.labelled() {
        blocks.push(format!("**{label}:** {}", paragraphs(text)));
    }
    let new_facts = content.facts.iter().filter(|fact| !content.narrative.contains(fact.as_str()));
    let bullets: Vec<_> = new_facts.map(|fact| format!("- {}", inline(fact))).collect();
    blocks.push(bullets.join("\n"));
    blocks.push(paragraphs(&content.narrative));
    let lists = [("Modified", &content.files_modified), ("Read", &content.files_read), ("Concepts", &content.concepts)];
    for (label, items) in lists {
        if !items.is_empty() {
            blocks.push(format!("**{label}:** {}", inline(&items.join(", "))));
        }
    }
    blocks.iter().filter(|block| !block.is_empty()).map(|block| format!("\n{block}\n")).collect()
}

/// The record's time, project, type, origin and marks.
fn byline(record: &Portable) -> String {
    let Portable { content, standing, .. } = record;
    let what = if content.kind == Kind::Observation { content.record_type.as_str() } else { content.kind.as_str() };
    let marks = [
        (standing.pinned, "pinned"),
        (standing.approved, "approved"),
        (standing.exposed, "written after reading external text"),
        (content.dead_end, "dead end"),
        (content.unfinished, "unfinished"),
        (record.replaced_by.is_some(), "superseded"),
    ];
    let mut parts = Vec::new();
    parts.extend(record.created_at.map(clock::moment));
    parts.extend(record.project.clone());
    parts.push(what.into());
    parts.push(format!("origin: {}", standing.origin));
    parts.extend(marks.iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| mark.to_string()));
    parts.join(" · ")
}

fn paragraphs(text: &str) -> String {
    let escaped: Vec<_> = visible(text).trim().split("\n\n").map(paragraph).collect();
    escaped.join("\n\n")
}

/// Two spaces at the end of a line keep the break.
fn paragraph(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(inline).filter(|line| !line.is_empty()).collect();
    lines.join("  \n")
}

/// An underscore between letters is no emphasis, and is left as it is so that names stay readable.
fn inline(text: &str) -> String {
    let line = one_line(text);
    let mut escaped = String::new();
    for (at, c) in line.char_indices() {
        let inside_word =
            line[..at].ends_with(char::is_alphanumeric) && line[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        let is_inline_markup = "\\`*[<&|~".contains(c) || (c == '_' && !inside_word);
        let opens_block = at == 0 && "#>=-+".contains(c);
        if is_inline_markup || opens_block {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(9), ..ProptestConfig::default() })]

        #[test]
        fn text_never_becomes_markup(text in r"([a-c \n#>=*_`<!\[\]():\\~-]|<img>|\]\(x\)|```){0,40}") {
            for event in Parser::new(&super::paragraphs(&text)) {
                prop_assert!(matches!(event, Event::Text(_) | Event::HardBreak | Event::End(_) | Event::Start(Tag::Paragraph)), "{event:?}");
            }
        }
    }
}
