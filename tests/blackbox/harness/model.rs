//! A model that follows a script, in the streaming dialect of Anthropic's Messages API.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Received, Reply, StandIn};

pub enum Step {
    /// Ends the turn with this message.
    Say(String),
    /// Calls a tool, by the name that the agent gives it.
    Call(&'static str, Value),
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
    if request.path.contains("/count_tokens") {
        return Reply::json(json!({"input_tokens": request.body.len() / 4}));
    }
    if request.method != "POST" || !request.path.contains("/messages") {
        return Reply::new(404, "application/json", "{}");
    }
    let body = request.json();
    // An agent also asks for titles and the like. Those requests offer no tools, and must not use up a step.
    let in_conversation = body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let step = in_conversation.then(|| {
        script.requests.push(body.clone());
        script.steps.pop_front()
    });
    let events = anthropic_events(step.flatten().unwrap_or(Step::Say("done".into())), &body);
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    Reply::new(200, "text/event-stream", events.iter().map(frame).collect::<String>())
}

fn anthropic_events(step: Step, request: &Value) -> [Value; 6] {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    let (block, delta, stop_reason) = match step {
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Call(tool, input) => {
            let block = json!({"type": "tool_use", "id": format!("toolu_{number:06}"), "name": tool, "input": {}});
            (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
        }
    };
    let message = json!({
        "id": format!("msg_{number:06}"), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "stop_reason": null, "usage": {"input_tokens": 50, "output_tokens": 1},
    });
    [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ]
}
