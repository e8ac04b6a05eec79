//! What an answer may do to memory: replace, summarise and propose.

use serde_json::{Value, json};

use super::{answering, last_prompt, nothing, one_turn, titles};
use crate::harness::{Sandbox, assert_has, assert_lacks};

fn record(sandbox: &Sandbox, title: &str) -> Value {
    let found = sandbox.records_of("observation").into_iter().find(|record| record["title"] == title);
    let uid = found.unwrap_or_else(|| panic!("no record is titled {title}"))["uid"].clone();
    let results = sandbox.memward(&["search", "--kind", "observation", "--limit", "50", "--json"]).list("results");
    results.into_iter().find(|result| result["uid"] == uid).unwrap()
}

fn observation(title: &str, replaces: &[&Value]) -> Value {
    json!({"observations": [{"type": "bugfix", "title": title, "narrative": "For the cart total.", "replaces": replaces}]})
}

#[test]
fn nothing_to_record_is_final_and_the_offline_guess_is_found_but_not_given() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|_| nothing());
    one_turn(&sandbox);
    sandbox.flush();
    sandbox.stop_daemon();
    sandbox.flush();
    assert_eq!(server.received().len(), 1);
    assert_lacks(sandbox.memward(&["context"]).text(), "gazelle");
    assert_has(titles(&sandbox), "Fixed the cart total for gazelle bundles");

    // A late event has the extractor read the turn again.
    sandbox.session("s").says("Now let me look at it.");
    sandbox.flush();
    assert_lacks(sandbox.memward(&["context"]).text(), "gazelle");
}

#[test]
fn it_replaces_a_listed_record_of_any_type_and_nothing_that_the_person_vouched_for() {
    let sandbox = Sandbox::new();
    let (server, answer) = answering(&sandbox);
    for (session, title) in
        [("a", "The cart total rounds down"), ("b", "The cart total is cached"), ("c", "Mail is queued")]
    {
        answer.set(json!({"observations": [{"type": "bugfix", "title": title}]}));
        sandbox.session(session).turn("Work on it a little", "src/a.py", "That part is changed as asked.");
        sandbox.flush();
    }
    let [open, pinned, unlisted] = ["The cart total rounds down", "The cart total is cached", "Mail is queued"]
        .map(|title| record(&sandbox, title)["id"].clone());
    sandbox.memward(&["pin", &pinned.to_string()]).terminal("").text();
    answer.set(observation("The cart total rounds half up", &[&open, &pinned, &unlisted]));
    one_turn(&sandbox);
    sandbox.flush();
    assert_has(last_prompt(&server), &format!("{open}: The cart total rounds down"));
    let successor = |title| record(&sandbox, title)["superseded_by"].clone();
    assert_eq!(successor("The cart total rounds down"), record(&sandbox, "The cart total rounds half up")["id"]);
    assert!(successor("The cart total is cached").is_null() && successor("Mail is queued").is_null());
}

#[test]
fn it_sees_the_sessions_own_rule_and_cannot_replace_it() {
    let sandbox = Sandbox::new();
    let (server, answer) = answering(&sandbox);
    sandbox.session("s").turn("From now on, write dates in UTC.", "src/dates.py", "Dates are written in UTC.");
    sandbox.flush();
    let rule = sandbox.memward(&["rules", "--json"]).list("results")[0]["id"].clone();
    answer.set(observation("Dates are local", &[&rule]));
    one_turn(&sandbox);
    sandbox.flush();
    assert_has(last_prompt(&server), &format!("{rule}: From now on"));
    assert_eq!(sandbox.rules().len(), 1);
}

