//! An event whose hook has returned is stored exactly once, whatever happens to the daemon.

use std::fs;
use std::thread;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks, eventually, files_under};

fn spooled(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    files_under(&sandbox.state("spool"))
}

#[test]
fn hooks_spool_and_warn_once_when_the_daemon_cannot_start() {
    let healthy = Sandbox::running();
    let broken = Sandbox::running();
    broken.break_daemon();

    let [_, (start, others)] = [&healthy, &broken].map(|sandbox| {
        let agent = sandbox.session("s");
        let start = agent.start();
        let others = [
            agent.prompt("Fix the okapi export"),
            agent.edit("export.rs", "a", "b"),
            agent.shell_fails("make", "error"),
            agent.stop("Fixed the okapi export."),
            agent.end(),
        ];
        (start, others)
    });
    assert_eq!(start.message.lines().count(), 1, "{start:?}");
    assert_has(&start.message, "daemon");
    assert!(others.iter().all(|output| output.message.is_empty()), "{others:?}");
    assert!(!spooled(&broken).is_empty());
    assert!(!broken.memward(&["flush"]).fails().is_empty());

    broken.install();
    assert_eq!(broken.captured(), healthy.captured());
    assert!(!broken.search("okapi").is_empty());
}

#[test]
fn a_hook_gives_up_on_a_frozen_daemon_and_its_event_is_stored_once() {
    let sandbox = Sandbox::running();
    sandbox.signal_daemon(Signal::SIGSTOP);
    sandbox.session("s").edit("okapi.rs", "a", "b");
    assert!(!spooled(&sandbox).is_empty());

    // Once thawed, the daemon may find the request waiting in its socket as well as in the spool.
    sandbox.signal_daemon(Signal::SIGCONT);
    assert_eq!(sandbox.captured(), 1);
    assert_eq!(sandbox.daemons().len(), 1);
}

#[test]
fn a_session_start_says_that_the_daemon_is_frozen() {
    let sandbox = Sandbox::running();
    sandbox.signal_daemon(Signal::SIGSTOP);
    let start = sandbox.session("s").start();
    assert_eq!(start.message.lines().count(), 1, "{start:?}");
    assert_has(start.message, "daemon");
}

#[test]
fn an_event_that_the_daemon_refuses_is_kept_for_later() {
    let sandbox = Sandbox::running();
    let token = sandbox.read("~/.memward/tokens/agent");
    sandbox.write("~/.memward/tokens/agent", token.replace(char::is_numeric, "x"));
    sandbox.session("s").edit("okapi.rs", "a", "b");

    sandbox.write("~/.memward/tokens/agent", token);
    assert_eq!(sandbox.captured(), 1);
}

#[test]
fn the_next_session_start_delivers_the_spool() {
    let sandbox = Sandbox::running();
    sandbox.break_daemon();
    sandbox.session("first").turn("Fix the okapi export", "export.rs", "Fixed the okapi export.");
    sandbox.install();
    sandbox.start_daemon();

    eventually("a session start recalls the spooled turn", || {
        sandbox.session("next").start().context.contains("okapi")
    });
}

#[test]
fn a_spool_that_is_delivered_twice_is_stored_once() {
    let sandbox = Sandbox::running();
    sandbox.break_daemon();
    // This event has no id of its own, so its identity has to be fixed before it is spooled.
    let agent = sandbox.session("s");
    let mut prompt = agent.payload("UserPromptSubmit", json!({"prompt": "Fix the okapi export"}));
    prompt.as_object_mut().unwrap().remove("prompt_id");
    agent.send(&prompt);
    let (file, copy) = (spooled(&sandbox).remove(0), sandbox.root.join("copy"));
    fs::copy(&file, &copy).unwrap();
    sandbox.install();
    assert_eq!(sandbox.captured(), 1);

    fs::rename(copy, file).unwrap();
    assert_eq!(sandbox.captured(), 1);
}

#[test]
fn a_damaged_spool_file_does_not_hold_up_the_others() {
    let sandbox = Sandbox::running();
    sandbox.break_daemon();
    let agent = sandbox.session("s");
    agent.edit("first.rs", "a", "b");
    let damaged = spooled(&sandbox).remove(0);
    let bytes = fs::read(&damaged).unwrap();
    fs::write(&damaged, &bytes[..bytes.len() / 2]).unwrap();
    agent.edit("second.rs", "a", "b");
    sandbox.install();

    // The first flush may report the loss.
    sandbox.memward(&["flush"]).outcome();
    assert_eq!(sandbox.captured(), 1);
}

#[test]
fn a_spool_file_from_a_later_version_is_named_and_left_untouched() {
    let sandbox = Sandbox::running();
    sandbox.break_daemon();
    let agent = sandbox.session("s");
    agent.edit("first.rs", "a", "b");
    let later = spooled(&sandbox).remove(0);
    let sound = fs::read(&later).unwrap();
    let mut bytes = sound.clone();
    bytes[0] += 1;
    fs::write(&later, &bytes).unwrap();
    agent.edit("second.rs", "a", "b");
    sandbox.install();

    let remedy = "1 spooled event from a later version of memward cannot be delivered: upgrade memward";
    assert_has(sandbox.memward(&["flush"]).fails(), remedy);
    assert_eq!(sandbox.status()["events"]["captured"], 1);
    assert_has(sandbox.memward(&["status"]).text(), remedy);
    let diagnosis = sandbox.memward(&["doctor"]).outcome().stdout;
    assert_has(&diagnosis, remedy);
    assert_lacks(&diagnosis, "run `memward flush`");
    assert_has(sandbox.session("next").start().message, remedy);
    assert_eq!(spooled(&sandbox), [later.as_path()]);
    assert_eq!(fs::read(&later).unwrap(), bytes);

    // Once the file is of a version that this build knows, as after an upgrade, its event arrives.
    let before = sandbox.status()["events"]["captured"].as_u64().unwrap();
    fs::write(&later, sound).unwrap();
    assert_eq!(sandbox.captured(), before + 1);
}

#[test]
fn a_thousand_acknowledged_events_survive_kill_9() {
    let sandbox = Sandbox::running();
    thread::scope(|scope| {
        for id in ["a", "b", "c", "d"] {
            let agent = sandbox.session(id);
            scope.spawn(move || {
                for n in 0..250 {
                    agent.edit(&format!("src/{id}{n}.rs"), "a", "b");
                }
            });
        }
    });
    sandbox.signal_daemon(Signal::SIGKILL);

    assert_eq!(sandbox.captured(), 1_000);
    let check: String = sandbox.database().pragma_query_value(None, "integrity_check", |row| row.get(0)).unwrap();
    assert_eq!(check, "ok");
}

#[test]
fn events_in_flight_during_kill_9_are_stored_once() {
    let sandbox = Sandbox::running();
    thread::scope(|scope| {
        for id in ["a", "b", "c"] {
            let (sandbox, agent) = (&sandbox, sandbox.session(id));
            scope.spawn(move || {
                for n in 0..30 {
                    agent.edit(&format!("src/{id}{n}.rs"), "a", "b");
                    if id == "a" && n % 10 == 5 {
                        sandbox.start_daemon();
                        sandbox.signal_daemon(Signal::SIGKILL);
                    }
                }
            });
        }
    });
    assert_eq!(sandbox.captured(), 90);
}
