//! Judges an edit by the file that it changes.
//!
//! A secret is often known only by what stands around it, which a diff leaves out or parts with its signs. So each
//! hunk is turned back into the text before the edit and the text after it, and those are what the finders see.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use memward_protocol::diff::{ADDED, CONTEXT, NO_NEWLINE, PLACED, REMOVED, UNPLACED};
use regex::bytes::Regex;

use super::{MARKER, Scrubber, Span, ascii_regex, merge, nearby, replace, value};

/// A shorter value that is a secret in one place may well be something else in another.
const SHORTEST_REPEATED: usize = 6;
/// A shorter word with no digit is taken for a name, even where nothing is known of its place.
const SHORTEST_DOUBTFUL: usize = 8;

static WORD: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r#"[^\s"'`<>()\[\]{},;=:]{8,}=*"#));

#[derive(Default)]
struct Hunk {
    is_placed: bool,
    /// The client added the context for this module alone. A diff from anywhere else keeps what it has.
    drops_context: bool,
    lines: Vec<Line>,
}

struct Line {
    /// `None` for a line that is not part of a diff.
    sign: Option<char>,
    text: String,
    secrets: Vec<Span>,
}

impl Scrubber {
    /// The diff's removed and added lines without their secrets, and how many those were.
    pub fn scrub_diff(&self, diff: &str) -> (String, usize) {
        let mut hunks = parse(diff);
        for hunk in &mut hunks {
            self.judge(hunk, REMOVED);
            self.judge(hunk, ADDED);
            if hunk.drops_context {
                hunk.lines.retain(|line| matches!(line.sign, Some(ADDED | REMOVED)));
            }
        }
        spread(&mut hunks);
        let mut scrubbed: Vec<(String, usize)> = hunks.into_iter().map(render).collect();
        // An edit that applies in several places has a hunk for each.
        scrubbed.dedup();
        let count = scrubbed.iter().map(|(_, count)| count).sum();
        (scrubbed.into_iter().map(|(text, _)| text).collect(), count)
    }

    /// Marks the secrets of the version that has the lines with this sign.
    fn judge(&self, hunk: &mut Hunk, sign: char) {
        let other_sign = if sign == ADDED { REMOVED } else { ADDED };
        if hunk.drops_context && !hunk.lines.iter().any(|line| line.sign == Some(sign)) {
            return;
        }
        let lines = Vec::from_iter(hunk.lines.iter_mut().filter(|line| line.sign != Some(other_sign)));
        let version = String::from_iter(lines.iter().map(|line| line.text.as_str()));
        let mut secrets = self.find(&version);
        if !hunk.is_placed {
            secrets.extend(doubtful(&version));
        }
        let secrets = merge(secrets);
        let mut start = 0;
        for line in lines {
            let end = start + line.text.trim_end_matches(['\r', '\n']).len();
            let later = &secrets[secrets.partition_point(|secret| secret.end <= start)..];
            for secret in later.iter().take_while(|secret| secret.start < end) {
                line.secrets.push(secret.start.max(start) - start..secret.end.min(end) - start);
            }
            start += line.text.len();
        }
    }
}

fn parse(diff: &str) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut hunk = Hunk::default();
    for line in diff.split_inclusive('\n') {
        if line == PLACED || line == UNPLACED {
            let next = Hunk { is_placed: line == PLACED, drops_context: true, lines: Vec::new() };
            hunks.push(std::mem::replace(&mut hunk, next));
        } else if line == NO_NEWLINE
            && let Some(last) = hunk.lines.last_mut()
        {
            last.text.pop();
        } else {
            let sign = line.chars().next().filter(|sign| [ADDED, REMOVED, CONTEXT].contains(sign));
            let text = line[usize::from(sign.is_some())..].into();
            hunk.lines.push(Line { sign, text, secrets: Vec::new() });
        }
    }
    hunks.push(hunk);
    hunks
}

/// What would be a secret if the file gave it a telling name: any generated word, and a value that stands alone.
fn doubtful(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for word in WORD.find_iter(text.as_bytes()) {
        if text.get(word.range()).is_some_and(value::is_generated) {
            spans.push(word.range());
        }
    }
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(span) = nearby::lone_value(line) {
            let lone = &line[span.clone()];
            let is_long = lone.len() >= SHORTEST_DOUBTFUL && !value::is_expression(lone) && !lone.ends_with([':', '{']);
            if (is_long || value::is_generated(lone)) && !value::is_stand_in(lone) {
                spans.push(start + span.start..start + span.end);
            }
        }
        start += line.len();
    }
    spans
}

/// The text without what `doubtful` finds. An edit that fails quotes the text that it looked for, with no context.
pub fn without_doubtful(text: &str) -> String {
    replace(text, &merge(doubtful(text)))
}

/// What is a secret in one line of the edit is a secret in all of them.
fn spread(hunks: &mut [Hunk]) {
    let mut known = Vec::new();
    for line in hunks.iter().flat_map(|hunk| &hunk.lines) {
        let secrets = line.secrets.iter().map(|secret| line.text[secret.clone()].trim());
        known.extend(secrets.filter(|secret| secret.len() >= SHORTEST_REPEATED));
    }
    if known.is_empty() {
        return;
    }
    let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(known);
    let searcher = searcher.expect("the parts of one request fit in an automaton");
    for line in hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
        line.secrets.extend(searcher.find_iter(&line.text).map(|found| found.range()));
    }
}

fn render(hunk: Hunk) -> (String, usize) {
    let mut text = String::new();
    let mut count = 0;
    for line in hunk.lines {
        let mut secrets = merge(line.secrets);
        secrets.retain(|secret| line.text[secret.clone()] != *MARKER);
        count += secrets.len();
        text.extend(line.sign);
        text.push_str(&replace(&line.text, &secrets));
        if hunk.drops_context && !text.ends_with('\n') {
            text.push('\n');
        }
    }
    (text, count)
}
