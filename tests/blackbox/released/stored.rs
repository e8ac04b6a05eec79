//! A home and a backup that 0.1.0 wrote open whole.

use serde_json::{Value, json};

use crate::harness::provider::{KEY, chat, finding, refusal};
use crate::harness::released::{contents, fixture, id};
use crate::harness::{Sandbox, StandIn, assert_has, assert_lacks, files_under};

/// A later release may correct these where 0.1.0 misjudged a record.
const JUDGED_FIELDS: [&str; 2] = ["origin", "exposed"];
/// A restored record gets new numbers.
const NUMBER_FIELDS: [&str; 2] = ["id", "superseded_by"];

fn released_records() -> Vec<Value> {
    contents()["records"].as_array().unwrap().clone()
}

fn released_record(role: &str) -> Value {
    released_records().into_iter().find(|record| record["id"] == id(role)).unwrap()
}

fn show(sandbox: &Sandbox, id: u64) -> Value {
    sandbox.memward(&["show", &id.to_string(), "--json"]).list("records").remove(0)
}

#[track_caller]
fn assert_same_record(now: &Value, released: &Value, ignored_fields: &[&str]) {
    // 0.1.0 gave these two the user's voice, which they do not deserve.
    let is_misjudged = released["id"] == id("mistaken_rule") || released["id"] == id("edited");
    for (field, value) in released.as_object().unwrap() {
        let may_differ =
            ignored_fields.contains(&field.as_str()) || (is_misjudged && JUDGED_FIELDS.contains(&field.as_str()));
        assert!(may_differ || now[field] == *value, "{field} has changed from\n{released}\nto\n{now}");
    }
    for flag in ["pinned", "approved"] {
        assert_eq!(now[flag] == true, released[flag] == true, "{flag} of {now}");
    }
}

#[track_caller]
fn assert_forgotten_stays_forgotten(sandbox: &Sandbox) {
    sandbox.import([contents()["forgotten"].take()]);
    assert_lacks(json!(sandbox.records()), "gazelle");
}

#[test]
fn every_record_keeps_its_id_text_pin_approval_and_successor() {
    let sandbox = Sandbox::released();
    sandbox.flush();
    for released in released_records() {
        assert_same_record(&show(&sandbox, released["id"].as_u64().unwrap()), &released, &[]);
    }
    assert_eq!(show(&sandbox, id("pinned"))["pinned"], true);
    assert_eq!(show(&sandbox, id("approved"))["approved"], true);
    assert_eq!(show(&sandbox, id("superseded"))["superseded_by"], id("successor"));
    sandbox.assert_intact();
}

#[test]
fn records_are_found_by_their_words_in_their_own_project() {
    let sandbox = Sandbox::released();
    sandbox.link_released_project();
    for (query, role) in [("whole cents", "rule"), ("half to even", "edited"), ("parcel lookups", "external")] {
        assert!(sandbox.search(query).iter().any(|result| result["id"] == id(role)), "{query}");
    }
    assert_lacks(json!(sandbox.search("okapi")), "feeds the okapi");
    assert_has(sandbox.memward(&["search", "okapi", "--project", "zoo"]).text(), "feeds the okapi");
}

#[test]
fn a_forgotten_record_does_not_return_and_its_id_is_not_used_again() {
    let sandbox = Sandbox::released();
    assert_forgotten_stays_forgotten(&sandbox);
    sandbox.memward(&["show", &id("forgotten").to_string()]).fails();
}

#[test]
fn the_waiting_spool_is_delivered() {
    let sandbox = Sandbox::released();
    assert_eq!(files_under(&sandbox.state("spool")).len(), 3);
    assert_eq!(sandbox.captured(), contents()["captured"].as_u64().unwrap() + 3);
    assert_eq!(sandbox.status()["events"]["spooled"], 0);
    assert_has(sandbox.memward(&["search", "ibex", "--project", "shop"]).text(), "ibex coupon field");
}

