//! Each provider's request. It has no sampling parameters and no prefill, since several providers reject them.

use super::wire::Response;
use memward_config::{Compression, provider::default_model};
use memward_protocol::compression::{Provider, Question};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

/// Ollama's default is 4,000 tokens on most machines, and it cuts longer input without a word.
const OLLAMA_CONTEXT: u64 = 32_768;

pub struct Request {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// Where the servers that call themselves compatible with OpenAI differ. Their addresses do not tell, since a gateway
/// may stand before any of them, so it is learnt from their refusals.
#[derive(Clone, Copy, PartialEq)]
pub struct Dialect {
    /// Newer models at OpenAI and Azure take only `max_completion_tokens`, and many other servers only `max_tokens`.
    has_newer_limit: bool,
    /// DeepSeek takes `json_object` and no schema.
    takes_schema: bool,
}

impl Dialect {
    pub fn of(settings: &Compression) -> Self {
        let is_openai = settings.url().is_some_and(|url| url.starts_with("https://api.openai.com/"));
        Self { has_newer_limit: is_openai, takes_schema: true }
    }

    /// Returns whether the response refused something that can be asked another way. That happens once for each.
    pub fn learn_from(&mut self, provider: Provider, response: &Response) -> bool {
        if provider != Provider::OpenAiCompatible || !matches!(response.status, 400 | 422) {
            return false;
        }
        let before = *self;
        self.has_newer_limit |= response.body.contains("max_completion_tokens");
        self.takes_schema &= !["response_format", "json_schema"].iter().any(|name| response.body.contains(name));
        *self != before
    }
}

pub fn build(settings: &Compression, dialect: Dialect, key: Option<&str>, question: &Question) -> Request {
    let provider = settings.provider;
    let base_url = settings.url().unwrap_or_default();
    let mut request = match provider {
        Provider::Anthropic => anthropic_request(base_url, question),
        Provider::Gemini => gemini_request(base_url, question),
        Provider::Ollama => ollama_request(base_url, question),
        _ => chat_completion_request(provider, base_url, dialect, question),
    };
    if let Some(key) = key {
        request.headers.push(match provider {
            Provider::Gemini => ("x-goog-api-key", key.to_string()),
            _ => ("authorization", format!("Bearer {key}")),
        });
    }
    request
}

/// People write a base address both with its version and without.
fn endpoint(base_url: &str, version: &str, path: &str) -> String {
    let base = base_url.trim_end_matches('/');
    format!("{}{version}/{path}", base.strip_suffix(version).unwrap_or(base))
}

fn chat_messages(question: &Question) -> Value {
    json!([{"role": "system", "content": question.system}, {"role": "user", "content": question.prompt}])
}

fn anthropic_request(base_url: &str, question: &Question) -> Request {
    let mut output = json!({"format": {"type": "json_schema", "schema": question.schema}});
    // Older models refuse the parameter, so it goes only to the one that is known to take it.
    if Some(question.model.as_str()) == default_model(Provider::Anthropic) {
        output["effort"] = "low".into();
    }
    let body = json!({
        "model": question.model,
        "max_tokens": question.max_output_tokens,
        "system": question.system,
        "messages": [{"role": "user", "content": question.prompt}],
        "output_config": output,
    });
    let headers = vec![("anthropic-version", "2026-10-21".into())];
    Request { url: endpoint(base_url, "/v1", "messages"), headers, body }
}

fn gemini_request(base_url: &str, question: &Question) -> Request {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let body = json!({
        "systemInstruction": {"parts": [{"text": question.system}]},
        "contents": [{"role": "user", "parts": [{"text": question.prompt}]}],
        "generationConfig": {
            "maxOutputTokens": question.max_output_tokens,
            "responseMimeType": "application/json",
            "responseJsonSchema": question.schema,
        },
    });
    let model = utf8_percent_encode(question.model.trim_start_matches("models/"), ESCAPED);
    let url = endpoint(base_url, "/v1beta", &format!("models/{model}:generateContent"));
    Request { url, headers: Vec::new(), body }
}

fn ollama_request(base_url: &str, question: &Question) -> Request {
    let body = json!({
        "model": question.model,
        "messages": chat_messages(question),
        "stream": false,
        // Thinking is on unless it is turned off, and would spend the answer's tokens.
        "think": false,
        "format": question.schema,
        "truncate": false,
        "shift": false,
        "options": {"num_ctx": OLLAMA_CONTEXT, "num_predict": question.max_output_tokens},
    });
    Request { url: endpoint(base_url, "/api", "chat"), headers: Vec::new(), body }
}

fn chat_completion_request(provider: Provider, base_url: &str, dialect: Dialect, question: &Question) -> Request {
    let schema = json!({"name": "memory", "strict": true, "schema": question.schema});
    let format = if dialect.takes_schema {
        json!({"type": "json_schema", "json_schema": schema})
    } else {
        json!({"type": "json_object"})
    };
    let mut body = json!({"model": question.model, "messages": chat_messages(question), "response_format": format});
    let limit_field = if dialect.has_newer_limit { "max_completion_tokens" } else { "max_tokens" };
    body[limit_field] = question.max_output_tokens.into();
    if provider == Provider::OpenRouter {
        body["provider"] = json!({"require_parameters": true, "data_collection": "deny"});
    }
    Request { url: endpoint(base_url, "", "chat/completions"), headers: Vec::new(), body }
}
