//! Forgetting takes what it listed, all of it, and nothing else.

use std::io::Write;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use super::{MARKER, pages_hold, with_a_marked_turn};
use crate::harness::{Sandbox, assert_has, assert_lacks, column, eventually};

fn titles(list: &Value) -> Vec<&str> {
    column(list.as_array().unwrap(), "title")
}

#[test]
fn work_that_arrives_after_the_listing_stays_and_a_listing_is_good_once() {
    let sandbox = with_a_marked_turn();
    let mut request = json!({"matching": {"since": "2020-01-01"}});
    let listed = sandbox.admin("POST /v1/forget").body(&request).send().json();
    sandbox.session("later").turn("Add the export", "c.py", "Added the gazelle export command.");
    request["confirmed"] = json!(true);
    request["listing"] = listed["listing"].clone();
    assert_eq!(sandbox.admin("POST /v1/forget").body(&request).send().json()["records"], listed["records"]);
    assert_eq!(sandbox.admin("POST /v1/forget").body(&request).send().status, 409);
    assert!(sandbox.search("okapi").is_empty());
    assert!(!sandbox.search("gazelle").is_empty());
}

#[test]
fn a_token_held_to_a_project_cannot_confirm_the_listing_of_another() {
    let sandbox = with_a_marked_turn();
    sandbox.import([json!({"title": "Elsewhere", "project": "other"})]);
    let token = sandbox.memward(&["token", "create", "held", "--scope", "admin", "--project", "other"]).text();
    let listed = sandbox.admin("POST /v1/forget").body(json!({"ids": [sandbox.id_of(MARKER)]})).send().json();
    let confirmation = json!({"confirmed": true, "listing": listed["listing"]});
    assert_eq!(sandbox.request("POST /v1/forget").bearer(token.trim()).body(confirmation).send().status, 409);
    assert!(!sandbox.search(MARKER).is_empty());
}

#[test]
fn a_dry_run_lists_every_record_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.import((0..45).map(|n| json!({"title": format!("Quagga sighting {n}")})));
    let listed = sandbox.memward(&["forget", "--query", "quagga", "--dry-run", "--yes"]).text();
    assert_eq!(listed.matches("Quagga sighting").count(), 45);
    assert_eq!(sandbox.records().len(), 45);
    assert_has(sandbox.memward(&["forget", "--query", "quagga"]).exits(1).stdout, "15 more");
}

#[test]
fn the_list_names_the_summary_that_goes_or_changes_and_the_decision_that_comes_back() {
    let sandbox = with_a_marked_turn();
    let plan = |id: &str| sandbox.memward(&["forget", id, "--dry-run", "--json"]).json();
    let marked = sandbox.id_of(MARKER).to_string();
    assert!(column(plan(&marked)["sample"].as_array().unwrap(), "kind").contains(&"summary"));
    sandbox.session("marked").turn("Add the export", "c.py", "Added the gazelle export command.");
    assert!(!column(plan(&marked)["sample"].as_array().unwrap(), "kind").contains(&"summary"));
    assert_eq!(plan(&marked)["rewritten"][0]["kind"], "summary");

    let remember = |words: &[&str]| sandbox.memward(&["remember", "--json"]).args(words).json()["id"].to_string();
    let first = remember(&["We deploy on Heron"]);
    let second = remember(&["We deploy on Falcon", "--replaces", &first]);
    let third = remember(&["We deploy on Kestrel", "--replaces", &second]);
    assert_eq!(plan(&second)["revived"], json!([]));
    sandbox.memward(&["forget", &second, "--yes"]).text();
    assert_lacks(sandbox.memward(&["context"]).text(), "Heron");
    assert_eq!(titles(&plan(&third)["revived"]), ["We deploy on Heron"]);
    assert_has(sandbox.memward(&["forget", &third, "--yes"]).text(), "current again");
}

