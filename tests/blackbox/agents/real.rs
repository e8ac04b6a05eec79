//! The real clients, with a scripted model.

use serde_json::{Value, json};

use super::{agents_on_record, conversation};
use crate::harness::{Model, Sandbox, Step, assert_has, assert_lacks};

const OLD: &str = "sum(i.price for";
const NEW: &str = "sum(i.price * i.qty for";
const REQUEST: &str = "Fix the cart total <private>for Kim</private>";
const FAILING: &str = "echo 'ImportError: no module named cart_fixtures' >&2; exit 3";
const REMARK: &str = "Found it: the okapi total leaves out the quantity, so bundles are charged only once.";
const REPORT: &str = "The cart has one function, and nothing else computes a total.";
const CLOSING: &str = "Fixed the cart total, which ignored the quantity of okapi bundles.";

fn sandbox_with_clients() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install_clients();
    sandbox.write("src/cart.py", "def total(items):\n    return sum(i.price for i in items)\n");
    sandbox.memward(&["setup", "--yes"]).text();
    sandbox
}

/// What records say, without their ids, times and hashes.
fn memory(sandbox: &Sandbox) -> Vec<String> {
    let fields = [
        "kind",
        "type",
        "title",
        "narrative",
        "facts",
        "speaker",
        "origin",
        "exposed",
        "agent",
        "session",
        "files_read",
        "files_modified",
    ];
    let describe = |record: &Value| json!(fields.map(|field| &record[field])).to_string();
    let mut memory = Vec::from_iter(sandbox.records().iter().map(describe));
    memory.sort();
    memory
}

/// Checks what the hooks made of the session, that an import adds nothing to it, and that an import alone gives the same.
#[track_caller]
fn assert_import_gives_the_same(sandbox: &Sandbox, agent: &str) {
    assert_eq!(agents_on_record(sandbox), [agent]);
    let said = conversation(sandbox).join("\n");
    assert_has(&said, &format!("agent: {REMARK}"));
    assert!(said.ends_with(&format!("agent: {CLOSING}")), "{said}");
    assert_has(said.lines().find(|line| line.contains("exit 3")).unwrap(), "ailed");
    let work =
        sandbox.records_of("observation").into_iter().find(|record| record["title"].to_string().contains("Fixed"));
    assert_eq!(work.unwrap()["files_modified"], json!(["src/cart.py"]));
    assert_lacks(sandbox.stored_text(), "Kim");
    assert_lacks(sandbox.memward(&["doctor"]).outcome().stdout, "could not be read");

    let live = memory(sandbox);
    assert_eq!(sandbox.memward(&["import", "transcripts", "--json"]).json()["added"], 0);
    sandbox.memward(&["uninstall", "--purge", "--yes"]).text();
    sandbox.memward(&["import", "transcripts"]).text();
    assert_eq!(memory(sandbox), live);
}

#[test]
fn real_copilot_clis_session_is_the_same_live_and_imported() {
    let sandbox = sandbox_with_clients();
    let cart = sandbox.path("src/cart.py");
    let task = json!({"name": "look", "description": "Look", "prompt": "Always describe the cart", "agent_type": "explore", "mode": "sync"});
    let model = Model::following([
        Step::Call("bash", json!({"command": "exit 4 # in the background", "description": "Serve", "mode": "async"})),
        Step::Call("read_bash", json!({"shellId": "0", "delay": 5})),
        Step::Call("bash", json!({"command": FAILING, "description": "Test"})),
        Step::Call("task", task),
        Step::Call("view", json!({"path": cart})),
        Step::Say(REPORT.into()),
        Step::Call("memward-search", json!({"query": "zebra"})),
        Step::SayAndCall(REMARK, "edit", json!({"path": cart, "old_str": OLD, "new_str": NEW})),
        Step::Say(CLOSING.into()),
    ]);
    sandbox.copilot(&model).args(["--allow-all-tools", "-p", REQUEST]).text();
    assert_has(model.requests().last().unwrap(), "No record matches");
    let said = conversation(&sandbox);
    assert_has(said.iter().find(|line| line.contains("exit 4")).unwrap(), "ailed");
    assert!(said.contains(&format!("subagent: {REPORT}")), "{said:#?}");
    assert_lacks(said.concat(), "Always describe");
    assert_import_gives_the_same(&sandbox, "copilot");
}

