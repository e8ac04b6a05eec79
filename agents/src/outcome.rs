//! How a shell command really ended, where its exit status does not tell.

use memward_protocol::event::Outcome;
use memward_protocol::text;

/// Programs whose output is some other text, which may speak of any failure, and shell words that run nothing.
const SHOWERS: &[&str] = &[
    "[",
    "awk",
    "bat",
    "cat",
    "cd",
    "curl",
    "cut",
    "diff",
    "do",
    "done",
    "echo",
    "else",
    "export",
    "fi",
    "find",
    "for",
    "gh",
    "git",
    "glab",
    "grep",
    "head",
    "if",
    "journalctl",
    "jq",
    "less",
    "ls",
    "memward",
    "nl",
    "printf",
    "pwd",
    "rg",
    "sed",
    "set",
    "sleep",
    "sort",
    "tail",
    "tee",
    "test",
    "then",
    "tr",
    "true",
    "uniq",
    "wc",
    "wget",
    "which",
    "xargs",
];
/// How a build tool's or a test runner's verdict of failure starts.
const VERDICT_STARTS: &[&str] = &[
    "--- FAIL",
    "FAIL\t",
    "FAIL ",
    "FAIL: ",
    "FAILED ",
    "FAILURES!",
    "FAILURE: Build failed",
    "BUILD FAILED",
    "Build FAILED",
    "** BUILD FAILED",
    "** TEST FAILED",
    "Failed!",
    "test result: FAILED",
    "error: could not compile",
    "error: test failed",
    "error[E",
    "npm ERR!",
    "npm error",
    "ninja: build stopped",
    "not ok ",
    "panic: ",
    "Traceback (most recent call last)",
];
/// How the output of a program starts that gave up at once. Further down, a test that passes may print the same.
const REFUSALS: &[&str] = &["Error: ", "error: ", "ERROR: ", "fatal: "];
/// What such a verdict may hold anywhere in its line.
const VERDICT_PARTS: &[&str] =
    &[": *** ", "ERROR task failed", "BUILD FAILURE", "ELIFECYCLE", " error TS", ": error: "];
/// What a runner counts when it has failed, as in "2 failed".
const COUNTED: &[&str] = &["failed", "failing", "failure", "failures", "error", "errors", "issues:"];
/// A verdict that counts is a short line, unlike a sentence or a line of a log.
const COUNTING_LINE_BYTES: usize = 120;
/// How much of a command, and of the end of its output, is looked at.
const SEARCH_BYTES: usize = 16 * 1024;

/// Whether a build or a test run failed although the command line exited with 0, as it does when it ends in `| tail`.
pub fn hides_failure(command: &str, output: &str) -> bool {
    // A here-document is data, and so is whatever follows it for all that is known here.
    let script = text::head(command, SEARCH_BYTES).split("<<").next().unwrap_or_default();
    let script = without_quoted(script).replace(">&", ">").replace("&>", ">").replace("\\\n", " ");
    // Only the status of a list's last pipeline's last stage is reported, but `&&` passes a failure on.
    let Some((hidden, _)) = script.trim().rsplit_once(['|', ';', '\n']) else { return false };
    let pipelines = hidden.split("||").flat_map(|list| list.split([';', '&', '\n']));
    let mut first_stages = pipelines.filter_map(|pipeline| pipeline.split('|').next());
    let refused_to_start = REFUSALS.iter().any(|start| output.starts_with(start));
    first_stages.any(runs_something)
        && (refused_to_start || text::tail(output, SEARCH_BYTES).lines().any(is_verdict_of_failure))
}

/// The outcome of a command that left with this status. A shell adds 128 to the signal that ended it, and -1 stands
/// for no status at all.
pub fn of_exit_code(code: i64) -> Outcome {
    match code {
        0 => Outcome::Worked,
        -1 | 130 | 137 | 143 => Outcome::Interrupted,
        _ => Outcome::Failed,
    }
}

fn without_quoted(script: &str) -> String {
    let mut open = None;
    let is_outside = |c: &char| {
        let was_open = open.is_some();
        match open {
            None if matches!(c, '"' | '\'') => open = Some(*c),
            Some(quote) if quote == *c => open = None,
            _ => {}
        }
        !was_open && open.is_none()
    };
    script.chars().filter(is_outside).collect()
}

