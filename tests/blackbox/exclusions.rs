//! What the user has kept out stays out: under any name of an excluded folder, and when an agent saves a note.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{Mcp, Sandbox, assert_has, assert_lacks, column};

#[test]
fn an_excluded_folder_stays_excluded_under_any_link() {
    let sandbox = Sandbox::running();
    sandbox.write("~/clients/acme/terms.txt", "okapi");
    sandbox.write("docs/open.txt", "gazelle");
    for link in ["~/work", "shortcut", "docs/old work"] {
        symlink(sandbox.path("~/clients"), sandbox.path(link)).unwrap();
    }
    sandbox.memward(&["config", "set", "capture.exclude", "~/work"]).text();
    sandbox.memward(&["config", "set", "capture.shell", "full"]).text();
    let agent = sandbox.session("s");
    for command in [
        "cat ~/work/acme/terms.txt",
        "cat \"$HOME\"/work/acme/*",
        "cat ../clients/acme/terms.txt",
        "ls shortcut",
        "cat 'docs/old work/acme/terms.txt'",
        "cd docs && cat old\\ work/acme/terms.txt",
    ] {
        agent.shell(command, "okapi");
    }
    agent.shell("grep -R kap .", "./shortcut/acme/terms.txt:okapi");
    agent.tool("Grep", json!({"pattern": "kap", "path": "shortcut"}), json!({"content": "okapi"}));
    agent.read("shortcut/acme/terms.txt", "okapi");
    agent.shell("cat docs/open.txt", "gazelle");

    assert_eq!(sandbox.captured(), 1);
    assert_lacks(sandbox.stored_text(), "okapi");
}

#[test]
fn another_letter_case_names_the_excluded_folder_unless_there_are_two() {
    let sandbox = Sandbox::running();
    let clients = sandbox.project("clients");
    sandbox.memward(&["config", "set", "capture.exclude", "~/Clients"]).text();
    sandbox.session_in("a", &clients).prompt("Feed the okapi");
    assert_eq!(sandbox.captured(), 0);

    if std::fs::create_dir(sandbox.path("~/Clients")).is_ok() {
        sandbox.session_in("b", &clients).prompt("Feed the gazelle");
        assert_eq!(sandbox.captured(), 1);
    }
}

#[test]
fn an_agent_saves_no_note_during_a_pause_or_in_an_excluded_folder_and_a_person_does() {
    let sandbox = Sandbox::running();
    let mut mcp = sandbox.mcp();
    let mut assert_refused = |cause: &str| {
        assert_has(mcp.try_call("remember", json!({"text": "The okapi is ill"})).unwrap_err(), cause);
        assert_has(sandbox.memward(&["remember", "The okapi is ill"]).fails(), cause);
        sandbox.memward(&["remember", "The gazelle is well"]).terminal("").text();
    };
    sandbox.memward(&["pause"]).text();
    assert_refused("paused");
    sandbox.memward(&["resume"]).text();
    assert_has(sandbox.memward(&["remember", "The okapi is ill"]).env("MEMWARD_OFF", "1").fails(), "MEMWARD_OFF");
    sandbox.memward(&["config", "set", "capture.exclude", "~/shop"]).text();
    assert_refused("capture.exclude");
    assert_eq!(column(&sandbox.records(), "title"), ["The gazelle is well"; 2]);
}

#[test]
fn an_agents_note_goes_with_its_session_and_is_still_a_note_after_a_restore() {
    let sandbox = Sandbox::running();
    // The server was started before the context was cleared, so its variable names an earlier session.
    let mut mcp = Mcp::spawn(sandbox.memward(&["mcp"]).env("CLAUDE_CODE_SESSION_ID", "earlier"));
    mcp.initialize("2025-11-25");
    sandbox.session("one").prompt("Draft the contract");
    mcp.call("remember", json!({"text": "The okapi pays four million"}));
    sandbox.session("two").prompt("Draft the invoice");
    sandbox.memward(&["remember", "The gazelle pays monthly"]).env("CLAUDE_CODE_SESSION_ID", "two").text();

    sandbox.memward(&["forget", "--session", "one", "--yes"]).text();
    assert!(sandbox.search("okapi").is_empty());
    let export = sandbox.write("all.jsonl", sandbox.memward(&["export", "--all-projects"]).text());
    let restored = Sandbox::new();
    restored.memward(&["import", "--own"]).arg(export).terminal("").text();
    let notes = Vec::from_iter(restored.records().into_iter().filter(|record| record["saved"] == true));
    assert_eq!(column(&notes, "title"), ["The gazelle pays monthly"]);
    assert_eq!(column(&notes, "session"), ["two"]);
}
