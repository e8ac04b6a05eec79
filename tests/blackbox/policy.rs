//! The administrator's policy. Each test has a private `/etc`, which takes root.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};

use serde_json::{Value, json};

use crate::harness::provider::{chat, finding};
use crate::harness::{OTHER_USER, Sandbox, assert_has, assert_lacks, files_under};

const POLICY: &str = "/etc/memward/policy.toml";

fn under(policy: &str) -> Option<Sandbox> {
    Sandbox::on_own_machine().inspect(|_| fs::write(POLICY, policy).unwrap())
}

fn setting(sandbox: &Sandbox, key: &str) -> Value {
    sandbox.memward(&["config", "get", key, "--json"]).env("MEMWARD_CONTEXT_TRUST", "marked").json()
}

#[test]
fn a_pinned_setting_beats_every_other_source_and_refuses_changes_with_the_reason() {
    let Some(sandbox) = under("context.trust = 'strict'\n[rules]\nno_listener = true") else { return };
    sandbox.write(
        "~/.memward/config.toml",
        "context.trust = 'marked'\nlisten.port = 37999\nconnect.address = '127.0.0.1:9'",
    );
    let trust = setting(&sandbox, "context.trust");
    assert_eq!(
        [&trust["value"], &trust["source"], &trust["writable"]],
        [&json!("strict"), &json!("policy"), &json!(false)]
    );
    assert_eq!(sandbox.status()["protections"]["port"], json!(null));
    for [key, value] in [["context.trust", "marked"], ["listen.port", "37999"]] {
        assert_has(sandbox.memward(&["config", "set", key, value]).fails(), "administrator's policy");
    }
    assert_eq!(sandbox.admin("PATCH /v1/settings").body(json!({"context": {"trust": "marked"}})).send().status, 403);
    assert_has(sandbox.memward(&["config", "list"]).text(), "context.trust = strict  (policy, locked)");
}

#[test]
fn retention_can_be_shortened_and_not_lengthened() {
    let Some(sandbox) = under("rules.longest_retention_days = 10") else { return };
    sandbox.import([json!({"title": "old okapi", "created_at": "2020-01-01"}), json!({"title": "new okapi"})]);
    assert_eq!(sandbox.records().len(), 1);
    assert_has(sandbox.memward(&["config", "set", "retention.record_days", "11"]).fails(), "10 days");
    sandbox.memward(&["config", "set", "retention.record_days", "5"]).text();
    assert_eq!(setting(&sandbox, "retention.record_days")["value"], 5);
    assert_eq!(setting(&sandbox, "retention.event_days")["value"], 10);
}

#[test]
fn a_new_policy_stops_a_running_daemon_from_calling_a_provider_or_an_address_that_it_leaves_out() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    let server = sandbox.provider(|_| chat(&finding("Found")));
    let calls_under = |policy: String| {
        fs::write(POLICY, policy).unwrap();
        let before = server.received().len();
        sandbox.session("s").turn("Fix the cart", "cart.py", "Fixed the cart.");
        sandbox.flush();
        server.received().len() - before
    };
    assert_eq!(calls_under("rules.providers = ['anthropic']".into()), 0);
    assert_has(sandbox.session("t").start().message, "offline, anthropic");
    assert_has(sandbox.memward(&["config", "set", "compression.provider", "gemini"]).fails(), "policy");
    assert_eq!(calls_under("rules.providers = ['openai-compatible']".into()), 0);
    assert_eq!(calls_under(format!("rules.urls = ['{}/v1/']", server.url())), 1);
    assert_eq!(sandbox.captured(), 10);
}

#[test]
fn the_claude_worker_is_held_to_the_allowed_addresses() {
    let Some(sandbox) = under("rules.providers = ['claude']") else { return };
    let ran = sandbox.root.join("ran");
    fs::write(sandbox.bin.join("claude"), format!("#!/bin/sh\ntouch {}", ran.display())).unwrap();
    fs::set_permissions(sandbox.bin.join("claude"), Permissions::from_mode(0o755)).unwrap();
    let test_call = || sandbox.memward(&["setup", "--yes", "--provider", "claude"]);
    assert_has(test_call().env("ANTHROPIC_BASE_URL", "http://127.0.0.1:9").fails(), "policy");
    assert_has(test_call().env("CLAUDE_CODE_USE_BEDROCK", "1").fails(), "policy");
    assert!(!ran.exists());
    test_call().outcome();
    assert!(ran.exists());
}