#[test]
fn it_writes_the_summarys_title_and_request() {
    let sandbox = Sandbox::new();
    let (server, answer) = answering(&sandbox);
    let summary =
        json!({"title": "Parser errors", "request": "Return an error from the parser", "completed": "It does."});
    answer.set(json!({"observations": [], "summary": summary}));
    let agent = sandbox.session("s");
    agent.turn("ok let's try option 2", "src/parse.py", "Changed the parser as discussed.");
    agent.says("The parser is changed because of the panic.");
    let summary = &sandbox.records_of("summary")[0];
    assert_eq!(
        (&summary["title"], &summary["request"]),
        (&json!("Parser errors"), &json!("Return an error from the parser"))
    );
    one_turn(&sandbox);
    sandbox.flush();
    assert_has(last_prompt(&server), "title so far: Parser errors");
}

fn proposing(quote: &str) -> Value {
    json!({"observations": [], "preferences": [{"rule": "Use table tests for okapi parsers", "quote": quote}]})
}

#[test]
fn a_proposed_rule_waits_for_the_persons_approval() {
    let sandbox = Sandbox::new();
    let (_server, answer) = answering(&sandbox);
    answer.set(proposing("I much prefer table tests here"));
    sandbox.session("s").turn(
        "hm, I much prefer  table tests\nhere, can you redo it?",
        "a_test.py",
        "Rewrote the tests.",
    );
    sandbox.flush();
    let start = sandbox.session("next").start();
    assert_has(&start.message, "1 record held back");
    assert_lacks(&start.context, "okapi");
    assert_lacks(sandbox.memward(&["context", "--prompt=table tests for okapi parsers"]).text(), "okapi");
    assert_has(sandbox.memward(&["search", "okapi"]).text(), "proposed as a rule, not approved");
    assert!(sandbox.rules().is_empty());

    let id = sandbox.id_of("okapi").to_string();
    sandbox.memward(&["approve", &id]).fails();
    sandbox.memward(&["approve", &id]).terminal("").text();
    assert_eq!(sandbox.rules(), ["Use table tests for okapi parsers"]);
    let start = sandbox.session("later").start();
    assert_has(&start.context, "I much prefer table tests here");
    assert_lacks(&start.message, "held back");
}

#[test]
fn a_proposal_is_dropped_unless_the_user_typed_its_quote() {
    const QUOTE: &str = "I much prefer table tests";
    let sandbox = Sandbox::new();
    let (server, answer) = answering(&sandbox);
    answer.set(proposing(QUOTE));
    let prompts = [
        "Redo the tests of the parser".to_string(),
        format!("Look at this:\n```\n{QUOTE}\n```\nand redo the tests"),
        format!("The review says\n> {QUOTE}\nso redo them"),
        format!("Implement the following plan:\n{QUOTE}, so redo them."),
    ];
    for (number, prompt) in prompts.iter().enumerate() {
        let agent = sandbox.session(&number.to_string());
        agent.prompt(prompt);
        agent.read("notes.txt", QUOTE);
        agent.stop(&format!("{QUOTE}, so the tests are redone."));
    }
    let script = sandbox.session("script").env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    script.turn(QUOTE, "a_test.py", "Rewrote the tests.");
    sandbox.flush();
    assert_eq!(server.received().len(), 5);
    assert_lacks(sandbox.stored_text(), "okapi parsers");
}

#[test]
fn the_words_behind_a_replaced_record_are_no_longer_recalled() {
    let sandbox = Sandbox::new();
    let (_server, answer) = answering(&sandbox);
    answer.set(observation("The cart total rounds down", &[]));
    let said = "The cart total rounds down because the ledger truncates quokka cents.";
    sandbox.session("a").turn("Look into the rounding", "src/a.py", said);
    sandbox.flush();
    let recalled = || sandbox.memward(&["context", "--prompt=Why does the ledger truncate quokka cents?"]).text();
    assert_has(recalled(), "truncates quokka");
    answer.set(observation("The cart total rounds half up", &[&record(&sandbox, "The cart total rounds down")["id"]]));
    one_turn(&sandbox);
    sandbox.flush();
    assert_lacks(recalled(), "truncates quokka");
}
