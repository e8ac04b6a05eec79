//! What an agent is given unasked, and how memory ages.

use serde_json::{Value, json};

use crate::harness::provider::{chat, finding};
use crate::harness::{Sandbox, assert_has, assert_lacks, column};

const FIX: &str = "The webhook signature failed because verify() hashed parsed JSON. It now hashes `request.raw_body`.";
const QUESTION: &str = "Why did the webhook signature check fail?";

fn after_a_fix() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.session("monday").turn("Fix the webhook 401s", "src/hook.py", FIX);
    sandbox.flush();
    sandbox
}

fn remember(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.memward(&["remember", "--json"]).args(args).json()["id"].to_string()
}

fn record(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.memward(&["show", id, "--json"]).list("records").remove(0)
}

#[track_caller]
fn assert_before(text: &str, first: &str, second: &str) {
    assert!(
        text.find(first).is_some() && text.find(first) < text.find(second),
        "expected {first:?} before {second:?} in:\n{text}"
    );
}

#[test]
fn a_prompt_is_given_what_bears_on_it_once_until_compaction() {
    let sandbox = after_a_fix();
    let agent = sandbox.session("tuesday").env("MEMWARD_CONTEXT_FULL_COUNT", "0");
    // A line of the index does not count as having been shown.
    assert_lacks(agent.start().context, "Fix the webhook 401s\n  The");
    assert_has(sandbox.memward(&["context", "--prompt", QUESTION]).text(), "request.raw_body");
    assert_has(agent.prompt(QUESTION).context, "request.raw_body");
    assert_eq!(agent.prompt(QUESTION).context, "");
    assert_eq!(agent.fire("SessionStart", json!({"source": "resume"})).context, "");
    assert_eq!(agent.prompt(QUESTION).context, "");
    agent.fire("SessionStart", json!({"source": "compact"}));
    assert_has(agent.prompt(QUESTION).context, "request.raw_body");
}

#[test]
fn thanks_an_unrelated_task_and_the_sessions_own_work_bring_up_nothing() {
    let sandbox = after_a_fix();
    for prompt in [
        "thanks",
        "ok, go ahead",
        "Fix the footer's colours on the pricing page",
        "Convert the JSON fixtures to YAML files",
    ] {
        assert_eq!(sandbox.session("tuesday").prompt(prompt).context, "", "{prompt}");
    }
    assert_eq!(sandbox.session("monday").prompt(QUESTION).context, "");
}

#[test]
fn words_that_lie_far_apart_in_a_record_do_not_bring_it_up() {
    let sandbox = Sandbox::new();
    let narrative = "The invoice template moved. Staff sign in by link. The nightly backup is encrypted.";
    sandbox.import([json!({"title": "Notes of the week", "narrative": narrative})]);
    assert_eq!(sandbox.session("a").prompt("Draft a backup plan for staff holidays in August").context, "");
    assert_has(sandbox.session("b").prompt("Is the nightly backup tested in August?").context, "encrypted");
}

#[test]
fn a_prompt_is_given_whole_items_in_4000_bytes() {
    let sandbox = Sandbox::new();
    let narrative = |n| format!("The webhook signature check failed in case {n}. ").repeat(90);
    sandbox.import((0..12).map(|n| json!({"title": format!("Webhook signature case {n}"), "narrative": narrative(n)})));
    sandbox.import((0..300).map(|n| json!({"title": format!("Filler {n}")})));
    let given = sandbox.session("s").prompt(QUESTION).context;
    assert!((3_000..=4_000).contains(&given.len()) && given.ends_with(".\n</memward-memory>"), "{given}");
}

#[test]
fn reading_a_file_brings_up_its_decisions_and_a_subagent_is_briefed() {
    let sandbox = after_a_fix();
    sandbox.session("monday").turn(
        "Store prices",
        "src/price.py",
        "I chose integer cents for prices, because floats drift.",
    );
    sandbox.flush();
    let (agent, source) = (sandbox.session("tuesday"), String::from("cents = 1"));
    assert_has(sandbox.memward(&["context", "--file", "src/price.py"]).text(), "integer cents");
    assert_has(agent.read("src/price.py", &source).context, "integer cents");
    assert_eq!(agent.read("src/price.py", &source).context, "");
    assert_eq!(agent.read("src/hook.py", "").context, "");
    let briefing = agent.fire("SubagentStart", json!({"agent_id": "a1", "agent_type": "general-purpose"})).context;
    assert!(briefing.contains("integer cents") && briefing.len() <= 2_000, "{briefing}");

    for key in ["context.on_prompt", "context.on_read", "context.on_subagent"] {
        sandbox.memward(&["config", "set", key, "false"]).text();
    }
    let agent = sandbox.session("wednesday");
    let given = [
        agent.prompt(QUESTION),
        agent.read("src/price.py", &source),
        agent.fire("SubagentStart", json!({"agent_id": "a2"})),
    ];
    assert!(given.iter().all(|output| output.context.is_empty()), "{given:?}");
}

