//! The agents beside Claude Code, and one memory for all of them.

mod borrowed;
mod codex_and_gemini;
mod copilot;
mod past;
mod real;
mod setup;

use serde_json::Value;

use crate::harness::Sandbox;

/// Each passage as `speaker: text`.
fn conversation(sandbox: &Sandbox) -> Vec<String> {
    let mut passages = sandbox.records_of("passage");
    passages.sort_by_key(|passage| passage["created_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    let line = |passage: &Value| {
        let speaker = passage["speaker"].as_str().or(passage["origin"].as_str()).unwrap();
        format!("{speaker}: {}", passage["narrative"].as_str().unwrap().trim())
    };
    passages.iter().map(line).collect()
}

/// The agents that records name, each once.
fn agents_on_record(sandbox: &Sandbox) -> Vec<String> {
    let mut agents =
        Vec::from_iter(sandbox.records().iter().map(|record| record["agent"].as_str().unwrap().to_string()));
    agents.sort();
    agents.dedup();
    agents
}
