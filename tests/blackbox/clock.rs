//! A wrong clock erases nothing, and dates nothing for good.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::harness::{Clock, Sandbox, Session, assert_has, column};

const YEARS: i64 = 3 * 365 * 24;

fn on_clock<'a>(sandbox: &'a Sandbox, clock: &Clock, id: &str) -> Session<'a> {
    clock.env().iter().fold(sandbox.session(id), |session, (name, value)| session.env(name, value))
}

#[track_caller]
fn assert_all_of_today(sandbox: &Sandbox) {
    for date in column(&sandbox.records(), "created_at") {
        let age = Timestamp::now().duration_since(date.parse().unwrap());
        assert!(age.abs() < SignedDuration::from_hours(1), "{date}");
    }
}

#[test]
fn a_clock_that_is_years_ahead_erases_nothing() {
    let sandbox = Sandbox::running();
    let Some(clock) = Clock::of(&sandbox) else { return };
    sandbox.memward(&["config", "set", "retention.record_days", "1"]).text();
    let agent = sandbox.session("s");
    agent.turn("Add the okapi pen", "pen.py", "Added the okapi pen to the cart.");
    agent.read("notes.md", "gazelle");
    let before = sandbox.records();

    clock.set(YEARS);
    clock.start_daemon(&sandbox);
    assert_eq!(sandbox.records(), before);
    assert_has(sandbox.stored_text(), "gazelle");
}

#[test]
fn what_is_made_while_the_clock_is_years_behind_does_not_expire_when_it_is_put_right() {
    let sandbox = Sandbox::running();
    let Some(clock) = Clock::of(&sandbox) else { return };
    sandbox.memward(&["config", "set", "retention.record_days", "30"]).text();
    sandbox.memward(&["remember", "The ibex is ill"]).text();
    let first = sandbox.records().remove(0);
    clock.set(-YEARS);
    clock.start_daemon(&sandbox);
    on_clock(&sandbox, &clock, "s").turn("Add the okapi pen", "pen.py", "Added the okapi pen to the cart.");
    let before = sandbox.records();

    sandbox.stop_daemon();
    assert_eq!(sandbox.records(), before);
    assert_eq!(before[0], first);
}

#[test]
fn work_under_a_clock_that_was_ahead_gets_the_present_as_its_date_and_keeps_its_order() {
    for was_made_earlier in [true, false] {
        let sandbox = Sandbox::new();
        let Some(clock) = Clock::of(&sandbox) else { return };
        if was_made_earlier {
            sandbox.flush();
        }
        clock.set(YEARS);
        clock.start_daemon(&sandbox);
        let agent = on_clock(&sandbox, &clock, "s");
        agent.turn("Rename the okapi feeder", "feeder.py", "Renamed the okapi feeder to Trough.");
        agent.prompt("Paint the okapi feeder green for the spring opening");
        sandbox.flush();
        clock.set(0);
        agent.stop("Painted the okapi feeder green.");
        sandbox.session("later").turn("Fix the zebra rounding", "cart.py", "Fixed the zebra rounding in the cart.");

        assert_all_of_today(&sandbox);
        assert_has(json!(sandbox.records_of("summary")), "Rename the okapi feeder / Paint");
        let context = sandbox.session("next").start().context;
        assert!(context.find("zebra").unwrap() < context.find("okapi").unwrap_or(usize::MAX), "{context}");
    }
}

#[test]
fn neither_a_hook_nor_a_file_can_date_a_record_in_the_future() {
    let sandbox = Sandbox::running();
    let mut start = sandbox.event("s", "1", json!({"kind": "session_start"}));
    start["at"] = json!("2062-01-01T00:00:00Z");
    assert_eq!(sandbox.deliver(&[start]).status, 200);
    sandbox.session("s").turn("Add the okapi pen", "pen.py", "Added the okapi pen to the cart.");
    sandbox.import([json!({"kind": "summary", "title": "Run the old script", "created_at": "2062-01-01"})]);
    assert_all_of_today(&sandbox);
}

#[test]
fn what_retention_took_comes_back_from_a_backup() {
    let sandbox = Sandbox::running();
    let old = || [json!({"uid": "a", "title": "The okapi is ill", "created_at": "2020-01-01"})];
    sandbox.import(old());
    sandbox.memward(&["config", "set", "retention.record_days", "30"]).text();
    assert!(sandbox.records().is_empty());
    sandbox.memward(&["config", "unset", "retention.record_days"]).text();
    sandbox.import(old());
    assert_eq!(sandbox.records().len(), 1);
}
