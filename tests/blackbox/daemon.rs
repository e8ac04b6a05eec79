//! Starting, stopping and replacing the daemon.

use std::fs;
use std::thread;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{HookOutput, Sandbox, assert_has, assert_lacks, eventually};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn many_first_hooks_at_once_start_one_daemon_and_lose_nothing() {
    let sandbox = Sandbox::new();
    thread::scope(|scope| {
        for n in 0..16 {
            let agent = sandbox.session(&format!("s{n}"));
            scope.spawn(move || agent.prompt("Fix the export"));
        }
    });
    assert_eq!(sandbox.captured(), 16);
    eventually("one daemon is left", || sandbox.daemons().len() == 1);
    assert_eq!(sandbox.status()["pid"], sandbox.daemons()[0].as_raw());
}

#[test]
fn a_second_daemon_leaves_the_first_alone() {
    let sandbox = Sandbox::new();
    let first = sandbox.start_daemon();
    sandbox.run(sandbox.bin.join("memwardd")).outcome();
    assert_eq!(sandbox.start_daemon(), first);
    assert_eq!(sandbox.daemons(), [first]);
}

#[test]
fn a_daemon_started_by_a_hook_inherits_nothing() {
    let sandbox = Sandbox::new();
    let agent = sandbox.session("s").env("ANTHROPIC_API_KEY", "okapi").env("HTTPS_PROXY", "http://127.0.0.1:9/okapi");
    agent.env("MEMWARD_CONTEXT_OBSERVATIONS", "7").start();
    eventually("the hook's daemon runs", || !sandbox.daemons().is_empty());
    let pid = sandbox.start_daemon();

    assert_eq!(sandbox.admin("GET /v1/settings").send().json()["context"]["observations"], 50);
    // Only Linux shows these, and only to root once the daemon has turned core dumps off.
    if let Ok(environment) = fs::read_to_string(format!("/proc/{pid}/environ")) {
        assert_lacks(&environment, "okapi");
        assert_lacks(&environment, "CLAUDE_PROJECT_DIR");
        assert!(!fs::read_link(format!("/proc/{pid}/cwd")).unwrap().starts_with(&sandbox.shop));
    }
}

#[test]
fn stop_returns_once_the_daemon_is_gone_and_may_be_repeated() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["remember", "The okapi feed is daily"]).text();
    for _ in 0..2 {
        sandbox.stop_daemon();
        assert_eq!(sandbox.daemons(), []);
    }
    assert_eq!(sandbox.search("okapi").len(), 1);
}

#[test]
fn stop_ends_a_frozen_daemon() {
    let sandbox = Sandbox::running();
    sandbox.signal_daemon(Signal::SIGSTOP);
    sandbox.stop_daemon();
    assert_eq!(sandbox.daemons(), []);
}

#[test]
fn sigterm_shuts_the_daemon_down_cleanly() {
    let sandbox = Sandbox::running();
    sandbox.session("s").prompt("Fix the export");
    sandbox.signal_daemon(Signal::SIGTERM);
    eventually("the daemon is gone", || sandbox.daemons().is_empty());
    assert!(!sandbox.state("run/daemon.sock").exists());
    assert_eq!(sandbox.captured(), 1);
}

#[test]
fn memward_home_moves_everything() {
    let sandbox = Sandbox::new();
    let elsewhere = sandbox.root.join("elsewhere");
    sandbox.memward(&["remember", "The okapi feed is daily"]).env("MEMWARD_HOME", &elsewhere).text();
    assert!(elsewhere.join("data/memward.db").exists());
    assert!(!sandbox.state("").exists());
    assert!(sandbox.search("okapi").is_empty());
}

#[test]
fn a_newer_command_replaces_an_older_daemon() {
    let sandbox = Sandbox::new();
    sandbox.run(sandbox.older_release()).args(["remember", "The okapi feed is daily"]).text();
    let before = sandbox.admin("GET /v1/status").send().json();
    assert_ne!(before["version"], VERSION);

    assert_eq!(sandbox.search("okapi").len(), 1);
    assert_eq!(sandbox.admin("GET /v1/status").send().json()["version"], VERSION);
    assert_eq!(sandbox.daemons().len(), 1);
}

#[test]
fn a_newer_session_start_replaces_an_older_daemon_unnoticed() {
    let sandbox = Sandbox::new();
    sandbox.run(sandbox.older_release()).args(["remember", "The okapi feed is daily"]).text();
    let agent = sandbox.session("s");
    agent.prompt("Fix the export");

    assert_has(agent.start().context, "okapi");
    assert_eq!(sandbox.admin("GET /v1/status").send().json()["version"], VERSION);
    assert_eq!(sandbox.records_of("prompt").len(), 1);
}

#[test]
fn an_older_client_keeps_working_with_a_newer_daemon() {
    let sandbox = Sandbox::new();
    let (older, daemon) = (sandbox.older_release(), sandbox.start_daemon());
    sandbox.run(&older).args(["remember", "The okapi feed is daily"]).text();
    let start = sandbox.session("s").payload("SessionStart", json!({"source": "startup"}));
    let hook = sandbox.run(&older).args(["hook", "claude-code"]).stdin(start.to_string());

    assert_has(HookOutput::of(hook, "SessionStart").context, "okapi");
    assert_eq!(sandbox.daemons(), [daemon]);
}
