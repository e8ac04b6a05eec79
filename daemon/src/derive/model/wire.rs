//! Reads each provider's answer, and tells what kind of fault a refusal is.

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

pub fn read(provider: Provider, response: &Response) -> Outcome {
    let body: Value = serde_json::from_str(&response.body).unwrap_or_default();
    if response.status != 200 {
        return Outcome::unbilled(refusal(provider, response.status, response, &body));
    }
    // OpenRouter and Ollama report a failure that comes after the headers inside a 200.
    if !body["error"].is_null() {
        let status = body["error"]["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(502);
        return Outcome { text: Err(refusal(provider, status, response, &body)), tokens: None };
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

pub fn login_wanted(provider: Provider) -> Fault {
    Fault::blocked(match provider {
        Provider::Claude => "Claude Code is not logged in: run `claude`, log in, then `memward flush`".into(),
        _ => format!(
            "{provider} asks for a login, or refuses the key: run `memward secret set {provider}`, then `memward flush`"
        ),
    })
}

fn no_credit(provider: Provider) -> Fault {
    Fault::blocked(format!(
        "{provider} reports no credit, or a spending limit: see to its billing, then run `memward flush`"
    ))
}

fn refusal(provider: Provider, status: u16, response: &Response, body: &Value) -> Fault {
    let said = memward_protocol::text::head(&response.body, 8_000).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    // Gemini names the wait in the body, as a google.rpc.RetryInfo.
    let delay = body["error"]["details"]
        .as_array()
        .into_iter()
        .flatten()
        .find_map(|detail| detail["retryDelay"].as_str()?.parse().ok());
    let retry_after = response.retry_after.or(delay);
    let passing = |why: &str| Fault::Passing { why: format!("{provider} {why} (status {status})"), retry_after };
    match status {
        _ if response.should_retry == Some(true) => passing("asks for a retry"),
        300..400 => Fault::blocked(format!(
            "{provider} answers with a redirect, which is never followed: check compression.base_url"
        )),
        402 | 429 if retry_after.is_some() => passing("is limiting requests"),
        402 => no_credit(provider),
        400 | 429
            if says(&[
                "spend_limit",
                "spend limit",
                "usage limits",
                "credit balance",
                "insufficient_quota",
                "failed_precondition",
            ]) =>
        {
            no_credit(provider)
        }
        403 if says(&["moderation", "flagged"]) => Fault::Unusable { why: "the provider's moderation refused a batch" },
        401 | 403 | 407 => login_wanted(provider),
        400 if says(&["api_key_invalid", "api key not valid", "api key expired"]) => login_wanted(provider),
        404 | 405 => Fault::blocked(format!(
            "{provider} does not know the model or the address: check compression.model and compression.base_url"
        )),
        429 => passing("is limiting requests"),
        408 | 409 | 500.. if response.should_retry.is_none() => passing("is failing or overloaded"),
        _ => Fault::Unusable { why: "the provider refused the request, which may be too long for the model" },
    }
}

/// The result of `claude -p --output-format json`.
pub fn read_worker_report(report: &WorkerReport) -> Outcome {
    let printed = match report {
        WorkerReport::Printed(printed) => printed,
        WorkerReport::TimedOut => {
            return Outcome { text: Err(Fault::passing("Claude Code did not answer in time")), tokens: None };
        }
        WorkerReport::Forbidden => {
            return Outcome::unbilled(Fault::blocked(
                "the administrator's policy does not allow the address that Claude Code's variables lead to: check ANTHROPIC_BASE_URL",
            ));
        }
        WorkerReport::NotInstalled => {
            return Outcome::unbilled(Fault::blocked(
                "`claude` is not on the PATH: install it, or choose another compression.provider",
            ));
        }
    };
    let result: Value = serde_json::from_str(printed).unwrap_or_default();
    let said = result["result"].as_str().unwrap_or(printed);
    let says = |phrase| said.to_lowercase().contains(phrase);
    let text = match &result["structured_output"] {
        output if output.is_object() => Ok(output.to_string()),
        _ if result["is_error"] == false => Ok(said.into()),
        _ if asks_for_login(said) => Err(login_wanted(Provider::Claude)),
        _ if says("credit balance") => Err(no_credit(Provider::Claude)),
        _ if says("limit") => Err(Fault::passing("Claude Code has met a usage limit")),
        _ if result["subtype"].as_str().is_some_and(|kind| kind.contains("max_")) => {
            Err(Fault::Unusable { why: "the model's answer did not fit the schema" })
        }
        _ => Err(Fault::passing("Claude Code failed; see whether `claude -p hello` works")),
    };
    Outcome { text, tokens: anthropic_tokens(&result) }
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
                let outcome = read(provider, &response(200, &body));
                prop_assert_eq!((outcome.text.ok(), outcome.tokens), (whole.then(|| text.clone()), Some(tokens)));
            }
        }

        #[test]
        fn a_fault_never_quotes_a_body_of_any_shape(status in prop_oneof![Just(200), 200..600u16], body in any_json()) {
            for provider in [Provider::Anthropic, Provider::Gemini, Provider::Ollama, Provider::OpenRouter] {
                match read(provider, &response(status, &body)).text {
                    Ok(_) => prop_assert!(status == 200 && body["error"].is_null()),
                    Err(fault) => prop_assert!(!format!("{fault:?}").to_uppercase().contains("ECHO"), "{fault:?}"),
                }
            }
        }
    }
}
