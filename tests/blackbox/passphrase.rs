//! The database key: its passphrase, its rotation and its recovery.

use std::fs;

use serde_json::{Value, json};

use crate::harness::provider::{chat, finding};
use crate::harness::{Sandbox, assert_has, assert_lacks};

const PASSPHRASE: &str = "correct okapi battery";
const KEY_FILE: &str = "~/.memward/keys/database.json";

fn with_a_note() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "The zebra is kept"]).text();
    sandbox
}

fn protected() -> Sandbox {
    let sandbox = with_a_note();
    sandbox.memward(&["key", "passphrase"]).stdin(PASSPHRASE).text();
    sandbox
}

fn key(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read(KEY_FILE)).unwrap()["key"].take()
}

#[test]
fn with_a_passphrase_the_daemon_starts_locked_and_hooks_spool_until_unlock() {
    let sandbox = with_a_note();
    let plain = key(&sandbox);
    assert_has(sandbox.memward(&["lock"]).fails(), "key passphrase");
    sandbox.memward(&["key", "passphrase"]).stdin(PASSPHRASE).text();
    assert_lacks(sandbox.read(KEY_FILE), plain.as_str().unwrap());
    for close in ["lock", "daemon stop"] {
        sandbox.memward(&Vec::from_iter(close.split(' '))).text();
        assert_has(sandbox.session("s").start().message, "memward unlock");
        assert_has(sandbox.memward(&["search", "zebra"]).fails(), "locked");
        assert_eq!(sandbox.request("GET /v1/status").bearer("mw_wrong").send().status, 401);
        assert_has(sandbox.memward(&["unlock"]).stdin("a wrong one").fails(), "wrong");
        sandbox.memward(&["unlock"]).terminal(&format!("{PASSPHRASE}\n")).text();
        assert_eq!(sandbox.search("zebra").len(), 1);
    }
    assert_eq!(sandbox.status()["events"]["captured"], 2);
    assert_has(sandbox.memward(&["audit"]).text(), "403: POST /v1/key");
}

#[test]
fn changing_or_removing_the_passphrase_or_seeing_the_key_needs_the_current_one() {
    let sandbox = protected();
    for command in ["passphrase", "remove-passphrase", "rotate", "recovery"] {
        assert_has(sandbox.memward(&["key", command]).stdin("a wrong one\nanother long one\n").fails(), "wrong");
    }
    sandbox.memward(&["key", "passphrase"]).stdin(format!("{PASSPHRASE}\r\nanother long one\r\n")).text();
    sandbox.memward(&["key", "remove-passphrase"]).stdin("another long one").text();
    sandbox.stop_daemon();
    assert_eq!(sandbox.search("zebra").len(), 1);
}

#[test]
fn a_passphrase_command_unlocks_a_fresh_daemon_but_not_one_locked_by_hand() {
    let sandbox = protected();
    let command = format!("printf '%s\\nnotes\\n' '{PASSPHRASE}'");
    sandbox.stop_daemon();
    sandbox.memward(&["search", "zebra"]).env("MEMWARD_KEY_PASSPHRASE_COMMAND", &command).fails();
    sandbox.memward(&["config", "set", "key.passphrase_command", &command]).text();
    assert_eq!(sandbox.search("zebra").len(), 1);
    sandbox.memward(&["lock"]).text();
    sandbox.memward(&["search", "zebra"]).fails();
    sandbox.memward(&["unlock"]).text();
}

#[test]
fn the_recovery_key_opens_the_database_without_the_passphrase_or_the_key_file() {
    let sandbox = protected();
    let recovery = sandbox.memward(&["key", "recovery"]).stdin(PASSPHRASE).text();
    for lose_the_file in [false, true] {
        sandbox.stop_daemon();
        if lose_the_file {
            fs::remove_file(sandbox.path(KEY_FILE)).unwrap();
        }
        sandbox.memward(&["key", "recover"]).stdin(format!("mwr_{}", "0".repeat(64))).fails();
        sandbox.memward(&["key", "recover"]).stdin(recovery.to_uppercase()).text();
        assert_eq!(sandbox.search("zebra").len(), 1);
    }
}

