//! PEM, OpenSSH and PGP private keys, whole or cut off at either end.
//!
//! A key is followed from its armour through long runs of base64. What lies between the runs is not parsed, so
//! escaped newlines, quotes, diff signs and line numbers need no cases of their own. Armour with no key beside it,
//! as in code that parses keys, is left alone.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Span, ascii_regex, value};

/// Room between two lines of a key for a `path:line:` prefix or the headers of an encrypted key.
const MAX_GAP: usize = 160;

/// Armour of any kind, or the fixed first bytes of an OpenSSH, PKCS#1, PKCS#8, SEC1 or Ed25519 key that has lost it.
static LANDMARK: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(concat!(
        r"-{3,5} ?(?:BEGIN|END) [A-Z0-9 ]{3,40}-{0,5}|(?:BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-{3,5}",
        r"|b3BlbnNzaC1rZXktdjE|IBAAK[BC]|IBADANBgkqhkiG9w0BAQEF|MHcCAQEE|MIGHAgEAMB|MC4CAQAwBQYDK2V",
    ))
});
static RUN: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"[A-Za-z0-9+/]{32,}={0,2}"));
/// A line too short to be a run: the last of a key, or one that was cut.
static SHORT_LINE_AFTER: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(
        r#"^(?:\r?\n|(?:\\+r)?\\+n)(?:\S+[:-]\d+[:-]|[^A-Za-z\n\\]*?)([A-Za-z0-9+/]+=*)(?:$|[\r\n\\"']|\.\.\.|\xE2\x80\xA6)"#,
    )
});
static SHORT_LINE_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(
        r#"(?:^|[\n"']|\.\.\.|\xE2\x80\xA6)[^A-Za-z\n]*?([A-Za-z0-9+/]+=*)(?:\r?\n|(?:\\+r)?\\+n)[^A-Za-z\n]*$"#,
    )
});

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let landmarks: Vec<Span> = LANDMARK.find_iter(text.as_bytes()).map(|found| found.range()).collect();
    let is_armour = |span: &Span| text[span.clone()].contains(' ');
    let is_private = |span: &Span| text[span.clone()].contains("PRIVATE KEY");
    if landmarks.iter().all(|span| is_armour(span) && !is_private(span)) {
        return;
    }
    let (armour, openings): (Vec<Span>, Vec<Span>) = landmarks.into_iter().partition(is_armour);

    // Each stretch between two armour lines is read once, whichever of them claims it.
    for index in 0..=armour.len() {
        let before = index.checked_sub(1).map(|index| &armour[index]);
        let after = armour.get(index);
        let stretch = before.map_or(0, |span| span.end)..after.map_or(text.len(), |span| span.start);
        let begin = before.filter(|span| is_private(span) && text[(*span).clone()].contains("BEGIN "));
        let end = after.filter(|span| is_private(span) && text[(*span).clone()].contains("END "));
        let blocks = blocks(text, stretch.clone());

        if let (Some(begin), Some(end)) = (begin, end) {
            let body = &text[stretch.clone()];
            let is_code = body.contains(['(', ')', '{', '}', ';', '`', '*']) || !body.contains(char::is_alphanumeric);
            if !blocks.is_empty() || (!is_code && body.len() <= MAX_GAP && !body.contains(" and ")) {
                spans.push(begin.start..end.end);
            }
            continue;
        }
        if let Some(begin) = begin {
            let block = blocks.first().filter(|block| block.start - begin.end <= MAX_GAP);
            let last = with_line_after(text, block.map_or(begin.end, |block| block.end), stretch.end);
            if last > begin.end {
                spans.push(begin.start..last);
            }
        }
        if let Some(end) = end {
            let block = blocks.last().filter(|block| end.start - block.end <= MAX_GAP);
            let first = with_line_before(text, stretch.start, block.map_or(end.start, |block| block.start));
            if first < end.start {
                spans.push(first..end.end);
            }
        }
        for block in blocks {
            let opening = openings.get(openings.partition_point(|opening| opening.start < block.start));
            if opening.is_some_and(|opening| opening.start < block.end.min(block.start + 16)) {
                spans.push(block.start..with_line_after(text, block.end, stretch.end));
            }
        }
    }
}

/// Runs of base64, with those that lie close together joined.
fn blocks(text: &str, within: Span) -> Vec<Span> {
    let mut blocks: Vec<Span> = Vec::new();
    for run in RUN.find_iter(text[within.clone()].as_bytes()) {
        // The `n` of an escaped newline is not part of the run.
        let escaped = text[..within.start + run.start()].ends_with('\\');
        let run = within.start + run.start() + usize::from(escaped)..within.start + run.end();
        match blocks.last_mut() {
            _ if value::is_hex(&text[run.clone()]) && text[run.clone()].contains(|c: char| c.is_ascii_digit()) => {}
            Some(block) if run.start - block.end <= MAX_GAP => block.end = run.end,
            _ => blocks.push(run),
        }
    }
    blocks
}

fn with_line_after(text: &str, at: usize, limit: usize) -> usize {
    let line = SHORT_LINE_AFTER.captures(&text.as_bytes()[at..limit.min(at + MAX_GAP)]);
    line.and_then(|line| line.get(1)).map_or(at, |line| at + line.end())
}

fn with_line_before(text: &str, limit: usize, at: usize) -> usize {
    let from = limit.max(at.saturating_sub(MAX_GAP));
    let line = SHORT_LINE_BEFORE.captures(&text.as_bytes()[from..at]);
    line.and_then(|line| line.get(1)).map_or(at, |line| from + line.start())
}
