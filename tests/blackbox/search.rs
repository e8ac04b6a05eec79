//! The three layers on the command line: search, timeline and show.

use std::process::Stdio;

use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

/// One record for each title, a day apart, oldest first.
fn holding(titles: &[&str]) -> Sandbox {
    let sandbox = Sandbox::running();
    let record = |(title, day)| json!({"title": title, "created_at": format!("2024-03-{day:02}T10:00:00Z")});
    sandbox.import(titles.iter().zip(1..).map(record));
    sandbox
}

#[test]
fn any_word_matches_and_more_words_rank_higher() {
    let sandbox = holding(&["Token storage moved", "Retry after token refresh", "Token names", "Logo colours"]);
    let results = sandbox.search("token retry bug");
    assert_eq!(results.len(), 3);
    assert_eq!(results[0]["title"], "Retry after token refresh");
    for key in ["id", "uid", "kind", "type", "created_at"] {
        assert!(!results[0][key].is_null(), "no {key} in {}", results[0]);
    }
}

#[test]
fn other_forms_of_a_word_match() {
    let sandbox = holding(&["Refreshing connections", "Logo colours"]);
    for query in ["refreshed", "CONNECTION"] {
        assert_eq!(column(&sandbox.search(query), "title"), ["Refreshing connections"]);
    }
}

#[test]
fn any_text_is_a_valid_query() {
    let pairs = [
        ("src/a.rs", "Parser lives in src/a.rs"),
        ("don't", "Workers don't share caches"),
        ("@scope", "Publish under @scope"),
        ("net::dial", "Timeouts belong to net::dial"),
        ("C++", "Bindings for C++"),
        ("title:\"okapi* AND (", "Feeding okapi"),
    ];
    let sandbox = holding(&pairs.map(|(_, title)| title));
    for (query, title) in pairs {
        assert_eq!(column(&sandbox.search(query), "title").first(), Some(&title), "{query}");
    }
    for query in ["NOT", "\"", "'", "*", "^", "NEAR(x y)", "%", "\\", "🦒", "x\ny", &"zz ".repeat(2_000)] {
        sandbox.search(query);
    }
}

#[test]
fn a_result_is_short_and_show_has_the_rest() {
    let sandbox = Sandbox::running();
    let narrative = format!("{} and at last the okapi", "a long story ".repeat(300));
    sandbox.import([json!({"title": "Feeding times", "facts": ["Hay at gazelle hour"], "narrative": narrative})]);

    for query in ["okapi", "gazelle"] {
        let listing = sandbox.memward(&["search", query]).text();
        assert_has(&listing, "Feeding times");
        assert!(listing.len() <= 400, "{listing}");
    }
    let shown = sandbox.memward(&["show", &sandbox.id_of("okapi").to_string(), "--json"]).list("records");
    assert_eq!(shown[0]["narrative"], narrative);
    assert_eq!(shown[0]["facts"], json!(["Hay at gazelle hour"]));
}

#[test]
fn no_query_gives_the_most_recent() {
    let sandbox = holding(&["First", "Second", "Third"]);
    let results = sandbox.memward(&["search", "--limit", "2", "--json"]).list("results");
    assert_eq!(column(&results, "title"), ["Third", "Second"]);
}

#[test]
fn prompt_records_are_found_only_when_asked_for() {
    let sandbox = Sandbox::running();
    sandbox.session("s").turn("Fix the okapi export", "export.rs", "Fixed the okapi export.");
    sandbox.flush();

    let results = sandbox.search("okapi");
    let mut kinds = column(&results, "kind");
    kinds.sort_unstable();
    kinds.dedup();
    assert_eq!(kinds, ["observation", "summary"]);
    let prompts = sandbox.memward(&["search", "okapi", "--kind", "prompt", "--json"]).list("results");
    assert_eq!(column(&prompts, "kind"), ["prompt"]);
}

#[test]
fn a_timeline_gives_the_neighbours_in_time_within_the_project() {
    let sandbox = holding(&["one", "two", "three", "four", "okapi", "six", "seven", "eight", "nine"]);
    sandbox.import([
        json!({"title": "elsewhere", "project": "zoo", "created_at": "2024-03-05T11:00:00Z"}),
        json!({"title": "imported late", "created_at": "2024-03-05T12:00:00Z"}),
    ]);
    let records = sandbox.memward(&["timeline", &sandbox.id_of("okapi").to_string(), "--json"]).list("records");
    assert_eq!(column(&records, "title"), ["two", "three", "four", "okapi", "imported late", "six", "seven"]);
}

#[test]
fn an_unknown_id_is_an_error_rather_than_an_empty_answer() {
    let sandbox = holding(&["First"]);
    for command in ["show", "timeline"] {
        assert!(!sandbox.memward(&[command, "999"]).fails().is_empty());
    }
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let sandbox = Sandbox::running();
    sandbox.import([json!({"title": "okapi \u{1b}[2J", "narrative": "\u{1b}]0;title\u{7}", "facts": ["\u{9b}2J"]})]);
    let id = sandbox.id_of("okapi").to_string();
    for args in [["search", "okapi"], ["timeline", &id], ["show", &id]] {
        let output = sandbox.memward(&args).text();
        assert_has(&output, "okapi");
        ["\u{1b}", "\u{7}", "\u{9b}"].iter().for_each(|control| assert_lacks(&output, control));
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let sandbox = Sandbox::running();
    sandbox.import((0..40).map(|n| json!({"title": format!("Note {n}"), "narrative": "word ".repeat(1_000)})));
    let mut export = sandbox.memward(&["export"]).into_command();
    let mut export = export.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(export.stdout.take());
    let output = export.wait_with_output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr)), (Some(0), "".into()));
}

#[test]
fn every_start_of_a_word_finds_it_even_past_its_stem() {
    let sandbox = holding(&["Running authentication", "A runner of its own"]);
    for word in ["running", "authentication"] {
        for typed in (3..=word.len()).map(|end| format!("{}*", &word[..end])) {
            assert!(sandbox.search(&typed).iter().any(|found| found["title"] == "Running authentication"), "{typed}");
        }
    }
}

#[test]
fn a_file_may_be_given_by_its_whole_path() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"title": "Totals", "files_modified": ["src/cart.py"]}), json!({"title": "Logo"})]);
    let path = sandbox.path("src/cart.py");
    assert_eq!(
        column(&sandbox.memward(&["search", "--json", "--file"]).arg(&path).list("results"), "title"),
        ["Totals"]
    );
    assert_has(sandbox.mcp().call("search", json!({"file": path})), "Totals");
}
