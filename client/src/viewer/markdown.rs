//! Markdown as a tree of plain elements, which the page builds with DOM calls. No HTML is ever made or passed on.
//!
//! A person approves what they see, and an agent is given the source. So every word of the source is in the tree:
//! HTML stays text, and what Markdown would hide, such as a link's address or a definition, is shown beside it.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;
use std::ops::Range;

/// Deeper elements give their text to their parent, so that no text can exhaust a stack.
const DEEPEST: usize = 24;

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Element {
    tag: &'static str,
    /// The first number of an ordered list.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
}

pub fn tree(source: &str) -> Vec<Node> {
    let mut builder = Builder { source, shown_to: 0, open: vec![Element::default()], ends: Vec::new() };
    for (event, range) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
        builder.take(event, range);
    }
    builder.show_skipped(source.len());
    builder.open.swap_remove(0).children
}

/// Text that is not Markdown, such as a command, as one block of code.
pub fn verbatim(text: &str) -> Vec<Node> {
    vec![Node::Element(Element { tag: "pre", start: None, children: vec![Node::Text(text.into())] })]
}

/// A title or an excerpt without its marks of emphasis and code.
pub fn plain(line: &str) -> String {
    // The lead keeps a line that starts with `1.` or `#` from being read as a list or a heading.
    const LEAD: &str = ". ";
    let text = text_of(&tree(&format!("{LEAD}{}", line.replace(['\n', '\r'], " "))));
    text.strip_prefix(LEAD).unwrap_or(line).into()
}

fn text_of(nodes: &[Node]) -> String {
    let text = |node: &Node| match node {
        Node::Text(text) => text.clone(),
        Node::Element(element) => text_of(&element.children),
    };
    nodes.iter().map(text).collect()
}

/// What to do when the parser ends an element.
enum End {
    Close,
    Write(&'static str),
}

struct Builder<'a> {
    source: &'a str,
    /// The source before this offset is in the tree.
    shown_to: usize,
    /// The root, and the elements that are not yet closed.
    open: Vec<Element>,
    ends: Vec<End>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event, range: Range<usize>) {
        if let Event::End(_) = event {
            self.show_skipped(range.end);
            return self.end();
        }
        self.show_skipped(range.start);
        match event {
            Event::Start(tag) => return self.start(&tag, range),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text),
            Event::Code(text) => self.leaf("code", &text),
            Event::SoftBreak | Event::HardBreak => self.leaf("br", ""),
            Event::Rule => self.leaf("hr", ""),
            _ => return,
        }
        self.shown_to = self.shown_to.max(range.end);
    }

    fn start(&mut self, tag: &Tag, range: Range<usize>) {
        let has_underscores = self.source[range].starts_with('_');
        let name = match tag {
            // In talk about code, `__init__` is a name far more often than it is emphasis.
            Tag::Emphasis if has_underscores => return self.surround("_"),
            Tag::Strong if has_underscores => return self.surround("__"),
            _ if self.open.len() > DEEPEST => return self.surround(" "),
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            Tag::Paragraph => "p",
            Tag::Heading { .. } => "h4",
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
            Tag::List(Some(_)) => "ol",
            Tag::List(None) => "ul",
            Tag::Item => "li",
            Tag::Table(_) => "table",
            Tag::TableHead => "thead",
            Tag::TableRow => "tr",
            Tag::TableCell if self.innermost().tag == "thead" => "th",
            Tag::TableCell => "td",
            _ => "span",
        };
        let start = if let Tag::List(start) = tag { *start } else { None };
        self.open.push(Element { tag: name, start, children: Vec::new() });
        self.ends.push(End::Close);
    }

    fn surround(&mut self, mark: &'static str) {
        self.write(mark);
        self.ends.push(End::Write(mark));
    }

    fn end(&mut self) {
        match self.ends.pop() {
            Some(End::Close) => {
                let element = self.open.pop().expect("each `Close` has its element");
                self.innermost().children.push(Node::Element(element));
            }
            Some(End::Write(mark)) => self.write(mark),
            None => {}
        }
    }

    /// Shows what the parser passed over before `offset`, unless that is only marks and the numbers of a list.
    fn show_skipped(&mut self, offset: usize) {
        let Some(skipped) = self.source.get(self.shown_to..offset) else { return };
        self.shown_to = offset;
        if skipped.contains(char::is_alphabetic) {
            let is_mark = |c: char| c.is_whitespace() || "`~|>".contains(c);
            let words = skipped.trim_matches(is_mark).trim_start_matches(']');
            let gap = if self.innermost().tag == "span" { " " } else { "" };
            self.leaf("small", &format!("{gap}{words}"));
        }
    }

    fn innermost(&mut self) -> &mut Element {
        self.open.last_mut().expect("the root is never closed")
    }

    fn write(&mut self, text: &str) {
        let children = &mut self.innermost().children;
        match children.last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => children.push(Node::Text(text.into())),
        }
    }

    fn leaf(&mut self, tag: &'static str, text: &str) {
        let children = if text.is_empty() { Vec::new() } else { vec![Node::Text(text.into())] };
        self.innermost().children.push(Node::Element(Element { tag, start: None, children }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_line_loses_its_marks_and_keeps_its_names() {
        assert_eq!(plain("1. **Fixed** `a * b` in __init__.py"), "1. Fixed a * b in __init__.py");
        assert_eq!(plain("# Vec<T> and [docs](https://a.example)"), "# Vec<T> and docs (https://a.example)");
    }

    #[test]
    fn nesting_has_a_bound() {
        let deep = format!("{} word", ">".repeat(50_000));
        assert_eq!(text_of(&tree(&deep)).trim(), "word");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_word_of_the_source_is_hidden(pieces in prop::collection::vec(prop::sample::select(vec![
            "é", "é", " ", "\n", "\n\n", "[", "]", "(", ")", "[é]: é \"é\"\n", "![", "```", "`", "|", "|é|\n|-|\n", "<",
            ">", "<!--", "-->", "*", "_", "# ", "- ", "1. ", "    ", "\\",
        ]), 0..30)) {
            let source = pieces.concat();
            prop_assert_eq!(text_of(&tree(&source)).matches('é').count(), source.matches('é').count());
        }
    }
}
