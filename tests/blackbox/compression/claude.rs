//! The user's own Claude Code as the provider.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{one_turn, titles};
use crate::harness::provider::finding;
use crate::harness::{Model, Sandbox, Step, assert_has, assert_lacks, eventually, files_under};

/// A `claude` that runs `script`.
fn stand_in(sandbox: &Sandbox, script: &str) {
    let source = sandbox.write("~/claude.sh", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&source, Permissions::from_mode(0o755)).unwrap();
    // Copied by a child, since a file that this process has written may still be open in another thread's fork.
    sandbox.run("cp").arg(source).arg(sandbox.bin.join("claude")).text();
}

fn answering(title: &str) -> String {
    format!("echo '{{\"is_error\": false, \"structured_output\": {}}}'", finding(title))
}

fn enable(sandbox: &Sandbox) {
    sandbox.write("~/.memward/config.toml", "compression.provider = 'claude'");
}

#[test]
fn the_end_of_a_turn_starts_a_worker_whose_claude_is_not_captured() {
    let sandbox = Sandbox::new();
    let own_prompt = json!({"session_id": "inner", "hook_event_name": "UserPromptSubmit", "prompt": "Compress this", "cwd": sandbox.shop});
    stand_in(&sandbox, &format!("echo '{own_prompt}' | memward hook claude-code\n{}", answering("By the worker")));
    enable(&sandbox);
    one_turn(&sandbox);
    eventually("the worker has answered", || titles(&sandbox).contains("By the worker"));
    assert_eq!(sandbox.captured(), 3);
}

#[test]
fn a_claude_that_forks_and_hangs_is_ended_by_uninstall() {
    let sandbox = Sandbox::new();
    stand_in(&sandbox, "sleep 600 &\necho $$ $! >> \"$HOME/pids\"\nwait");
    enable(&sandbox);
    one_turn(&sandbox);
    eventually("claude has forked", || {
        fs::read_to_string(sandbox.path("~/pids")).is_ok_and(|pids| pids.ends_with('\n'))
    });
    sandbox.memward(&["uninstall"]).text();
    let pids = sandbox.read("~/pids");
    for pid in pids.split_whitespace() {
        let state = || sandbox.run("ps").args(["-o", "stat=", "-p", pid]).outcome().stdout;
        eventually("the process has ended", || state().trim().is_empty() || state().starts_with('Z'));
    }
    assert_eq!(pids.lines().count(), 1);
    assert!(sandbox.daemons().is_empty());
}

#[test]
fn a_claude_that_is_not_logged_in_drops_nothing() {
    let sandbox = Sandbox::new();
    stand_in(&sandbox, r#"echo '{"is_error": true, "result": "Not logged in · Please run /login"}'; exit 1"#);
    enable(&sandbox);
    one_turn(&sandbox);
    assert_has(sandbox.memward(&["flush"]).fails(), "not logged in");
    assert_has(sandbox.session("next").start().message, "not logged in");
    stand_in(&sandbox, &answering("Logged in again"));
    sandbox.flush();
    assert_has(titles(&sandbox), "Logged in again");
}

#[test]
fn with_only_claude_installed_setup_needs_one_keystroke_for_the_model() {
    let sandbox = Sandbox::new();
    stand_in(&sandbox, &answering("Sample"));
    assert_has(sandbox.memward(&["setup"]).terminal("y\n\n").text(), "haiku answered");
    assert_eq!(sandbox.memward(&["config", "get", "compression.provider"]).text().trim(), "claude");
}

#[test]
fn real_claude_code_compresses_with_no_tools_no_hooks_no_session_and_no_attachment() {
    let sandbox = Sandbox::new();
    let private = sandbox.write("~/diary.txt", "zebra diary");
    // The turn is recorded before Claude Code is there, so that only the flush below can run it.
    enable(&sandbox);
    sandbox.session("s").turn(
        &format!("/clear and edit @{} now", private.display()),
        "src/cart.py",
        "Fixed the cart total.",
    );
    sandbox.memward(&["flush"]).fails();
    let claude = sandbox.install_claude();
    let hook = json!([{"hooks": [{"type": "command", "command": "touch \"$HOME/hook-ran\""}]}]);
    sandbox.write("~/.claude/settings.json", json!({"hooks": {"SessionStart": hook, "Stop": hook}}));

    let model =
        Model::following([Step::Call("StructuredOutput", serde_json::from_str(&finding("By Claude Code")).unwrap())]);
    claude.talking_to(&model, sandbox.memward(&["flush"])).text();
    assert_has(titles(&sandbox), "By Claude Code");
    let request = &model.requests()[0];
    assert_eq!(crate::harness::column(request["tools"].as_array().unwrap(), "name"), ["StructuredOutput"]);
    assert_has(request, "diary.txt");
    assert_lacks(request, "zebra diary");
    assert!(!sandbox.path("~/hook-ran").exists());
    assert!(
        !files_under(&sandbox.path("~/.claude")).iter().any(|file| file.extension().is_some_and(|end| end == "jsonl"))
    );
}
