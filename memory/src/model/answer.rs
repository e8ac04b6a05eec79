//! Reads a model's answer. Not every server enforces the schema, so nothing in it is trusted to.

use memward_protocol::record::{Concept, Content};
use memward_protocol::text::{one_line, shorten};
use serde_json::Value;
use std::collections::BTreeSet;

const MOST_OBSERVATIONS: usize = 8;
/// Where a JSON object may start is tried this often, which keeps the search linear.
const MOST_STARTS: usize = 8;

#[derive(Debug, Default)]
pub struct Answer {
    /// Each with the ids that it claims to replace. Its `files_read` holds whatever paths the model named.
    pub observations: Vec<(Content, Vec<i64>)>,
    pub learned: String,
    pub completed: String,
    pub next_steps: String,
}

/// The answer's JSON, found inside a code fence or after a preamble if need be. `None` if there is none.
pub fn find(text: &str) -> Option<Value> {
    let thinks_first = !["{", "```"].iter().any(|start| text.trim_start().starts_with(start));
    match text.split_once("</think>").zip(text.rsplit_once("</think>")).filter(|_| thinks_first) {
        // The thinking may mention the tag that ends it, and so may the answer.
        Some(((_, after_first), (_, after_last))) => first_in(after_last).or_else(|| first_in(after_first)),
        None => first_in(text),
    }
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
        Vec::from_iter(value.as_array().into_iter().flatten().take(most).map(|item| line(item, 300)))
    };
    let observation = |item: &Value| Content {
        record_type: text(&item["type"]).parse().unwrap_or_default(),
        title: line(&item["title"], 160),
        facts: lines(&item["facts"], 6),
        narrative: shorten(&text(&item["narrative"]), 2_400).into(),
        concepts: BTreeSet::from_iter(
            lines(&item["concepts"], 20).iter().filter_map(|name| name.parse::<Concept>().ok()),
        )
        .iter()
        .map(Concept::to_string)
        .collect(),
        files_read: lines(&item["files"], 20),
        dead_end: item["dead_end"] == true,
        ..Content::default()
    };
    let (given, mut titles) = (value["observations"].as_array()?, BTreeSet::new());
    let replaces = |item: &Value| item["replaces"].as_array().into_iter().flatten().filter_map(Value::as_i64).collect();
    let observations = given.iter().take(MOST_OBSERVATIONS).map(|item| (observation(item), replaces(item)));
    let observations = Vec::from_iter(
        observations.filter(|(content, _)| !content.title.is_empty() && titles.insert(content.title.clone())),
    );
    let [learned, completed, next_steps] =
        ["learned", "completed", "next_steps"].map(|field| line(&value["summary"][field], 400));
    (given.is_empty() || !observations.is_empty()).then_some(Answer { observations, learned, completed, next_steps })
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
