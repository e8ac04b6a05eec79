//! What 0.1.0 guessed is judged again, and what it dropped can still be added from a transcript.

use serde_json::{Value, json};

use crate::harness::released::{contents, fixture, id};
use crate::harness::{Sandbox, assert_has, assert_lacks};

const STILL_IN_FORCE: [&str; 3] =
    ["Releases are cut on Tuesdays", "Discounts round half to even", "From now on, keep every price in whole cents"];

fn released(number: u64) -> Value {
    contents()["records"].as_array().unwrap().iter().find(|record| record["id"] == number).unwrap().clone()
}

fn rules_of_the_shop(sandbox: &Sandbox) -> Vec<Value> {
    let rules = sandbox.memward(&["rules", "--project", "shop", "--json"]).list("results");
    rules.iter().map(|rule| rule["title"].clone()).collect()
}

#[test]
fn a_guessed_rule_is_judged_again_in_a_home_and_in_a_backup() {
    let home = Sandbox::released();
    home.flush();
    assert_eq!(rules_of_the_shop(&home), STILL_IN_FORCE);
    let mistaken = id("mistaken_rule").to_string();
    home.memward(&["edit", &mistaken, "--current"]).terminal("").text();
    home.stop_daemon();
    home.flush();
    assert_eq!(rules_of_the_shop(&home).len(), 4, "the user's own choice stands");

    let restored = Sandbox::new();
    let passphrase = contents()["backup_passphrase"].as_str().unwrap().to_owned() + "\n";
    restored.memward(&["import", "--own"]).arg(fixture("backup.age")).stdin(passphrase).text();
    assert_eq!(rules_of_the_shop(&restored), STILL_IN_FORCE);
}

#[test]
fn a_transcript_adds_the_conversation_to_a_released_session_and_doubles_nothing() {
    let sandbox = Sandbox::released();
    sandbox.link_released_project();
    let before = sandbox.records();
    let event = |id: &str, at: &str, action: Value| {
        let mut event = sandbox.event("totals", id, action);
        event["at"] = format!("2025-01-25T21:08:47.{at}Z").into();
        event
    };
    let said = |text: &str| json!({"kind": "said", "speaker": "agent", "text": text});
    let closing =
        released(3)["narrative"].as_str().unwrap().lines().find(|line| line.starts_with("Fixed")).unwrap().to_owned();
    let events = [
        event("1", "300", json!({"kind": "prompt", "text": released(1)["narrative"]})),
        event("2", "350", said("Bundles count as one line, whatever they hold.")),
        event("3", "420", json!({"kind": "turn_end", "message": closing})),
        event("4", "450", said("The pelican account was named while capture was paused.")),
    ];
    let import = || sandbox.admin("POST /v1/events").body(json!({"events": events, "past": {}})).send().json();
    assert_eq!(import()["stored"], 3);
    assert_eq!(import()["stored"], 0);

    assert_has(json!(sandbox.search("bundles")), "count as one line");
    assert_lacks(json!(sandbox.records()), "pelican");
    let lasting = |records: Vec<Value>| {
        Vec::from_iter(
            records.into_iter().filter(|record| record["kind"] == "observation" || record["kind"] == "prompt"),
        )
    };
    assert_eq!(lasting(sandbox.records()), lasting(before));
}
