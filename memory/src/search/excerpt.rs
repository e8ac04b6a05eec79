//! The sentences of a record that are most worth the room, in their own order.

use crate::extract::{self, prose};
use crate::search::{self, Query};
use memward_protocol::record::Content;
use memward_protocol::text;

/// The text that is looked through. A longer record is matched whole, and excerpted from its two ends.
const READ_BYTES: usize = 16 * 1024;

/// For a reader with no question yet.
pub fn general(content: &Content, bytes: usize) -> String {
    select(content, bytes, |_| 0.0)
}

pub fn bearing_on(content: &Content, query: &Query, worths: &[f32], bytes: usize) -> String {
    select(content, bytes, |sentence| search::worth_of(search::terms_in(sentence, query), worths))
}

/// The most of a query's worth that stands together: in one sentence, with the title and the files' names. A long
/// record holds scattered words of any query.
pub fn worth_together(content: &Content, query: &Query, worths: &[f32]) -> f32 {
    let labels = content.files().chain([&content.title]).fold(0, |bits, text| bits | search::terms_in(text, query));
    let body = search::body(content);
    prose::sentences(&text::both_ends(&body, READ_BYTES))
        .map(|sentence| search::worth_of(labels | search::terms_in(sentence.text, query), worths))
        .fold(search::worth_of(labels, worths), f32::max)
}

fn select(content: &Content, bytes: usize, relevance: impl Fn(&str) -> f32) -> String {
    let body = search::body(content);
    let body = text::both_ends(&body, READ_BYTES);
    let title = content.title.trim_end_matches(['.', '…']);
    let says_the_title = |sentence: &str| title.contains(sentence.replace("**", "").trim_end_matches(['.', '。']));
    // What was asked is one passage, however many sentences it has.
    let (asked, said): (Vec<&str>, Vec<&str>) = body.lines().partition(|line| line.starts_with(extract::ASKED));
    let said = said.join("\n");
    let sentences = Vec::from_iter(asked.iter().copied().chain(prose::sentences(&said).map(|sentence| sentence.text)));
    let relevances = Vec::from_iter(sentences.iter().map(|sentence| relevance(sentence)));

    // The answer often follows the sentence that has the question's words.
    let merit = |at: usize| {
        let near = at.checked_sub(1).map_or(0.0, |before| 0.5 * relevances[before])
            + relevances.get(at + 1).map_or(0.0, |after| 0.2 * after);
        let merit = relevances[at] + near + prose::salience(sentences[at]) + 0.3 / (1.0 + at as f32);
        if at < asked.len() { 0.4 * merit } else { merit }
    };
    let mut order =
        Vec::from_iter((0..sentences.len()).filter(|at| !says_the_title(sentences[*at])).map(|at| (merit(at), at)));
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut kept, mut room) = (Vec::new(), bytes);
    for (_, at) in order {
        // Only a sentence that was asked for is worth having in part.
        let sentence = if kept.is_empty() && relevances[at] > 0.0 {
            text::shorten(sentences[at], room - 1)
        } else {
            sentences[at].into()
        };
        if sentence.len() < room {
            room -= sentence.len() + 1;
            kept.push((at, sentence));
        }
    }
    kept.sort();
    // What begins a line of the record, such as a command or an edit, would otherwise run on from what stands before it.
    let begins_line = |at: usize| said.lines().any(|line| line.starts_with(sentences[at]));
    let (mut passage, mut ends_sentence) = (String::new(), false);
    for (at, sentence) in kept {
        passage.extend([if ends_sentence && !begins_line(at) { " " } else { "\n" }, &sentence]);
        ends_sentence = at >= asked.len() && sentence.ends_with(['.', ':']);
    }
    passage.trim().into()
}
