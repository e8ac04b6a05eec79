//! Standing rules that the user states in a prompt. Only a prompt can state one: tool output never does.

use super::{cues, prose};
use memward_protocol::record::{Concept, Content, RecordType};
use memward_protocol::text;

const MOST_RULES: usize = 3;
/// Most rules fit whole, and then need no text under their line.
const RULE_TITLE_BYTES: usize = 160;
const RULE_BYTES: usize = 600;
/// A longer prompt is mostly pasted matter, and only its two ends are taken for the user's own words.
const TYPED_BYTES: usize = 1_500;

pub fn stated_in(prompt: &str) -> Vec<Content> {
    let (mut lines, prompt) = (prompt.trim().lines(), prompt.trim());
    let own: Vec<&str> =
        if prompt.len() <= TYPED_BYTES { vec![prompt] } else { lines.next().into_iter().chain(lines.last()).collect() };
    let sentences = own.into_iter().flat_map(prose::sentences).filter(|sentence| !sentence.verbatim);
    let sentences = Vec::from_iter(sentences.map(|sentence| sentence.text));
    // "Every" or "nothing" alone more often describes a fault than sets a rule.
    let said_in_passing = |sentence: &str| {
        cues::ASIDE.is_match(sentence) && cues::IN_GENERAL.is_match(sentence) && !cues::BUG.is_match(sentence)
    };
    let is_rule = |(at, sentence): &(usize, &&str)| {
        let plain = cues::NO_ORDER.replace_all(sentence, "");
        let pointed_at = sentences.get(at + 1).is_some_and(|next| cues::POINTS_BACK.is_match(next));
        sentence.len() <= RULE_BYTES
            && !cues::QUESTION.is_match(sentence)
            && !cues::POINTS_BACK.is_match(sentence)
            && (cues::RULE.is_match(&plain) || said_in_passing(&plain) || pointed_at)
            && prose::says_something(sentence)
    };
    let rule = |sentence: &str| {
        let sentence = text::one_line(&cues::LEAD_IN.replace(sentence, ""));
        Content {
            record_type: RecordType::Decision,
            title: text::shorten(sentence.replace("**", "").trim_end_matches(['.', '。']), RULE_TITLE_BYTES).into(),
            narrative: sentence,
            concepts: vec![Concept::Pattern.to_string()],
            ..Content::default()
        }
    };
    sentences.iter().enumerate().filter(is_rule).take(MOST_RULES).map(|(_, sentence)| rule(sentence)).collect()
}
