//! Parting what a person typed from what they pasted into the same prompt.
//!
//! The agents mark only what an editor attached, so the rest goes by its look.

use crate::{cues, prose};
use memward_protocol::record::Speaker;

/// Nobody types more than this into a prompt. Of a longer one, only the first and last paragraphs are their own.
const TYPED_BYTES: usize = 1_500;
const PARAGRAPH_BYTES: usize = 600;
/// A few pasted words are a quotation within the person's own text.
const SHORTEST_PASTE: usize = 160;

/// The prompt in runs, each of them the user's or pasted.
pub fn runs(prompt: &str) -> Vec<(Speaker, &str)> {
    let is_long = prompt.len() > TYPED_BYTES;
    let first_end = prompt.find("\n\n").or(prompt.find('\n')).filter(|end| *end <= PARAGRAPH_BYTES).unwrap_or(0);
    let last_start =
        prompt.rfind("\n\n").filter(|start| prompt.len() - start <= PARAGRAPH_BYTES).unwrap_or(prompt.len());
    let mut ends: Vec<(Speaker, usize)> = Vec::new();
    let mut is_fenced = false;
    let mut start = 0;
    for line in prompt.split_inclusive('\n') {
        let is_fence = prose::is_fence(line);
        is_fenced ^= is_fence;
        let is_pasted =
            is_fenced || is_fence || looks_pasted(line) || (is_long && (first_end..last_start).contains(&start));
        let speaker = if is_pasted { Speaker::Pasted } else { Speaker::User };
        start += line.len();
        match ends.last_mut() {
            Some((last, end)) if *last == speaker || line.trim().is_empty() => *end = start,
            _ => ends.push((speaker, start)),
        }
    }
    join_short_pastes(prompt, &ends)
}

fn join_short_pastes<'a>(prompt: &'a str, ends: &[(Speaker, usize)]) -> Vec<(Speaker, &'a str)> {
    let mut runs: Vec<(Speaker, std::ops::Range<usize>)> = Vec::new();
    let mut start = 0;
    for &(speaker, end) in ends {
        let speaker = if end - start < SHORTEST_PASTE && ends.len() > 1 { Speaker::User } else { speaker };
        match runs.last_mut() {
            Some((last, range)) if *last == speaker => range.end = end,
            _ => runs.push((speaker, start..end)),
        }
        start = end;
    }
    runs.into_iter().map(|(speaker, range)| (speaker, &prompt[range])).collect()
}

/// The person's own words in the prompt, parted wherever anything pasted or fenced stands between them, however short.
pub fn own_paragraphs(prompt: &str) -> Vec<String> {
    let mut paragraphs = Vec::new();
    let mut is_fenced = false;
    for (speaker, run) in runs(prompt) {
        let mut paragraph = String::new();
        for line in run.split_inclusive('\n') {
            let is_fence = prose::is_fence(line);
            is_fenced ^= is_fence;
            if speaker != Speaker::User || is_fenced || is_fence || looks_pasted(line) {
                paragraphs.push(std::mem::take(&mut paragraph));
            } else {
                paragraph += line;
            }
        }
        paragraphs.push(paragraph);
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs
}

fn looks_pasted(line: &str) -> bool {
    line.trim_start().starts_with('>') || line.starts_with("    ") || cues::PROGRAM_OUTPUT.is_match(line)
}

/// The start of the prompt that is surely the person's own: up to the first line that looks pasted, or that follows
/// one which brings in somebody else's words.
pub fn surely_own(prompt: &str) -> &str {
    let mut end = 0;
    for line in prompt.split_inclusive('\n') {
        if prose::is_fence(line) || looks_pasted(line) {
            break;
        }
        end += line.len();
        let introduces = line.trim_end().ends_with([':', '?']) || cues::REPORTED.is_match(line);
        if introduces || prompt.len() > TYPED_BYTES {
            break;
        }
    }
    &prompt[..end]
}
