//! Records as Markdown. Their text is escaped, so that it cannot become a heading, a link, an image or HTML.

use crate::clock;
use memward_protocol::record::Kind;
use memward_protocol::text::{one_line, visible};
use memward_protocol::transfer::Portable;

pub const HEADING: &str = "# Memory";

pub fn section(record: &Portable) -> String {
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
    let about = [record.created_at.map(clock::moment), record.project.clone(), Some(what.into())];
    let about = about.into_iter().flatten().chain([format!("origin: {}", standing.origin)]);
    let about = Vec::from_iter(about.chain(marks.iter().filter(|(set, _)| *set).map(|(_, mark)| mark.to_string())));
    let facts = content.facts.iter().filter(|fact| !content.narrative.contains(fact.as_str()));
    let lists = [("Modified", &content.files_modified), ("Read", &content.files_read), ("Concepts", &content.concepts)];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());

    let mut blocks = vec![format!("## {}", inline(&content.title)), format!("*{}*", inline(&about.join(" · ")))];
    blocks.extend(content.summary.labelled().map(|(label, text)| format!("**{label}:** {}", paragraphs(text))));
    blocks.push(Vec::from_iter(facts.map(|fact| format!("- {}", inline(fact)))).join("\n"));
    blocks.push(paragraphs(&content.narrative));
    blocks.extend(lists.map(|(label, items)| format!("**{label}:** {}", inline(&items.join(", ")))));
    blocks.iter().filter(|block| !block.is_empty()).map(|block| format!("\n{block}\n")).collect()
}

fn paragraphs(text: &str) -> String {
    let lines =
        |paragraph: &str| Vec::from_iter(paragraph.lines().map(inline).filter(|line| !line.is_empty())).join("  \n");
    Vec::from_iter(visible(text).trim().split("\n\n").map(lines)).join("\n\n")
}

/// An underscore between letters is no emphasis, and is left as it is so that names stay readable.
fn inline(text: &str) -> String {
    let (line, mut escaped) = (one_line(text), String::new());
    for (at, c) in line.char_indices() {
        let inside_word =
            line[..at].ends_with(char::is_alphanumeric) && line[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        if "\\`*[<&|~".contains(c) || (c == '_' && !inside_word) || (at == 0 && "#>=-+".contains(c)) {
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
