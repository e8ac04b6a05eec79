//! Reads a model's answer. Not every server enforces the schema, so nothing in it is trusted to.

use super::preference::Preference;
use crate::turn::Digest;
use memward_protocol::record::{Concept, Content};
use memward_protocol::text::{one_line, shorten};
use serde_json::Value;
use std::collections::BTreeSet;

const MOST_OBSERVATIONS: usize = 8;
const MOST_PREFERENCES: usize = 2;
const MOST_FACTS: usize = 6;
const MOST_CONCEPTS: usize = 20;
const MOST_FILES: usize = 20;
const TITLE_BYTES: usize = 160;
const NARRATIVE_BYTES: usize = 2_400;
const LIST_ITEM_BYTES: usize = 300;
const SUMMARY_FIELD_BYTES: usize = 400;
/// Where a JSON object may start is tried this often, which keeps the search linear.
const MOST_STARTS: usize = 8;

#[derive(Debug, Default)]
pub struct Answer {
    /// Each with the ids that it claims to replace. Its `files_read` holds whatever paths the model named.
    pub observations: Vec<(Content, Vec<i64>)>,
    pub summary: Summary,
    pub preferences: Vec<Preference>,
}

/// A field is empty where the model had nothing to say.
#[derive(Debug, Default)]
pub struct Summary {
    title: String,
    request: String,
    learned: String,
    completed: String,
    next_steps: String,
}

impl Summary {
    /// The extractor's guesses go even where the model says nothing. The answer to a turn's earlier batch stays.
    pub fn write_into(self, digest: &mut Digest) {
        if !digest.by_model {
            digest.learned.clear();
            digest.completed.clear();
        }
        // For a turn that broke off, the last step is a fact and no guess.
        if !digest.unfinished || !self.next_steps.is_empty() {
            digest.next_steps.clear();
        }
        digest.by_model = true;
        for (field, said) in [(&mut digest.title, self.title), (&mut digest.request, self.request)] {
            if !said.is_empty() {
                *field = said;
            }
        }
        for (points, said) in [
            (&mut digest.learned, self.learned),
            (&mut digest.completed, self.completed),
            (&mut digest.next_steps, self.next_steps),
        ] {
            if !said.is_empty() {
                points.push(said);
            }
        }
    }
}

/// The answer's JSON, found inside a code fence or after a preamble if need be. `None` if there is none.
pub fn find(text: &str) -> Option<Value> {
    let thinks_first = !["{", "```"].iter().any(|start| text.trim_start().starts_with(start));
    if thinks_first
        && let Some((_, after_first)) = text.split_once("</think>")
        && let Some((_, after_last)) = text.rsplit_once("</think>")
    {
        // The thinking may mention the tag that ends it, and so may the answer.
        return first_in(after_last).or_else(|| first_in(after_first));
    }
    first_in(text)
}

fn first_in(text: &str) -> Option<Value> {
    let object_at = |(at, _)| serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>().next()?.ok();
    text.match_indices('{').take(MOST_STARTS).filter_map(object_at).find(|value| value["observations"].is_array())
}

/// `clean` redacts. It is applied before any cut. `None` if the answer has observations and none is usable.
pub fn read(value: &Value, clean: &impl Fn(&str) -> String) -> Option<Answer> {
    let text = |value: &Value| clean(value.as_str().unwrap_or_default().trim());
    let line = |value: &Value, bytes| shorten(&one_line(&text(value)), bytes).into_owned();
    let lines = |value: &Value, most| {
        Vec::from_iter(value.as_array().into_iter().flatten().take(most).map(|item| line(item, LIST_ITEM_BYTES)))
    };
    let observation = |item: &Value| Content {
        record_type: text(&item["type"]).parse().unwrap_or_default(),
        title: line(&item["title"], TITLE_BYTES),
        facts: lines(&item["facts"], MOST_FACTS),
        narrative: shorten(&text(&item["narrative"]), NARRATIVE_BYTES).into(),
        concepts: BTreeSet::from_iter(
            lines(&item["concepts"], MOST_CONCEPTS).iter().filter_map(|name| name.parse::<Concept>().ok()),
        )
        .iter()
        .map(Concept::to_string)
        .collect(),
        files_read: lines(&item["files"], MOST_FILES),
        dead_end: item["dead_end"] == true,
        ..Content::default()
    };
    let given = value["observations"].as_array()?;
    let mut titles = BTreeSet::new();
    let mut observations = Vec::new();
    for item in given.iter().take(MOST_OBSERVATIONS) {
        let content = observation(item);
        if !content.title.is_empty() && titles.insert(content.title.clone()) {
            let replaces = item["replaces"].as_array().into_iter().flatten().filter_map(Value::as_i64).collect();
            observations.push((content, replaces));
        }
    }
    if observations.is_empty() && !given.is_empty() {
        return None;
    }
    let field = |name: &str| line(&value["summary"][name], SUMMARY_FIELD_BYTES);
    let summary = Summary {
        title: line(&value["summary"]["title"], TITLE_BYTES),
        request: field("request"),
        learned: field("learned"),
        completed: field("completed"),
        next_steps: field("next_steps"),
    };
    let preference = |item: &Value| Preference { rule: line(&item["rule"], TITLE_BYTES), quote: text(&item["quote"]) };
    let proposed = value["preferences"].as_array().into_iter().flatten();
    Some(Answer { observations, summary, preferences: proposed.take(MOST_PREFERENCES).map(preference).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    #[test]
    fn a_fenced_answer_may_mention_the_end_of_thinking() {
        let whole = json!({"observations": [{"title": "Strip </think> from answers"}]});
        assert_eq!(find(&format!("```json\n{whole}\n```")), Some(whole.clone()));
        assert_eq!(find(&format!("<think>{{\"observations\": []}}</think>{whole}")), Some(whole));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_answer_is_found_in_any_wrapping_and_never_in_a_cut_off_one(
            before in "[^{]{0,20}(\\{x\\})?", title in "[a-z{}\"é]{1,12}", after in "\\PC{0,20}", cut in 0..30usize,
        ) {
            let whole = json!({"observations": [{"title": title, "type": 7, "facts": "no list"}]}).to_string();
            let answer = read(&find(&format!("{before}```json\n{whole}\n```{after}")).unwrap(), &str::to_string).unwrap();
            prop_assert_eq!(&answer.observations[0].0.title, &title);
            prop_assert!(find(&whole[..whole.floor_char_boundary(cut)]).is_none());
        }
    }
}
