//! Cutting a long message into passages. Put together again they are the message, to the byte.

use crate::prose;
use memward_protocol::text;

/// A passage ends at the first break between paragraphs after this many bytes.
const ENOUGH_BYTES: usize = 420;
const MOST_BYTES: usize = 900;
/// A rest that is shorter than this stays with the passage before it.
const STRAY_BYTES: usize = 120;

pub fn passages(message: &str) -> Vec<&str> {
    let mut passages = Vec::new();
    let mut rest = message;
    let mut is_fenced = false;
    while !rest.is_empty() {
        let (passage, after) = rest.split_at(first_length(rest, is_fenced));
        is_fenced ^= passage.lines().filter(|line| prose::is_fence(line)).count() % 2 == 1;
        passages.push(passage);
        rest = after;
    }
    passages
}

/// The best end is between paragraphs, then between lines of prose, between lines of code, sentences and words.
fn first_length(text: &str, mut is_fenced: bool) -> usize {
    if text.len() <= ENOUGH_BYTES + STRAY_BYTES {
        return text.len();
    }
    let mut after_prose = None;
    let mut after_code = None;
    let mut introduces_more = false;
    let mut end = 0;
    for line in text::head(text, MOST_BYTES + 1).split_inclusive('\n') {
        end += line.len();
        if !line.ends_with('\n') || text.len() - end < STRAY_BYTES {
            break;
        }
        is_fenced ^= prose::is_fence(line);
        let is_blank = line.trim().is_empty();
        if !is_blank {
            introduces_more = prose::heading_of(line).is_some() || line.trim_end().trim_end_matches('*').ends_with(':');
        }
        if end < STRAY_BYTES {
        } else if is_fenced || introduces_more {
            after_code = Some(end);
        } else if is_blank && end >= ENOUGH_BYTES {
            return end;
        } else {
            after_prose = Some(end);
        }
    }
    if text.len() <= MOST_BYTES + STRAY_BYTES {
        return text.len();
    }
    let room = text::head(text, MOST_BYTES);
    let after = |mark: &str| room.rfind(mark).map(|at| at + mark.len()).filter(|end| *end >= STRAY_BYTES);
    after_prose.or(after_code).or_else(|| [". ", "。", " "].into_iter().find_map(after)).unwrap_or(room.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn passages_are_bounded_and_add_up_to_the_message(message in "([a-zé更]{1,40}|[ .。:#-]|\n|\n\n|\\. |\n```\n){0,300}") {
            let passages = passages(&message);
            prop_assert_eq!(passages.concat(), message.as_str());
            prop_assert!(passages.iter().all(|passage| passage.len() <= MOST_BYTES + STRAY_BYTES));
            prop_assert!(passages.len() < 2 || passages.iter().all(|passage| passage.len() >= STRAY_BYTES));
        }
    }
}