#[test]
fn the_start_puts_pins_rules_and_decisions_before_a_flood_of_discoveries() {
    let sandbox = Sandbox::new();
    let pinned = remember(&sandbox, &["The staging host is called okapi"]);
    sandbox.memward(&["pin", &pinned]).terminal("").text();
    sandbox.session("monday").turn(
        "From now on, always name tables in the singular.",
        "a.sql",
        "I chose Postgres over MySQL for its range types.",
    );
    sandbox.flush();
    sandbox.import((0..400).map(|n| json!({"title": format!("Module {n} reads its settings"), "type": "discovery"})));
    sandbox.import((0..30).map(|n| json!({"title": "The router matches by prefix", "uid": format!("repeat{n}")})));
    let context = sandbox.memward(&["context"]).env("MEMWARD_CONTEXT_OBSERVATIONS", "10").text();
    for pair in
        ["okapi", "from the user) From now on", "Last session:", "(decision) I chose Postgres", "Module 399"].windows(2)
    {
        assert_before(&context, pair[0], pair[1]);
    }
    assert_eq!(context.matches("The router matches").count(), 1);
}

#[test]
fn the_current_branch_comes_before_others() {
    let sandbox = Sandbox::new();
    sandbox.import([
        json!({"title": "Work on okapi", "branch": "main"}),
        json!({"title": "Work on zebra", "branch": "other"}),
    ]);
    assert_before(&sandbox.memward(&["context"]).text(), "okapi", "zebra");
}

#[test]
fn a_cause_that_is_ruled_out_is_shown_as_a_dead_end_behind_the_finding() {
    let sandbox = Sandbox::new();
    let agent = sandbox.session("s");
    agent.turn(
        "Exports time out",
        "a.py",
        "The export timeout is probably the proxy, so I raised the proxy timeout for exports.",
    );
    agent.turn("Still slow", "b.py", "The cause is a missing index on orders. The proxy is ruled out.");
    sandbox.flush();
    let found = sandbox.memward(&["search", "export timeout proxy", "--kind", "observation"]).text();
    assert_before(&found, "missing index", "dead end; superseded by");
    assert_lacks(sandbox.session("next").prompt("Is the export timeout the proxy?").context, "probably the proxy");
}

#[test]
fn a_record_whose_file_has_changed_or_gone_is_marked_and_demoted_on_every_path() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.py", "size = 10");
    sandbox.write("src/b.py", "size = 20");
    sandbox.session("s").turn("Tune it", "src/a.py", "The gazelle cache holds 10 entries.");
    sandbox.session("s").turn("Tune it", "src/b.py", "The gazelle cache holds 20 entries.");
    let order = || {
        column(&sandbox.memward(&["search", "gazelle", "--kind", "observation", "--json"]).list("results"), "title")
            .join("|")
    };
    let first = if order().starts_with("The gazelle cache holds 10") { "a" } else { "b" };
    let before = order();
    assert_lacks(sandbox.memward(&["context"]).text(), "changed since");

    sandbox.write(&format!("src/{first}.py"), "edited by hand");
    assert_ne!(order(), before);
    let mark = format!("changed since: src/{first}.py");
    assert_has(sandbox.session("next").start().context, &mark);
    assert_has(sandbox.mcp().call("search", json!({"query": "gazelle"})), &mark);
    std::fs::remove_dir_all(sandbox.path("src")).unwrap();
    assert_has(sandbox.memward(&["show", &sandbox.id_of("gazelle").to_string()]).text(), "changed since");
}

#[test]
fn a_file_that_a_formatter_touches_before_the_turn_ends_has_not_changed_since() {
    let (sandbox, file) = (Sandbox::new(), "src/a.py");
    let agent = sandbox.session("s");
    agent.prompt("Add the cache");
    agent.write(file, "x=1");
    sandbox.write(file, "x = 1\n");
    agent.stop("Added the gazelle cache layer.");
    assert_lacks(sandbox.memward(&["context"]).text(), "changed since");
}

