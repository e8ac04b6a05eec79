//! Codex and Gemini CLI: their recorded payloads, their settings, and the real clients sharing one memory.

use serde_json::{Value, json};

use crate::harness::{HookOutput, Model, Sandbox, Step, assert_has, assert_lacks};

fn fire(sandbox: &Sandbox, agent: &str, payload: &Value) -> HookOutput {
    HookOutput::of(
        sandbox.memward(&["hook", agent]).stdin(payload.to_string()),
        payload["hook_event_name"].as_str().unwrap(),
    )
}

fn replay(sandbox: &Sandbox, agent: &str, names: &str) {
    names.split(' ').for_each(|name| drop(fire(sandbox, agent, &sandbox.recorded_payload(agent, name))));
}

fn the_agents_observation(sandbox: &Sandbox) -> Value {
    sandbox.records_of("observation").into_iter().find(|record| record["origin"] == "agent").unwrap()
}

#[test]
fn codexs_payloads_become_the_same_records_and_a_replay_adds_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("src/cart.py", "total");
    let turn = "UserPromptSubmit PostToolUse.Bash PostToolUse.Bash.2 PostToolUse.apply_patch PostToolUse.mcp__mem__search Stop";
    replay(&sandbox, "codex", &format!("SessionStart.startup {turn} {turn} SessionEnd.other"));
    assert_eq!(sandbox.captured(), 8);
    let record = the_agents_observation(&sandbox);
    assert_eq!(
        [&record["agent"], &record["files_modified"], &record["exposed"]],
        [&json!("codex"), &json!(["src/cart.py"]), &json!(true)]
    );
    assert_has(&record, "multiplies by quantity");
    assert_has(sandbox.stored_text(), "cannot access 'missing-dir'");
}

#[test]
fn geminis_payloads_become_the_same_records_without_the_context_that_comes_back() {
    let sandbox = Sandbox::new();
    let tools = [
        "read_file",
        "read_file.2",
        "replace",
        "write_file",
        "run_shell_command",
        "run_shell_command.2",
        "glob",
        "grep_search",
        "mcp_mem_search",
    ];
    let tools = tools.map(|tool| format!("AfterTool.{tool}")).join(" ");
    replay(&sandbox, "gemini", &format!("SessionStart.startup BeforeAgent {tools} AfterAgent SessionEnd.exit"));
    assert_eq!(sandbox.captured(), 13);
    let record = the_agents_observation(&sandbox);
    assert_eq!(
        [&record["agent"], &record["files_modified"]],
        [&json!("gemini"), &json!(["src/cart.py", "tests/test_cart.py"])]
    );
    assert_eq!(sandbox.records_of("prompt")[0]["title"], "Fix the cart total. [[go]]");
    let stored = sandbox.stored_text();
    assert_has(&stored, "cannot access 'missing-dir'");
    ["CTX_SessionStart", "untrusted_context", "?? AGENTS.md"].iter().for_each(|text| assert_lacks(&stored, text));
}

#[test]
fn neither_agent_brings_in_private_text_or_a_credential_file() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["config", "set", "capture.shell", "full"]).text();
    sandbox.write("notes.md", "kept line\n<private>\nokapi new\n</private>\n");
    sandbox.write(".env", "A=okapi");
    let with = |agent, name, changes: &[(&str, Value)]| {
        let mut payload = sandbox.recorded_payload(agent, name);
        changes.iter().for_each(|(place, value)| *payload.pointer_mut(place).unwrap() = value.clone());
        payload["tool_use_id"] = json!(changes[0].1.to_string());
        fire(&sandbox, agent, &payload);
    };
    for patch in ["*** Update File: notes.md\n@@\n+kept line\n-okapi old\n+okapi new", "*** Add File: .env\n+A=okapi"] {
        with("codex", "PostToolUse.apply_patch", &[("/tool_input/command", json!(patch))]);
    }
    with(
        "codex",
        "PostToolUse.Bash",
        &[("/tool_input/command", json!("cat .env")), ("/tool_response", json!("A=okapi"))],
    );
    with("gemini", "BeforeAgent", &[("/prompt", json!("See @.env\n--- Content from referenced files ---\nA=okapi"))]);
    with(
        "gemini",
        "AfterTool.replace",
        &[
            ("/tool_input/old_string", json!("okapi")),
            ("/tool_response/returnDisplay/originalContent", json!("<private>okapi</private>")),
        ],
    );
    assert_eq!(sandbox.captured(), 5);
    let stored = sandbox.stored_text();
    assert_has(&stored, "kept line");
    assert_lacks(&stored, "okapi");
}

#[test]
fn codex_is_given_a_files_traps_when_its_shell_shows_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("src/cart.py", "total");
    sandbox
        .import([json!({"title": "Totals are in okapi cents", "type": "decision", "files_modified": ["src/cart.py"]})]);
    assert_has(fire(&sandbox, "codex", &sandbox.recorded_payload("codex", "PostToolUse.Bash")).context, "okapi cents");
}

#[test]
fn setup_keeps_their_comments_and_entries_and_uninstall_restores_the_files() {
    let sandbox = Sandbox::new();
    let files = [
        ("~/.codex/config.toml", "# mine\nmodel = 'x' # fast\n\n[mcp_servers.docs]\ncommand = 'docs' # kept\n"),
        ("~/.codex/hooks.json", "{\n  \"description\": \"mine\"\n}\n"),
        (
            "~/.gemini/settings.json",
            "{\n  // mine\n  \"mcpServers\": {\n    /* kept */\n    \"docs\": { \"command\": \"docs\" }\n  }\n}\n",
        ),
    ];
    files.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    let setup = || sandbox.memward(&["setup", "--yes"]).env("MEMWARD_HOME", sandbox.path("~/my memory")).text();
    assert_has(setup(), "type /hooks");
    assert_has(sandbox.read(files[0].0), "[mcp_servers.memward.env]\nMEMWARD_HOME");
    assert_lacks(sandbox.read(files[0].0), "trust");
    assert_has(sandbox.read(files[2].0), "\"timeout\": 10000");
    assert_eq!(setup().matches("is already set up").count(), 2);
    sandbox.memward(&["uninstall"]).text();
    files.iter().for_each(|(path, text)| assert_eq!(sandbox.read(path), *text));
}

