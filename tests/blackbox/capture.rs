//! What hooks store, and what they leave out.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column, files_under};

/// The recorded payloads whose file names start with `prefix`, moved into the sandbox's home.
fn recorded(sandbox: &Sandbox, prefix: &str) -> Vec<Value> {
    let payloads: Vec<Value> = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/claude-code"))
        .iter()
        .filter(|file| file.file_name().unwrap().to_str().unwrap().starts_with(prefix))
        .map(|file| fs::read_to_string(file).unwrap().replace("/home/dev", sandbox.home.to_str().unwrap()))
        .map(|text| serde_json::from_str(&text).unwrap())
        .collect();
    assert!(!payloads.is_empty(), "no fixture starts with {prefix}");
    payloads
}

#[test]
fn a_recorded_session_becomes_records() {
    let sandbox = Sandbox::running();
    sandbox.write("src/cart.py", "def total(items): ...\n");
    let agent = sandbox.session("recorded");
    for prefix in ["SessionStart.startup", "UserPrompt", "PreToolUse", "PostToolUse", "Subagent", "Stop", "SessionEnd"]
    {
        for payload in recorded(&sandbox, prefix) {
            agent.send(&payload);
        }
    }

    let observations = sandbox.records_of("observation");
    let fix = observations.iter().find(|record| record["files_modified"].to_string().contains("\"src/cart.py\""));
    let fix = fix.unwrap_or_else(|| panic!("the edit is in no record: {observations:#?}"));
    assert_has(fix, "multiplies by quantity");
    assert_eq!(fix["project"], "shop");
    assert_eq!(fix["session"], "0b07fc1d-f4a3-4d33-b847-6cd861efce89");
    assert_has(json!(sandbox.records_of("prompt")), "Fix the cart total.");
    assert_lacks(sandbox.stored_text(), "iVBORw0KGgo");
}

#[test]
fn every_recorded_payload_is_accepted_without_a_warning() {
    let sandbox = Sandbox::running();
    sandbox.write("src/cart.py", "");
    let agent = sandbox.session("recorded");
    for payload in recorded(&sandbox, "") {
        let output = agent.send(&payload);
        assert!(payload["hook_event_name"] == "SessionStart" || output.message.is_empty(), "{payload}: {output:?}");
    }
    assert!(sandbox.captured() >= recorded(&sandbox, "PostToolUse").len() as u64);
    assert_eq!(sandbox.status()["events"]["pending"], 0);
}

#[test]
fn a_tool_call_reported_twice_is_stored_once() {
    let sandbox = Sandbox::running();
    let (agent, edit) = (sandbox.session("s"), &recorded(&sandbox, "PostToolUse.Edit")[0]);
    agent.send(edit);
    agent.send(edit);
    assert_eq!(sandbox.captured(), 1);

    // By now the event has become a record, which must not make the daemon forget having seen it.
    agent.send(edit);
    assert_eq!(sandbox.captured(), 1);
}

#[test]
fn two_prompts_with_the_same_words_are_two_events() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.prompt("continue");
    agent.prompt("continue");
    assert_eq!(sandbox.captured(), 2);

    let mut without_id = agent.payload("UserPromptSubmit", json!({"prompt": "continue"}));
    without_id.as_object_mut().unwrap().remove("prompt_id");
    agent.send(&without_id);
    agent.send(&without_id);
    assert_eq!(sandbox.captured(), 4);
}

#[test]
fn injected_context_that_comes_back_is_not_recorded() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["config", "set", "capture.shell", "full"]).text();
    sandbox.memward(&["remember", "Refunds settle through the okapi ledger"]).text();
    let agent = sandbox.session("echo");
    let context = agent.start().context;
    assert_has(&context, "okapi");

    agent.prompt(&format!("{context}\nRename the invoice module"));
    agent.shell("cat notes.txt", &context);
    agent.shell_fails("./check.sh", &context);
    agent.write("notes.txt", &context);
    agent.stop(&format!("Renamed the invoice module.\n{context}"));

    let echoed: Vec<Value> = sandbox.records().into_iter().filter(|record| record["session"] == "echo").collect();
    assert_has(json!(echoed), "invoice module");
    assert_lacks(json!(echoed), "okapi");
}

