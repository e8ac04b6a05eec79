//! Files and folders of the home that are deleted or replaced while the daemon runs.

use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks, column, eventually};

fn with_a_prompt() -> Sandbox {
    let sandbox = Sandbox::running();
    sandbox.session("s").prompt("Feed the okapi");
    sandbox.flush();
    sandbox
}

fn in_home(sandbox: &Sandbox, script: &str) {
    sandbox.run("sh").args(["-ec", script]).cwd(sandbox.state("")).text();
}

/// Sends one more prompt, and returns those that the next daemon has.
fn prompts_after_restart(sandbox: &Sandbox) -> Vec<String> {
    sandbox.session("t").prompt("Feed the zebra");
    sandbox.stop_daemon();
    eventually("no daemon is left", || sandbox.daemons().is_empty());
    let prompts = sandbox.records_of("prompt");
    sandbox.assert_intact();
    column(&prompts, "title").into_iter().map(String::from).collect()
}

#[test]
fn nothing_is_lost_when_files_are_replaced_by_their_copies_or_the_wal_or_the_socket_goes() {
    for script in [
        "cp -a data copy; mv data old; mv copy data",
        "cp -a keys copy; mv keys old; mv copy keys",
        "cp -a data/memward.db copy; mv copy data/memward.db",
        "touch data/memward.db",
        "rm data/memward.db-wal",
        "rm run/daemon.sock",
        "rm -r run",
    ] {
        let sandbox = with_a_prompt();
        in_home(&sandbox, script);
        assert_eq!(prompts_after_restart(&sandbox), ["Feed the okapi", "Feed the zebra"], "after {script}");
    }
}

#[test]
fn an_earlier_database_that_is_put_back_does_not_get_the_later_ones_wal() {
    for script in ["cp earlier data/memward.db", "mv earlier data/memward.db"] {
        let sandbox = with_a_prompt();
        sandbox.stop_daemon();
        in_home(&sandbox, "cp -a data/memward.db earlier");
        sandbox.import((0..50).map(|n| json!({"title": format!("gazelle {n}"), "narrative": "word ".repeat(400)})));
        sandbox.stop_daemon();
        sandbox.memward(&["remember", "The ibex is ill"]).text();
        in_home(&sandbox, script);
        assert_eq!(sandbox.status()["observations"], 0, "after {script}");
        assert_eq!(prompts_after_restart(&sandbox), ["Feed the okapi", "Feed the zebra"], "after {script}");
    }
}

#[test]
fn a_deleted_database_is_reported_and_what_comes_after_it_is_kept() {
    for script in ["rm -r data", "rm data/*"] {
        let sandbox = with_a_prompt();
        in_home(&sandbox, script);
        assert_has(sandbox.memward(&["doctor"]).outcome().stdout, "started afresh");
        assert_eq!(prompts_after_restart(&sandbox), ["Feed the zebra"], "after {script}");
        assert_has(sandbox.session("next").start().message, "started afresh");
        assert_lacks(sandbox.status(), "started afresh");
    }
}

#[test]
fn a_daemon_that_no_command_could_find_ends_by_itself() {
    for script in ["rm -r run", "rm run/daemon.lock", "rm -r ../.memward", "mv ../.memward ../aside"] {
        let sandbox = with_a_prompt();
        in_home(&sandbox, script);
        eventually("the daemon has ended", || sandbox.daemons().is_empty());
    }
}

#[test]
fn a_daemon_that_has_the_only_copy_of_the_key_stays_and_says_so() {
    let sandbox = with_a_prompt();
    in_home(&sandbox, "rm -r keys");
    assert_has(sandbox.session("next").start().message, "export --all-projects");
    assert_has(sandbox.memward(&["doctor"]).exits(1).stdout, "database.json is gone");
    let restored = Sandbox::new();
    restored.restore(&sandbox.back_up());
    assert_eq!(column(&restored.records_of("prompt"), "title"), ["Feed the okapi"]);
}
