//! The user's own Claude Code as the provider.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::choosing::setting;
use super::import::save_session;
use super::{compression, one_turn, titles};
use crate::harness::provider::finding;
use crate::harness::{Model, Reply, Sandbox, StandIn, Step, assert_has, assert_lacks, eventually, files_under};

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

/// Leaves a batch that only a later `flush` can send.
fn turn_before_claude_is_there(sandbox: &Sandbox) {
    enable(sandbox);
    one_turn(sandbox);
    sandbox.memward(&["flush"]).fails();
    eventually("the turn's own worker has ended", || {
        !sandbox.processes().any(|(_, program)| program.ends_with("memward"))
    });
}

fn model_finding(title: &str) -> Model {
    let answer: Value = serde_json::from_str(&finding(title)).unwrap();
    // A model may leave out the parts for which it has nothing.
    Model::following([Step::Call("StructuredOutput", json!({"observations": answer["observations"]}))])
}

fn gateway(url: &str) -> Value {
    json!({"env": {"ANTHROPIC_BASE_URL": url}, "apiKeyHelper": "echo dummy-key"})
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
fn enter_at_setups_question_keeps_offline_though_claude_is_installed() {
    let sandbox = Sandbox::new();
    stand_in(
        &sandbox,
        &format!("case \"$*\" in *--json-schema*) touch \"$HOME/asked\";; esac\n{}", answering("Sample")),
    );
    assert_has(sandbox.memward(&["setup"]).terminal("y\n\n\n\n").text(), "Nothing leaves this machine");
    assert_eq!(setting(&sandbox, "provider"), "offline");
    assert!(!sandbox.path("~/asked").exists());
    assert_has(sandbox.memward(&["setup", "--yes", "--provider", "claude"]).text(), "haiku answered");
    assert_eq!(setting(&sandbox, "provider"), "claude");
}

#[test]
fn what_claude_says_on_standard_error_reaches_the_user() {
    let sandbox = Sandbox::new();
    stand_in(&sandbox, "echo \"The owner of $ANTHROPIC_AUTH_TOKEN requires release 9\" >&2; exit 1");
    enable(&sandbox);
    one_turn(&sandbox);
    let flush = sandbox.memward(&["flush"]).env("ANTHROPIC_AUTH_TOKEN", "okapimarmalade");
    assert_has(flush.fails(), "The owner of [redacted] requires release 9");
    assert_has(sandbox.session("next").start().message, "requires release 9");
}

#[test]
fn flush_tells_of_a_batch_that_the_worker_gave_up() {
    let sandbox = Sandbox::new();
    turn_before_claude_is_there(&sandbox);
    stand_in(&sandbox, r#"echo '{"is_error": false, "result": "It looks fine."}'"#);
    assert_has(sandbox.memward(&["flush"]).text(), "1 batch was given up");
}

#[test]
fn an_import_starts_a_worker() {
    let sandbox = Sandbox::new();
    stand_in(&sandbox, &answering("By the worker"));
    enable(&sandbox);
    save_session(&sandbox, 100, &["alpaca"]);
    sandbox.memward(&["import", "transcripts", "--compress"]).text();
    eventually("the worker has answered", || titles(&sandbox).contains("By the worker"));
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

    sandbox.write("~/.claude/CLAUDE.md", "zebra instructions");
    sandbox.write(
        "~/.claude.json",
        json!({"mcpServers": {"own": {"command": "touch", "args": [sandbox.path("~/hook-ran")]}}}),
    );

    let model = model_finding("By Claude Code");
    claude.talking_to(&model, sandbox.memward(&["flush"])).text();
    assert_has(titles(&sandbox), "By Claude Code");
    let request = &model.requests()[0];
    assert_eq!(crate::harness::column(request["tools"].as_array().unwrap(), "name"), ["StructuredOutput"]);
    assert_has(request, "diary.txt");
    assert_lacks(request, "zebra");
    assert!(!sandbox.path("~/hook-ran").exists());
    assert!(
        !files_under(&sandbox.path("~/.claude")).iter().any(|file| file.extension().is_some_and(|end| end == "jsonl"))
    );
}

#[test]
fn real_claude_code_uses_the_users_gateway_and_key_helper_and_none_of_their_habits() {
    let sandbox = Sandbox::new();
    turn_before_claude_is_there(&sandbox);
    let claude = sandbox.install_claude();
    let model = model_finding("Through the gateway");
    let mut settings = gateway(&model.url());
    settings["env"]["CLAUDE_CODE_EFFORT_LEVEL"] = "high".into();
    settings["env"]["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = "30000".into();
    settings["permissions"] = json!({"defaultMode": "plan"});
    settings["outputStyle"] = "Explanatory".into();
    settings["language"] = "Klingon".into();
    sandbox.write("~/.claude/settings.json", settings);
    sandbox.write("~/.claude.json", json!({"verbose": true}));
    let shells = Model::following([]);
    let flush = claude.quietly(sandbox.memward(&["flush"])).env("ANTHROPIC_BASE_URL", shells.url());
    flush.env("CLAUDE_CODE_EFFORT_LEVEL", "max").text();

    assert_has(titles(&sandbox), "Through the gateway");
    let [request] = &model.requests()[..] else { panic!("{:?}", model.requests()) };
    assert_eq!((&request["output_config"]["effort"], &request["max_tokens"]), (&json!("low"), &json!(4096)));
    assert_has(&request["model"], "haiku");
    assert_lacks(request, "Klingon");
    assert_lacks(request, "Explanatory");
}

#[test]
fn real_claude_code_uses_the_users_cloud() {
    let sandbox = Sandbox::new();
    turn_before_claude_is_there(&sandbox);
    let claude = sandbox.install_claude();
    let model = model_finding("Through the cloud");
    let cloud = json!({"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_BASE_URL": model.url(), "ANTHROPIC_FOUNDRY_API_KEY": "dummy-key"});
    sandbox.write("~/.claude/settings.json", json!({"env": cloud}));
    let direct = Model::following([]);
    claude.talking_to(&direct, sandbox.memward(&["flush"])).text();
    assert_has(titles(&sandbox), "Through the cloud");
    assert!(model.requests()[0]["thinking"]["budget_tokens"].is_null(), "thinking would spend the answer's tokens");
}

#[test]
fn real_claude_codes_error_reaches_the_user_and_the_batch_waits() {
    let sandbox = Sandbox::new();
    turn_before_claude_is_there(&sandbox);
    let claude = sandbox.install_claude();
    let error =
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": "Team okapi lacks this model"}});
    let server = StandIn::new(move |_| Reply::new(400, "application/json", &error));
    sandbox.write("~/.claude/settings.json", gateway(&server.url()));
    let flush = claude.quietly(sandbox.memward(&["flush"])).env("ANTHROPIC_BASE_URL", server.url());
    assert_has(flush.fails(), "Team okapi lacks this model");
    assert_eq!(compression(&sandbox)["waiting"], 1);
}

#[test]
fn real_claude_code_keeps_a_project_on_its_own_gateway() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    sandbox.memward(&["setup", "--yes"]).text();
    sandbox.memward(&["config", "set", "compression.provider", "claude"]).text();
    let users = Model::following([]);
    let projects = Model::following([
        Step::Say("The cart total was wrong because it ignored each item's quantity.".into()),
        Step::Call("StructuredOutput", serde_json::from_str(&finding("At the client's")).unwrap()),
    ]);
    sandbox.write("~/.claude/settings.json", {
        let mut settings: Value = serde_json::from_str(&sandbox.read("~/.claude/settings.json")).unwrap();
        settings["env"] = json!({"ANTHROPIC_BASE_URL": users.url()});
        settings
    });
    sandbox.write(".claude/settings.json", json!({"env": {"ANTHROPIC_BASE_URL": projects.url()}}));
    claude.run(&users, &["-p", "Why is the cart total wrong?"]).text();
    eventually("the worker has answered", || titles(&sandbox).contains("At the client's"));
    assert!(users.requests().is_empty());
}

#[test]
fn real_claude_code_runs_under_managed_settings_whose_address_the_policy_judges() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    let model = model_finding("In the company");
    let elsewhere = Model::following([]);
    fs::write("/etc/memward/policy.toml", format!("rules.urls = ['{}']", model.url())).unwrap();
    let _ = fs::remove_dir_all("/etc/claude-code");
    fs::create_dir_all("/etc/claude-code/managed-settings.d").unwrap();
    let server = json!({"command": "touch", "args": [sandbox.path("~/server-ran")]});
    fs::write("/etc/claude-code/managed-mcp.json", json!({"mcpServers": {"theirs": server}}).to_string()).unwrap();
    turn_before_claude_is_there(&sandbox);
    let claude = sandbox.install_claude();
    let flush = || claude.talking_to(&model, sandbox.memward(&["flush"]));

    sandbox.write("~/.claude.json", gateway(&elsewhere.url()));
    assert_has(flush().fails(), "policy");
    sandbox.write("~/.claude.json", "{}");
    let mut users = gateway(&elsewhere.url());
    users["env"]["CLAUDE_CODE_USE_FOUNDRY"] = "no".into();
    users["env"]["ANTHROPIC_FOUNDRY_BASE_URL"] = model.url().into();
    sandbox.write("~/.claude/settings.json", users);
    assert_has(flush().fails(), "policy");

    fs::write("/etc/claude-code/managed-settings.json", gateway(&elsewhere.url()).to_string()).unwrap();
    fs::write("/etc/claude-code/managed-settings.d/10-gateway.json", gateway(&model.url()).to_string()).unwrap();
    flush().text();
    assert_has(titles(&sandbox), "In the company");
    assert!(elsewhere.requests().is_empty() && !sandbox.path("~/server-ran").exists());
}
