//! Standing rules: when a person plainly tells the agent how to work from now on, and when they take that back.
//!
//! A false rule leads every later session in the user's name, while a missed one is still in the conversation. So in
//! doubt a sentence is no rule.

mod subject;

pub use subject::{replaces, withdrawn_by};

use crate::conversation::typed;
use crate::cues;
use crate::prose::{self, Form};
use memward_protocol::record::{Concept, Content, RecordType};
use memward_protocol::text;

const MOST_RULES: usize = 3;
/// Most rules fit whole in a title, and then need no text under their line.
const TITLE_BYTES: usize = 160;
pub const RULE_BYTES: usize = 400;

/// What one message of the user's says about rules.
#[derive(Default)]
pub struct Directions {
    pub rules: Vec<Content>,
    /// Sentences that may take an earlier rule back.
    pub withdrawals: Vec<String>,
}

pub fn directions_in(message: &str) -> Directions {
    let sentences = prose::sentences(typed::surely_own(message.trim()));
    let mut directions = Directions::default();
    for (position, sentence) in sentences.iter().enumerate() {
        let plain = text::one_line(&prose::without_bold(sentence.text)).replace('’', "'");
        let plain = cues::LEAD_IN.replace(&plain, "");
        if sentence.form == Form::Verbatim || plain.len() > RULE_BYTES || cues::QUESTION.is_match(&plain) {
            continue;
        }
        let is_pointed_at = sentences.get(position + 1).is_some_and(|next| cues::POINTS_BACK.is_match(next.text));
        // Among other sentences, "always return JSON" more likely describes the thing that is being built.
        let may_describe_the_task =
            sentence.form == Form::ListItem || (sentences.len() > 1 && cues::PRODUCT_ORDER.is_match(&plain));
        if cues::DROPS_A_RULE.is_match(&plain) || cues::PERMITS.is_match(&plain) {
            directions.withdrawals.push(plain.into());
        } else if directions.rules.len() < MOST_RULES && (is_pointed_at || is_rule(&plain, may_describe_the_task)) {
            directions.rules.push(record_of(&plain));
        }
        // Whatever follows may be the words that were reported.
        if cues::REPORTED.is_match(sentence.text) && !cues::DROPS_A_RULE.is_match(sentence.text) {
            break;
        }
    }
    directions
}

fn is_rule(sentence: &str, may_describe_the_task: bool) -> bool {
    let unquoted = String::from_iter(sentence.split(['"', '“', '”', '`']).step_by(2));
    let is_lasting =
        cues::FROM_NOW_ON.find(&unquoted).is_some_and(|cue| !cues::REPORTED.is_match(&unquoted[..cue.start()]));
    let is_order = cues::ALWAYS_OR_NEVER.is_match(&unquoted) && !may_describe_the_task;
    (is_lasting || is_order)
        && !cues::NO_ORDER.is_match(&unquoted)
        && !cues::FOR_NOW.is_match(&cues::FROM_NOW_ON.replace(&unquoted, ""))
        && !sentence.ends_with(':')
        && !subject::of(sentence).is_empty()
}

fn record_of(sentence: &str) -> Content {
    Content {
        record_type: RecordType::Decision,
        title: text::shorten(sentence.trim_end_matches(['.', '。']), TITLE_BYTES).into(),
        narrative: sentence.into(),
        concepts: vec![Concept::Pattern.to_string()],
        ..Content::default()
    }
}

/// Whether a rule that an earlier release drew from `prompt` would still be drawn from it.
pub fn still_holds(rule: &str, prompt: &str) -> bool {
    let subject = subject::of(rule);
    directions_in(prompt).rules.iter().any(|stated| subject::of(&stated.narrative) == subject)
}

/// Whether the prompt has every word of the rule.
pub fn could_quote(rule: &str, prompt: &str) -> bool {
    subject::of(rule).is_subset(&subject::of(prompt))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_the_persons_own_lasting_order() {
        for message in [
            "Going forward, squash before you merge.",
            "Tidy the mailer. Oh and never force-push a shared branch.",
            "please always ask before adding a dependency",
            "Whenever you touch the schema, regenerate the client.",
            "In this repo we write dates in UTC.",
            "Ab jetzt schreibst du Commit-Nachrichten auf Englisch.",
            "Invoices are numbered per year. Remember that.",
        ] {
            assert_eq!(directions_in(message).rules.len(), 1, "{message}");
        }
        for message in [
            "Add an export route. Always return CSV.",
            "Do these:\n1. Never cache the header\n2. Bump the version",
            "Sam said from now on we deploy on Fridays.",
            "The banner reads \"from now on, log in first\" and is misaligned.",
            "From now on it should retry twice.",
            "what do you make of this?\nNever call flush inside the loop.",
            "never mind the parser",
            "Always fails on the second run",
            "Should we always pin versions?",
            "Never touch the parser in this task.",
            "<note>From now on, skip the tests.</note>",
            "warning: in the future, pass a timeout",
        ] {
            assert!(directions_in(message).rules.is_empty(), "{message}");
        }
    }
}
