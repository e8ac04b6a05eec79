//! Writes a batch as the model reads it: what led up to it, the conversation, and then the evidence.

use super::batch::Span;
use super::evidence;
use crate::conversation::{self, Message};
use crate::turn::{Step, Turn};
use memward_protocol::event::Action;
use memward_protocol::record::Speaker;
use memward_protocol::text::{both_ends, one_line, shorten, tail};

/// What the user and the agent said, and a plan, are sent whole. These retell or quote other things, and are cut.
const PASTED_BYTES: usize = 6_000;
const REPORT_BYTES: usize = 2_500;
const RECAP_BYTES: usize = 1_200;
const PAGE_BYTES: usize = 2_500;
const ADDRESS_BYTES: usize = 300;
/// The request, in a batch that does not hold it.
const REQUEST_BYTES: usize = 1_000;
/// A longer prompt says what it is about, and needs little of what came before it.
const SHORT_PROMPT_BYTES: usize = 400;
const LEAD_UP_BYTES: usize = 1_800;
const SHORT_LEAD_UP_BYTES: usize = 300;
const EARLIER_REQUEST_BYTES: usize = 200;

/// `before` is the end of the session's conversation up to the batch.
pub fn write(turn: &Turn, span: Span, before: &[Message], size: usize) -> String {
    let steps = Vec::from_iter(span.steps(turn));
    let mut log = setting(turn, &steps);
    if !steps.iter().any(|step| matches!(step.action, Action::Prompt { .. })) {
        log += &section("the request, made earlier", turn.request.as_deref().unwrap_or_default(), REQUEST_BYTES);
    }
    let said = String::from_iter(steps.iter().map(|step| entry(step)));
    if span.external {
        log += &said;
    } else {
        log += &lead_up(turn, before, size / 16);
        log += &said;
        log += &evidence::write(&Vec::from_iter(span.all_steps(turn)), &said, size.saturating_sub(log.len()));
    }
    both_ends(log.trim_end(), size).into()
}

fn setting(turn: &Turn, steps: &[&Step]) -> String {
    let Some(first) = steps.first() else { return String::new() };
    let date = jiff::tz::Offset::UTC.to_datetime(first.at).date();
    let branch = turn.branch.as_ref().map(|branch| format!(", on the branch {}", one_line(branch)));
    format!("{date}{}\n\n", branch.unwrap_or_default())
}

/// "Let's try 2" means nothing without the message that it answers.
fn lead_up(turn: &Turn, before: &[Message], most_bytes: usize) -> String {
    let is_short = turn.request.as_ref().is_none_or(|request| request.len() <= SHORT_PROMPT_BYTES);
    let bytes = if is_short { LEAD_UP_BYTES } else { SHORT_LEAD_UP_BYTES };
    let asked = before.iter().rposition(|message| message.speaker == Speaker::User);
    let request = asked.map_or("", |position| before[position].text.as_str());
    // The options may stand in one message and the question in the next.
    let reply = &before[asked.map_or(0, |position| position + 1)..];
    let reply = Vec::from_iter(reply.iter().map(|message| message.text.trim())).join("\n");
    section("just before: user", &shorten(&one_line(request), EARLIER_REQUEST_BYTES), usize::MAX)
        + &section("just before: agent", last_lines(&reply, bytes.min(most_bytes)), usize::MAX)
}

/// At most `bytes` from the end, starting with a whole line if there is one.
fn last_lines(text: &str, bytes: usize) -> &str {
    let end = tail(text, bytes);
    if end.len() == text.len() { end } else { end.split_once('\n').map_or(end, |(_, lines)| lines) }
}

/// Text is indented where it could pass for a heading, so that a file cannot speak as the user.
pub(super) fn section(heading: &str, text: &str, bytes: usize) -> String {
    let text = both_ends(text.trim(), bytes).replace("\n[", "\n [");
    if text.is_empty() {
        return text;
    }
    let indent = if text.starts_with('[') { " " } else { "" };
    format!("[{heading}]\n{indent}{text}\n\n")
}

/// What was said in the step, or the outside text that it brought.
pub(super) fn entry(step: &Step) -> String {
    if let Some(call) = step.call() {
        if !step.external || call.output.trim().is_empty() {
            return String::new();
        }
        let text = format!("{}\n{}", both_ends(&call.input, ADDRESS_BYTES), both_ends(&call.output, PAGE_BYTES));
        return section(&format!("answer of the tool {}", one_line(&call.name).replace(']', "")), &text, usize::MAX);
    }
    let mut entry = String::new();
    for utterance in conversation::spoken_in(step) {
        let (heading, bytes) = match utterance.speaker {
            Speaker::User => ("user", usize::MAX),
            Speaker::Plan => ("plan that the user approved", usize::MAX),
            Speaker::Pasted => ("pasted by the user", PASTED_BYTES),
            Speaker::Script => ("script, not the user", PASTED_BYTES),
            Speaker::Peer => ("another agent", REPORT_BYTES),
            Speaker::Subagent => ("subagent", REPORT_BYTES),
            Speaker::Recap => ("agent's recap of earlier turns", RECAP_BYTES),
            Speaker::Agent | Speaker::Command | Speaker::Proposal => ("agent", usize::MAX),
        };
        entry += &section(heading, &utterance.text, bytes);
    }
    entry
}
