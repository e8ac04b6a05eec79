//! What a batch's calls show, within a fixed room: how commands really ended, what changed, and a little of what was read.

use super::log::section;
use crate::conversation::commands;
use crate::turn::Step;
use crate::{failure, prose};
use memward_protocol::event::{Action, Outcome, ToolCall, ToolClass};
use memward_protocol::text::{self, both_ends};
use std::collections::HashSet;

const COMMANDS_BYTES: usize = 2_000;
const COMMAND_BYTES: usize = 160;
const OUTPUT_BYTES: usize = 400;
const DIFFS_BYTES: usize = 3_000;
/// The start of a new file says what it is for, and the agent has told the rest.
const DIFF_BYTES: usize = 1_200;
/// What was read matters where the agent said little of it. Otherwise its own words tell more.
const UNEXPLAINED_READS_BYTES: usize = 5_000;
const READS_BYTES: usize = 600;
const LINES_OF_A_FILE: usize = 2;
const EXPLANATION_BYTES: usize = 500;
const SEARCH: &str = "search ";
const PATTERN_BYTES: usize = 100;
/// A smaller piece of a file tells nothing.
const LEAST_EXCERPT_BYTES: usize = 100;

/// A file or a search, with its text.
struct Item {
    name: String,
    text: String,
}

/// `said` is the batch's conversation.
pub fn write(steps: &[&Step], said: &str, room: usize) -> String {
    let mut evidence = section("commands, in order", &commands_run(steps, COMMANDS_BYTES.min(room / 3)), usize::MAX);
    let calls = Vec::from_iter(steps.iter().filter(|step| !step.external).filter_map(|step| step.call()));
    evidence += &section("edits", &fit(&edits(&calls), DIFFS_BYTES.min(room / 2)), usize::MAX);
    let reads_room = if said.len() < EXPLANATION_BYTES { UNEXPLAINED_READS_BYTES } else { READS_BYTES };
    let reads_room = reads_room.min(room.saturating_sub(evidence.len()));
    evidence + &section("read", &fit(&reads(&calls, said, reads_room), reads_room), usize::MAX)
}

/// Failures get room first, and then the latest. Of a command that ended alike twice, the later run is told.
fn commands_run(steps: &[&Step], mut room: usize) -> String {
    let mut runs = Vec::from_iter(steps.iter().filter_map(|step| command_run(step)).enumerate());
    let count = runs.len();
    runs.reverse();
    runs.sort_by_key(|(_, (outcome, _))| *outcome != Outcome::Failed);
    let mut seen = HashSet::new();
    // The last run says how things stood in the end, so it comes before the failures.
    runs.sort_by_key(|(position, _)| position + 1 != count);
    runs.retain(|(_, (_, line))| {
        let is_kept = line.len() <= room && seen.insert(line.clone());
        room -= if is_kept { line.len() } else { 0 };
        is_kept
    });
    runs.sort_by_key(|(position, _)| *position);
    let left_out = count - runs.len();
    let mut lines = Vec::from_iter(runs.into_iter().map(|(_, (_, line))| line));
    if left_out > 0 {
        lines.push(format!("({left_out} more left out)"));
    }
    lines.join("\n")
}

fn command_run(step: &Step) -> Option<(Outcome, String)> {
    if let Action::TaskEnd { outcome, .. } = step.action {
        return Some((outcome, format!("{outcome}: a command that was sent to the background")));
    }
    let call = commands::command_of(step)?;
    let outcome = call.outcome();
    let output = match outcome {
        // What a fetching command printed is outside text, and goes in a batch of its own.
        _ if step.external => String::new(),
        Outcome::Failed => failure::excerpt_within(&call.output, OUTPUT_BYTES),
        _ => both_ends(call.output.trim(), OUTPUT_BYTES).into(),
    };
    let ending = if outcome == Outcome::Background { "outcome not known" } else { outcome.as_str() };
    let mut line = format!("{ending}: {}", brief(&call.input, COMMAND_BYTES));
    line.extend(output.lines().map(|printed| format!("\n  {printed}")));
    Some((outcome, line))
}

fn brief(text: &str, bytes: usize) -> String {
    text::shorten(&text::one_line(text::head(text, 4 * bytes)), bytes).into()
}

/// One item for each file, in the order in which they were first changed.
fn edits(calls: &[&ToolCall]) -> Vec<Item> {
    let mut items = Vec::new();
    for call in calls.iter().filter(|call| call.class == ToolClass::Edit && !call.failed) {
        add(&mut items, paths_of(call), &changed_lines(&call.input));
    }
    for item in &mut items {
        item.text = whole_lines(&item.text, DIFF_BYTES);
    }
    items
}

