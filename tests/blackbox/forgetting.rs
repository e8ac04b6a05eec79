//! Forgetting, checked in the decrypted pages of the files as a crash would leave them.

mod exactness;

use std::fs;
use std::sync::{Mutex, mpsc};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::provider::{chat, finding};
use crate::harness::{Sandbox, assert_has, assert_lacks, eventually};

/// No stem, and no prefix shared with another term, so that the index holds it whole.
const MARKER: &str = "xylograph7431";

fn with_a_marked_turn() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.session("kept").turn("Fix the cart", "a.py", "Fixed the okapi cart total.");
    let agent = sandbox.session("marked");
    agent.turn(&format!("Rename {MARKER} please"), "b.py", &format!("Renamed {MARKER} in the importer."));
    sandbox.flush();
    sandbox
}

/// Kills the daemon, so that nothing is tidied on the way out, and looks at every page of the file and the WAL.
fn pages_hold(sandbox: &Sandbox, text: &str) -> bool {
    sandbox.signal_daemon(Signal::SIGKILL);
    let pages = sandbox.decrypted_pages();
    assert!(memchr::memmem::find(&pages, b"CREATE TABLE records").is_some(), "the pages were not decrypted");
    memchr::memmem::find(&pages, text.as_bytes()).is_some()
}

#[test]
fn by_id_session_query_date_or_project_the_marker_leaves_every_page() {
    assert!(pages_hold(&with_a_marked_turn(), MARKER));
    for selector in ["ID", "--session=marked", "--query=xylograph7431", "--since=2020-01-01", "--project=shop"] {
        let sandbox = with_a_marked_turn();
        let selector = selector.replace("ID", &sandbox.id_of(MARKER).to_string());
        let refused = sandbox.memward(&["forget", &selector]).exits(1);
        assert!(refused.stdout.contains(MARKER) && refused.stderr.contains("--yes"), "{refused:?}");
        sandbox.memward(&["forget", &selector, "--yes"]).text();
        assert_lacks(sandbox.memward(&["audit"]).text(), MARKER);
        assert!(!pages_hold(&sandbox, &MARKER[1..]), "{selector}");
        assert_eq!(
            sandbox.search("okapi").is_empty(),
            selector.contains("since") || selector.contains("project"),
            "{selector}"
        );
    }
}

#[test]
fn a_summary_is_drawn_again_without_the_forgotten_turn() {
    let sandbox = with_a_marked_turn();
    sandbox.session("marked").turn("Add the export", "c.py", "Added the gazelle export command.");
    sandbox.memward(&["forget", "--query", MARKER, "--yes"]).text();
    assert_has(sandbox.memward(&["search", "gazelle", "--kind", "summary"]).text(), "Add the export");
    assert!(!pages_hold(&sandbox, MARKER));
}

#[test]
fn a_query_needs_all_its_words_and_reaches_text_that_is_only_in_raw_events() {
    let sandbox = with_a_marked_turn();
    sandbox.session("reader").read("notes.txt", "the quagga9 was only read");
    assert_has(sandbox.memward(&["forget", "--query", "okapi importer", "--yes"]).fails(), "nothing matches");
    sandbox.memward(&["forget", "--query", "quagga9", "--yes"]).text();
    assert!(!pages_hold(&sandbox, "quagga9"));
}

#[test]
fn neither_a_replay_nor_an_import_brings_it_back() {
    let sandbox = Sandbox::new();
    let agent = sandbox.session("s");
    let prompt = agent
        .payload("UserPromptSubmit", json!({"prompt": format!("Never use {MARKER} in this repo"), "prompt_id": "p"}));
    agent.send(&prompt);
    agent.stop(&format!("Understood, {MARKER} stays out of the code."));
    let export = sandbox.records();
    sandbox.memward(&["forget", "--session", "s", "--yes"]).text();
    agent.send(&prompt);
    sandbox.import(export);
    assert!(sandbox.records().is_empty());
}

#[test]
fn the_answer_to_a_batch_that_was_forgotten_in_flight_is_dropped() {
    let (sandbox, (go, wait)) = (Sandbox::new(), mpsc::channel());
    let wait = Mutex::new(wait);
    let server = sandbox.provider(move |_| wait.lock().unwrap().recv().map(|()| chat(&finding(MARKER))).unwrap());
    sandbox.session("s").turn("Rename it", "b.py", &format!("Renamed {MARKER} in the importer."));
    eventually("the call is made", || server.received().len() == 1);
    sandbox.memward(&["forget", "--session", "s", "--yes"]).text();
    go.send(()).unwrap();
    sandbox.flush();
    assert_has(sandbox.memward(&["audit", "--class", "provider"]).text(), &format!("bytes, to {}", server.url()));
    assert!(!pages_hold(&sandbox, MARKER));
}

