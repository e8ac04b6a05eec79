//! What can be told of a shell command. Codex has no tool for reading, and its hook reports no exit status.

use std::path::Path;

use memward_protocol::{limits, text};

/// Programs that only show a file.
const READERS: &[&str] = &["cat", "sed", "head", "tail", "nl"];
/// How a line that reports a failure starts, in lower case.
const FAILURE_STARTS: &[&str] =
    &["error", "fatal:", "fail", "npm err", "traceback", "make: ***", "test result: failed"];
/// What such a line may hold anywhere.
const FAILURE_PARTS: &[&str] =
    &["Error: ", ": error", "FAILED", "panicked at", "not found", "No such file", "Permission denied"];
/// How much of the end of the output is searched for such a line.
const TAIL_BYTES: usize = 2_000;
const TAIL_LINES: usize = 8;

/// The files that `command` only shows.
pub fn files_shown(command: &str, cwd: &Path) -> Vec<String> {
    let first_stage = text::head(command, limits::PATH_BYTES).split('|').next().unwrap_or_default();
    let words = shlex::split(first_stage).unwrap_or_default();
    let is_reader = words.first().is_some_and(|program| READERS.contains(&program.as_str()));
    let may_write = command.contains(['>', '<']) || command.contains(" -i");
    if !is_reader || may_write {
        return Vec::new();
    }
    words.into_iter().skip(1).filter(|word| cwd.join(word).is_file()).collect()
}

/// Guesses from how the output ends whether the command failed.
pub fn looks_failed(command: &str, output: &str) -> bool {
    let program = command.split_whitespace().next().unwrap_or_default();
    let only_shows = READERS.contains(&program)
        || ["rg", "grep"].contains(&program)
        || ["git diff", "git log", "git show"].iter().any(|start| command.starts_with(start));
    if only_shows {
        // A file that is shown or searched may say anything, so only the program's own complaint counts.
        return output.starts_with(&format!("{program}: "));
    }
    text::tail(output, TAIL_BYTES).lines().rev().take(TAIL_LINES).any(reports_failure)
}

fn reports_failure(line: &str) -> bool {
    let lower_case = line.trim_start().to_lowercase();
    FAILURE_STARTS.iter().any(|start| lower_case.starts_with(start))
        || FAILURE_PARTS.iter().any(|part| line.contains(part))
        || counts_failures(line)
}

/// Whether the line says something like "2 failed".
fn counts_failures(line: &str) -> bool {
    let mut pairs = line.split(' ').zip(line.split(' ').skip(1));
    pairs.any(|(count, word)| word.starts_with("fail") && count.parse::<u32>().is_ok_and(|count| count > 0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_failure_is_told_from_output_that_only_speaks_of_one() {
        for (command, output, failed) in [
            ("pytest", "=== 2 failed, 9 passed in 0.1s ===", true),
            ("cargo build", "error: could not compile `shop`", true),
            ("python a.py", "Traceback (most recent call last):\nKeyError: 'qty'", true),
            ("cat nope", "cat: nope: No such file or directory", true),
            ("cargo test", "test result: ok. 9 passed; 0 failed", false),
            ("cat log.txt", "error: it failed", false),
            ("rg Error src", "a.py:1: raise KeyError: x", false),
        ] {
            assert_eq!(super::looks_failed(command, output), failed, "{command}");
        }
    }
}