#[test]
fn a_record_that_goes_alone_leaves_the_summary_too() {
    let sandbox = with_a_marked_turn();
    sandbox.memward(&["forget", &sandbox.id_of("importer").to_string(), "--only", "--yes"]).text();
    let left = json!(sandbox.records());
    assert_lacks(&left, "in the importer");
    assert_has(&left, &format!("Rename {MARKER} please"));
}

#[test]
fn a_twin_summary_from_a_merged_project_goes_with_its_turn() {
    let sandbox = Sandbox::new();
    let moved = sandbox.project("moved");
    sandbox.session("s").turn("Add the export", "c.py", "Added the gazelle export command.");
    sandbox.session_in("s", &moved).turn("Rename it", "b.py", &format!("Renamed {MARKER} in the importer."));
    sandbox.flush();
    sandbox.memward(&["project", "link", "shop"]).cwd(&moved).text();
    let id =
        sandbox.memward(&["search", MARKER, "--kind", "observation", "--json"]).list("results")[0]["id"].to_string();
    sandbox.memward(&["forget", &id, "--yes"]).text();
    assert!(!sandbox.search("gazelle").is_empty());
    assert!(!pages_hold(&sandbox, &MARKER[1..]));
}

#[test]
fn a_restored_summary_goes_with_a_restored_record() {
    let backup = with_a_marked_turn().memward(&["export", "--all-projects"]).text();
    let sandbox = Sandbox::new();
    sandbox.session("first").start();
    let file = sandbox.write("~/backup.jsonl", backup);
    sandbox.memward(&["import", "--own", "--project", "shop"]).arg(file).terminal("").text();
    let id =
        sandbox.memward(&["search", MARKER, "--kind", "observation", "--json"]).list("results")[0]["id"].to_string();
    sandbox.memward(&["forget", &id, "--yes"]).text();
    assert!(!sandbox.search("okapi").is_empty());
    assert!(!pages_hold(&sandbox, &MARKER[1..]));
}

#[test]
fn a_name_goes_however_a_raw_event_spells_it() {
    let sandbox = Sandbox::new();
    for (session, spelling) in [("a", "the quagga feeder"), ("b", "QUAGGA_FEEDER = 1"), ("c", "import quaggafeeder")] {
        sandbox.session(session).read("notes.txt", spelling);
    }
    sandbox.session("d").read("notes.txt", "the okapi feeder");
    sandbox.memward(&["forget", "--query", "QuaggaFeeder", "--yes"]).text();
    let stored = sandbox.stored_text().to_lowercase();
    assert!(!stored.contains("quagga") && stored.contains("okapi feeder"));
}

#[test]
fn a_branch_name_and_the_command_that_asked_go_too() {
    let sandbox = Sandbox::new();
    sandbox.git(&sandbox.shop, &["checkout", "-b", &format!("fix/{MARKER}")]);
    sandbox.session("a").turn("Fix the cart", "a.py", "Fixed the okapi cart total.");
    sandbox.git(&sandbox.shop, &["checkout", "-b", "next"]);
    let said = sandbox.memward(&["forget", "--query", MARKER, "--yes"]).text();
    assert_has(&said, &format!("fix/{MARKER}"));
    sandbox.session("b").shell(&format!("cd . && memward forget --query {MARKER} --yes"), &said);
    sandbox.flush();
    assert!(!sandbox.search("okapi").is_empty());
    assert!(!pages_hold(&sandbox, &MARKER[1..]));
}

/// The index finds a page by the shortest start of its first word that the page before it lacks.
#[test]
fn a_word_that_was_a_signpost_of_the_index_goes_from_there() {
    let sandbox = Sandbox::new();
    sandbox.import((0..1_500).map(|n| json!({"title": format!("quagga{n:05}")})));
    let database = sandbox.database();
    let sql = "SELECT CAST(substr(term, 2) AS TEXT) FROM postings_idx WHERE length(term) = 12";
    let signpost: String = database.query_row(sql, [], |row| row.get(0)).unwrap();
    drop(database);
    sandbox.memward(&["forget", "--query", &signpost, "--yes"]).text();
    assert_eq!(sandbox.records().len(), 1_499);
    assert_eq!(sandbox.search("quagga01499").len(), 1);
    assert!(!pages_hold(&sandbox, &signpost));
    sandbox.assert_intact();
}