#[test]
fn its_folders_and_patterns_add_to_the_users_own() {
    let Some(sandbox) = under("capture.exclude = ['~/hr']\nrules.redact = ['CUST-[0-9]{4}']") else { return };
    sandbox.memward(&["config", "set", "capture.exclude", "~/mine"]).text();
    for name in ["hr", "mine"] {
        sandbox.session_in("s", &sandbox.project(name)).prompt("Fix the okapi salary");
    }
    sandbox.session("s").prompt("Refund CUST-1234 today");
    assert_eq!(setting(&sandbox, "capture.exclude")["value"], json!(["~/mine", "~/hr"]));
    let stored = sandbox.stored_text();
    assert_has(&stored, "Refund [redacted] today");
    assert_lacks(&stored, "okapi");
}

#[test]
fn a_required_passphrase_keeps_the_store_closed_until_one_is_set_and_loses_nothing() {
    let Some(sandbox) = under("rules.require_passphrase = true") else { return };
    assert_has(sandbox.session("s").start().message, "memward key passphrase");
    sandbox.session("s").prompt("Fix the okapi export");
    sandbox.memward(&["key", "recovery"]).fails();
    assert_has(sandbox.memward(&["search"]).fails(), "policy requires a passphrase");
    sandbox.memward(&["key", "passphrase"]).stdin("correct horse\n").text();
    assert_has(&sandbox.records()[0], "okapi");
    assert_has(sandbox.memward(&["key", "remove-passphrase"]).stdin("correct horse\n").fails(), "policy");
}

#[test]
fn a_policy_that_cannot_be_trusted_or_understood_fails_closed() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    let breakages: [fn() -> std::io::Result<()>; 7] = [
        || fs::write(POLICY, "[rules"),
        || fs::write(POLICY, "rules.no_listner = true"),
        || fs::write(POLICY, "context.trust = 'total'"),
        || fs::write(POLICY, "rules.redact = ['(']"),
        || fs::set_permissions(POLICY, Permissions::from_mode(0o666)),
        || chown(POLICY, Some(OTHER_USER), None),
        || fs::remove_file(POLICY).and_then(|()| symlink("/etc/memward/gone", POLICY)),
    ];
    for (case, damage) in breakages.into_iter().enumerate() {
        let _ = fs::remove_file(POLICY);
        fs::write(POLICY, "").unwrap();
        sandbox.flush();
        damage().unwrap();
        assert_has(sandbox.memward(&["search"]).fails(), POLICY);
        assert_has(sandbox.session("s").start().message, POLICY);
        assert_eq!(sandbox.memward(&["doctor", "--json"]).exits(1).stdout.matches(r#""ok":false"#).count(), 1);
        // Only the daemon compiles the patterns. Whatever else is wrong hides which folders are excluded.
        assert_eq!(files_under(&sandbox.state("spool")).len(), usize::from(case == 3));
    }
}

#[test]
fn the_example_settings_are_valid() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.memward/config.toml", include_str!("../../packaging/config.toml"));
    assert_eq!(setting(&sandbox, "compression.provider")["value"], "ollama");
}

#[test]
fn the_example_policy_is_valid_also_as_windows_saves_it() {
    let example = include_str!("../../packaging/policy.toml");
    let Some(sandbox) = under(&format!("\u{feff}{}", example.replace('\n', "\r\n"))) else { return };
    sandbox.memward(&["key", "passphrase"]).stdin("correct horse\n").text();
    assert_eq!(setting(&sandbox, "retention.record_days")["value"], 180);
    assert_eq!(sandbox.memward(&["doctor", "--json"]).json()["protections"]["policy"], true);
}