#[test]
fn search_results_that_come_back_as_tool_output_are_not_recorded() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["config", "set", "capture.shell", "full"]).text();
    let agent = sandbox.session("s");
    let found = json!([{"type": "text", "text": "#7 Refunds settle through the okapi ledger"}]);
    agent.prompt("What do we know about refunds?");
    agent.tool("mcp__memward__search", json!({"query": "refunds"}), found.clone());
    agent.tool("mcp__plugin_memward_memward__get_observations", json!({"ids": [7]}), found);
    agent.shell("memward search refunds", "#7 Refunds settle through the okapi ledger");
    sandbox.flush();

    let stored = sandbox.stored_text();
    assert_has(&stored, "refunds");
    assert_lacks(&stored, "okapi");
}

#[test]
fn the_working_tree_is_left_unchanged() {
    let sandbox = Sandbox::running();
    let paths: Vec<String> = (0..50).map(|n| format!("part{n}/lib.rs")).collect();
    for path in &paths {
        sandbox.write(path, "after()\n");
    }
    let snapshot =
        || files_under(&sandbox.shop).into_iter().map(|file| (fs::read(&file).ok(), file)).collect::<Vec<_>>();
    let before = snapshot();

    let agent = sandbox.session("s");
    agent.start();
    agent.prompt("Rename the helper everywhere");
    for path in &paths {
        agent.edit(path, "before()", "after()");
    }
    agent.stop("Renamed the helper in every part.");
    agent.end();
    assert!(sandbox.captured() >= 52);
    assert_has(sandbox.session("next").start().context, "helper");

    assert_eq!(snapshot(), before);
}

#[test]
fn nothing_is_captured_while_paused() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    let usual = agent.start().message;
    let before = sandbox.captured();

    sandbox.memward(&["pause"]).text();
    agent.turn("Rename the okapi", "okapi.rs", "Renamed the okapi.");
    sandbox.stop_daemon();
    agent.turn("Rename the okapi again", "okapi.rs", "Renamed the okapi again.");
    let paused = sandbox.session("paused").start().message;
    assert_ne!(paused, usual);
    assert_has(paused, "memward resume");
    assert_eq!(sandbox.captured(), before);

    sandbox.memward(&["resume"]).text();
    agent.turn("Rename the gazelle", "gazelle.rs", "Renamed the gazelle.");
    assert_eq!(sandbox.captured(), before + 3);
    assert_lacks(sandbox.stored_text(), "okapi");
}

#[test]
fn bookkeeping_tools_are_skipped_by_default() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.tool("TodoWrite", json!({"todos": [{"content": "plan"}]}), json!({}));
    agent.tool("AskUserQuestion", json!({"questions": []}), json!({}));
    agent.tool("ToolSearch", json!({"query": "select:WebFetch"}), json!({}));
    assert_eq!(sandbox.captured(), 0);
    agent.read("a.rs", "fn a() {}");
    assert_eq!(sandbox.captured(), 1);
}

#[test]
fn the_skipped_tools_can_be_chosen() {
    let sandbox = Sandbox::running();
    sandbox.write("~/.memward/config.toml", "[capture]\nskip_tools = [\"Read\"]\n");
    sandbox.session("file").read("a.rs", "fn a() {}");
    assert_eq!(sandbox.captured(), 0);

    let agent = sandbox.session("variable").env("CLAUDE_MEM_SKIP_TOOLS", "Glob, BashTool");
    agent.shell("make", "");
    assert_eq!(sandbox.captured(), 0);
    agent.read("a.rs", "fn a() {}");
    assert_eq!(sandbox.captured(), 0);
    agent.write("b.rs", "fn b() {}");
    assert_eq!(sandbox.captured(), 1);
}

#[test]
fn an_excluded_folder_is_not_captured_but_its_namesake_is() {
    let sandbox = Sandbox::running();
    let (client, namesake) = (sandbox.project("clients/acme"), sandbox.project("clients-open"));
    let link = sandbox.path("~/shortcut");
    std::os::unix::fs::symlink(&client, &link).unwrap();
    sandbox.write("~/.memward/config.toml", format!("[capture]\nexclude = [{}]\n", json!(sandbox.path("~/clients"))));

    sandbox.session_in("a", &client).turn("Rename the okapi", "okapi.rs", "Renamed the okapi.");
    sandbox.session_in("b", &link).turn("Rename the okapi", "okapi.rs", "Renamed the okapi.");
    assert_eq!(sandbox.captured(), 0);

    sandbox.session_in("c", &namesake).turn("Rename the gazelle", "gazelle.rs", "Renamed the gazelle.");
    assert_eq!(column(&sandbox.records_of("prompt"), "project"), ["clients-open"]);
}

