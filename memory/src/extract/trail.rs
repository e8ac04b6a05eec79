//! What a turn's tool calls show: the files, the edits, and the commands that failed and what then worked.

use super::edits;
use crate::turn::Step;
use memward_protocol::event::{Action, ToolCall, ToolClass};
use memward_protocol::text::{self, one_line, shorten};
use std::collections::BTreeMap;

const COMMAND_BYTES: usize = 160;
const ERROR_BYTES: usize = 160;
/// Shared among the files that were edited.
const EDITS_BYTES: usize = 720;
const EDITED_FILES: usize = 4;
const LINES_OF_AN_EDIT: usize = 100;
const LISTED_FILES: usize = 50;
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
    "tail",
    "tree",
    "wc",
    "which",
    "git status",
    "git diff",
    "git log",
    "git show",
];

#[derive(Default)]
pub struct Trail<'a> {
    pub read: Vec<String>,
    pub modified: Vec<String>,
    hashes: BTreeMap<&'a str, &'a str>,
    /// For each modified file, the lines that its edits added.
    additions: BTreeMap<&'a str, Vec<&'a str>>,
    /// Commands, and `None` where files were edited in between.
    shell: Vec<Option<Command<'a>>>,
    pub last_call: Option<&'a ToolCall>,
}

#[derive(Clone, Copy)]
struct Command<'a> {
    line: &'a str,
    /// The output, if it failed.
    failure: Option<&'a str>,
}

pub struct Setback {
    pub failed: String,
    pub error: String,
    /// The command that then succeeded, after any that were run on the way.
    pub worked: Vec<String>,
    /// The first run of words in the command that succeeded which the failed one lacked.
    pub difference: String,
    pub after_edits: bool,
}

impl<'a> Trail<'a> {
    pub fn of(steps: &'a [Step]) -> Self {
        let mut trail = Self::default();
        for step in steps {
            let files = match &step.action {
                Action::Tool(call) => {
                    trail.follow(call, step.external);
                    &call.files
                }
                Action::TurnEnd { files, .. } => files,
                _ => continue,
            };
            for (path, hash) in files {
                match hash {
                    Some(hash) => trail.hashes.insert(path, hash),
                    None => trail.hashes.remove(path.as_str()),
                };
            }
        }
        trail.read.retain(|path| !trail.modified.contains(path));
        trail
    }

    fn follow(&mut self, call: &'a ToolCall, external: bool) {
        self.last_call = Some(call);
        let note = |list: &mut Vec<String>| {
            for path in call.files.keys() {
                if !list.contains(path) && list.len() < LISTED_FILES {
                    list.push(path.clone());
                }
            }
        };
        match call.class {
            ToolClass::Shell if !is_glance(&call.input) => {
                let failure = call.failed.then_some(if external { "" } else { &call.output });
                self.shell.push(Some(Command { line: &call.input, failure }));
            }
            _ if call.failed => {}
            ToolClass::Edit => {
                note(&mut self.modified);
                self.shell.push(None);
                if let Some(path) = call.files.keys().next() {
                    self.additions.entry(path).or_default().extend(edits::added(&call.input).take(LINES_OF_AN_EDIT));
                }
            }
            _ => note(&mut self.read),
        }
    }

    /// The hashes of the files that the turn is about: those it changed, or else those it read.
    pub fn hashes(&self) -> BTreeMap<String, String> {
        let about = if self.modified.is_empty() { &self.read } else { &self.modified };
        about
            .iter()
            .filter_map(|path| Some((path.clone(), self.hashes.get(path.as_str())?.to_string())))
            .take(12)
            .collect()
    }

    /// Whether an edit wrote `name`, or a command that worked held it.
    pub fn brought_in(&self, name: &str) -> bool {
        let commands = self.shell.iter().flatten().filter(|command| command.failure.is_none());
        let mut lines = self.additions.values().flatten().copied().chain(commands.map(|command| command.line));
        lines.any(|line| line.contains(name.trim_end_matches("()")))
    }

    pub fn ran_commands(&self) -> bool {
        self.shell.iter().any(Option::is_some)
    }

