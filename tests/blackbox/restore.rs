//! Restoring a backup, and going on afterwards.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column, files_under};

const RECORD_BYTES: usize = 256 << 10;

fn erase_home(sandbox: &Sandbox) {
    sandbox.stop_daemon();
    fs::remove_dir_all(sandbox.state("")).unwrap();
}

#[test]
fn a_restored_summary_stays_when_its_session_goes_on_and_the_new_work_gets_its_own() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.turn("Why are the totals wrong?", "cart.py", "The totals were wrong because okapi rounding is per line.");
    let summary = sandbox.records_of("summary").remove(0);
    erase_home(&sandbox);
    // Without the turns, as in a backup of release 0.1.0, the session gets the same uid again.
    let file = sandbox.write("~/backup.jsonl", &summary);
    sandbox.memward(&["remember", "This links the folder"]).text();
    sandbox.memward(&["import", "--own"]).arg(file).terminal("").text();

    agent.prompt("Now add the tax column");
    assert_has(json!(sandbox.records_of("summary")), "okapi");
    agent.turn("Go on", "export.py", "Added the gazelle tax column to the export.");
    let summaries = sandbox.records_of("summary");
    assert_eq!(summaries.len(), 2);
    assert_eq!(summaries[0], summary);
    assert_has(&summaries[1], "gazelle");
}

#[test]
fn the_largest_records_are_restored() {
    let sandbox = Sandbox::running();
    let save = |text: String| sandbox.memward(&["remember", "-", "--json"]).stdin(text).json()["id"].clone();
    save("word ".repeat(RECORD_BYTES)[..RECORD_BYTES - 1].to_owned() + "s");
    // Redaction makes this one longer, and the next is six times its size as JSON, twice over.
    save("PASS=abcd1 ".repeat(RECORD_BYTES / 11));
    let controls = format!("a{}z", "\u{1}".repeat(170_000));
    let id = save(controls.clone());
    assert_eq!(sandbox.admin(&format!("PATCH /v1/records/{id}")).body(json!({"title": controls})).send().status, 200);

    let restored = Sandbox::new();
    restored.restore(&sandbox.back_up());
    let texts = |records: Vec<Value>| {
        Vec::from_iter(records.iter().map(|record| json!([record["title"], record["narrative"]])))
    };
    assert!(texts(restored.records()) == texts(sandbox.records()));
    assert_eq!(restored.status()["observations"], 3);
}

#[test]
fn a_restore_keeps_the_past_pauses_and_the_one_that_goes_on() {
    let sandbox = Sandbox::running();
    for command in ["pause", "resume", "pause"] {
        sandbox.memward(&[command]).text();
    }
    let past = sandbox.read("~/.memward/pauses");
    let backup = sandbox.back_up();
    erase_home(&sandbox);
    sandbox.restore(&backup);
    assert_eq!(sandbox.read("~/.memward/pauses"), past);
    assert_eq!(sandbox.status()["paused"], true);

    sandbox.memward(&["resume"]).text();
    sandbox.restore(&backup);
    assert_eq!(sandbox.read("~/.memward/pauses").lines().count(), 2);
    assert_eq!(sandbox.status()["paused"], false);
}

#[test]
fn a_restore_delivers_what_waited_for_it_even_if_the_daemon_was_left_running() {
    let sandbox = Sandbox::running();
    sandbox.session("s").prompt("Feed the okapi");
    let backup = sandbox.back_up();
    sandbox.stop_daemon();
    fs::write(sandbox.state("data/memward.db"), [7; 8192]).unwrap();
    sandbox.session("t").prompt("Feed the zebra");
    assert_has(sandbox.session("u").start().message, "move data/ aside and keep keys/");

    fs::rename(sandbox.state("data"), sandbox.root.join("damaged")).unwrap();
    sandbox.restore(&backup);
    let status = sandbox.status();
    assert_eq!([&status["events"]["spooled"], &status["troubles"]], [&json!(0), &json!([])]);
    assert_eq!(column(&sandbox.records_of("prompt"), "title"), ["Feed the okapi", "Feed the zebra"]);
}

#[test]
fn a_rotation_renews_the_spools_key_and_what_was_sealed_before_still_opens() {
    let sandbox = Sandbox::running();
    let public_key = || fs::read(sandbox.state("keys/spool.pub")).unwrap();
    let old = public_key();
    sandbox.break_daemon();
    sandbox.session("s").prompt("Feed the okapi");
    sandbox.install();
    for _ in 0..2 {
        sandbox.memward(&["key", "rotate"]).text();
    }
    assert_ne!(public_key(), old);
    assert_eq!(files_under(&sandbox.state("spool")).len(), 1);
    assert_eq!(sandbox.captured(), 1);
    assert_lacks(sandbox.status(), "recovery");
}

#[test]
fn a_rotation_whose_answer_nobody_printed_is_audited_and_reported_until_the_key_is_shown() {
    let sandbox = Sandbox::running();
    assert_eq!(sandbox.admin("POST /v1/key").body(json!({"action": "rotate"})).send().status, 200);
    sandbox.signal_daemon(nix::sys::signal::Signal::SIGKILL);
    assert_has(sandbox.status(), "old recovery key is void");
    assert_has(sandbox.session("s").start().message, "memward key recovery");
    assert_eq!(sandbox.memward(&["audit"]).text().matches("rotated the database key").count(), 1);

    sandbox.memward(&["key", "recovery"]).text();
    sandbox.stop_daemon();
    assert_lacks(sandbox.status(), "recovery");
}
