//! Migrating what 0.1.0 wrote, also when it is interrupted, and refusing what a later release wrote.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::harness::released::id;
use crate::harness::{Sandbox, assert_has};

const COPY: &str = "data/memward.before-upgrade";

fn format_of(sandbox: &Sandbox) -> i64 {
    sandbox.database().pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

#[track_caller]
fn assert_upgraded(sandbox: &Sandbox) {
    assert_has(sandbox.memward(&["show", &id("rule").to_string()]).text(), "whole cents");
    assert_has(sandbox.memward(&["search", "okapi", "--project", "zoo"]).text(), "feeds the okapi");
    assert!(!sandbox.state(COPY).exists());
    sandbox.assert_intact();
}

#[test]
fn a_kill_at_any_moment_of_the_upgrade_loses_nothing() {
    for milliseconds in [0, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96] {
        let sandbox = Sandbox::released();
        sandbox.pad_released();
        let mut daemon =
            sandbox.run(sandbox.bin.join("memwardd")).into_command().stderr(Stdio::null()).spawn().unwrap();
        // The delay counts from the copy's appearance. On a busy machine it may come and go unseen.
        let began = Instant::now();
        while !sandbox.state(COPY).exists() && began.elapsed() < Duration::from_secs(5) {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_millis(milliseconds));
        daemon.kill().unwrap();
        daemon.wait().unwrap();
        assert_upgraded(&sandbox);
    }
}

#[test]
fn half_a_copy_is_made_again() {
    let sandbox = Sandbox::released();
    fs::write(sandbox.state(COPY), b"cut short").unwrap();
    assert_upgraded(&sandbox);
}

#[test]
fn an_upgrade_that_lost_rows_is_undone_from_the_copy() {
    let sandbox = Sandbox::released();
    let released = fs::read(sandbox.state("data/memward.db")).unwrap();
    sandbox.status();
    // This is the state that a faulty migration leaves just before it is verified.
    sandbox.database().execute("DELETE FROM bodies", []).unwrap();
    fs::write(sandbox.state(COPY), &released).unwrap();
    fs::set_permissions(sandbox.state(COPY), std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    sandbox.memward(&["status"]).outcome();
    sandbox.stop_daemon();
    assert_has(sandbox.read("~/.memward/run/daemon.log"), "would have lost rows");
    assert_upgraded(&sandbox);
}

#[test]
fn what_is_forgotten_right_after_an_upgrade_is_in_no_copy_and_no_old_index() {
    // The index leaves out the letters that a term shares with the one before it.
    const END_OF_WORD: &str = "kapi";
    let sandbox = Sandbox::released();
    sandbox.pad_released();
    let in_index = "SELECT count(*) > 0 FROM postings_data WHERE instr(block, CAST(?1 AS BLOB))";
    assert!(sandbox.database().query_row(in_index, [END_OF_WORD], |row| row.get::<_, bool>(0)).unwrap());

    sandbox.memward(&["forget", "--project", "zoo", "--query", "okapi", "--yes"]).text();
    sandbox.stop_daemon();
    assert!(!sandbox.state(COPY).exists());
    assert!(memchr::memmem::find(&sandbox.decrypted_pages(), END_OF_WORD.as_bytes()).is_none());
}

#[test]
fn a_later_releases_database_is_refused_by_name_and_left_as_it_is() {
    let sandbox = Sandbox::running();
    let later = format_of(&sandbox) + 1;
    let mark = format!("PRAGMA user_version = {later}; UPDATE state SET value = '9.0.0' WHERE name = 'migrated_by'");
    sandbox.database().execute_batch(&mark).unwrap();
    let before = fs::read(sandbox.state("data/memward.db")).unwrap();
    let refusal = sandbox.memward(&["search", "anything"]).fails();
    for part in ["memward.db", "9.0.0", "install that release"] {
        assert_has(&refusal, part);
    }
    sandbox.stop_daemon();
    assert!(fs::read(sandbox.state("data/memward.db")).unwrap() == before);
}