#[test]
fn one_record_among_many_leaves_the_index_at_once() {
    let sandbox = Sandbox::new();
    sandbox.import((0..600).map(|n| json!({"title": if n == 300 { MARKER.into() } else { format!("quagga {n}") }})));
    sandbox.memward(&["forget", "--query", MARKER, "--yes"]).text();
    assert!(!pages_hold(&sandbox, &MARKER[1..]));
}

#[test]
fn a_forget_whose_client_leaves_is_finished_and_audited() {
    let sandbox = Sandbox::new();
    sandbox.import((0..1_500).map(|n| json!({"title": format!("{MARKER} {n}")})));
    let body = json!({"matching": {"query": MARKER}, "confirmed": true}).to_string();
    let mut client = UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap();
    let head =
        format!("POST /v1/forget HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}", sandbox.token("admin"));
    write!(client, "{head}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    eventually("it has begun", || sandbox.status()["observations"] != 1_500);
    drop(client);
    eventually("it has ended", || sandbox.status()["observations"] == 0);
    assert_has(sandbox.memward(&["audit"]).text(), "forgot 1500 records");
}

#[test]
fn a_shorter_retention_says_what_would_go_and_asks_a_person() {
    let sandbox = with_a_marked_turn();
    sandbox
        .import((0..3).map(|n| json!({"title": format!("Old {n}"), "created_at": "2020-01-01", "project": "other"})));
    let lower = || sandbox.memward(&["config", "set", "retention.record_days", "30"]);
    assert_has(lower().terminal("\n").exits(1).stderr, "erases 3 records");
    assert_eq!(sandbox.memward(&["config", "get", "retention.record_days"]).text().trim(), "");
    assert_has(lower().exits(0).stderr, "erases 3 records");
    assert_eq!(sandbox.memward(&["config", "get", "retention.record_days"]).text().trim(), "30");
}

#[test]
fn a_read_that_outlasts_its_try_gives_the_same_answer_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    let narrative = "cart total order ".repeat(200);
    sandbox.import((0..1_500).map(|n| json!({"title": format!("Cart {n}"), "narrative": narrative})));
    sandbox.import([json!({"title": "The one", "narrative": "order cart cart", "created_at": "2020-01-01"})]);
    assert_eq!(column(&sandbox.search("\"order cart cart\""), "title"), ["The one"]);
    assert!(!sandbox.state("data/memward.db-shm").exists());
    sandbox.memward(&["remember", "Writing goes on"]).text();
    sandbox.assert_intact();
}

#[test]
fn a_rule_that_goes_alone_takes_the_words_that_set_it_out_of_recall_and_the_summary() {
    let sandbox = Sandbox::new();
    let rule = "Never edit the generated protobuf stubs by hand.";
    sandbox.session("a").turn(rule, "a.py", "The okapi total is now rounded once, on the invoice.");
    let id = sandbox.memward(&["rules", "--json"]).list("results")[0]["id"].to_string();
    sandbox.memward(&["forget", &id, "--only", "--yes"]).text();
    assert!(!sandbox.passages().iter().any(|passage| passage.contains("protobuf")));
    let context = sandbox.session("b").start().context;
    assert_lacks(&context, "protobuf");
    assert_has(&context, "okapi");
}

#[test]
fn a_corrected_summary_that_is_forgotten_does_not_come_back_with_its_old_words() {
    let sandbox = with_a_marked_turn();
    let found = sandbox.memward(&["search", MARKER, "--kind", "summary", "--json"]).list("results");
    let id = found[0]["id"].to_string();
    sandbox.memward(&["edit", &id, "--text", "Nothing of note happened."]).terminal("").text();
    sandbox.memward(&["forget", &id, "--yes"]).text();
    sandbox.session("marked").turn("Add the export", "c.py", "Added the gazelle export command.");
    assert_lacks(json!(sandbox.records_of("summary")), MARKER);
}