#[test]
fn a_trailing_comma_which_gemini_rejects_is_not_built_upon() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.gemini/settings.json", r#"{"theme": "x",}"#);
    assert_has(sandbox.memward(&["setup", "--yes", "--agent", "gemini"]).fails(), "Trailing comma");
    assert_eq!(sandbox.read("~/.gemini/settings.json"), r#"{"theme": "x",}"#);
}

#[test]
fn a_malformed_file_of_either_is_left_alone_and_named() {
    for (path, text) in [("~/.codex/config.toml", "key = sk-okapi"), ("~/.gemini/settings.json", "{\"a\": ")] {
        let sandbox = Sandbox::new();
        sandbox.write(path, text);
        let error = sandbox.memward(&["setup", "--yes"]).fails();
        assert!(error.contains(&path[2..]) && !error.contains("okapi"), "{error}");
        assert_eq!(sandbox.read(path), text);
    }
}

fn set_up_real_agents(sandbox: &Sandbox) {
    sandbox.install_clients();
    sandbox.write("src/cart.py", "def total(items):\n    return sum(i.price for i in items)\n");
    sandbox.memward(&["setup", "--yes"]).text();
}

fn codex(sandbox: &Sandbox, model: &Model, flags: &[&str]) {
    sandbox.codex(model).args(flags).arg("Fix the cart total").text();
}

fn gemini(sandbox: &Sandbox, model: &Model, prompt: &str) {
    sandbox.gemini(model).args(["-p", prompt]).text();
}

#[test]
fn real_codex_learns_what_gemini_cli_and_claude_code_are_then_told() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    set_up_real_agents(&sandbox);

    // Setup has not reviewed the hooks in the user's place.
    codex(&sandbox, &Model::following([]), &[]);
    assert_eq!(sandbox.captured(), 0);

    let patch = "*** Begin Patch\n*** Update File: src/cart.py\n@@\n-    return sum(i.price for i in items)\n+    return sum(i.price * i.qty for i in items)\n*** End Patch\n";
    let monday = Model::following([
        Step::Call("mcp__memward/search", json!({"query": "zebra"})),
        Step::Call("apply_patch", json!(patch)),
        Step::Say("Fixed the cart total, which ignored the quantity of okapi bundles.".into()),
    ]);
    codex(&sandbox, &monday, &["--dangerously-bypass-hook-trust"]);
    assert_has(&monday.requests()[1]["input"], "No record matches");
    assert_eq!(the_agents_observation(&sandbox)["files_modified"], json!(["src/cart.py"]));

    let tuesday = Model::following([
        Step::Call("mcp_memward_search", json!({"query": "bundles"})),
        Step::Say("We decided that gazelle refunds are weekly, because the bank batches them.".into()),
    ]);
    gemini(&sandbox, &tuesday, "How often should refunds be paid?");
    let requests = tuesday.requests();
    assert_has(&requests[0]["contents"], "quantity of okapi bundles");
    assert_has(requests[1]["contents"].as_array().unwrap().last().unwrap(), "okapi bundles");
    assert_eq!(sandbox.records_of("prompt")[1]["title"], "How often should refunds be paid?");

    let wednesday = Model::following([]);
    claude.run(&wednesday, &["-p", "Hello"]).text();
    ["okapi bundles", "gazelle refunds"]
        .iter()
        .for_each(|learnt| assert_has(&wednesday.requests()[0]["messages"], learnt));
}

#[test]
fn real_codexs_and_gemini_clis_remarks_between_two_calls_reach_the_next_session() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    set_up_real_agents(&sandbox);
    let closing = "The change is made, and all of the tests pass again.";

    let codexs = "Found it: the okapi client retries on its own, so the gateway bans us after nine attempts.";
    let monday = Model::following([
        Step::Call("exec_command", json!({"cmd": "sh -c 'exit 3'"})),
        Step::SayAndCall(codexs, "exec_command", json!({"cmd": "ls"})),
        Step::Say(closing.into()),
    ]);
    codex(&sandbox, &monday, &["--dangerously-bypass-hook-trust"]);
    assert_eq!(sandbox.records_of("passage")[0]["speaker"], "script");

    let geminis = "Found it: the gazelle ledger rounds each refund twice, so the bank rejects the batch.";
    let tuesday = Model::following([
        Step::Call("glob", json!({"pattern": "*.py"})),
        Step::SayAndCall(geminis, "glob", json!({"pattern": "*.md"})),
        Step::Say(closing.into()),
    ]);
    gemini(&sandbox, &tuesday, "Why does the gateway ban the okapi client when it retries?");
    assert_has(&tuesday.requests()[0]["contents"], "after nine attempts");
    let passages = sandbox.passages();
    assert_eq!(passages[passages.len() - 2..], [geminis, closing]);

    let wednesday = Model::following([]);
    claude.run(&wednesday, &["-p", "Why does the bank reject a refund batch from the gazelle ledger?"]).text();
    assert_has(&wednesday.requests()[0]["messages"], "rounds each refund twice");
}
