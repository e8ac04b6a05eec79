//! What someone who can read the disk finds there.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Sandbox, assert_has, files_under};

/// Leaves the word "okapi" in the database, its log and the spool.
fn fill(sandbox: &Sandbox) {
    sandbox.memward(&["remember", "The okapi feed is daily"]).text();
    sandbox.session("okapi-session").turn("Fix the okapi export", "okapi.rs", "Fixed the okapi export.");
    sandbox.flush();
    assert!(!sandbox.search("okapi").is_empty());
    sandbox.admin("POST /v1/events").body("okapi").send();
}

fn spool_an_event(sandbox: &Sandbox) {
    sandbox.break_daemon();
    sandbox.session("okapi-session").prompt("Feed the okapi");
    assert!(!files_under(&sandbox.state("spool")).is_empty());
}

#[track_caller]
fn assert_nowhere(sandbox: &Sandbox, text: &str) {
    for file in files_under(&sandbox.root).iter().filter(|file| file.is_file() && !file.starts_with(&sandbox.bin)) {
        let bytes = fs::read(file).unwrap_or_default();
        assert!(memchr::memmem::find(&bytes, text.as_bytes()).is_none(), "{text:?} is readable in {file:?}");
    }
}

#[test]
fn nothing_is_in_the_clear() {
    let sandbox = Sandbox::running();
    fill(&sandbox);
    assert_nowhere(&sandbox, "okapi");
    spool_an_event(&sandbox);
    assert_nowhere(&sandbox, "okapi");
    assert_nowhere(&sandbox, "SQLite format 3");

    sandbox.install();
    sandbox.flush();
    assert_has(sandbox.stored_text(), "Feed the okapi");
}

#[test]
fn a_token_is_kept_only_in_its_own_file() {
    let sandbox = Sandbox::running();
    fill(&sandbox);
    let stored = sandbox.stored_text();
    for name in ["agent", "admin"] {
        let token = sandbox.token(name);
        fs::remove_file(sandbox.state("tokens").join(name)).unwrap();
        assert_nowhere(&sandbox, &token);
        assert!(!stored.contains(&token));
    }
}

#[test]
fn everything_is_private_whatever_the_umask() {
    let sandbox = Sandbox::new();
    let script = "umask 000 && memward daemon start && memward config set capture.shell full && memward pause";
    sandbox.run("sh").args(["-c", script]).text();
    let check = || {
        for path in files_under(&sandbox.state("")).into_iter().chain([sandbox.state("")]) {
            let mode = path.metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?} has mode {mode:o}");
        }
    };
    check();
    sandbox.memward(&["resume"]).text();
    fill(&sandbox);
    spool_an_event(&sandbox);
    check();
}

#[test]
fn a_lost_key_is_reported_and_never_replaced() {
    let sandbox = Sandbox::running();
    fill(&sandbox);
    sandbox.stop_daemon();
    let (key, database) = (sandbox.state("keys/database.json"), sandbox.state("data/memward.db"));
    let before = fs::read(&database).unwrap();
    fs::rename(&key, sandbox.root.join("backup")).unwrap();

    assert_has(sandbox.memward(&["daemon", "start"]).fails(), "key");
    assert_has(sandbox.session("s").start().message, "key");
    sandbox.session("s").prompt("Feed the gazelle");
    assert!(!key.exists());
    assert!(fs::read(&database).unwrap() == before);

    fs::rename(sandbox.root.join("backup"), &key).unwrap();
    assert!(!sandbox.search("okapi").is_empty());
    assert_has(serde_json::json!(sandbox.records_of("prompt")), "gazelle");
}

#[test]
fn a_wrong_key_leaves_the_database_untouched() {
    let (sandbox, other) = (Sandbox::running(), Sandbox::running());
    sandbox.stop_daemon();
    let before = fs::read(sandbox.state("data/memward.db")).unwrap();
    fs::copy(other.state("keys/database.json"), sandbox.state("keys/database.json")).unwrap();

    assert_has(sandbox.memward(&["daemon", "start"]).fails(), "key");
    assert!(fs::read(sandbox.state("data/memward.db")).unwrap() == before);
}
