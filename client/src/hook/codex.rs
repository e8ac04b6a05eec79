//! Codex's hook payloads. It has no tool for reading, and its shell reports no exit status.

use super::report::{self, Report, call, flatten, label, string};
use crate::workspace;
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::{limits, private, text};
use serde_json::Value;
use std::{io::Read, path::Path};

/// Programs that only show a file.
const READERS: &[&str] = &["cat", "sed", "head", "tail", "nl"];
/// Tools that only steer Codex itself.
const BOOKKEEPING: &[&str] = &["update_plan", "request_user_input", "tool_search", "view_image", "send_input", "wait"];

pub fn read(payload: &Value) -> Option<Report> {
    let mut report = Report::of(payload)?;
    let text = |key| string(payload, key).to_string();
    (report.id, report.subagent) = (label(payload, "turn_id"), label(payload, "agent_id"));
    report.starts_subagent = report.event_name == "SubagentStart";
    report.action = match report.event_name.as_str() {
        "SessionStart" => Some(Action::SessionStart { resumed: payload["source"] == "resume" }),
        // A subagent's prompt was written by the agent, not the user.
        "UserPromptSubmit" => report.subagent.is_none().then(|| Action::Prompt { text: text("prompt") }),
        "PostToolUse" => {
            // Some providers number the calls of each turn from one.
            report.id = label(payload, "tool_use_id").map(|call| text("turn_id") + &call);
            tool_call(payload, &report.cwd).map(Action::Tool)
        }
        "Stop" => Some(Action::TurnEnd { message: text("last_assistant_message"), files: Default::default() }),
        "SubagentStart" => None,
        "SubagentStop" => Some(Action::SubagentEnd { message: text("last_assistant_message") }),
        "SessionEnd" => Some(Action::SessionEnd),
        _ => return None,
    };
    Some(report)
}

fn tool_call(payload: &Value, cwd: &Path) -> Option<ToolCall> {
    let (name, input, response) = (label(payload, "tool_name")?, &payload["tool_input"], &payload["tool_response"]);
    let (server, command, output) = (report::mcp_server(&name), string(input, "command"), flatten(response));
    Some(match name.as_str() {
        _ if server.as_deref().is_some_and(report::is_our_server) => return None,
        _ if server.is_some() => ToolCall {
            server,
            failed: response["isError"] == true,
            ..call(name, ToolClass::Mcp, flatten(input), output)
        },
        "Bash" => {
            let files = files_shown_by(command, cwd).map(|path| (path, None)).collect();
            ToolCall {
                files,
                failed: looks_failed(command, &output),
                ..call(name, ToolClass::Shell, command.into(), output)
            }
        }
        "apply_patch" => patch(name, command, output, cwd),
        tool if BOOKKEEPING.contains(&tool) || tool.ends_with("_agent") => {
            call(name, ToolClass::Internal, flatten(input), String::new())
        }
        _ => call(name, ToolClass::Unknown, flatten(input), output),
    })
}

fn files_shown_by<'a>(command: &str, cwd: &'a Path) -> impl Iterator<Item = String> + 'a {
    let words =
        shlex::split(text::head(command, limits::PATH_BYTES).split('|').next().unwrap_or_default()).unwrap_or_default();
    let shows = words.first().is_some_and(|program| READERS.contains(&program.as_str()))
        && !command.contains(['>', '<'])
        && !command.contains(" -i");
    words.into_iter().skip(1).filter(move |word| shows && cwd.join(word).is_file())
}

/// A guess from how the output ends. A file that is shown or searched may say anything.
fn looks_failed(command: &str, output: &str) -> bool {
    const STARTS: &[&str] = &["error", "fatal:", "fail", "npm err", "traceback", "make: ***", "test result: failed"];
    const PARTS: &[&str] =
        &["Error: ", ": error", "FAILED", "panicked at", "not found", "No such file", "Permission denied"];
    let program = command.split_whitespace().next().unwrap_or_default();
    let only_shows = READERS.contains(&program)
        || ["rg", "grep"].contains(&program)
        || ["git diff", "git log", "git show"].iter().any(|start| command.starts_with(start));
    let counts_failures = |line: &str| {
        line.split(' ')
            .zip(line.split(' ').skip(1))
            .any(|(count, word)| word.starts_with("fail") && count.parse::<u32>().is_ok_and(|count| count > 0))
    };
    let is_verdict = |line: &str| {
        STARTS.iter().any(|start| line.trim_start().to_lowercase().starts_with(start))
            || PARTS.iter().any(|part| line.contains(part))
            || counts_failures(line)
    };
    if only_shows {
        output.starts_with(&format!("{program}: "))
    } else {
        text::tail(output, 2_000).lines().rev().take(8).any(is_verdict)
    }
}

fn patch(name: String, patch: &str, output: String, cwd: &Path) -> ToolCall {
    const HEADINGS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let mut edit = call(name, ToolClass::Edit, String::new(), String::new());
    // A hunk inside a private block shows neither of its tags, and the file as it was is gone. So of a file that has
    // any, only the lines are kept that stand outside one now.
    let mut public: Option<String> = None;
    let (mut headings, mut searched) = (0, 0);
    for line in private::strip(patch).lines() {
        if let Some(path) = HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)) {
            headings += 1;
            let looked_at = headings <= limits::EVENT_FILES;
            public =
                if looked_at { public_text_if_any_is_private(&cwd.join(path.trim())) } else { Some(String::new()) };
            edit.files.insert(path.trim().into(), None);
        } else if line.starts_with(['+', '-'])
            && edit.input.len() < limits::LOOSE_TEXT_BYTES
            && public.as_ref().is_none_or(|public| {
                searched += public.len();
                searched <= super::report::PRIVACY_SEARCH_BYTES && public.contains(&line[1..])
            })
        {
            edit.input += &format!("{line}\n");
        }
    }
    if !output.contains("Success.") {
        (edit.failed, edit.output) = (true, output.lines().next().unwrap_or_default().into());
    }
    edit
}

fn public_text_if_any_is_private(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    workspace::open_regular(path)?.take(limits::REQUEST_BYTES as u64).read_to_end(&mut bytes).ok()?;
    let whole = String::from_utf8_lossy(&bytes);
    Some(private::strip(&whole).into_owned()).filter(|public| public.len() != whole.len())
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