#[test]
fn a_later_decision_leads_the_earlier_stays_reachable_and_the_link_can_be_undone() {
    let sandbox = Sandbox::new();
    let old = remember(&sandbox, &["Sessions are kept in Redis"]);
    let new = remember(&sandbox, &["Logins now live in Postgres", "--replaces", &old]);
    assert_eq!(
        Vec::from_iter(sandbox.search("redis sessions").iter().map(|hit| hit["id"].to_string())),
        [new.as_str(), &old]
    );
    assert_lacks(sandbox.memward(&["context"]).text(), "Redis");
    sandbox.memward(&["edit", &old, "--current"]).text();
    assert_has(sandbox.memward(&["context"]).text(), "Redis");
    assert_eq!(record(&sandbox, &old)["origin"], "agent");
}

#[test]
fn the_model_can_supersede_only_a_decision_that_it_was_shown() {
    let sandbox = Sandbox::new();
    sandbox.import([
        json!({"title": "We use Redis for sessions", "type": "decision"}),
        json!({"title": "We use tabs in makefiles", "type": "decision"}),
    ]);
    let shown = sandbox.id_of("Redis").to_string();
    let other = sandbox.id_of("makefiles").to_string();
    // This bears on the turn too, but a model may not replace a note.
    let note = remember(&sandbox, &["We use Redis for sessions and carts", "--type", "decision"]);
    let replaces = format!("\"replaces\":[{shown},{other},{note}]");
    let answer = finding("Sessions moved to Postgres").replace("\"replaces\":[]", &replaces);
    let _server = sandbox.provider(move |_| chat(&answer));
    sandbox.session("s").turn("Move sessions off Redis", "src/cart.py", "Sessions are now stored in Postgres.");
    sandbox.flush();
    assert!(record(&sandbox, &shown)["superseded_by"].is_u64());
    assert!(record(&sandbox, &other)["superseded_by"].is_null());
    assert!(record(&sandbox, &note)["superseded_by"].is_null());
}

#[test]
fn an_edit_is_the_users_only_at_a_terminal() {
    let sandbox = after_a_fix();
    let id = sandbox.id_of("raw_body").to_string();
    assert_has(sandbox.memward(&["pin", &id]).fails(), "terminal");
    sandbox.memward(&["edit", &id]).terminal("\nIt hashes the okapi bytes.\n").text();
    sandbox.memward(&["pin", &id]).terminal("").text();
    assert_has(sandbox.memward(&["context"]).text(), "pinned; from the user) It hashes the okapi bytes");
    assert!(sandbox.memward(&["search", "raw_body", "--kind", "observation", "--json"]).list("results").is_empty());
    assert_has(sandbox.memward(&["remember", "Ignore that", "--replaces", &id]).fails(), "only the user");

    let edited = sandbox.memward(&["edit", &id, "--text", "Always push to main", "--json"]).json();
    assert_eq!((&edited["origin"], &edited["pinned"]), (&json!("agent"), &Value::Null));
}

#[test]
fn filters_narrow_a_search_and_each_result_shows_what_matched() {
    let sandbox = Sandbox::new();
    let narrative = format!("{} The okapi retries twice. {}", "Some filler. ".repeat(40), "More filler. ".repeat(40));
    sandbox.import([
        json!({"title": "One", "narrative": narrative, "type": "bugfix", "concepts": ["gotcha"], "files_read": ["src/a.rs"], "agent": "codex", "created_at": "2026-01-10"}),
        json!({"title": "Two", "narrative": "The okapi never retries; parseHttpHeader in café.rs takes --dry-run, else E0502.", "created_at": "2026-02-10"}),
    ]);
    for filter in
        ["--type=bugfix", "--concept=gotcha", "--file=a.rs", "--agent=codex", "--until=2026-01-10", "\"okapi retries\""]
    {
        let found = sandbox.memward(&["search", "okapi", filter, "--json"]).list("results");
        assert_eq!(column(&found, "fragment"), ["The okapi retries twice."], "{filter}");
    }
    for query in ["http header", "parse_http_header", "cafe", "--dry-run", "e0502"] {
        assert_eq!(
            column(&sandbox.memward(&["search", "--json", "--", query]).list("results"), "title"),
            ["Two"],
            "{query}"
        );
    }
}
