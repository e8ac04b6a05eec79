//! What compression sends to a model: `cargo bench --bench cost`. Fails if a target is missed.

#[path = "../blackbox/harness/mod.rs"]
pub mod harness;

use std::process::ExitCode;

use harness::Sandbox;
use harness::provider::{chat, finding};

const MOST_REQUESTS: usize = 10;
const MOST_CHARACTERS: usize = 250_000;

fn main() -> ExitCode {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|n| chat(&finding(&format!("Finding {n}"))));
    let agent = sandbox.session("bench");
    for turn in 0..5 {
        agent.prompt(&format!("Study module {turn} and explain how it prices an order"));
        for call in 0..20 {
            let source: String = (0..)
                .flat_map(|line| format!("total_{line} = price_{turn}(order, {call}) * rate\n").into_bytes())
                .take(2_000)
                .map(char::from)
                .collect();
            agent.read(&format!("src/module{turn}/part{call}.py"), &source);
        }
        agent.stop("The module multiplies each line's price by the rate.");
    }
    sandbox.flush();
    let (requests, characters) =
        (server.received().len(), server.received().iter().map(|request| request.body.chars().count()).sum::<usize>());
    println!("100 tool calls of 2,000 characters in five turns:");
    println!(
        "{requests} requests (target: at most {MOST_REQUESTS}), {characters} characters of request bodies (target: at most {MOST_CHARACTERS})"
    );
    if (1..=MOST_REQUESTS).contains(&requests) && characters <= MOST_CHARACTERS {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
