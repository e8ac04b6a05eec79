//! Stand-ins for the model providers. Each refuses a request that its vendor documents as wrong.

use serde_json::{Value, json};

use super::{Received, Reply, Sandbox, StandIn};

pub const KEY: &str = "dummy-provider-key-okapi";

/// An answer with one observation.
pub fn finding(title: &str) -> String {
    json!({
        "observations": [{
            "type": "bugfix", "title": title, "facts": ["One fact"], "narrative": "Because of a reason.",
            "concepts": ["gotcha"], "files": ["src/cart.py"], "dead_end": false, "replaces": [],
        }],
        "summary": {"title": "", "request": "", "learned": "The model learnt this.", "completed": "", "next_steps": ""},
        "preferences": [],
    })
    .to_string()
}

impl Sandbox {
    /// Points `provider` at the stand-in, with a key.
    pub fn use_provider(&self, provider: &str, url: &str) {
        let suffix = if matches!(provider, "openrouter" | "openai-compatible") { "/v1" } else { "" };
        let model = if matches!(provider, "ollama" | "openai-compatible") { "model = 'small'" } else { "" };
        self.write(
            "~/.memward/config.toml",
            format!("[compression]\nprovider = '{provider}'\nbase_url = '{url}{suffix}'\n{model}\n"),
        );
        // The sandbox is made for the provider that the daemon starts with.
        self.stop_daemon();
        self.memward(&["secret", "set", provider]).stdin(KEY).text();
    }

    /// An OpenAI-compatible provider that gives the `n`th request, counted from 0, `reply(n)`.
    pub fn provider(&self, reply: impl Fn(usize) -> Reply + Send + Sync + 'static) -> StandIn {
        let count = std::sync::atomic::AtomicUsize::new(0);
        let server = StandIn::new(move |request| {
            refusal("openai-compatible", request)
                .unwrap_or_else(|| reply(count.fetch_add(1, std::sync::atomic::Ordering::SeqCst)))
        });
        self.use_provider("openai-compatible", &server.url());
        server
    }
}

/// The provider's 200 around `text`, billed as 150 tokens.
pub fn success(provider: &str, text: &str) -> Reply {
    Reply::json(match provider {
        "anthropic" => json!({
            "type": "message", "stop_reason": "end_turn", "usage": {"input_tokens": 100, "output_tokens": 50},
            "content": [{"type": "thinking", "thinking": "{\"observations\": []}"}, {"type": "text", "text": text}],
        }),
        "gemini" => json!({
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 30, "thoughtsTokenCount": 20},
        }),
        "ollama" => {
            json!({"message": {"content": text}, "done": true, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 50})
        }
        _ => {
            json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 50}})
        }
    })
}

pub fn chat(text: &str) -> Reply {
    success("openai-compatible", text)
}

/// What the vendor would answer to a request that breaks its rules.
pub fn refusal(provider: &str, request: &Received) -> Option<Reply> {
    let (body, header) = (request.json(), |name: &str| request.headers.get(name).cloned().unwrap_or_default());
    let bearer = header("authorization") == format!("Bearer {KEY}");
    let format = &body["response_format"];
    let (path, authorised, schema, well_formed) = match provider {
        "anthropic" => (
            "/v1/messages",
            bearer,
            &body["output_config"]["format"]["schema"],
            header("anthropic-version") == "2026-10-21"
                && body["max_tokens"].is_u64()
                && body["model"] == "claude-haiku-5-5"
                && body["messages"].as_array()?.iter().all(|message| message["role"] == "user"),
        ),
        "gemini" => (
            "/v1beta/models/gemini-flash-lite-latest:generateContent",
            header("x-goog-api-key") == KEY,
            &body["generationConfig"]["responseJsonSchema"],
            body["generationConfig"]["responseMimeType"] == "application/json"
                && body["generationConfig"]["responseSchema"].is_null(),
        ),
        "ollama" => (
            "/api/chat",
            true,
            &body["format"],
            body["stream"] == false && body["truncate"] == false && body["options"]["num_ctx"].is_u64(),
        ),
        _ => (
            "/v1/chat/completions",
            bearer,
            &format["json_schema"]["schema"],
            format["json_schema"]["strict"] == true
                && (provider != "openrouter" || body["provider"]["require_parameters"] == true),
        ),
    };
    let sampling = ["temperature", "top_p", "top_k"].iter().any(|name| !body[name].is_null());
    let status = match () {
        () if request.path != path => 404,
        () if !authorised => 401,
        () if !well_formed || sampling || schema["type"] != "object" || !is_portable(schema) => 400,
        () => return None,
    };
    Some(Reply::new(status, "application/json", json!({"error": {"message": "refused"}})))
}

/// Closed objects with every field required, and no keyword that some provider rejects.
fn is_portable(schema: &Value) -> bool {
    let known = ["type", "enum", "items", "properties", "required", "additionalProperties"];
    let properties = schema["properties"].as_object().cloned().unwrap_or_default();
    schema.as_object().is_some_and(|fields| fields.keys().all(|key| known.contains(&key.as_str())))
        && (schema["type"] != "object"
            || (schema["additionalProperties"] == false
                && schema["required"] == json!(Vec::from_iter(properties.keys()))))
        && properties.values().chain(schema.get("items")).all(is_portable)
}
