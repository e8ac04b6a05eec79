//! What a call may cost at most, and what a turn is likely to cost.

use super::{batch, log, prompt};
use crate::turn::Turn;
use memward_protocol::compression::{Estimate, Question};

/// What a provider adds to the instructions and the schema.
const PROVIDERS_OWN_TOKENS: u64 = 1_500;
/// The lead-up and the list of records, which are not known until the batch is sent.
const USUAL_BACKGROUND_BYTES: usize = 1_500;
const USUAL_ANSWER_TOKENS: u64 = 400;
/// Prose mixed with code takes about seven bytes for two tokens.
const BYTES_PER_TWO_TOKENS: u64 = 7;

/// No tokenizer makes more tokens than bytes, so the part that varies is a bound and not a guess.
pub fn most_tokens(question: &Question) -> u64 {
    let fixed_bytes = question.system.len() + question.schema.to_string().len();
    PROVIDERS_OWN_TOKENS + usual_tokens(fixed_bytes) + question.prompt.len() as u64 + question.max_output_tokens
}

fn usual_tokens(bytes: usize) -> u64 {
    2 * bytes as u64 / BYTES_PER_TWO_TOKENS
}

/// For the turn's events after `batched_through`.
pub fn estimate(turn: &Turn, batched_through: i64, size: usize) -> Estimate {
    let fixed_bytes = prompt::system(None).len() + prompt::schema().to_string().len() + USUAL_BACKGROUND_BYTES;
    let mut estimate = Estimate::default();
    for span in batch::plan(turn, batched_through, size) {
        let bytes = fixed_bytes + log::write(turn, span, &[], size).len();
        estimate += Estimate { requests: 1, tokens: usual_tokens(bytes) + USUAL_ANSWER_TOKENS };
    }
    estimate
}
