//! A standing preference that the model proposes. Code checks that the user typed the words which it quotes.

use crate::conversation::typed;
use crate::turn::Step;
use crate::{rules, terms, trust};
use memward_protocol::event::Action;
use memward_protocol::record::{Concept, Content, RecordType};
use memward_protocol::text::one_line;

/// Fewer words could be found in any prompt.
const FEWEST_WORDS: usize = 2;

#[derive(Clone, Debug)]
pub struct Preference {
    /// The model's wording, which stands without the conversation.
    pub rule: String,
    pub quote: String,
}

impl Preference {
    /// The step in which the user typed the quote. There is none if that sentence set a rule by itself.
    pub fn source<'a>(&self, steps: impl IntoIterator<Item = &'a Step>) -> Option<&'a Step> {
        let quote = one_line(&self.quote);
        if self.rule.is_empty() || quote.len() > rules::RULE_BYTES || terms::meaningful(&quote).len() < FEWEST_WORDS {
            return None;
        }
        steps.into_iter().find(|step| {
            let (Action::Prompt { text, speaker } | Action::Said { text, speaker }) = &step.action else {
                return false;
            };
            let overlaps = |rule: &Content| rule.narrative.contains(&quote) || quote.contains(&rule.narrative);
            trust::is_the_persons(*speaker)
                && typed::own_paragraphs(text).iter().any(|paragraph| one_line(paragraph).contains(&quote))
                && !rules::directions_in(text).rules.iter().any(overlaps)
        })
    }

    /// The text is the quote alone, so that only the title is the model's.
    pub fn content(&self) -> Content {
        Content {
            record_type: RecordType::Decision,
            title: self.rule.clone(),
            narrative: one_line(&self.quote),
            concepts: vec![Concept::Pattern.to_string()],
            ..Content::default()
        }
    }
}