#[test]
fn tokens_keep_their_terms() {
    let sandbox = Sandbox::released();
    let own_tokens = ["agent", "admin"].map(|name| sandbox.token(name));
    sandbox.start_daemon();
    let tokens = contents()["tokens"].take();
    let reader = tokens["reader"].as_str().unwrap();
    let status = |token: &str, request: &str| sandbox.request(request).bearer(token).send().status;
    for token in &own_tokens {
        assert_eq!(status(token, "GET /v1/status"), 200);
    }
    assert_eq!(status(tokens["revoked"].as_str().unwrap(), "GET /v1/status"), 401);
    assert_eq!(status(reader, "GET /v1/settings"), 403);
    let found = sandbox.request("GET /v1/search?query=okapi+Postgres").bearer(reader).send().body;
    assert_has(&found, "kept in Postgres");
    assert_lacks(&found, "feeds the okapi");
}

#[test]
fn saved_settings_and_config_toml_hold() {
    let sandbox = Sandbox::released();
    let file = sandbox.read("~/.memward/config.toml");
    let settings = [
        ("context.observations", json!(17), "saved"),
        ("context.full_count", json!(3), "config.toml"),
        ("capture.exclude", json!(["~/shop/payroll"]), "config.toml"),
    ];
    for (key, value, source) in settings {
        let setting = sandbox.memward(&["config", "get", key, "--json"]).json();
        assert_eq!(setting["value"], value);
        assert_eq!(setting["source"], source);
    }
    assert_eq!(sandbox.read("~/.memward/config.toml"), file);
}

#[test]
fn the_sealed_provider_key_reaches_its_provider() {
    // The key is sealed to this port, and opens for no other.
    let provider = StandIn::on_port(28417, |request| {
        refusal("openai-compatible", request).unwrap_or_else(|| chat(&finding("Shipping ignored weight")))
    });
    let sandbox = Sandbox::released();
    sandbox.link_released_project();
    sandbox.memward(&["config", "set", "compression.provider", "openai-compatible"]).text();
    sandbox.session("new").turn("Fix the shipping cost", "src/shipping.py", "Fixed the cost of heavy parcels.");
    assert_has(json!(sandbox.records()), "Shipping ignored weight");
    assert_eq!(provider.received()[0].headers["authorization"], format!("Bearer {KEY}"));
}

#[test]
fn what_was_said_in_a_past_pause_is_not_imported() {
    let sandbox = Sandbox::released();
    let prompts = [("paused", contents()["pause_began_at"].take()), ("earlier", json!("2024-05-06T07:00:00Z"))];
    for (session, at) in prompts {
        let line = json!({
            "type": "user", "uuid": session, "sessionId": session, "cwd": sandbox.shop, "timestamp": at,
            "message": {"content": format!("Rename the {session} tapir module")},
        });
        sandbox.write(&format!("~/.claude/projects/-shop/{session}.jsonl"), line);
    }
    sandbox.memward(&["import", "transcripts"]).text();
    let records = json!(sandbox.records());
    assert_has(&records, "earlier tapir");
    assert_lacks(&records, "paused tapir");
}

#[test]
fn a_pause_that_was_going_on_still_holds() {
    let sandbox = Sandbox::released();
    // This is all that 0.1.0 wrote for one. In the fixture it would stop every other test from recording.
    sandbox.run("install").args(["-m", "600", "/dev/null"]).arg(sandbox.state("paused")).text();
    let captured = sandbox.captured();
    sandbox.session("new").prompt("Rename the tapir module");
    assert_eq!(sandbox.captured(), captured);
    assert_eq!(sandbox.status()["paused"], true);
}

#[test]
fn a_backup_is_restored_whole() {
    let sandbox = Sandbox::new();
    let passphrase = contents()["backup_passphrase"].as_str().unwrap().to_owned();
    sandbox.memward(&["import", "--own"]).arg(fixture("backup.age")).stdin(passphrase).text();

    let all = ["search", "--all-projects", "--kind", "observation,summary,prompt", "--limit", "200", "--json"];
    let listed = sandbox.memward(&all).list("results");
    let restored: Vec<_> = listed.iter().map(|result| show(&sandbox, result["id"].as_u64().unwrap())).collect();
    let twin_of = |released: &Value| {
        let twin = restored.iter().find(|record| record["uid"] == released["uid"]);
        twin.unwrap_or_else(|| panic!("this is missing: {released}"))
    };
    for released in released_records() {
        assert_same_record(twin_of(&released), &released, &NUMBER_FIELDS);
    }
    assert_eq!(twin_of(&released_record("superseded"))["superseded_by"], twin_of(&released_record("successor"))["id"]);
    assert_forgotten_stays_forgotten(&sandbox);
}