#[test]
fn a_file_in_an_excluded_folder_is_not_captured_from_another_project() {
    let sandbox = Sandbox::running();
    let file = sandbox.write("~/clients/terms.md", "okapi");
    sandbox.write("~/.memward/config.toml", format!("[capture]\nexclude = [{}]\n", json!(sandbox.path("~/clients"))));
    let agent = sandbox.session("s");
    agent.edit(file.to_str().unwrap(), "okapi one", "okapi two");
    agent.edit("gazelle.rs", "one", "two");

    let stored = sandbox.stored_text();
    assert_has(&stored, "gazelle.rs");
    assert_lacks(&stored, "okapi");
}

/// What is stored of one command that worked and one that failed.
fn stored_with_shell(mode: Option<&str>) -> String {
    let sandbox = Sandbox::running();
    if let Some(mode) = mode {
        sandbox.memward(&["config", "set", "capture.shell", mode]).text();
    }
    let agent = sandbox.session("s");
    agent.shell("make okapi", "built the gazelle");
    agent.shell_fails("make check", &format!("{}error: no such ibex", "compiling\n".repeat(2_000)));
    sandbox.stored_text()
}

#[test]
fn by_default_the_shell_gives_commands_and_the_end_of_failures() {
    let stored = stored_with_shell(None);
    assert_has(&stored, "make okapi");
    assert_has(&stored, "no such ibex");
    assert_lacks(&stored, "gazelle");
}

#[test]
fn shell_capture_can_be_full_or_off() {
    assert_has(stored_with_shell(Some("full")), "built the gazelle");
    let off = stored_with_shell(Some("off"));
    assert_lacks(&off, "okapi");
    assert_lacks(&off, "ibex");
}

#[test]
fn an_event_at_the_end_of_the_calendar_is_refused_and_holds_up_no_other() {
    let sandbox = Sandbox::new();
    sandbox.start_daemon();
    for (at, status) in [
        ("9999-12-30T22:00:00.999999999Z", 400),
        ("1969-12-31T23:59:59.5Z", 400),
        ("9998-12-31T23:59:59.999999999Z", 200),
    ] {
        let event = |id, action| json!({"id": id, "folder": "/shop", "session": at, "agent": "codex", "at": at, "action": action});
        let events = [
            event("1", json!({"kind": "prompt", "text": "Fix the cart"})),
            event("2", json!({"kind": "tool", "name": "Edit", "class": "edit", "files": {"cart.rs": "ab"}})),
            event("3", json!({"kind": "turn_end", "message": "The cart rounds once now."})),
        ];
        assert_eq!(sandbox.admin("POST /v1/events").body(json!({"events": events})).send().status, status, "{at}");
        sandbox.flush();
    }
    assert_eq!(sandbox.status()["events"], json!({"captured": 3, "pending": 0, "spooled": 0}));
}

#[test]
fn a_command_is_dropped_however_it_spells_an_excluded_folder_and_for_no_namesake() {
    let sandbox = Sandbox::running();
    sandbox.write(
        "~/.memward/config.toml",
        format!("[capture]\nexclude = ['~/clients', {}]\n", json!(sandbox.path("data"))),
    );
    let (agent, shop) = (sandbox.session("s"), sandbox.shop.display());
    for command in [
        "cat ../clients/a",
        "cat $HOME/clients/a",
        "ls ~/clients",
        "cd data && cat a",
        "cat ./data/a",
        "cat ../shop/data/a",
        "cat $(pwd)/data/a",
        "cat \"$PWD\"/data/a",
        "cat $ROOT/data/a",
    ] {
        agent.shell_fails(command, "okapi");
    }
    agent.shell_fails("git diff --exit-code", "--- a/data/a.csv\n+okapi");
    assert_eq!(sandbox.captured(), 0);
    for command in [
        "cat testdata/a",
        "cat src/data/a",
        "cat data.py",
        "ls ~/clients-sdk",
        "ls clients/",
        &format!("cat {shop}/database.py"),
    ] {
        agent.shell_fails(command, "no data was found");
    }
    assert_eq!(sandbox.captured(), 6);
}

#[test]
fn a_skipped_name_may_end_in_a_star() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["config", "set", "capture.skip_tools", "mcp__slack__*"]).text();
    for (tool, text) in [("mcp__slack__read", "okapi"), ("mcp__wiki__read", "gazelle")] {
        sandbox.session("s").tool(tool, json!({}), json!(text));
    }
    let stored = sandbox.stored_text();
    assert!(stored.contains("gazelle") && !stored.contains("okapi"), "{stored}");
}