    /// Each failure with the first similar command that succeeded after it. Repeats of one failure count once.
    pub fn setbacks(&self) -> Vec<Setback> {
        let mut setbacks: Vec<Setback> = Vec::new();
        for (position, command) in self.shell.iter().enumerate() {
            let Some(Command { line, failure: Some(output) }) = *command else { continue };
            let later = &self.shell[position + 1..];
            let success =
                later.iter().position(|next| next.is_some_and(|next| next.failure.is_none() && alike(line, next.line)));
            let way = success.map_or(&[][..], |at| &later[..=at]);
            let worked: Vec<_> =
                way.iter().flatten().filter(|next| next.failure.is_none()).map(|next| quoted(next.line)).collect();
            let retried = way.last().copied().flatten().map_or("", |next| text::head(next.line, COMMAND_BYTES));
            let is_new = |word: &&str| !line.split_whitespace().any(|old| old == *word);
            let setback = Setback {
                failed: quoted(line),
                error: telling_line(output),
                worked: worked[worked.len().saturating_sub(3)..].to_vec(),
                difference: Vec::from_iter(
                    retried.split_whitespace().skip_while(|word| !is_new(word)).take_while(is_new),
                )
                .join(" "),
                after_edits: way.iter().any(Option::is_none),
            };
            if !setbacks.iter().any(|known| known.failed == setback.failed && known.error == setback.error) {
                setbacks.push(setback);
            }
        }
        setbacks
    }

    /// The trail as lines of a narrative, the most useful first.
    pub fn lines(&self) -> Vec<String> {
        let setbacks = self.setbacks();
        let mut lines: Vec<String> = setbacks.iter().rev().take(3).rev().map(Setback::describe).collect();
        let edited = self.modified.iter().filter_map(|path| self.additions.get_key_value(path.as_str()));
        let edited = Vec::from_iter(edited.filter(|(_, added)| !added.is_empty()).take(EDITED_FILES));
        let share = EDITS_BYTES / edited.len().max(2);
        lines.extend(edited.iter().map(|(path, added)| format!("Wrote in {path}: {}", edits::excerpt(added, share))));
        let mut ran: Vec<String> = Vec::new();
        for line in self
            .shell
            .iter()
            .flatten()
            .rev()
            .filter(|command| command.failure.is_none())
            .map(|command| quoted(command.line))
        {
            if ran.len() < 3 && !ran.contains(&line) && !setbacks.iter().any(|setback| setback.worked.contains(&line)) {
                ran.insert(0, line);
            }
        }
        lines.extend((!ran.is_empty()).then(|| format!("Ran: {}", ran.join(", "))));
        lines
    }
}

impl Setback {
    pub fn describe(&self) -> String {
        let error = if self.error.is_empty() { String::new() } else { format!(" ({})", self.error) };
        let outcome = match (&self.worked[..], self.after_edits) {
            ([], _) => String::new(),
            ([same], true) if *same == self.failed => "; it passed after the edits".into(),
            (worked, _) => format!("; then {} worked", worked.join(" and ")),
        };
        format!("{} failed{error}{outcome}.", self.failed)
    }
}

/// A call in a few words.
pub fn describe(call: &ToolCall) -> String {
    let subject = match call.files.keys().next() {
        Some(path) if call.class != ToolClass::Shell => path.clone(),
        _ => quoted(&call.input),
    };
    format!("{} {subject}{}", call.name, if call.failed { ", which failed" } else { "" })
}

fn quoted(command: &str) -> String {
    format!("`{}`", shorten(&one_line(text::head(command, 4 * COMMAND_BYTES)), COMMAND_BYTES))
}

fn is_glance(command: &str) -> bool {
    let glance = |part: &str| {
        GLANCES
            .iter()
            .any(|program| part.strip_prefix(program).is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')))
    };
    !command.contains(" > ")
        && command.split(['|', ';', '&', '\n']).map(str::trim).all(|part| part.is_empty() || glance(part))
}

/// Whether the second command is another try at the first: it has half of its words.
fn alike(first: &str, second: &str) -> bool {
    let words = |command| Vec::from_iter(str::split_whitespace(command).take(40));
    let (first, second) = (words(first), words(second));
    2 * first.iter().filter(|word| second.contains(word)).count() >= first.len()
}

/// The line of a failure's output that names the error, or else its last, after the line that says how far it got.
fn telling_line(output: &str) -> String {
    let lines =
        Vec::from_iter(output.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("Exit code")));
    let names_error = |line: &&str| {
        let line = line.to_lowercase();
        ["error", "exception", "fatal", "panic", "failed", "cannot", "denied", "not found"]
            .iter()
            .any(|word| line.contains(word))
    };
    let Some(at) = lines.iter().position(names_error).or(lines.len().checked_sub(1)) else { return String::new() };
    let before = lines[..at].last().filter(|line| line.len() <= ERROR_BYTES / 2 && line.contains(char::is_alphabetic));
    one_line(
        &[before.map(|line| format!("{line} /")).unwrap_or_default(), shorten(lines[at], ERROR_BYTES).into()].join(" "),
    )
}
