//! Tells what kind of fault a provider's refusal is, and what the user can do about it.

use super::wire::Response;
use memward_memory::model::fault::Fault;
use memward_protocol::compression::Provider;
use memward_protocol::text;
use serde_json::Value;

const QUOTED_BYTES: usize = 240;
/// A message that has this many words in a row from the request is quoting it.
const WORDS_OF_AN_ECHO: usize = 5;

const NO_CREDIT: &[&str] =
    &["spend_limit", "spend limit", "usage limits", "credit balance", "insufficient_quota", "failed_precondition"];
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "api key expired"];
const MODERATED: &[&str] = &["moderation", "flagged", "content_filter", "content management policy"];
const TOO_LONG: &[&str] = &[
    "is too long",
    "too long for",
    "string too long",
    "context length",
    "context_length",
    "context window",
    "context size",
    "too many tokens",
    "input token count",
];

/// Makes a provider's own words fit to be stored and shown, if they can be.
pub type Quote<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A fault is shown in every project and outlives `forget`, so words that repeat the request are not kept.
pub fn quotable(said: &str, prompt: &str) -> Option<String> {
    let said = text::one_line(text::head(said, 4 * QUOTED_BYTES));
    let said = text::shorten(&said, QUOTED_BYTES);
    let words = |text: &str| {
        let text = text.replace("\\n", " ");
        Vec::from_iter(text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from))
    };
    let asked = words(prompt).join(" ");
    let echoes = words(&said).windows(WORDS_OF_AN_ECHO).any(|run| asked.contains(&run.join(" ")));
    (!said.is_empty() && !echoes).then(|| said.into())
}

/// What follows a fault's name where the provider gave a reason.
pub fn saying(quote: Quote, said: &str) -> String {
    quote(said).map(|said| format!(", saying \"{said}\"")).unwrap_or_default()
}

/// The fault, if `said` blames what the batch holds rather than the settings.
pub fn of_content(said: &str) -> Option<Fault> {
    if mentions(said, TOO_LONG) {
        return Some(Fault::Unusable { why: "a batch was too long for the model" });
    }
    mentions(said, MODERATED).then_some(Fault::Unusable { why: "the provider's moderation refused a batch" })
}

fn mentions(said: &str, phrases: &[&str]) -> bool {
    let said = text::head(said, 8_000).to_lowercase();
    phrases.iter().any(|phrase| said.contains(phrase))
}

pub fn login_wanted(provider: Provider) -> Fault {
    Fault::blocked(match provider {
        Provider::Claude => "Claude Code is not logged in: run `claude`, log in, then `memward flush`".into(),
        _ => format!(
            "{provider} asks for a login, or refuses the key: run `memward secret set {provider}`, then `memward flush`"
        ),
    })
}

pub fn no_credit(provider: Provider) -> Fault {
    Fault::blocked(format!(
        "{provider} reports no credit, or a spending limit: see to its billing, then run `memward flush`"
    ))
}

pub fn fault(provider: Provider, status: u16, response: &Response, body: &Value, quote: Quote) -> Fault {
    let says = |phrases| mentions(&response.body, phrases);
    // Gemini names the wait in the body, as a google.rpc.RetryInfo.
    let details = body["error"]["details"].as_array();
    let delay = details.into_iter().flatten().find_map(|detail| detail["retryDelay"].as_str()?.parse().ok());
    let retry_after = response.retry_after.or(delay);
    let passing = |why: &str| Fault::Passing { why: format!("{provider} {why} (status {status})"), retry_after };
    let message = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]];
    let saying = || saying(quote, message.iter().find_map(|message| message.as_str()).unwrap_or_default());
    match status {
        _ if response.should_retry == Some(true) => passing("asks for a retry"),
        300..400 => Fault::blocked(format!(
            "{provider} answers with a redirect, which is never followed: check compression.base_url"
        )),
        402 | 429 if retry_after.is_some() => passing("is limiting requests"),
        402 => no_credit(provider),
        400 | 429 if says(NO_CREDIT) => no_credit(provider),
        403 if says(MODERATED) => Fault::Unusable { why: "the provider's moderation refused a batch" },
        401 | 403 | 407 => login_wanted(provider),
        400 if says(BAD_KEY) => login_wanted(provider),
        404 if provider == Provider::OpenRouter && says(&["data policy"]) => Fault::blocked(
            "openrouter has no host for this model that fits the data policy, and memward asks for one that collects no data: choose another compression.model, or see your account's privacy settings",
        ),
        404 | 405 => Fault::blocked(format!(
            "{provider} does not know the model or the address{}: check compression.model and compression.base_url",
            saying()
        )),
        413 => Fault::Unusable { why: "a batch was too long for the model" },
        429 => passing("is limiting requests"),
        408 | 409 | 500.. if response.should_retry.is_none() => passing("is failing or overloaded"),
        _ => of_content(&response.body).unwrap_or_else(|| Fault::Refused {
            why: format!(
                "{provider} refuses the request (status {status}){}: check compression.model and compression.base_url, then run `memward flush`",
                saying()
            ),
        }),
    }
}
