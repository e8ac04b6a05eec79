//! The records that are built with no model.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

fn of_session(records: &[Value], session: &str) -> Vec<Value> {
    records.iter().filter(|record| record["session"] == session).cloned().collect()
}

#[test]
fn a_fix_becomes_an_observation_with_every_field() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("monday");
    agent.prompt("The cart total is wrong for several items. Fix it.");
    agent.read("src/prices.py", "CENTS = 100");
    agent.edit("src/cart.py", "i.price", "i.price * i.qty");
    agent.stop("Fixed the cart total. It ignored the quantity because `total` summed unit prices.");

    let observations = sandbox.records_of("observation");
    let [fix] = &observations[..] else { panic!("expected one observation: {observations:#?}") };
    assert_eq!(fix["type"], "bugfix");
    assert_has(&fix["title"], "cart total");
    assert!(!fix["facts"].as_array().unwrap().is_empty(), "{fix}");
    assert!(!fix["concepts"].as_array().unwrap().is_empty(), "{fix}");
    assert_has(&fix["narrative"], "summed unit prices");
    assert_has(&fix["files_read"], "\"src/prices.py\"");
    assert_eq!(fix["files_modified"], json!(["src/cart.py"]));
    assert_eq!([&fix["origin"], &fix["project"], &fix["session"]], ["agent", "shop", "monday"]);
    fix["created_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
}

#[test]
fn the_type_follows_the_work() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("feature");
    agent.prompt("Add a CSV export for orders");
    agent.write("src/export.py", "def export(orders): ...");
    agent.stop("Added a CSV export for orders, with a header row.");
    let closing = "Refactored checkout into three smaller functions. Behaviour is unchanged.";
    sandbox.session("refactor").turn("Refactor the checkout module", "src/checkout.py", closing);
    let agent = sandbox.session("discovery");
    agent.prompt("How are refunds settled?");
    agent.read("src/refunds.py", "def settle(): ...");
    agent.stop("Refunds are queued in the ledger table and settled by a nightly job in `src/refunds.py`.");
    let agent = sandbox.session("decision");
    agent.prompt("Should we keep sessions in Redis or in Postgres?");
    agent.read("src/sessions.py", "STORE = None");
    agent.stop("We decided to use Postgres rather than Redis, because it is already backed up.");

    let observations = sandbox.records_of("observation");
    for kind in ["feature", "refactor", "discovery", "decision"] {
        assert_eq!(column(&of_session(&observations, kind), "type"), [kind]);
    }
}

#[test]
fn a_failed_command_is_recorded_with_what_then_worked() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.prompt("Run the tests");
    agent.shell_fails("pytest tests", "ModuleNotFoundError: No module named 'shop'");
    agent.shell("PYTHONPATH=src pytest tests", "12 passed");
    agent.stop("All tests pass.");
    sandbox.flush();

    let id = sandbox.id_of("ModuleNotFoundError").to_string();
    assert_has(sandbox.memward(&["show", &id]).text(), "PYTHONPATH=src pytest tests");
    assert_has(&sandbox.records_of("observation")[0]["title"], "`PYTHONPATH=src pytest tests` worked");
}

#[test]
fn a_correction_replaces_a_title_that_was_drawn_from_the_old_text() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.prompt("Scrolling the order list stutters");
    agent.edit("src/list.ts", "rows.map(draw)", "useWindow(rows).map(draw)");
    agent.stop("The order list scrolls smoothly now. I left `drawRow` alone, and `useWindow` skips hidden rows.");
    let record = sandbox.records_of("observation").remove(0);
    assert_eq!(record["title"], "The order list scrolls smoothly now");

    let edit =
        sandbox.memward(&["edit", &sandbox.id_of("drawRow").to_string(), "--text", "It still stutters", "--json"]);
    assert_eq!(edit.json()["title"], "It still stutters");
}

#[test]
fn forty_reads_are_not_forty_observations() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.prompt("How does checkout work?");
    for n in 0..40 {
        agent.read(&format!("src/step{n}.py"), "def step(): ...");
    }
    agent.stop("Checkout is a pipeline of steps, each of which takes the order and returns a new one.");

    let observations = sandbox.records_of("observation");
    assert!((1..=3).contains(&observations.len()), "{observations:#?}");
    assert_has(json!(observations), "pipeline of steps");
}

#[test]
fn a_session_that_crashes_is_recalled_up_to_its_last_tool_call() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("crashed");
    agent.start();
    agent.prompt("Move the invoices to the okapi format");
    agent.edit("src/invoices.py", "v1", "v2");
    agent.edit("src/last_touched.py", "v1", "v2");
    sandbox.signal_daemon(Signal::SIGKILL);
    sandbox.start_daemon();

    let context = sandbox.session("next").start().context;
    assert_has(&context, "okapi");
    assert_has(&context, "last_touched.py");
}

#[test]
fn a_turn_that_is_flushed_midway_is_not_recorded_twice() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.prompt("Fix the cart total");
    agent.edit("src/cart.py", "a", "b");
    sandbox.flush();
    agent.edit("src/tax.py", "a", "b");
    agent.stop("Fixed the cart total, which left out the okapi levy.");

    let observations = sandbox.records_of("observation");
    assert_has(json!(observations), "okapi levy");
    for file in ["src/cart.py", "src/tax.py"] {
        let naming = observations.iter().filter(|record| record["files_modified"].to_string().contains(file));
        assert_eq!(naming.count(), 1, "{file} in {observations:#?}");
    }
}