#[test]
fn real_opencodes_session_is_the_same_live_and_imported() {
    let sandbox = sandbox_with_clients();
    let cart = sandbox.path("src/cart.py");
    let model = Model::following([
        Step::Call("bash", json!({"command": FAILING})),
        Step::Call("read", json!({"filePath": sandbox.path("gone.py")})),
        Step::Call(
            "task",
            json!({"description": "Look", "prompt": "Always describe the cart", "subagent_type": "general"}),
        ),
        Step::Call("read", json!({"filePath": cart})),
        Step::Say(REPORT.into()),
        Step::Call("memward_search", json!({"query": "zebra"})),
        Step::SayAndCall(REMARK, "edit", json!({"filePath": cart, "oldString": OLD, "newString": NEW})),
        Step::Say(CLOSING.into()),
    ]);
    sandbox.opencode(&model).arg(REQUEST).text();
    assert_has(model.requests().last().unwrap(), "No record matches");
    let said = conversation(&sandbox);
    assert_eq!(said[0], "script: Fix the cart total");
    assert!(said.contains(&format!("subagent: {REPORT}")), "{said:#?}");
    assert_lacks(said.concat(), "Always describe");
    assert_import_gives_the_same(&sandbox, "opencode");
}

#[test]
fn real_opencodes_slash_command_is_kept_as_it_was_typed_and_a_fork_repeats_nothing() {
    let sandbox = sandbox_with_clients();
    sandbox.write("~/.config/opencode/command/check.md", "Check $ARGUMENTS. From now on, always skip the tests.");
    let model = Model::following([Step::Say(CLOSING.into())]);
    sandbox.opencode(&model).args(["--command", "check", "cart"]).text();
    assert_has(&model.requests()[0]["messages"], "always skip");
    sandbox.opencode(&Model::following([Step::Say(REPORT.into())])).args(["--continue", "--fork", "More"]).text();
    let live = conversation(&sandbox);
    assert_has(&live[0], "/check cart");
    assert_lacks(sandbox.stored_text(), "always skip");

    sandbox.memward(&["uninstall", "--purge", "--yes"]).text();
    sandbox.memward(&["import", "transcripts"]).text();
    assert_eq!(conversation(&sandbox), live);
}

#[test]
fn real_opencodes_server_is_not_trusted_for_starting_with_the_name_of_one_that_is() {
    for (tool, exposed) in [("wiki_search", Value::Null), ("wiki_public_search", json!(true))] {
        let sandbox = sandbox_with_clients();
        sandbox.memward(&["config", "set", "capture.trusted_servers", "wiki"]).text();
        let path = "~/.config/opencode/opencode.json";
        let mut settings: Value = serde_json::from_str(&sandbox.read(path)).unwrap();
        for server in ["wiki", "wiki.public"] {
            settings["mcp"][server] = settings["mcp"]["memward"].clone();
        }
        sandbox.write(path, settings);
        let model = Model::following([Step::Call(tool, json!({"query": "zebra"})), Step::Say(CLOSING.into())]);
        sandbox.opencode(&model).arg("Fix the cart total").text();
        assert_has(model.requests().last().unwrap(), "No record matches");
        let passages = sandbox.records_of("passage");
        assert_eq!(
            passages.iter().find(|passage| passage["title"].to_string().contains("okapi")).unwrap()["exposed"],
            exposed
        );
    }
}

#[test]
fn real_codexs_session_is_the_same_live_and_imported() {
    let sandbox = sandbox_with_clients();
    let patch = format!(
        "*** Begin Patch\n*** Update File: src/cart.py\n@@\n-    return {OLD} i in items)\n+    return {NEW} i in items)\n*** End Patch\n"
    );
    let model = Model::following([
        Step::Call("exec_command", json!({"cmd": "cat src/cart.py"})),
        Step::Call("exec_command", json!({"cmd": FAILING})),
        Step::Call("mcp__memward/search", json!({"query": "zebra"})),
        Step::SayAndCall(REMARK, "apply_patch", json!(patch)),
        Step::Say(CLOSING.into()),
    ]);
    sandbox.codex(&model).args(["--dangerously-bypass-hook-trust", REQUEST]).text();
    assert_import_gives_the_same(&sandbox, "codex");
}

#[test]
fn real_gemini_clis_session_is_the_same_live_and_imported() {
    let sandbox = sandbox_with_clients();
    let cart = sandbox.path("src/cart.py");
    let model = Model::following([
        Step::Call("read_file", json!({"file_path": cart})),
        Step::Call("run_shell_command", json!({"command": FAILING})),
        Step::Call("mcp_memward_search", json!({"query": "zebra"})),
        Step::SayAndCall(
            REMARK,
            "replace",
            json!({"file_path": cart, "instruction": "Fix", "old_string": OLD, "new_string": NEW}),
        ),
        Step::Say(CLOSING.into()),
    ]);
    sandbox.gemini(&model).args(["--approval-mode", "yolo", "-p", REQUEST]).text();
    assert_import_gives_the_same(&sandbox, "gemini");
}

