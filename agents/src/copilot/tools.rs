//! Copilot CLI's tool calls. Hooks give some tools the names of Claude Code's, with arguments of their own.

use std::path::Path;

use memward_protocol::event::{Action, Outcome, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use serde_json::Value;

use crate::fields::{as_label, flatten, label, string};
use crate::report::Report;
use crate::{diff, edited_file, outcome, patch, tool};

/// Tools that only steer Copilot CLI itself.
const BOOKKEEPING: &[&str] = &[
    "AskUserQuestion",
    "TodoWrite",
    "exit_plan_mode",
    "fetch_copilot_cli_documentation",
    "list_agents",
    "list_bash",
    "manage_schedule",
    "read_agent",
    "report_intent",
    "skill",
    "sql",
    "stop_bash",
    "store_memory",
    "task_complete",
    "write_agent",
];
const ANSWER_LABELS: [&str; 2] = ["User responded: ", "User selected: "];

/// The name under which hooks report the tool that the model and the transcript call `name`.
pub fn hook_name(name: &str) -> &str {
    match name {
        "bash" | "powershell" => "Bash",
        "view" => "Read",
        "create" => "Write",
        "edit" | "str_replace_editor" | "apply_patch" => "Edit",
        "grep" | "rg" => "Grep",
        "glob" => "Glob",
        "web_fetch" => "WebFetch",
        "web_search" => "WebSearch",
        "ask_user" => "AskUserQuestion",
        "update_todo" => "TodoWrite",
        "task" => "Agent",
        other => other,
    }
}

/// Adds to `report` what else the call tells. Returns `None` for a call to memward itself.
pub fn read(report: &mut Report, name: &str, payload: &Value) -> Option<ToolCall> {
    let input = &payload["tool_input"];
    let output = string(&payload["tool_result"], "text_result_for_llm");
    // Only an MCP tool has a dash in its name, which follows the server's.
    let mut call = match name.rsplit_once('-') {
        Some((server, _)) => tool::mcp_call(name, server, input, output.into())?,
        None => built_in_call(name, input, output, &report.cwd),
    };
    if let Some(error) = payload["error"].as_str() {
        tool::fail(&mut call, error);
    } else if matches!(string(&payload["tool_result"], "result_type"), "failure" | "denied" | "rejected") {
        tool::fail(&mut call, output);
    } else {
        add_what_the_call_tells(report, name, input, output);
    }
    Some(call)
}

fn add_what_the_call_tells(report: &mut Report, name: &str, input: &Value, output: &str) {
    let ending = match name {
        "stop_bash" => Some(Outcome::Interrupted),
        "read_bash" => Trailer::of(output).exit_code().map(outcome::of_exit_code),
        _ => None,
    };
    if let Some(outcome) = ending
        && let Some(task) = label(input, "shellId")
    {
        report.further.push(task_end(report, task, outcome));
    }
    if name == "AskUserQuestion"
        && let Some(answer) = ANSWER_LABELS.iter().find_map(|label| output.strip_prefix(label))
    {
        report.add_answer(input["question"].as_str().unwrap_or(string(input, "message")), Speaker::User, answer);
    }
    if name == "manage_schedule" {
        report.schedules.extend(input["prompt"].as_str().map(String::from));
    }
}

/// The end of a background command. A hook and the transcript may both tell of it, and give it the same id.
pub fn task_end(place: &Report, task: String, outcome: Outcome) -> Report {
    place.beside("TaskEnd", Some(format!("{task}/{outcome}")), Action::TaskEnd { task, outcome })
}

fn built_in_call(name: &str, input: &Value, output: &str, cwd: &Path) -> ToolCall {
    let call = |class, input, output: &str| tool::call(name, class, input, output.into());
    let path = string(input, "path");
    match name {
        "Read" => tool::on_file(call(ToolClass::Read, String::new(), output), path),
        "Edit" | "Write" => edit(name, input, cwd),
        "Bash" => command(name, string(input, "command"), output),
        "read_bash" | "write_bash" => ToolCall {
            task: label(input, "shellId"),
            ..call(ToolClass::Shell, String::new(), Trailer::of(output).printed)
        },
        "Grep" | "Glob" | "lsp" => call(ToolClass::Search, flatten(input), output),
        "WebFetch" | "WebSearch" => call(ToolClass::Web, flatten(input), output),
        // The subagent's report comes with SubagentStop.
        "Agent" => call(ToolClass::Internal, string(input, "description").into(), ""),
        _ if BOOKKEEPING.contains(&name) => call(ToolClass::Internal, flatten(input), ""),
        _ => call(ToolClass::Unknown, flatten(input), output),
    }
}

fn edit(name: &str, input: &Value, cwd: &Path) -> ToolCall {
    if let Some(text) = input.as_str().or(input["input"].as_str()).or(input["patch"].as_str()) {
        return patch::call(name, text, cwd);
    }
    let path = string(input, "path");
    let diff = match input["file_text"].as_str() {
        Some(content) => diff::rewrite("", content),
        None => edited_file::replacements(&cwd.join(path), &[(string(input, "old_str"), string(input, "new_str"))]),
    };
    tool::on_file(tool::call(name, ToolClass::Edit, diff, String::new()), path)
}

/// A command counts as a success whatever its exit code, which only the last line of its result tells.
fn command(name: &str, command: &str, result: &str) -> ToolCall {
    let trailer = Trailer::of(result);
    let mut call = tool::call(name, ToolClass::Shell, command.into(), trailer.printed.into());
    if trailer.line.contains("background") || trailer.line.contains("is still running") {
        call.ending = Some(Outcome::Background);
        call.task = trailer.word_after("shellId: ").and_then(as_label);
    } else if trailer.line.ends_with(" stopped") || trailer.line.ends_with(" was cancelled") {
        call.ending = Some(Outcome::Interrupted);
    } else {
        tool::settle(&mut call, trailer.exit_code().unwrap_or(0));
    }
    call
}

/// A command's result ends in a line such as `<shellId: 1 completed with exit code 3>`.
struct Trailer<'a> {
    printed: &'a str,
    /// That line without its brackets, or nothing.
    line: &'a str,
}

impl<'a> Trailer<'a> {
    fn of(result: &'a str) -> Self {
        let (printed, last) = result.trim_end().rsplit_once('\n').unwrap_or(("", result.trim_end()));
        match last.strip_prefix('<').and_then(|line| line.strip_suffix('>')) {
            Some(line) => Self { printed, line },
            None => Self { printed: result, line: "" },
        }
    }

    fn word_after(&self, label: &str) -> Option<&'a str> {
        self.line.split_once(label)?.1.split(' ').next()
    }

    fn exit_code(&self) -> Option<i64> {
        self.word_after("exit code ")?.parse().ok()
    }
}
