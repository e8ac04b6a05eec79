//! The symbols of one file, in its order.

use crate::language::{self, Definition, Kind};
use crate::limits;
use crate::source::Source;
use crate::{hazard, name};
use anyhow::Context;
use memward_protocol::text;
use std::ops::{ControlFlow, Range};
use std::time::Instant;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

const SIGNATURE_BYTES: usize = 200;

pub struct Symbol {
    pub kind: Kind,
    /// The name with whatever qualifies it in place, as in `Cart::total`.
    name: Vec<String>,
    parent: Option<usize>,
    pub depth: usize,
    /// Whether it stands inside a function.
    pub local: bool,
    pub signature: String,
    /// The lines and `bytes` include its comments and attributes.
    pub first_line: usize,
    pub last_line: usize,
    pub bytes: Range<usize>,
}

pub struct Symbols {
    pub all: Vec<Symbol>,
    /// Why the list, or the text, may not be the whole truth.
    pub caveats: Vec<&'static str>,
}

impl Symbol {
    pub fn name(&self) -> &str {
        self.name.last().map_or("", String::as_str)
    }

    pub fn lines(&self) -> String {
        let Self { first_line, last_line, .. } = self;
        if first_line == last_line { first_line.to_string() } else { format!("{first_line}-{last_line}") }
    }
}

impl Symbols {
    pub fn of(source: &Source) -> anyhow::Result<Self> {
        if let Some(hazard) = hazard::find(source) {
            anyhow::bail!("{} has {hazard} to be parsed: read it another way", source.path);
        }
        let deadline = Instant::now() + limits::PARSE_DEADLINE;
        let too_slow = || {
            let seconds = limits::PARSE_DEADLINE.as_secs();
            format!("parsing {} took over {seconds} s: search its text, or read a range of its lines", source.path)
        };
        let mut parser = Parser::new();
        parser.set_language(&source.language.grammar())?;
        let mut progress =
            |_: &ParseState| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut read = |at: usize, _| source.text.as_bytes().get(at..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options)).with_context(too_slow)?;
        Walk::new(source).over(&tree, deadline).with_context(too_slow)
    }

    /// The names from the top of the file down to `symbol`.
    pub fn path<'a>(&'a self, symbol: &'a Symbol) -> Vec<&'a str> {
        let chain: Vec<_> = std::iter::successors(Some(symbol), |inner| Some(&self.all[inner.parent?])).collect();
        chain.iter().rev().flat_map(|symbol| &symbol.name).map(String::as_str).collect()
    }
}

#[derive(Clone, Copy)]
struct Position {
    byte: usize,
    line: usize,
}

impl Position {
    fn start_of(node: Node) -> Self {
        Self { byte: node.start_byte(), line: first_line(node) }
    }
}

/// A run of comments and attributes, which belongs to whatever directly follows it.
#[derive(Clone, Copy)]
struct Preamble {
    start: Position,
    /// The last line on which something still follows it directly.
    reach: usize,
}

/// A node on the way down to the current one.
#[derive(Clone, Copy)]
struct Frame<'a> {
    node: Node<'a>,
    /// The node with what wraps it.
    whole: Node<'a>,
    preamble: Option<Preamble>,
    /// The symbol that its children stand in.
    scope: Option<usize>,
    local: bool,
}

/// The walk is one pass with a cursor. Recursion would overflow on deep nesting, and asking a node for its parent or its sibling
/// searches from the top each time.
struct Walk<'a> {
    source: &'a Source,
    symbols: Vec<Symbol>,
    /// Where each symbol's signature is.
    heads: Vec<Range<usize>>,
    /// Every comment and attribute, which signatures leave out.
    asides: Vec<Range<usize>>,
    preamble: Option<Preamble>,
    too_deep: bool,
}

impl<'a> Walk<'a> {
    fn new(source: &'a Source) -> Self {
        Self { source, symbols: Vec::new(), heads: Vec::new(), asides: Vec::new(), preamble: None, too_deep: false }
    }

    fn over(mut self, tree: &'a Tree, deadline: Instant) -> Option<Symbols> {
        let mut cursor = tree.walk();
        let top = tree.root_node();
        let mut frames = vec![Frame { node: top, whole: top, preamble: None, scope: None, local: false }];
        let mut more = cursor.goto_first_child();
        while more {
            if Instant::now() >= deadline {
                return None;
            }
            if let Some(frame) = self.visit(cursor.node(), frames.last()?)
                && cursor.goto_first_child()
            {
                frames.push(frame);
                continue;
            }
            while more && !cursor.goto_next_sibling() {
                frames.pop();
                more = cursor.goto_parent();
            }
        }
        for (symbol, head) in self.symbols.iter_mut().zip(self.heads) {
            symbol.signature = signature(&self.source.text, head, &self.asides, symbol.name());
        }
        let mut caveats = Vec::new();
        if top.has_error() {
            caveats.push("Parts have syntax errors, or macros that the parser cannot read: symbols may be missing.");
        }
        if self.too_deep {
            caveats.push("Symbols that are nested very deeply are left out.");
        }
        if self.source.lossy {
            caveats.push("The file is not valid UTF-8: \u{fffd} stands for the other bytes.");
        }
        Some(Symbols { all: self.symbols, caveats })
    }