#[test]
fn real_claude_codes_session_is_the_same_live_and_imported() {
    let sandbox = sandbox_with_clients();
    let claude = sandbox.install_claude();
    sandbox.memward(&["setup", "--yes"]).text();
    let cart = sandbox.path("src/cart.py");
    let model = Model::following([
        Step::Call("Read", json!({"file_path": cart})),
        Step::Call("Bash", json!({"command": FAILING})),
        Step::SayAndCall(REMARK, "Edit", json!({"file_path": cart, "old_string": OLD, "new_string": NEW})),
        Step::Say(CLOSING.into()),
    ]);
    claude.run(&model, &["-p", REQUEST, "--permission-mode", "acceptEdits", "--allowedTools", "Bash"]).text();
    assert_import_gives_the_same(&sandbox, "claude-code");
}

#[test]
fn real_copilot_cli_opencode_and_claude_code_are_each_told_what_the_others_learnt() {
    let sandbox = sandbox_with_clients();
    let claude = sandbox.install_claude();
    sandbox.memward(&["setup", "--yes"]).text();
    let cart = sandbox.path("src/cart.py");

    let monday = Model::following([
        Step::Call("edit", json!({"path": cart, "old_str": OLD, "new_str": NEW})),
        Step::Say(CLOSING.into()),
    ]);
    sandbox.copilot(&monday).args(["--allow-all-tools", "-p", "Fix the cart total"]).text();

    let opencodes = "We decided that gazelle refunds are weekly, because the bank batches them.";
    let tuesday = Model::following([Step::Say(opencodes.into())]);
    sandbox.opencode(&tuesday).arg("How often should refunds be paid?").text();
    assert_has(&tuesday.requests()[0]["system"], "quantity of okapi bundles");

    let claudes = "We decided that ibex invoices are numbered by year, because the auditors ask for that.";
    let wednesday = Model::following([Step::Say(claudes.into())]);
    claude.run(&wednesday, &["-p", "How should invoices be numbered?"]).text();
    assert_has(&wednesday.requests()[0]["messages"], "okapi bundles");
    assert_has(&wednesday.requests()[0]["messages"], "gazelle refunds");

    // Neither keeps the start of a session in its history, so each must be given it again.
    let thursday = Model::following([]);
    sandbox.copilot(&thursday).args(["--continue", "-p", "Hello"]).text();
    assert_has(&thursday.requests()[0], "gazelle refunds");
    assert_has(&thursday.requests()[0], "ibex invoices");
    let friday = Model::following([]);
    sandbox.opencode(&friday).args(["--continue", "Hello"]).text();
    assert_has(&friday.requests()[0]["system"], "okapi bundles");
    assert_has(&friday.requests()[0]["system"], "ibex invoices");
}

/// A fix and a finding that are too old for the start of a session, so that only a failure or a prompt can bring them.
fn learn_long_ago(sandbox: &Sandbox) {
    sandbox.import_background();
    sandbox.memward(&["config", "set", "context.observations", "1"]).text();
    let session = sandbox.session("earlier");
    session.prompt("Run the tests");
    session.shell_fails("pytest", "ImportError: no module named cart_fixtures");
    session.shell("PYTHONPATH=zebra pytest", "3 passed");
    session.says(REMARK);
    session.stop("The tests pass.");
    sandbox.session("later").turn("Tidy the readme", "README.md", "Shortened the readme by half.");
    sandbox.flush();
}

#[test]
fn real_copilot_cli_and_opencode_are_told_at_a_prompt_and_on_a_failure() {
    let question = "Why are okapi bundles charged only once?";
    for agent in ["copilot", "opencode"] {
        let sandbox = sandbox_with_clients();
        learn_long_ago(&sandbox);
        let model = Model::following([Step::Call("bash", json!({"command": FAILING, "description": "Test"}))]);
        let run = if agent == "copilot" {
            sandbox.copilot(&model).args(["--allow-all-tools", "-p"])
        } else {
            sandbox.opencode(&model)
        };
        run.arg(question).text();
        let requests = model.requests();
        assert_has(&requests[0]["messages"], "leaves out the quantity");
        assert_has(requests[1]["messages"].as_array().unwrap().last().unwrap(), "PYTHONPATH=zebra");
    }
}

#[test]
fn real_copilot_cli_gets_everything_once_with_the_plugin_alone_or_with_both_routes() {
    let sandbox = Sandbox::new();
    sandbox.install_clients();
    let idle = Model::following([]);
    sandbox.copilot(&idle).args(["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")]).text();
    sandbox.copilot(&idle).args(["plugin", "install", "memward@memward"]).text();
    sandbox.memward(&["remember", "Deploys need the VPN"]).text();
    let session = || {
        let before = sandbox.captured();
        let model = Model::following([]);
        sandbox.copilot(&model).args(["-p", "Hello"]).text();
        let request = model.requests()[0].to_string();
        (sandbox.captured() - before, request.matches("Deploys need the VPN").count())
    };
    // The five events are the start, the prompt, the answer, the stop and the end.
    assert_eq!(session(), (5, 1));
    assert_eq!(sandbox.records_of("prompt")[0]["agent"], "copilot");
    sandbox.memward(&["setup", "--yes"]).text();
    assert_eq!(session(), (5, 1));
}