#[test]
fn rotation_keeps_records_and_provider_keys_and_ends_the_old_key() {
    let sandbox = with_a_note();
    let server = sandbox.provider(|_| chat(&finding("After rotation")));
    let old = sandbox.memward(&["key", "recovery"]).text();
    assert_ne!(sandbox.memward(&["key", "rotate"]).text(), old);
    sandbox.stop_daemon();
    sandbox.memward(&["key", "recover"]).stdin(old).fails();
    sandbox.session("s").turn("Fix the cart", "a.py", "Fixed the cart total.");
    sandbox.flush();
    assert_eq!((sandbox.search("zebra").len(), sandbox.search("rotation").len(), server.received().len()), (1, 1, 1));
}

#[test]
fn a_crash_on_either_side_of_a_rotations_rename_loses_nothing() {
    let sandbox = with_a_note();
    sandbox.stop_daemon();
    let (database, old_key) = (sandbox.state("data/memward.db"), key(&sandbox));
    let old_file = fs::read(&database).unwrap();
    sandbox.memward(&["key", "rotate"]).text();
    sandbox.stop_daemon();
    let (new_file, new_key) = (fs::read(&database).unwrap(), key(&sandbox));
    for (file, in_force) in [(&old_file, &old_key), (&new_file, &new_key)] {
        fs::write(&database, file).unwrap();
        fs::write(sandbox.state("data/rotating.db"), "half a copy").unwrap();
        sandbox.write(KEY_FILE, json!({"version": 1, "key": old_key, "next": new_key}));
        assert_eq!(sandbox.search("zebra").len(), 1);
        assert!(key(&sandbox) == *in_force && !sandbox.state("data/rotating.db").exists());
        sandbox.stop_daemon();
    }
}

#[test]
fn a_file_or_folder_that_is_open_to_others_or_swapped_for_a_link_is_refused() {
    for path in ["keys", "keys/database.json", "data/memward.db", "tokens/agent"] {
        let sandbox = with_a_note();
        let (path, elsewhere) = (sandbox.state(path), sandbox.home.join("elsewhere"));
        sandbox.stop_daemon();
        sandbox.run("chmod").arg("o+r").arg(&path).text();
        assert_has(sandbox.memward(&["status"]).fails(), "chmod go-rwx");
        sandbox.stop_daemon();
        sandbox.run("chmod").arg("o-r").arg(&path).text();
        fs::rename(&path, &elsewhere).and_then(|()| std::os::unix::fs::symlink(&elsewhere, &path)).unwrap();
        assert_has(sandbox.memward(&["status"]).fails(), "symbolic link");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_running_daemon_is_confined_and_cannot_reach_a_server_it_was_not_started_for() {
    let (sandbox, server) = (Sandbox::running(), crate::harness::StandIn::new(|_| chat(&finding("Reached"))));
    let found = sandbox.status()["protections"].take();
    assert!(
        ["programs_denied", "network_denied", "core_dumps_off", "tracing_off"].iter().all(|name| found[name] == true),
        "{found}"
    );
    sandbox.write(
        "~/.memward/config.toml",
        format!("[compression]\nprovider = 'ollama'\nmodel = 'm'\nbase_url = '{}'", server.url()),
    );
    assert_eq!(sandbox.admin("POST /v1/compression/test").send().status, 503);
    assert!(server.received().is_empty());
    assert_has(sandbox.memward(&["doctor"]).exits(1).stdout, "needs a restart");
}

#[test]
fn a_key_file_from_a_later_release_is_refused_and_left_untouched() {
    let sandbox = with_a_note();
    let recovery_key = sandbox.memward(&["key", "recovery"]).text();
    let original = sandbox.read(KEY_FILE);
    let same_fields = json!({"version": 2, "key": key(&sandbox)});
    let other_fields = json!({"version": 7, "slots": []});
    for later in [same_fields, other_fields] {
        sandbox.write(KEY_FILE, &later);
        // The first round meets a daemon that has the store open, and the second a fresh one.
        for _ in 0..2 {
            let recover =
                sandbox.memward(&["key", "recover"]).stdin(format!("{}\n{PASSPHRASE}\n", recovery_key.trim()));
            assert_has(recover.fails(), "install that release");
            assert_has(sandbox.memward(&["key", "passphrase"]).stdin(PASSPHRASE).fails(), "install that release");
            sandbox.stop_daemon();
        }
        assert_has(sandbox.memward(&["search", "zebra"]).fails(), "database.json was written by a newer memward");
        assert_eq!(sandbox.read(KEY_FILE), later.to_string());
    }
    sandbox.write(KEY_FILE, original);
    assert_eq!(sandbox.search("zebra").len(), 1);
}
