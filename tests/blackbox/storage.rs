//! The database's files: when they are damaged, when they cannot be written, and when they should shrink.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks};

const DATABASE: &str = "data/memward.db";
const WAL: &str = "data/memward.db-wal";
const PAGE: usize = 4096;

/// A stopped daemon, and the bytes of its database.
fn with_a_backup() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::running();
    sandbox.import((0..100).map(|n| json!({"title": format!("okapi {n}"), "narrative": "word ".repeat(400)})));
    sandbox.stop_daemon();
    let backup = fs::read(sandbox.state(DATABASE)).unwrap();
    (sandbox, backup)
}

fn damage_is_reported_and_left_alone(damage: impl FnOnce(&mut Vec<u8>)) {
    let (sandbox, backup) = with_a_backup();
    let mut damaged = backup.clone();
    damage(&mut damaged);
    fs::write(sandbox.state(DATABASE), &damaged).unwrap();

    assert_has(sandbox.memward(&["export"]).fails(), "damaged");
    sandbox.session("s").prompt("Feed the gazelle");
    assert_has(sandbox.session("s").start().message, "damaged");
    for command in ["status", "doctor"] {
        let outcome = sandbox.memward(&[command]).outcome();
        assert_has(outcome.stdout + &outcome.stderr, "backup");
    }
    sandbox.stop_daemon();
    let now = fs::read(sandbox.state(DATABASE)).unwrap();
    assert_eq!(now.len(), damaged.len());
    // Damage deep in the file shows only when it is read. Until then the daemon may write to sound pages.
    let opens = damaged.len() == backup.len() && damaged[..PAGE] == backup[..PAGE];
    for ((now, damaged), sound) in now.chunks(PAGE).zip(damaged.chunks(PAGE)).zip(backup.chunks(PAGE)) {
        assert!(now == damaged || (opens && damaged == sound), "the damaged file was written over");
    }

    fs::write(sandbox.state(DATABASE), backup).unwrap();
    assert_has(json!(sandbox.records_of("prompt")), "gazelle");
    assert_eq!(sandbox.records_of("observation").len(), 100);
}

#[test]
fn a_damaged_first_page_is_reported_and_left_alone() {
    damage_is_reported_and_left_alone(|bytes| bytes[..PAGE].fill(7));
}

#[test]
fn a_database_that_was_cut_short_is_reported_and_left_alone() {
    damage_is_reported_and_left_alone(|bytes| bytes.truncate(bytes.len() / 2));
}

#[test]
fn an_emptied_database_is_not_taken_for_a_new_one() {
    damage_is_reported_and_left_alone(Vec::clear);
}

#[test]
fn one_wrong_bit_among_the_records_is_reported_and_left_alone() {
    damage_is_reported_and_left_alone(|bytes| *bytes.iter_mut().nth_back(20 * PAGE + PAGE / 2).unwrap() ^= 1);
}

#[test]
fn a_torn_end_of_the_wal_costs_no_acknowledged_event() {
    let sandbox = Sandbox::running();
    sandbox.session("s").turn("Fix the okapi export", "export.rs", "Fixed the okapi export.");
    sandbox.flush();
    sandbox.signal_daemon(Signal::SIGKILL);
    let wal = fs::read(sandbox.state(WAL)).unwrap();
    fs::write(sandbox.state(WAL), [&wal[..], &[7; PAGE + PAGE / 2]].concat()).unwrap();

    assert_eq!(sandbox.captured(), 3);
    sandbox.assert_intact();
}

#[test]
fn an_event_that_a_full_disk_cost_is_reported_once_there_is_room() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    let disk = sandbox.volume("");
    sandbox.start_daemon();
    sandbox.stop_daemon();
    disk.while_full(|| sandbox.session("s").prompt("Feed the gazelle"));

    assert_eq!(sandbox.captured(), 0);
    assert_has(sandbox.status(), "not recorded");
    assert_has(sandbox.session("next").start().message, "disk was full");
    assert_lacks(sandbox.status(), "not recorded");
}

#[test]
fn the_file_and_the_wal_shrink_after_large_events_though_a_reader_stays_open() {
    let sandbox = Sandbox::running();
    let size = || sandbox.size_of(DATABASE) + sandbox.size_of(WAL);
    let mut reader = sandbox.mcp();
    for round in 0..2 {
        reader.call("search", json!({"query": "okapi"}));
        for turn in 0..20 {
            let mut events = Vec::from_iter((0..10).map(|step| {
                let read = json!({"kind": "tool", "name": "Read", "class": "read", "output": "okapi\n".repeat(5_000)});
                sandbox.event(&format!("{round}.{turn}"), &step.to_string(), read)
            }));
            events.iter_mut().for_each(|event| event["at"] = json!(Timestamp::now() - SignedDuration::from_hours(72)));
            assert_eq!(sandbox.deliver(&events).status, 200);
        }
        let swollen = size();
        sandbox.flush();
        assert!(swollen > 5 << 20 && size() < 1 << 20, "{swollen} to {}", size());
    }
    assert_eq!(sandbox.captured(), 400);
}