#[test]
fn retention_forgets_old_records_and_the_file_shrinks() {
    let sandbox = with_a_marked_turn();
    sandbox.import((0..40).map(
        |n| json!({"title": format!("quagga9 {n}"), "narrative": "old ".repeat(20_000), "created_at": "2020-01-01"}),
    ));
    let size = || {
        ["data/memward.db", "data/memward.db-wal"]
            .map(|file| fs::metadata(sandbox.state(file)).unwrap().len())
            .iter()
            .sum::<u64>()
    };
    let before = size();
    sandbox.memward(&["config", "set", "retention.record_days", "365"]).text();
    sandbox.flush();
    assert!(size() < before / 5, "{before} to {}", size());
    assert!(!pages_hold(&sandbox, "uagga9"));
    assert!(!sandbox.search("okapi").is_empty());
}

#[test]
fn the_audit_log_says_what_was_injected_into_which_session_without_its_text() {
    let sandbox = with_a_marked_turn();
    sandbox.session("tomorrow").start();
    let log = sandbox.memward(&["audit", "--class", "injection"]).text();
    assert!(log.contains("to session tomorrow") && log.contains(&format!("#{}", sandbox.id_of(MARKER))), "{log}");
    assert_lacks(log, MARKER);
}

#[test]
fn an_empty_project_or_filter_forgets_nothing() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "The okapi feed is daily"]).text();
    sandbox.memward(&["forget", "--project", "", "--yes"]).exits(2);
    sandbox.memward(&["forget", "--project", "shop", "--session", "", "--yes"]).fails();
    assert_eq!(
        sandbox.admin("POST /v1/forget").body(json!({"within": {"project": ""}, "confirmed": true})).send().status,
        400
    );
    assert_eq!(sandbox.records().len(), 1);
}

#[test]
fn a_query_finds_raw_events_by_whole_words_in_any_order() {
    let sandbox = Sandbox::new();
    sandbox.session("a").read("notes.md", "the contract with Acme starts in May");
    sandbox.memward(&["forget", "--query", "art", "--yes"]).fails();
    sandbox.memward(&["forget", "--query", "acme contract", "--yes"]).text();
    assert!(!sandbox.stored_text().contains("Acme"));
}

#[test]
fn an_edited_summary_goes_with_a_turn_that_it_quotes() {
    let sandbox = Sandbox::new();
    let agent = sandbox.session("a");
    agent.turn("Fix the okapi export", "a.py", "Fixed the okapi export.");
    agent.turn("Fix the cart total", "b.py", "Fixed the cart total.");
    let summary = sandbox.memward(&["search", "--kind", "summary", "--json"]).list("results")[0]["id"].to_string();
    sandbox.memward(&["edit", &summary, "--type", "feature"]).text();
    sandbox.memward(&["forget", &sandbox.id_of("okapi export").to_string(), "--yes"]).text();
    assert!(!sandbox.stored_text().contains("okapi"));
}

#[test]
fn a_query_needs_its_common_words_too_and_its_numbers_in_order() {
    let sandbox = Sandbox::new();
    let titles = ["Will Smith owns billing", "Smith chart tool", "Version 1.2.3 shipped", "Version 3.2.1 shipped"];
    sandbox.import(titles.map(|title| json!({"title": title})));
    for query in ["Will Smith", "1.2.3"] {
        sandbox.memward(&["forget", "--query", query, "--yes"]).text();
    }
    assert_eq!(crate::harness::column(&sandbox.records(), "title"), [titles[1], titles[3]]);
}

#[test]
fn a_day_is_the_one_that_listings_show() {
    let sandbox = Sandbox::new();
    sandbox.import(
        ["02-28", "03-01", "03-02"].map(|day| json!({"title": day, "created_at": format!("2026-{day}T18:00-08:00")})),
    );
    sandbox.memward(&["forget", "--since=2026-03-01", "--until=2026-03-01", "--yes"]).env("TZ", "PST8").text();
    assert_eq!(crate::harness::column(&sandbox.records(), "title"), ["02-28", "03-02"]);
}
