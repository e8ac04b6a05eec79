//! Reading a failed command's output: which lines name the error, and how to know the same error again.

use memward_protocol::text;
use regex::Regex;
use std::sync::LazyLock;

const LINE_BYTES: usize = 240;
const EXCERPT_BYTES: usize = 640;
/// A signature is drawn from less than an excerpt keeps of a line, so that the two agree.
const SIGNED_BYTES: usize = 200;
const MOST_SIGNATURES: usize = 3;
/// With fewer words than this, as in "task failed", an error could be any.
const FEWEST_WORDS: usize = 4;

fn pattern(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("a test compiles every pattern")
}

static NAMES_AN_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)err(or|no)?\b|exception|fatal|panic|fail|cannot|can't|could ?n[o']t|unable|denied|refused|rejected|not (found|allowed|permitted|supported|installed|set|a )|no such|unknown|invalid|missing|unsupported|unrecogni[sz]ed|time(d )?out|already (exists|in use)|requires?\b|must\b|ignored by|out of memory|(?-i:\bE[A-Z]{4,}\b)",
    )
});

/// A compiler's or a linter's finding, a failed assertion, or a runner's verdict. The code of the day causes those, so
/// what helped last time says nothing.
static IS_ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i):[0-9]+:[0-9]+\b|\([0-9]+,[0-9]+\)|^[0-9]+:[0-9]+ |error\[E[0-9]+\]|\bTS[0-9]{4}\b|undefined:|(Syntax|Name|Type|Assertion|Attribute|Indentation|Reference|Key|Value)Error|could not compile|aborting due to|cannot find (symbol|value|type|function|name)|\bassert|\b(expected|want(ed)?|got|should|actual)\b|^(--- )?FAIL|\bFAILED\b.*::|test result|[0-9]+ (failed|errors?|issues?|problems?)|\[(build|setup) failed\]|^make.*\*\*\*|exit (status|code)|Error Trace|^error: *$|\b(INFO|DEBUG|WARN)\b|\berr (!=|:?=)|\.Errorf?\(",
    )
});

fn lines(output: &str) -> impl Iterator<Item = &str> {
    let lines = output.lines().map(str::trim);
    lines.filter(|line| line.contains(char::is_alphabetic) && !line.starts_with("Exit code"))
}

/// The lines that best say what went wrong, in their order. A short output is kept whole.
pub fn excerpt(output: &str) -> String {
    excerpt_within(output, EXCERPT_BYTES)
}

pub fn excerpt_within(output: &str, mut room: usize) -> String {
    let lines = Vec::from_iter(lines(output).map(|line| text::shorten(line, LINE_BYTES)));
    let mut order = Vec::from_iter(0..lines.len());
    order.sort_by_cached_key(|&at| match (NAMES_AN_ERROR.is_match(&lines[at]), IS_ROUTINE.is_match(&lines[at])) {
        (true, false) => (0, at),
        (_, true) => (1, at),
        (false, false) => (2, lines.len() - at),
    });
    let mut kept = Vec::new();
    for at in order {
        if lines[at].len() >= room {
            break;
        }
        room -= lines[at].len() + 1;
        kept.push(at);
    }
    kept.sort_unstable();
    Vec::from_iter(kept.into_iter().map(|at| text::visible(&lines[at]))).join("\n")
}

/// Fingerprints of the errors in `output` that are worth knowing again. They leave out paths, numbers and ids, which
/// differ from run to run.
pub fn signatures(output: &str) -> Vec<String> {
    let mut signatures = Vec::new();
    for line in lines(output).filter(|line| NAMES_AN_ERROR.is_match(line) && !IS_ROUTINE.is_match(line)) {
        let words = Vec::from_iter(
            text::head(line, SIGNED_BYTES).split_whitespace().filter(|word| !is_tag(word)).filter_map(lasting_part),
        );
        if words.len() < FEWEST_WORDS {
            continue;
        }
        let signature = memward_protocol::uid(&[&words.join(" ").to_lowercase()]);
        if !signatures.contains(&signature) && signatures.len() < MOST_SIGNATURES {
            signatures.push(signature);
        }
    }
    signatures
}

/// A runner puts the task's name or the log level in brackets before each line.
fn is_tag(word: &str) -> bool {
    word.starts_with('[') && word.ends_with(']')
}

/// A path counts by its last name alone, and a place in a source file, like anything with a digit, not at all.
fn lasting_part(word: &str) -> Option<&str> {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).trim_matches(|c: char| !c.is_alphanumeric());
    let is_source_file = word.contains('/') && name.contains('.');
    (!name.is_empty() && !is_source_file && !name.contains(|c: char| c.is_ascii_digit())).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_known_again_whatever_its_paths_and_numbers() {
        let first = signatures("Exit code 1\n/home/a/x-12/db.py:8: could not connect to server at 10.0.0.4:5432\ndone");
        assert_eq!(first.len(), 1);
        assert_eq!(first, signatures("/tmp/y/pool.py:91: could not connect to server at 10.0.0.9:6432"));
        assert_ne!(first, signatures("/tmp/y/pool.py:91: could not resolve the name of the server"));
    }

    #[test]
    fn the_errors_of_compilers_linters_and_assertions_have_no_signature() {
        for output in [
            "cart.go:52:2: Error return value of `save` is not checked (errcheck)",
            "error[E0425]: cannot find value `qty` in this scope",
            "cart.ts(4,7): error TS2304: Cannot find name 'qty'.",
            "--- FAIL: TestTotal (0.01s)\n    cart_test.go:9: expected an error for the empty cart, got none",
            "[lint] ERROR task failed",
        ] {
            assert_eq!(signatures(output), [""; 0], "{output}");
        }
    }
}
