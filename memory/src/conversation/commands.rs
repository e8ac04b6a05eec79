//! Commands as part of the conversation: what was run, how it really ended, and what overcame a failure.

use super::Utterance;
use crate::turn::Step;
use crate::{cues, failure, prose};
use memward_protocol::event::{Action, Outcome, ToolCall, ToolClass};
use memward_protocol::record::Speaker;
use memward_protocol::text;

const COMMAND_BYTES: usize = 480;
const EXPLANATION_BYTES: usize = 400;
/// How many of the commands between a failure and its success are told.
const STEPS_OF_A_REMEDY: usize = 3;
const STILL_RUNNING: &str = " was sent to the background, and its outcome is not known.";

/// Programs that only look around, so that running one teaches nothing and one's failure is no setback.
const GLANCES: &[&str] = &[
    "cat",
    "cd",
    "echo",
    "find",
    "grep",
    "head",
    "less",
    "ls",
    "memward",
    "nl",
    "pwd",
    "rg",
    "sed -n",
    "sleep",
    "sort",
    "tail",
    "tree",
    "true",
    "wc",
    "which",
    "git status",
    "git diff",
    "git log",
    "git show",
    "git branch",
];

/// What version control and a forge are told at the end of a piece of work.
const CHORES: &[&str] = &[
    "git add",
    "git commit",
    "git push",
    "git pull",
    "git fetch",
    "git rebase",
    "git merge",
    "git checkout",
    "git switch",
    "gh pr create",
    "gh pr edit",
    "gh pr ready",
];

pub fn is_chore(command: &str) -> bool {
    let line = without_git_folder(command.lines().next().unwrap_or_default());
    CHORES.iter().any(|chore| line.contains(chore))
}

/// `git -C FOLDER status` is `git status`.
fn without_git_folder(command: &str) -> String {
    let mut parts = command.split("git -C ");
    let mut plain = parts.next().unwrap_or_default().to_string();
    for part in parts {
        plain += "git ";
        plain += part.split_once(' ').map_or("", |(_, rest)| rest);
    }
    plain
}

pub fn is_glance(command: &str) -> bool {
    let only_looks = |part: &str| {
        let rests = GLANCES.iter().filter_map(|program| part.strip_prefix(program));
        part.is_empty() || rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    let command = without_git_folder(command).replace("2>&1", "");
    !command.contains(" > ") && command.split(['|', ';', '&', '\n']).map(str::trim).all(only_looks)
}

/// The step's call, if it ran a command that does something.
pub fn command_of(step: &Step) -> Option<&ToolCall> {
    match &step.action {
        Action::Tool(call) if call.class == ToolClass::Shell && !is_glance(&call.input) => Some(call),
        _ => None,
    }
}

pub fn quoted(command: &str) -> String {
    format!("`{}`", text::shorten(&text::one_line(text::head(command, 4 * COMMAND_BYTES)), COMMAND_BYTES))
}

fn ending(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Worked => " worked.",
        Outcome::Failed => " failed.",
        Outcome::Background => STILL_RUNNING,
        Outcome::Interrupted => " was interrupted.",
    }
}

/// The passage of a background command, with the outcome that a later notification told.
pub fn settled(passage: &str, outcome: Outcome) -> Option<String> {
    Some(format!("{}{}", passage.strip_suffix(STILL_RUNNING)?, ending(outcome)))
}

/// The error that a failed command's passage quotes.
pub fn error_in(passage: &str) -> &str {
    passage.split_once('\n').map_or("", |(_, error)| error)
}

/// `later` are the steps of the turn after this one.
pub fn utterance(step: &Step, later: &[Step]) -> Option<Utterance> {
    let call = command_of(step)?;
    let outcome = call.outcome();
    let mut utterance = Utterance::new(Speaker::Command, step.at, quoted(&call.input) + ending(outcome));
    // What a fetching command printed is outside text, and is kept in a record of its own.
    if outcome == Outcome::Failed && !step.external {
        let error = failure::excerpt(&call.output);
        utterance.text = format!("{}\n{error}", utterance.text).trim_end().into();
        utterance.remedy = remedy(call, later, failure::signatures(&error).is_empty());
    }
    if outcome == Outcome::Background {
        utterance.task = call.task.clone();
    }
    Some(utterance)
}

/// What was done between a failure and the first success of a like command, if that can be told in words. For a
/// routine error only other commands count, since the edits that mend one are the work of the day.
fn remedy(failed: &ToolCall, later: &[Step], is_routine: bool) -> Option<String> {
    let worked = |step: &Step| command_of(step).is_some_and(|call| call.outcome() == Outcome::Worked);
    let is_success =
        |step: &Step| worked(step) && command_of(step).is_some_and(|call| is_retry(&failed.input, &call.input));
    let way = &later[..=later.iter().position(is_success)?];
    let has_edits = way.iter().any(|step| matches!(&step.action, Action::Tool(call) if call.class == ToolClass::Edit));
    let explanation = way.iter().find_map(|step| match &step.action {
        Action::Said { text, speaker: Speaker::Agent } => explanation_in(text),
        _ => None,
    });
    let commands =
        Vec::from_iter(way.iter().filter(|step| worked(step)).filter_map(command_of).map(|call| quoted(&call.input)));
    let commands = &commands[commands.len().saturating_sub(STEPS_OF_A_REMEDY)..];
    let is_mere_repeat = commands == [quoted(&failed.input)];
    match (explanation, has_edits) {
        _ if is_routine && (has_edits || is_mere_repeat) => None,
        (Some(explanation), true) => Some(format!("The agent said: {explanation} After its edits the command worked.")),
        (Some(explanation), false) => {
            Some(format!("The agent said: {explanation} Then {} worked.", commands.join(" and ")))
        }
        (None, _) if is_mere_repeat => None,
        (None, true) => Some(format!("After some edits {} worked.", commands.join(" and "))),
        (None, false) => Some(format!("Then {} worked.", commands.join(" and "))),
    }
}

fn explanation_in(message: &str) -> Option<String> {
    let sentences = prose::sentences(message);
    let explains = sentences
        .iter()
        .any(|sentence| !cues::NARRATION.is_match(sentence.text) && prose::says_something(sentence.text));
    explains.then(|| text::shorten(&text::one_line(message), EXPLANATION_BYTES).into())
}

/// Whether the second command is another try at the first: it has half of its words, apart from how output is piped.
fn is_retry(first: &str, second: &str) -> bool {
    let words = |command| {
        let before_pipe = str::split(command, " | ").next().unwrap_or_default();
        Vec::from_iter(before_pipe.split_whitespace().filter(|word| *word != "2>&1").take(40))
    };
    let first = words(first);
    let second = words(second);
    2 * first.iter().filter(|word| second.contains(word)).count() >= first.len()
}