/// An edit quotes the lines around it on both sides. Those, the indents and the lone brackets are left out.
fn changed_lines(diff: &str) -> String {
    let side = |sign| HashSet::<&str>::from_iter(diff.lines().filter_map(|line| line.strip_prefix(sign)));
    let removed = side('-');
    let added = side('+');
    let mut changed = String::new();
    for line in diff.lines() {
        let (sign, code) = if line.starts_with(['+', '-']) { line.split_at(1) } else { ("", line) };
        let is_context = removed.contains(code) && added.contains(code);
        if !is_context && code.contains(char::is_alphanumeric) {
            changed += &format!("{sign}{}\n", code.trim());
        }
    }
    changed
}

/// Both ends of the text, without the lines that the cut went through.
fn whole_lines(text: &str, bytes: usize) -> String {
    const GAP: &str = "\n[…]\n";
    let cut = both_ends(text, bytes);
    let Some((start, end)) = cut.split_once(GAP).filter(|_| text.len() > bytes) else { return cut.into() };
    let start = start.rsplit_once('\n').map_or(start, |(lines, _)| lines);
    let end = end.split_once('\n').map_or(end, |(_, lines)| lines);
    format!("{start}{GAP}{end}")
}

/// Where the agent has explained itself and not all of it fits, only a few lines that have code which it names.
fn reads(calls: &[&ToolCall], said: &str, room: usize) -> Vec<Item> {
    let mut items = Vec::new();
    for call in calls.iter().filter(|call| !call.failed) {
        match call.class {
            ToolClass::Read => add(&mut items, paths_of(call), &call.output),
            ToolClass::Search if call.output.trim().is_empty() => {}
            ToolClass::Search => {
                add(&mut items, format!("{SEARCH}{}", brief(&call.input, PATTERN_BYTES)), &call.output)
            }
            ToolClass::Shell if commands::is_glance(&call.input) && !call.output.trim().is_empty() => {
                add(&mut items, brief(&call.input, PATTERN_BYTES), &call.output);
            }
            ToolClass::Mcp => {
                add(&mut items, format!("{} {}", call.name, brief(&call.input, PATTERN_BYTES)), &call.output)
            }
            _ => {}
        }
    }
    let is_too_much = items.iter().map(|item| item.name.len() + item.text.len()).sum::<usize>() > room;
    if is_too_much && said.len() >= EXPLANATION_BYTES {
        let names = prose::code_names(said);
        let names = &names[..names.len().min(20)];
        for item in &mut items {
            let naming = item.text.lines().filter(|line| names.iter().any(|name| line.contains(name)));
            item.text = Vec::from_iter(naming.map(str::trim).take(LINES_OF_A_FILE)).join("\n");
        }
        items.retain(|item| !item.name.starts_with(SEARCH));
        items.sort_by_key(|item| item.text.is_empty());
        items.truncate(room / LEAST_EXCERPT_BYTES);
    }
    items
}

fn paths_of(call: &ToolCall) -> String {
    Vec::from_iter(call.files.keys().map(|path| text::one_line(path))).join(", ")
}

fn add(items: &mut Vec<Item>, name: String, text: &str) {
    match items.iter_mut().find(|item| item.name == name) {
        Some(item) if item.text.ends_with('\n') => item.text += text,
        Some(item) => item.text += &format!("\n{text}"),
        None => items.push(Item { name, text: text.into() }),
    }
}

/// The names come first. The texts share the rest equally, and a short one leaves its surplus to the others.
fn fit(items: &[Item], mut room: usize) -> String {
    let mut named = Vec::new();
    for item in items {
        let Some(rest) = room.checked_sub(item.name.len() + "== \n\n".len()) else { break };
        room = rest;
        named.push(item);
    }
    let mut lengths = Vec::from_iter(named.iter().map(|item| item.text.len()));
    lengths.sort_unstable();
    let mut share = room;
    let mut spare = room;
    for (done, length) in lengths.iter().enumerate() {
        share = spare / (lengths.len() - done);
        if *length > share {
            break;
        }
        spare -= length;
    }
    let mut written = String::new();
    for item in named {
        written += &format!("== {}\n", item.name);
        let excerpt = whole_lines(item.text.trim(), share.max(LEAST_EXCERPT_BYTES));
        if !excerpt.is_empty() && excerpt.len() <= room {
            room -= excerpt.len();
            written += &format!("{excerpt}\n");
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn items_keep_to_their_room_and_are_whole_where_all_fit(
            parts in prop::collection::vec(("[a-z]{1,20}", "[a-zé]{0,400}"), 0..12), room in 0..4_000usize,
        ) {
            let items = Vec::from_iter(parts.into_iter().map(|(name, text)| Item { name, text }));
            let written = fit(&items, room);
            prop_assert!(written.len() <= room);
            if items.iter().map(|item| item.name.len() + item.text.len() + 5).sum::<usize>() <= room {
                prop_assert!(items.iter().all(|item| written.contains(&item.text)));
            }
        }
    }
}