    /// The frame for the node's children, if they are of interest.
    fn visit(&mut self, node: Node<'a>, outer: &Frame<'a>) -> Option<Frame<'a>> {
        let kind = node.kind();
        let preamble = self.preamble.filter(|preamble| first_line(node) <= preamble.reach);
        if language::is_comment(kind) || language::is_attribute(kind) {
            self.note_aside(node, preamble);
            return None;
        }
        if node.child_count() == 0 {
            self.preamble = None;
            return None;
        }
        let mut frame = if language::wraps(outer.node, node) {
            Frame { node, ..*outer }
        } else {
            Frame { node, whole: node, preamble, ..*outer }
        };
        if let Some(definition) = self.source.language.definition(node)
            && (definition.kind == Kind::Item || !frame.local)
        {
            frame.scope = self.define(definition, &frame).or(frame.scope);
        }
        frame.local |= language::is_function(kind);
        Some(frame)
    }

    fn note_aside(&mut self, node: Node, run: Option<Preamble>) {
        self.asides.push(node.byte_range());
        let start = run.map_or_else(|| Position::start_of(node), |run| run.start);
        let (before, own) = self.source.text.split_at_checked(node.start_byte()).unwrap_or_default();
        self.preamble = if language::is_attribute(node.kind()) {
            Some(Preamble { start, reach: usize::MAX })
        } else {
            // A comment at the end of a line is about that line, and these two are about the whole file.
            let leads = line_start(before).is_some() && !own.starts_with("//!") && !own.starts_with("#!");
            (leads || run.is_some()).then(|| Preamble { start, reach: last_line(node) + 1 })
        };
    }

    fn define(&mut self, definition: Definition, frame: &Frame) -> Option<usize> {
        let text = &self.source.text;
        let parts = definition.receiver.into_iter().chain([definition.name]);
        let name: Vec<_> = parts.filter_map(|part| text.get(part)).flat_map(name::segments).collect();
        let parent = frame.scope.map(|parent| &self.symbols[parent]);
        // `typedef struct cart {…} cart` is one symbol, not two.
        let repeats = |outer: &Symbol| outer.name == name && outer.last_line == last_line(frame.node);
        let is_repeat = frame.node.kind().ends_with("_specifier") && parent.is_some_and(repeats);
        if name.is_empty() || is_repeat {
            return None;
        }
        let depth = parent.map_or(0, |parent| parent.depth + 1);
        if depth >= limits::SYMBOL_DEPTH {
            self.too_deep = true;
            return None;
        }
        let whole = frame.whole;
        let start = frame.preamble.map_or_else(|| Position::start_of(whole), |preamble| preamble.start);
        let end = whole.end_byte() + usize::from(text.get(whole.end_byte()..)?.starts_with(';'));
        self.symbols.push(Symbol {
            kind: definition.kind,
            name,
            parent: frame.scope,
            depth,
            local: frame.local,
            signature: String::new(),
            first_line: start.line,
            last_line: last_line(whole),
            bytes: line_start(text.get(..start.byte)?).unwrap_or(start.byte)..end,
        });
        self.heads.push(whole.start_byte()..definition.signature_end);
        Some(self.symbols.len() - 1)
    }
}

fn first_line(node: Node) -> usize {
    node.start_position().row + 1
}

/// Some nodes take in the line break that ends them.
fn last_line(node: Node) -> usize {
    let end = node.end_position();
    first_line(node).max(end.row + usize::from(end.column > 0))
}

/// Where the last line of `before` starts, if it holds only indentation.
fn line_start(before: &str) -> Option<usize> {
    let rest = before.trim_end_matches([' ', '\t']);
    (rest.is_empty() || rest.ends_with('\n')).then_some(rest.len())
}

/// The text of `head` on one line.
fn signature(text: &str, head: Range<usize>, asides: &[Range<usize>], name: &str) -> String {
    let inside = asides[asides.partition_point(|aside| aside.start < head.start)..].iter();
    let gaps = inside.take_while(|aside| aside.end <= head.end).cloned().chain(std::iter::once(head.end..head.end));
    // Indentation is removed afterwards, so more is read than will be shown.
    let enough = 8 * SIGNATURE_BYTES;
    let mut kept = String::new();
    let mut at = head.start;
    for gap in gaps.take(enough) {
        kept += text::head(text.get(at..gap.start).unwrap_or_default(), enough.saturating_sub(kept.len()));
        at = gap.end;
    }
    let line = text::one_line(&kept).replace("( ", "(").replace(", )", ")").replace(" )", ")");
    let line = text::shorten(line.trim_end_matches([' ', ':', ';', '=']), SIGNATURE_BYTES);
    // A typedef's name comes after its body.
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let names_it = !name.chars().all(is_word) || line.split(|c| !is_word(c)).any(|word| word == name);
    if names_it || name.starts_with("operator") { line.into() } else { format!("{line} … {name}") }
}
