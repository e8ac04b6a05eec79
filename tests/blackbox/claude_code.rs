//! The whole job, with the real Claude Code and a scripted model.

use serde_json::{Value, json};

use crate::harness::{Model, Sandbox, Step, assert_has, assert_lacks};

/// The tool results that a request reports to the model.
fn tool_results(request: &Value) -> Value {
    let blocks = request["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_array());
    blocks.flatten().filter(|block| block["type"] == "tool_result").cloned().collect()
}

#[test]
fn real_claude_code_is_told_in_one_session_what_it_learnt_in_the_last() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    let cart = sandbox.write("src/cart.py", "def total(items):\n    return sum(i.price for i in items)\n");
    sandbox.memward(&["setup", "--yes"]).text();

    let monday = Model::following([
        Step::Call("Read", json!({"file_path": cart})),
        Step::Call("Edit", json!({"file_path": cart, "old_string": "i.price", "new_string": "i.price * i.qty"})),
        Step::Say("Fixed the cart total, which ignored the quantity of okapi bundles.".into()),
    ]);
    let request = "Fix the cart total. <private>The customer is Gazelle Ltd.</private>";
    claude.run(&monday, &["-p", request, "--permission-mode", "acceptEdits"]).text();
    assert_has(sandbox.read("src/cart.py"), "i.qty");
    assert_lacks(&monday.requests()[0], "okapi");

    // No permission is given here: setup has to have allowed the search.
    let tuesday = Model::following([Step::Call("mcp__memward__search", json!({"query": "bundles"}))]);
    claude.run(&tuesday, &["-p", "What did we do yesterday?", "--permission-mode", "default"]).text();
    let requests = tuesday.requests();
    assert_has(&requests[0]["messages"], "quantity of okapi bundles");
    assert_lacks(&requests[0], "Gazelle");
    let found = tool_results(&requests[1]);
    assert_has(&found, "cart total");
    assert_ne!(found[0]["is_error"], true, "{found}");

    let observations = sandbox.records_of("observation");
    assert_eq!(observations.len(), 1, "{observations:#?}");
    assert_eq!(observations[0]["files_modified"], json!(["src/cart.py"]));
}

#[test]
fn real_claude_codes_remark_between_two_calls_reaches_the_next_session() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    let client = sandbox.write("client.py", "RETRIES = 3\n");
    sandbox.memward(&["setup", "--yes"]).text();

    let remark = "Found it: the okapi client retries on its own, so the gateway bans us after nine attempts. \
                  <private>The account is Gazelle Ltd.</private>";
    let monday = Model::following([
        Step::Call("Read", json!({"file_path": client})),
        Step::SayAndCall(remark, "Edit", json!({"file_path": client, "old_string": "3", "new_string": "0"})),
        Step::Say("Done, and the tests pass.".into()),
    ]);
    claude.run(&monday, &["-p", "Look into the errors", "--permission-mode", "acceptEdits"]).text();
    assert_eq!(sandbox.memward(&["import", "transcripts", "--json"]).json()["added"], 0);

    let tuesday = Model::following([]);
    claude.run(&tuesday, &["-p", "Why does the gateway ban the okapi client when it retries?"]).text();
    assert_has(&tuesday.requests()[0]["messages"], "after nine attempts");
    assert_lacks(sandbox.stored_text(), "Gazelle");
}
