//! The long tail of vendors' formats, from veloci's several hundred maintained rules.
//!
//! Loading them takes tens of milliseconds, and each rule is compiled and kept once its keyword is seen. So they are
//! shown only random-looking words that no other finder has claimed, each with the few bytes before it. That also
//! bounds veloci's work for each match, which grows with the length of the line.

use std::sync::LazyLock;

use regex::bytes::Regex;
use veloci::detect::{BETTERLEAKS_RULESET, Detector, LeafContext, RulesetDetector};

use super::{Span, ascii_regex, value};

/// Room for a name such as `CLOUDFLARE_GLOBAL_API_KEY = "`, which many rules need.
const CONTEXT: usize = 48;
/// Longer than any key in the catalogue.
const MAX_WORD: usize = 1200;

/// Public identifiers, and rules that take more than the value or that our own finders replace.
const EXCLUDED: &[&str] = &[
    "*-client-id",
    "curl-*",
    "gcp-application-default-credentials",
    "gcp-service-account",
    "generic-*",
    "mongodb-connection-string",
    "private-key",
];

static RULES: LazyLock<RulesetDetector> = LazyLock::new(|| {
    // With its default signatures, `gitleaks:allow` in captured text would switch the rules off.
    BETTERLEAKS_RULESET.clone().allow_signatures([""; 0]).exclude_rules(EXCLUDED)
});

static WORD: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"[\w.+/=~:!|%-]{20,}"));

/// `known` is ordered and disjoint.
pub fn find(text: &str, known: &[Span], spans: &mut Vec<Span>) {
    for found in WORD.find_iter(text.as_bytes()) {
        let mut start = found.start();
        let claimed = known[known.partition_point(|span| span.end <= start)..].iter();
        for span in claimed.take_while(|span| span.start < found.end()) {
            inspect(text, start..span.start.max(start), spans);
            start = span.end.min(found.end());
        }
        inspect(text, start..found.end(), spans);
    }
}

fn inspect(text: &str, word: Span, spans: &mut Vec<Span>) {
    // Most rules accept only a quote, a space or the end after a key, so the window ends where the key would.
    let candidate = text[word.start..word.end.min(word.start + MAX_WORD)].trim_end_matches(['.', ':', '!', '|']);
    if !could_be_key(candidate) {
        return;
    }
    let from = text.ceil_char_boundary(word.start.saturating_sub(CONTEXT));
    let mut detections = Vec::new();
    RULES.detect(&text[from..word.start + candidate.len()], &LeafContext::default(), &mut detections);
    let found = detections.into_iter().map(|detection| from + detection.range.start..from + detection.range.end);
    spans.extend(found.filter(|span| span.end > word.start));
}

/// Keys in one letter case switch too seldom to count as random.
fn is_long_with_digit(run: &str) -> bool {
    run.len() >= 24 && run.contains(|c: char| c.is_ascii_digit())
}

fn could_be_key(word: &str) -> bool {
    if ["sha1-", "sha256-", "sha384-", "sha512-", "h1:"].iter().any(|checksum| word.starts_with(checksum)) {
        return false;
    }
    // Hex that stands alone is a hash or a UUID. Behind a prefix (`dop_v1_…`) it may be a key.
    word.split(['/', '=', ':'])
        .filter(|part| !value::is_hex(part))
        .flat_map(|part| part.split('.'))
        .any(|part| value::is_random(part) || part.split(['-', '_']).any(is_long_with_digit))
        || word.split_once('.').is_some_and(|(_, rest)| rest.len() >= 64 && value::is_hex(rest))
}