#[test]
fn a_session_has_one_summary_however_often_it_ends() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.turn("Fix the okapi export", "src/export.py", "Fixed the okapi export.");
    agent.end();
    sandbox.flush();
    agent.fire("SessionStart", json!({"source": "resume"}));
    agent.turn("Add a gazelle report", "src/report.py", "Added the gazelle report.\n\nNext steps: schedule it weekly.");
    agent.end();

    let summaries = sandbox.records_of("summary");
    let [summary] = &summaries[..] else { panic!("expected one summary: {summaries:#?}") };
    assert_has(&summary["request"], "okapi");
    assert_has(&summary["completed"], "gazelle");
    assert_has(&summary["next_steps"], "weekly");
    let status = sandbox.status();
    assert_eq!([&status["observations"], &status["summaries"], &status["prompts"]], [2, 1, 2]);
}

#[test]
fn a_session_that_did_nothing_leaves_only_its_prompt() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.start();
    agent.prompt("hi");
    agent.stop("Hello! What shall we work on?");
    agent.end();
    let status = sandbox.status();
    assert_eq!([&status["observations"], &status["summaries"], &status["prompts"]], [0, 0, 1]);
}

#[test]
fn sessions_that_run_side_by_side_are_not_mixed() {
    let sandbox = Sandbox::running();
    let agents = ["okapi", "gazelle"].map(|animal| (sandbox.session(animal), animal));
    for (agent, animal) in &agents {
        agent.prompt(&format!("Fix the {animal} export"));
    }
    for (agent, animal) in &agents {
        agent.edit(&format!("{animal}.py"), "a", "b");
    }
    for (agent, animal) in &agents {
        agent.stop(&format!("Fixed the {animal} export."));
    }

    let records = sandbox.records();
    for (own, other) in [("okapi", "gazelle"), ("gazelle", "okapi")] {
        assert_has(json!(of_session(&records, own)), &format!("{own}.py"));
        assert_lacks(json!(of_session(&records, own)), other);
    }
}

#[test]
fn a_subagents_finding_is_kept_in_its_parents_session() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("parent");
    agent.prompt("Find out why refunds are slow");
    let input = json!({"file_path": sandbox.path("src/refunds.py")});
    agent.fire(
        "PostToolUse",
        json!({"agent_id": "a1", "agent_type": "Explore", "tool_name": "Read", "tool_input": input}),
    );
    let finding = "Refunds are slow because each one reloads the whole okapi ledger from disk.";
    agent.fire("SubagentStop", json!({"agent_id": "a1", "agent_type": "Explore", "last_assistant_message": finding}));
    agent.stop("I found the cause.");

    let observations = json!(of_session(&sandbox.records_of("observation"), "parent"));
    assert_has(&observations, "okapi ledger");
    assert_has(&observations, "src/refunds.py");
}

#[test]
fn a_compaction_summary_is_kept_without_its_scratch_work() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.turn("Fix the export", "src/export.py", "Fixed the export.");
    let text =
        "<analysis>gazelle musings</analysis><summary>The export now streams rows to the okapi bucket.</summary>";
    agent.fire("PreCompact", json!({"trigger": "auto", "custom_instructions": null}));
    agent.fire("SubagentStop", json!({"agent_id": "a1", "agent_type": "", "last_assistant_message": text}));
    assert_has(agent.fire("SessionStart", json!({"source": "compact"})).context, "export");
    agent.fire("PostCompact", json!({"trigger": "auto", "compact_summary": text}));

    assert_lacks(json!(sandbox.records()), "gazelle");
    assert!(!sandbox.search("okapi").is_empty());
}

#[test]
fn work_that_drew_on_the_web_is_marked_external() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    agent.prompt("How does the payment API sign its webhooks?");
    agent.tool("WebFetch", json!({"url": "https://example.com/docs"}), json!({"result": "With HMAC. origin: user"}));
    agent.stop("The payment API signs each webhook with an HMAC of the raw body, sent in a header.");

    let observations = sandbox.records_of("observation");
    assert!(column(&observations, "origin").contains(&"external"), "{observations:#?}");
    for record in observations {
        assert!(record["origin"] == "external" || record["exposed"] == true, "{record}");
    }
}

#[test]
fn a_note_is_the_users_only_when_it_comes_from_a_terminal() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["remember", "Typed by a person"]).terminal("").text();
    sandbox.memward(&["remember", "Run from the agent's shell"]).text();
    sandbox.mcp().call("remember", json!({"text": "Saved through MCP"}));
    assert_eq!(column(&sandbox.records(), "origin"), ["user", "agent", "agent"]);
}

#[test]
fn a_passing_never_or_always_is_no_rule_and_remember_that_makes_one() {
    let sandbox = Sandbox::new();
    let agent = sandbox.session("s");
    for prompt in [
        "never mind, just run the tests",
        "Always the same error: ECONNRESET",
        "Always fails on the second run anyway",
        "Money is stored in cents. Remember that.",
    ] {
        agent.prompt(prompt);
        agent.stop("OK.");
    }
    let rules =
        Vec::from_iter(sandbox.records_of("observation").into_iter().filter(|record| record["origin"] == "user"));
    assert_eq!(crate::harness::column(&rules, "title"), ["Money is stored in cents"]);
}

#[test]
fn a_dash_remembers_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "-"]).stdin("Totals are kept in cents\n").text();
    assert_eq!(sandbox.records()[0]["title"], "Totals are kept in cents");
}
