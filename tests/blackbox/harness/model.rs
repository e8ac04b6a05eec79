//! A model that follows a script, in the streaming dialects of Anthropic, OpenAI's Responses and Gemini.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Received, Reply, StandIn};

pub enum Step {
    /// Ends the turn with this message.
    Say(String),
    /// Calls a tool, by the name that the agent gives it. In Codex that may be `NAMESPACE/NAME`.
    Call(&'static str, Value),
    /// Makes a remark and a call in one message.
    SayAndCall(&'static str, &'static str, Value),
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    requests: Vec<Value>,
}

pub struct Model {
    server: StandIn,
    script: Arc<Mutex<Script>>,
}

impl Model {
    /// A model that takes one step for each request, and says "done" when it has none left.
    pub fn following(steps: impl IntoIterator<Item = Step>) -> Self {
        let script = Arc::new(Mutex::new(Script { steps: steps.into_iter().collect(), ..Script::default() }));
        let shared = Arc::clone(&script);
        Self { server: StandIn::new(move |request| answer(&mut shared.lock().unwrap(), request)), script }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The bodies of the requests that belong to the conversation, in order.
    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }
}

fn answer(script: &mut Script, request: &Received) -> Reply {
    if request.path.to_lowercase().contains("count") {
        return Reply::json(json!({"input_tokens": request.body.len() / 4, "totalTokens": request.body.len() / 4}));
    }
    let dialects: [(_, Dialect); 3] =
        [("/messages", anthropic_events), ("/responses", responses_events), ("enerateContent", gemini_events)];
    let Some((_, dialect)) = dialects.iter().find(|(path, _)| request.method == "POST" && request.path.contains(path))
    else {
        return Reply::new(404, "application/json", "{}");
    };
    let body = request.json();
    // An agent also asks for titles and the like. Those requests offer no tools, and must not use up a step.
    let in_conversation = body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let step = in_conversation.then(|| {
        script.requests.push(body.clone());
        script.steps.pop_front()
    });
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let events = dialect(
        step.flatten().unwrap_or(Step::Say("done".into())).into_parts(),
        &body,
        NEXT.fetch_add(1, Ordering::Relaxed),
    );
    if request.path.contains(":generateContent") {
        return Reply::json(events[0].clone());
    }
    let frame = |event: &Value| {
        format!(
            "{}data: {event}\n\n",
            event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default()
        )
    };
    Reply::new(200, "text/event-stream", events.iter().map(frame).collect::<String>())
}

type Dialect = fn(Vec<Part>, &Value, u64) -> Vec<Value>;

/// One part of the model's message.
enum Part {
    Text(String),
    Call(&'static str, Value),
}

impl Step {
    fn into_parts(self) -> Vec<Part> {
        match self {
            Self::Say(text) => vec![Part::Text(text)],
            Self::Call(tool, input) => vec![Part::Call(tool, input)],
            Self::SayAndCall(text, tool, input) => vec![Part::Text(text.into()), Part::Call(tool, input)],
        }
    }
}

fn responses_events(parts: Vec<Part>, _: &Value, number: u64) -> Vec<Value> {
    let id = format!("resp_{number}");
    let call = format!("call_{number}");
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    for part in parts {
        let item = match part {
            Part::Text(text) => {
                let content = json!([{"type": "output_text", "text": text}]);
                json!({"type": "message", "role": "assistant", "id": format!("msg_{number}"), "content": content})
            }
            Part::Call(tool, Value::String(text)) => {
                json!({"type": "custom_tool_call", "call_id": call, "name": tool, "input": text})
            }
            Part::Call(tool, input) => {
                let (namespace, name) =
                    tool.split_once('/').map_or((None, tool), |(namespace, name)| (Some(namespace), name));
                json!({"type": "function_call", "call_id": call, "namespace": namespace, "name": name, "arguments": input.to_string()})
            }
        };
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    let usage = json!({"input_tokens": 50, "output_tokens": 5, "total_tokens": 55});
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    events
}

fn gemini_events(parts: Vec<Part>, _: &Value, _: u64) -> Vec<Value> {
    let parts = Vec::from_iter(parts.into_iter().map(|part| match part {
        Part::Text(text) => json!({"text": text}),
        Part::Call(tool, input) => json!({"functionCall": {"name": tool, "args": input}}),
    }));
    vec![json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})]
}

fn anthropic_events(parts: Vec<Part>, request: &Value, number: u64) -> Vec<Value> {
    let message = json!({
        "id": format!("msg_{number:06}"), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "stop_reason": null, "usage": {"input_tokens": 50, "output_tokens": 1},
    });
    let stop_reason = if matches!(parts.last(), Some(Part::Call(..))) { "tool_use" } else { "end_turn" };
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, part) in parts.into_iter().enumerate() {
        let (block, delta) = match part {
            Part::Text(text) => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text})),
            Part::Call(tool, input) => {
                let block = json!({"type": "tool_use", "id": format!("toolu_{number:06}"), "name": tool, "input": {}});
                (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
            }
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 5}}));
    events.push(json!({"type": "message_stop"}));
    events
}
