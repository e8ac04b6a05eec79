//! A hidden record is kept, and reaches no agent unasked, in any of the places that hold its words.

use serde_json::{Value, json};

use crate::harness::provider::{chat, finding};
use crate::harness::{Sandbox, assert_has, assert_lacks, column};

const JUNK: &str = "The okapi ledger is now rounded once, on the invoice total, because line rounding drifted.";
const QUESTION: &str = "Why is the okapi ledger rounded on the invoice total?";

fn with_junk() -> (Sandbox, u64) {
    let sandbox = Sandbox::new();
    sandbox.import_background();
    let session = sandbox.session("s");
    session.turn("Fix the tax", "tax.py", JUNK);
    session.turn("Fix the cart", "cart.py", "The gazelle cart now keeps its coupon, because the session stores it.");
    sandbox.flush();
    let id = sandbox.id_of("okapi");
    (sandbox, id)
}

fn hidden(sandbox: &Sandbox, query: &str) -> Vec<Value> {
    sandbox.memward(&["search", query, "--hidden", "--json"]).list("results")
}

#[track_caller]
fn assert_out_of_sight(sandbox: &Sandbox) {
    let given = sandbox.given_for(QUESTION);
    assert_lacks(&given, "okapi");
    assert_has(&given, "gazelle");
    assert_eq!(sandbox.search("okapi"), [Value::Null; 0]);
    let neighbour = sandbox.id_of("gazelle coupon").to_string();
    assert_lacks(sandbox.memward(&["show", &neighbour]).text(), "okapi");
    assert_lacks(sandbox.memward(&["timeline", &neighbour]).text(), "okapi");
    assert_eq!(column(&hidden(sandbox, "okapi"), "title"), [JUNK.trim_end_matches('.')]);
}

#[test]
fn a_hidden_record_leaves_the_context_the_summary_and_search_until_it_is_unhidden() {
    let (sandbox, id) = with_junk();
    assert_has(sandbox.memward(&["context", "--prompt", QUESTION]).text(), "okapi");
    let before = sandbox.given_for(QUESTION);
    assert_has(sandbox.memward(&["hide", &id.to_string(), "9999"]).fails(), "nothing was changed: #9999");
    assert_eq!(sandbox.given_for(QUESTION), before);

    sandbox.memward(&["hide", &id.to_string()]).text();
    assert_out_of_sight(&sandbox);
    assert_has(sandbox.memward(&["show", &id.to_string()]).text(), "; hidden)");
    sandbox.memward(&["unhide", &id.to_string()]).text();
    assert_eq!(sandbox.given_for(QUESTION), before);
    assert_eq!(hidden(&sandbox, "okapi").len(), 0);
}

#[test]
fn it_stays_hidden_when_its_turn_is_drawn_again_and_after_a_restore() {
    let (sandbox, id) = with_junk();
    sandbox.amend(id, json!({"hidden": true}));
    sandbox.memward(&["daemon", "stop"]).text();
    sandbox.database().execute("UPDATE turns SET pending = 0", []).unwrap();
    sandbox.flush();
    assert_out_of_sight(&sandbox);

    let restored = Sandbox::new();
    restored.restore(&sandbox.back_up());
    restored.memward(&["project", "link", "shop"]).text();
    assert_out_of_sight(&restored);
    restored.amend(hidden(&restored, "okapi")[0]["id"].as_u64().unwrap(), json!({"hidden": false}));
    assert_has(restored.memward(&["search", "okapi", "--kind", "passage"]).text(), "okapi");
}

#[test]
fn a_hidden_rule_goes_with_the_words_that_set_it_and_leaves_the_turns_work() {
    let sandbox = Sandbox::new();
    sandbox.import_background();
    sandbox.session("s").turn("Fix the tax. From now on, always greet me in Latin.", "tax.py", JUNK);
    sandbox.flush();
    let rule = sandbox.memward(&["rules", "--json"]).list("results")[0]["id"].as_u64().unwrap();
    sandbox.amend(rule, json!({"hidden": true}));
    assert_eq!(sandbox.rules(), [""; 0]);
    assert_has(sandbox.memward(&["context", "--prompt", QUESTION]).text(), "okapi");
    for prompt in [QUESTION, "Do you always greet me in Latin when you fix the tax?"] {
        assert_lacks(sandbox.given_for(prompt), "Latin");
    }
    assert_lacks(sandbox.memward(&["context", "--subagent"]).text(), "Latin");
    sandbox.amend(rule, json!({"hidden": false}));
    assert_eq!(sandbox.rules(), ["From now on, always greet me in Latin"]);
}

#[test]
fn hiding_a_models_record_hides_the_conversation_that_it_stands_in_for() {
    let sandbox = Sandbox::new();
    sandbox.import_background();
    let _server = sandbox.provider(|_| chat(&finding("The okapi ledger drifted")));
    sandbox.session("s").turn("Fix the tax", "tax.py", JUNK);
    sandbox.flush();
    let id = sandbox.memward(&["search", "--kind", "observation", "--json"]).list("results");
    let id = id.iter().find(|hit| hit["title"] == "The okapi ledger drifted").unwrap()["id"].as_u64().unwrap();
    sandbox.amend(id, json!({"hidden": true}));
    assert_lacks(sandbox.given_for(QUESTION), "okapi");
    assert_eq!(sandbox.search("okapi"), [Value::Null; 0]);
}

#[test]
fn pinning_unhides_and_a_hidden_pin_is_not_given() {
    let (sandbox, id) = with_junk();
    sandbox.amend(id, json!({"hidden": true}));
    assert_eq!(sandbox.amend(id, json!({"pinned": true}))["hidden"], Value::Null);
    assert_has(sandbox.memward(&["context"]).text(), "okapi");
    sandbox.amend(id, json!({"hidden": true}));
    assert_out_of_sight(&sandbox);
}

#[test]
fn forgetting_a_hidden_or_corrected_record_alone_brings_none_of_its_words_back_to_the_summary() {
    for change in [json!({"hidden": true}), json!({"text": "The quagga ledger is rounded on each line."})] {
        let (sandbox, id) = with_junk();
        sandbox.amend(id, change);
        sandbox.memward(&["forget", &id.to_string(), "--only", "--yes"]).text();
        assert_lacks(sandbox.memward(&["context"]).text(), "ledger");
        sandbox.session("s").turn(
            "Fix the menu",
            "menu.py",
            "The menu now closes on Escape, because it has a handler.",
        );
        let context = sandbox.memward(&["context"]).text();
        assert_has(&context, "Escape");
        assert_lacks(context, "ledger");
    }
}
