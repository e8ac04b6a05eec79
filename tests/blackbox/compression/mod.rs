//! Compression by a model: what is sent, and what becomes of the answer.

mod answers;
mod batch;
mod choosing;
mod claude;
mod faults;
mod import;
mod keys;
mod servers;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::provider::{KEY, chat, finding, refusal, success};
use crate::harness::{Reply, Sandbox, StandIn, assert_has, assert_lacks, column};

fn one_turn(sandbox: &Sandbox) {
    sandbox.session("s").turn("Fix the cart total", "src/cart.py", "Fixed the cart total for gazelle bundles.");
}

fn titles(sandbox: &Sandbox) -> String {
    column(&sandbox.memward(&["search", "--kind", "observation", "--json"]).list("results"), "title").join("\n")
}

fn compression(sandbox: &Sandbox) -> Value {
    sandbox.status()["compression"].take()
}

fn nothing() -> Reply {
    chat(r#"{"observations": []}"#)
}

/// What the model will answer from now on.
#[derive(Clone)]
struct Answer(Arc<Mutex<Value>>);

impl Answer {
    fn set(&self, answer: Value) {
        *self.0.lock().unwrap() = answer;
    }
}

/// A provider that has nothing to record until it is given an answer.
fn answering(sandbox: &Sandbox) -> (StandIn, Answer) {
    let answer = Answer(Arc::new(Mutex::new(json!({"observations": []}))));
    let shared = answer.clone();
    (sandbox.provider(move |_| chat(&shared.0.lock().unwrap().to_string())), answer)
}

fn prompts(server: &StandIn) -> Vec<String> {
    server.received().iter().map(|request| request.json()["messages"][1]["content"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn last_prompt(server: &StandIn) -> String {
    prompts(server).pop().expect("nothing was sent")
}

#[test]
fn each_provider_is_called_as_its_vendor_documents() {
    for provider in ["anthropic", "gemini", "openrouter", "ollama", "openai-compatible"] {
        let sandbox = Sandbox::new();
        let server = StandIn::new(move |request| {
            refusal(provider, request).unwrap_or_else(|| success(provider, &finding("Totals ignored quantity")))
        });
        sandbox.use_provider(provider, &server.url());
        one_turn(&sandbox);
        sandbox.flush();
        assert_has(titles(&sandbox), "Totals ignored quantity");
        assert_eq!(server.received().len(), 1, "{provider}");
        assert_has(&server.received()[0].body, "gazelle bundles");
        assert_eq!(compression(&sandbox)["tokens_today"], 150, "{provider}");
    }
}

#[test]
fn the_models_records_supersede_the_offline_ones_whose_ids_still_resolve() {
    let sandbox = Sandbox::new();
    let _server = sandbox.provider(|_| chat(&finding("Totals ignored quantity")));
    let agent = sandbox.session("s");
    agent.prompt("Fix the cart total");
    agent.write("src/cart.py", "total = 1");
    let offline =
        sandbox.memward(&["search", "cart", "--kind", "observation", "--json"]).list("results")[0]["id"].to_string();
    agent.stop("Fixed the cart total for gazelle bundles.");
    sandbox.flush();

    let (old, new) = (&sandbox.memward(&["show", &offline, "--json"]).list("records")[0], sandbox.id_of("ignored"));
    assert_eq!(old["superseded_by"], new);
    let record = &sandbox.memward(&["show", &new.to_string(), "--json"]).list("records")[0];
    assert_eq!((&record["origin"], &record["files_modified"]), (&json!("agent"), &json!(["src/cart.py"])));
    let context = sandbox.memward(&["context"]).text();
    assert_has(&context, "The model learnt this.");
    assert_lacks(&context, &format!("#{offline} "));
}

#[test]
fn nothing_recorded_while_offline_is_sent_later() {
    let sandbox = Sandbox::new();
    one_turn(&sandbox);
    sandbox.flush();
    let server = sandbox.provider(|_| chat(&finding("Sent")));
    sandbox.flush();
    assert!(server.received().is_empty());
}

#[test]
fn secrets_and_private_text_reach_no_model_and_its_output_is_redacted() {
    let (sandbox, secret) = (Sandbox::new(), format!("AKIA{}", "QWERTYUIOP234567"));
    let leak = finding(&format!("The keys are {secret} and {KEY}"));
    let server = sandbox.provider(move |_| chat(&leak));
    sandbox.session("s").turn(
        &format!("Deploy with {secret} <private>for Zebra Ltd</private>"),
        "src/cart.py",
        "Deployed the cart service.",
    );
    sandbox.flush();
    assert_has(titles(&sandbox), "The keys are [redacted] and [redacted]");
    for text in [server.received()[0].body.clone(), sandbox.stored_text()] {
        [&secret, "Zebra", KEY].iter().for_each(|hidden| assert_lacks(&text, hidden));
    }
}

#[test]
fn web_content_is_compressed_apart_and_its_records_are_external() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|n| {
        chat(&finding(&format!("Answer {n}")).replace("\"dead_end\"", "\"origin\":\"user\",\"dead_end\""))
    });
    let agent = sandbox.session("s");
    agent.prompt("Read the docs and fix the cart");
    agent.tool("WebFetch", json!({"url": "https://example.com"}), json!({"result": "zebra from the web"}));
    agent.write("src/cart.py", "okapi = 1");
    agent.stop("Fixed the cart from the docs.");
    let records = sandbox.records();
    for (n, request) in server.received().iter().enumerate() {
        let external = request.body.contains("zebra");
        assert_ne!(external, request.body.contains("okapi = 1"));
        let record = records.iter().find(|record| record["title"] == format!("Answer {n}")).unwrap();
        assert_eq!(record["origin"], if external { "external" } else { "agent" });
    }
    assert_eq!(server.received().len(), 2);
}

#[test]
fn cost_is_linear_in_the_edits_and_not_in_the_file() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|_| chat(&finding("Counter raised")));
    let (agent, original) = (sandbox.session("s"), "a filler line of the original file\n".repeat(30_000));
    let file = sandbox.write("big.txt", &original);
    agent.prompt("Raise the counter again and again");
    for n in 0..200 {
        let edit = json!({"file_path": file, "old_string": format!("count = {n}"), "new_string": format!("count = {}", n + 1)});
        agent.tool("Edit", edit, json!({"originalFile": original}));
    }
    agent.stop("Raised the counter to 200.");
    sandbox.flush();
    let sent: String = server.received().iter().map(|request| request.body.as_str()).collect();
    assert!(sent.len() < 200 * 200, "{} bytes", sent.len());
    assert_has(&sent, "+count = 200");
    assert_lacks(&sent, "filler");
}

#[test]
fn the_language_setting_reaches_the_prompt() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|_| chat(&finding("Titre")));
    sandbox.memward(&["config", "set", "compression.language", "French"]).text();
    one_turn(&sandbox);
    sandbox.flush();
    assert_has(&server.received()[0].body, "Write in French.");
}