fn runs_something(stage: &str) -> bool {
    let mut words = stage.split(|c: char| c.is_whitespace() || "(){}".contains(c)).filter(|word| !word.is_empty());
    let Some(program) = words.find(|word| !word.contains('=') && !matches!(*word, "do" | "then")) else { return false };
    let shows_a_log = words.any(|word| matches!(word, "log" | "logs"));
    !program.starts_with('#') && !SHOWERS.contains(&program) && !shows_a_log
}

fn is_verdict_of_failure(line: &str) -> bool {
    let line = without_task_label(line.trim());
    line == "FAIL"
        || VERDICT_STARTS.iter().any(|start| line.starts_with(start))
        || VERDICT_PARTS.iter().any(|part| line.contains(part))
        || line.strip_prefix("exit status ").is_some_and(is_positive)
        || is_go_diagnostic(line)
        || counts_failures(line)
}

/// Task runners put the task's name before each line, as in `[test] FAIL`.
fn without_task_label(line: &str) -> &str {
    let labelled = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    labelled.map_or(line, |(_, rest)| rest.trim_start())
}

/// Go has no warnings, and its compiler prints no verdict: `cart.go:4:2: undefined: qty` is all there is.
fn is_go_diagnostic(line: &str) -> bool {
    let Some((_, place)) = line.split_once(".go:") else { return false };
    let Some((numbers, _)) = place.split_once(": ") else { return false };
    numbers.split_once(':').is_some_and(|(row, column)| is_positive(row) && is_positive(column))
}

fn counts_failures(line: &str) -> bool {
    if line.len() > COUNTING_LINE_BYTES {
        return false;
    }
    let words = Vec::from_iter(line.split([' ', '(']).filter(|word| !word.is_empty()));
    (1..words.len()).any(|at| {
        let noun = words[at].trim_end_matches([',', '.', ';', ')']);
        // "Attempt 2 failed with a timeout" goes on as a sentence, and a tally does not.
        let is_tally = noun != words[at] || words.get(at + 1).is_none_or(|next| matches!(*next, "in" | "|"));
        is_positive(words[at - 1]) && COUNTED.contains(&noun) && is_tally
    })
}

fn is_positive(word: &str) -> bool {
    word.parse::<u32>().is_ok_and(|count| count > 0)
}

#[cfg(test)]
mod tests {
    use super::hides_failure;

    #[test]
    fn a_runners_verdict_counts_where_the_shell_hides_its_status() {
        for (command, output) in [
            ("go test ./... 2>&1 | tail -3", "--- FAIL: TestTotal (0.01s)\nFAIL"),
            ("cd api && go build ./... | head", "# shop\n./cart.go:4:2: undefined: qty"),
            ("cargo test 2>&1 | grep 'test result'", "test result: FAILED. 3 passed; 1 failed"),
            ("CI=1 pytest -q | tail -1", "=== 2 failed, 9 passed in 0.1s ==="),
            ("npx jest || true", "Tests:       1 failed, 4 passed, 5 total"),
            ("npx tsc; echo done", "cart.ts(4,7): error TS2304: Cannot find name 'qty'.\ndone"),
            ("make | tee build.txt", "make[1]: *** [all] Error 2"),
            ("lint --fromat x 2>&1 | head", "Error: unknown flag: --fromat"),
            ("mise run lint 2>&1 | tail", "[lint] 2 issues:"),
        ] {
            assert!(hides_failure(command, output), "{command}");
        }
    }

    #[test]
    fn output_that_only_speaks_of_a_failure_does_not() {
        for (command, output) in [
            ("cargo test | tail -1", "test result: ok. 9 passed; 0 failed; 0 ignored"),
            ("cargo test && echo done", "--- FAIL: printed by a test that passed"),
            ("./report 'a|b'", "FAIL"),
            ("cd logs && cat old.txt | tail", "--- FAIL: TestTotal"),
            ("grep -rn 'FAIL\\|x' . 2>&1 | head", "FAIL\tshop"),
            ("gh run view 7 --log-failed | tail", "--- FAIL: TestTotal"),
            ("docker logs web | tail", "Traceback (most recent call last):"),
            ("./sync | tail", "Attempt 2 failed with a timeout\nDone"),
        ] {
            assert!(!hides_failure(command, output), "{command}");
        }
    }
}
