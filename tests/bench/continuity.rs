//! Whether what was learnt comes back: `cargo bench --bench continuity`. Weeks of invented work are replayed through
//! the hooks with no model, and each later question is asked in a new session.

#[path = "../blackbox/harness/mod.rs"]
pub mod harness;

use serde_json::{Value, json};

use harness::{Sandbox, Session};

/// `tiles` is held out: choose no rule or constant by looking at it.
const SETS: [(&str, &str); 5] = [
    ("ledger", include_str!("sets/ledger.json")),
    ("trail", include_str!("sets/trail.json")),
    ("kiln", include_str!("sets/kiln.json")),
    ("clinic", include_str!("sets/clinic.json")),
    ("tiles", include_str!("sets/tiles.json")),
];

fn main() {
    println!("set      by search  unprompted  prompt alone  noise  bytes");
    for (name, set) in SETS {
        let [searched, unprompted, prompted, noise, bytes] = score(&serde_json::from_str(set).unwrap());
        println!("{name:<8}{searched:>10.3}{unprompted:>12.3}{prompted:>14.3}{noise:>7.3}{bytes:>7.0}");
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn score(set: &Value) -> [f64; 5] {
    let sandbox = Sandbox::new();
    for session in items(&set["sessions"]) {
        let agent = sandbox.session(text(&session["id"]));
        agent.start();
        for turn in items(&session["turns"]) {
            agent.prompt(text(&turn["prompt"]));
            items(&turn["tools"]).iter().for_each(|call| replay(&sandbox, &agent, call));
            turn["final"].as_str().map(|message| agent.stop(message));
        }
    }
    sandbox.flush();

    let ask =
        |id: String, prompt: &str| (sandbox.session(&id).start().context, sandbox.session(&id).prompt(prompt).context);
    let (mut totals, questions, unrelated) = ([0.0; 5], items(&set["questions"]), items(&set["unrelated"]));
    for (n, question) in questions.iter().enumerate() {
        let prompt = text(&question["prompt"]);
        let answers = |given: &str| {
            f64::from(
                items(&question["expect"])
                    .iter()
                    .all(|wanted| given.to_lowercase().contains(&text(wanted).to_lowercase())),
            )
        };
        let best = sandbox.memward(&["search", "--limit", "3", "--json", "--", prompt]).list("results");
        let found: String = best.iter().map(|hit| sandbox.memward(&["show", &hit["id"].to_string()]).text()).collect();
        let (start, recalled) = ask(format!("question{n}"), prompt);
        let (both, alone) = (start + &recalled, sandbox.memward(&["context", "--prompt", prompt]).text());
        for (total, figure) in
            totals.iter_mut().zip([answers(&found), answers(&both), answers(&alone), 0.0, both.len() as f64])
        {
            *total += figure / questions.len() as f64;
        }
    }
    let noisy =
        unrelated.iter().enumerate().filter(|(n, prompt)| !ask(format!("unrelated{n}"), text(prompt)).1.is_empty());
    totals[3] = noisy.count() as f64 / unrelated.len() as f64;
    totals
}

fn replay(sandbox: &Sandbox, agent: &Session, call: &Value) {
    let field = |name| text(&call[name]);
    match field("tool") {
        "Bash" if call["ok"] == true => agent.shell(field("command"), field("output")),
        "Bash" => agent.shell_fails(field("command"), field("output")),
        "Grep" => agent.tool("Grep", json!({"pattern": call["pattern"]}), json!({"content": call["output"]})),
        "Read" => agent.read(field("path"), field("content")),
        "Write" => agent.write(field("path"), field("content")),
        _ => {
            let file = sandbox.write(field("path"), field("new"));
            agent.tool(
                "Edit",
                json!({"file_path": file, "old_string": call["old"], "new_string": call["new"]}),
                json!({}),
            )
        }
    };
}
