//! Reads each provider's answer.

use super::refusal::{self, Quote, login_wanted};
use jiff::SignedDuration;
use memward_memory::model::fault::{Fault, Outcome, asks_for_login};
use memward_protocol::compression::{Provider, WorkerReport};
use serde_json::Value;

pub struct Response {
    pub status: u16,
    pub retry_after: Option<SignedDuration>,
    /// Anthropic's `x-should-retry`.
    pub should_retry: Option<bool>,
    pub body: String,
}

pub fn read(provider: Provider, response: &Response, quote: Quote) -> Outcome {
    let body: Value = serde_json::from_str(&response.body).unwrap_or_default();
    if response.status != 200 {
        return Outcome::unbilled(refusal::fault(provider, response.status, response, &body, quote));
    }
    // OpenRouter and Ollama report a failure that comes after the headers inside a 200.
    if !body["error"].is_null() {
        let status = body["error"]["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(502);
        return Outcome { text: Err(refusal::fault(provider, status, response, &body, quote)), tokens: None };
    }
    let Completion { text, finished, tokens } = Completion::of(provider, &body);
    let text = match text {
        Some(text) if finished => Ok(text),
        None if asks_for_login(&response.body) => Err(login_wanted(provider)),
        None if !body.is_object() => Err(Fault::Unusable {
            why: "the answer was not the provider's JSON, as if compression.base_url were wrong",
        }),
        _ => Err(Fault::Unusable { why: "the model's answer was cut off or withheld" }),
    };
    Outcome { text, tokens }
}

/// What every provider's successful answer holds, each under its own names.
struct Completion {
    text: Option<String>,
    /// The model stopped by itself, or the provider gave no reason.
    finished: bool,
    tokens: Option<u64>,
}

impl Completion {
    fn of(provider: Provider, body: &Value) -> Self {
        let is_normal = |reason: &Value, normal: &str| reason.is_null() || reason == normal;
        match provider {
            Provider::Anthropic => Self {
                text: joined_text(&body["content"], |block| block["type"] == "text"),
                finished: is_normal(&body["stop_reason"], "end_turn"),
                tokens: anthropic_tokens(body),
            },
            Provider::Gemini => Self {
                text: joined_text(&body["candidates"][0]["content"]["parts"], |part| part["thought"] != true),
                finished: is_normal(&body["candidates"][0]["finishReason"], "STOP"),
                tokens: sum(
                    &body["usageMetadata"],
                    &["promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount"],
                ),
            },
            Provider::Ollama => Self {
                text: body["message"]["content"].as_str().map(String::from),
                finished: is_normal(&body["done_reason"], "stop"),
                tokens: sum(body, &["prompt_eval_count", "eval_count"]),
            },
            _ => Self {
                text: body["choices"][0]["message"]["content"].as_str().map(String::from),
                finished: is_normal(&body["choices"][0]["finish_reason"], "stop"),
                tokens: sum(&body["usage"], &["prompt_tokens", "completion_tokens"]),
            },
        }
    }
}

fn joined_text(blocks: &Value, wanted: fn(&Value) -> bool) -> Option<String> {
    let blocks = blocks.as_array()?.iter().filter(|block| wanted(block));
    Some(blocks.filter_map(|block| block["text"].as_str()).collect())
}

fn sum(usage: &Value, fields: &[&str]) -> Option<u64> {
    fields.iter().filter_map(|field| usage[field].as_u64()).reduce(u64::saturating_add)
}

fn anthropic_tokens(body: &Value) -> Option<u64> {
    sum(&body["usage"], &["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"])
}

/// Reads what came of `claude -p --output-format json`.
pub fn read_worker_report(report: &WorkerReport, quote: Quote) -> Outcome {
    match report {
        WorkerReport::Printed(printed) => read_claude_result(printed, quote),
        WorkerReport::Complained(said) => Outcome::unbilled(claude_fault(said, &Value::Null, quote)),
        WorkerReport::TimedOut => {
            Outcome { text: Err(Fault::passing("Claude Code did not answer in time")), tokens: None }
        }
        WorkerReport::Forbidden => Outcome::unbilled(Fault::blocked(
            "the administrator's policy does not allow the address that Claude Code's settings lead to: check ANTHROPIC_BASE_URL, there and in your shell",
        )),
        WorkerReport::NotInstalled => Outcome::unbilled(Fault::blocked(
            "`claude` is not on the PATH: install it, or choose another compression.provider",
        )),
    }
}

fn read_claude_result(printed: &str, quote: Quote) -> Outcome {
    let result = match serde_json::from_str(printed).unwrap_or_default() {
        // With `verbose` set, Claude Code prints all of the session's messages.
        Value::Array(messages) => messages.into_iter().rfind(|message| message["type"] == "result").unwrap_or_default(),
        result => result,
    };
    let said = match result["result"].as_str().or(result["errors"][0].as_str()) {
        Some(said) => said,
        None if result.is_null() => printed,
        None => "",
    };
    let text = match &result["structured_output"] {
        output if output.is_object() => Ok(output.to_string()),
        _ if result["is_error"] == false => Ok(said.into()),
        _ => Err(claude_fault(said, &result, quote)),
    };
    Outcome { text, tokens: anthropic_tokens(&result) }
}

fn claude_fault(said: &str, result: &Value, quote: Quote) -> Fault {
    let says = |phrase| said.to_lowercase().contains(phrase);
    let saying = refusal::saying(quote, said);
    let remedy = "see whether `claude -p hello` works, then run `memward flush`";
    if let Some(fault) = refusal::of_content(said) {
        return fault;
    }
    match result["api_error_status"].as_u64() {
        _ if result["subtype"].as_str().is_some_and(|kind| kind.contains("max_")) => {
            Fault::Unusable { why: "the model's answer did not fit the schema" }
        }
        _ if asks_for_login(said) => {
            Fault::blocked(format!("Claude Code is not logged in, or its key is refused{saying}: {remedy}"))
        }
        _ if says("credit balance") => refusal::no_credit(Provider::Claude),
        Some(400 | 404 | 422) => Fault::Refused { why: format!("Claude Code's request was refused{saying}: {remedy}") },
        _ if says("limit") => Fault::passing(format!("Claude Code has met a usage limit{saying}")),
        _ if result.is_null() => Fault::blocked(format!("Claude Code did not run{saying}: {remedy}")),
        _ => Fault::passing(format!("Claude Code failed{saying}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    fn response(status: u16, body: &Value) -> Response {
        Response { status, retry_after: None, should_retry: None, body: body.to_string() }
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<u64>().prop_map(Value::from),
            "ECHO\\PC{0,6}|text|-?[0-9]{1,20}s".prop_map(Value::from)
        ];
        leaf.prop_recursive(4, 32, 4, |inner| {
            let key =
                "error|code|details|retryDelay|content|text|type|candidates|parts|choices|message|usage|eval_count";
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_answer_is_read_whole_unless_it_was_cut_off(text in "(?s).{0,30}", tokens: u64, whole: bool) {
            let stop = |normal| if whole { normal } else { "length" };
            for (provider, body) in [
                (Provider::Anthropic, json!({"content": [{"type": "text", "text": text}], "stop_reason": stop("end_turn"), "usage": {"output_tokens": tokens}})),
                (Provider::Gemini, json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": stop("STOP")}], "usageMetadata": {"candidatesTokenCount": tokens}})),
                (Provider::Ollama, json!({"message": {"content": text}, "done_reason": stop("stop"), "eval_count": tokens})),
                (Provider::OpenRouter, json!({"choices": [{"message": {"content": text}, "finish_reason": stop("stop")}], "usage": {"completion_tokens": tokens}})),
            ] {
                let outcome = read(provider, &response(200, &body), &|_| None);
                prop_assert_eq!((outcome.text.ok(), outcome.tokens), (whole.then(|| text.clone()), Some(tokens)));
            }
        }

        #[test]
        fn a_fault_has_no_words_of_the_provider_but_those_cleared_for_it(status in prop_oneof![Just(200), 200..600u16], body in any_json()) {
            for provider in [Provider::Anthropic, Provider::Gemini, Provider::Ollama, Provider::OpenRouter] {
                match read(provider, &response(status, &body), &|_| None).text {
                    Ok(_) => prop_assert!(status == 200 && body["error"].is_null()),
                    Err(fault) => prop_assert!(!format!("{fault:?}").to_uppercase().contains("ECHO"), "{fault:?}"),
                }
            }
        }
    }
}
