//! What a person types, as people type it, and what the help shows.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

#[test]
fn a_date_may_count_back_from_now_and_a_type_may_have_any_letter_case() {
    let sandbox = Sandbox::new();
    let aged = |title, days: i64| json!({"title": title, "type": "Decision", "created_at": Timestamp::now() - SignedDuration::from_hours(24 * days)});
    sandbox.import([aged("Okapi old", 10), aged("Okapi recent", 3), aged("Okapi fresh", 1)]);
    let found = |filter: &[&str]| {
        let results =
            sandbox.memward(&["search", "--json", "--type", "DECISION"]).args(filter).env("TZ", "UTC").list("results");
        column(&results, "title").join(", ")
    };
    assert_eq!(found(&["--since", "7d"]), "Okapi fresh, Okapi recent");
    assert_eq!(found(&["--since", "yesterday"]), "Okapi fresh");
    assert_eq!(found(&["--until", "1 week ago"]), "Okapi old");
    assert_eq!(
        sandbox.admin("GET /v1/search?since=7d&type=Decision").send().json()["results"].as_array().unwrap().len(),
        2
    );
    assert_has(sandbox.memward(&["search", "--since", "lately"]).fails(), "yesterday, 7d");
}

#[test]
fn a_project_that_is_made_by_its_name_is_announced_once() {
    let sandbox = Sandbox::new();
    let remember = || sandbox.memward(&["remember", "Deploys need the VPN", "--project", "shpo"]).exits(0).stderr;
    assert_has(remember(), "no project shpo yet, so this makes a new one");
    assert_eq!(remember(), "");
    let import = sandbox.memward(&["import", "-", "--project", "zoo"]).stdin(r#"{"title": "Okapis eat at dawn"}"#);
    assert_has(import.exits(0).stderr, "no project zoo yet");
}

#[test]
fn a_shared_flag_is_shown_where_it_is_used_and_accepted_everywhere() {
    let sandbox = Sandbox::new();
    let shown = |words: &str| {
        let help = sandbox.memward(&[]).args(words.split_whitespace()).arg("--help").text();
        let flags = help.lines().filter_map(|line| line.split_whitespace().next());
        Vec::from_iter(flags.filter(|flag| ["--project", "--all-projects", "--json"].contains(flag))).join(" ")
    };
    assert_eq!(shown("search"), "--project --all-projects --json");
    assert_eq!(shown("token create"), "--project --json");
    assert_eq!(shown("import transcripts"), "--json");
    assert_eq!(shown("project list"), "--json");
    for words in ["", "setup", "daemon stop", "token revoke", "config set"] {
        assert_eq!(shown(words), "", "{words}");
    }
    sandbox.memward(&["daemon", "stop", "--json", "--project", "shop"]).text();
    assert_eq!(
        sandbox.memward(&["--json", "--project", "zoo", "remember", "Okapis eat at dawn"]).json()["project"],
        "zoo"
    );
}

#[test]
fn after_an_import_status_does_not_say_that_nothing_ever_happened() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"title": "Okapis eat at dawn"})]);
    let status = sandbox.memward(&["status"]).text();
    let last_event = status.lines().find(|line| line.starts_with("Last event")).unwrap();
    assert_has(last_event, "imported");
    assert_lacks(last_event, "never");
}
