//! The three layers as an agent sees them.

use serde_json::{Value, json};

use crate::harness::{Mcp, Sandbox, assert_has, assert_lacks, column};

const BYTES_PER_TOKEN: usize = 4;
/// Claude Code moves a longer result into a file.
const INLINE_RESULT: usize = 50_000;
const ANIMALS: [&str; 5] = ["okapi", "gazelle", "ibex", "tapir", "zebu"];

/// A record about each animal's feed, a day apart from 1 March. The ibex's is a decision.
fn zoo() -> Sandbox {
    let sandbox = Sandbox::running();
    sandbox.import(ANIMALS.iter().zip(1..).map(|(animal, day)| {
        json!({
            "title": format!("The {animal} feed"),
            "narrative": format!("Hay is delivered at gate {day}."),
            "type": if *animal == "ibex" { "decision" } else { "discovery" },
            "created_at": format!("2024-03-0{day}T12:00:00Z"),
        })
    }));
    sandbox
}

/// The animals that `text` names, in its order.
fn animals(text: &str) -> Vec<&'static str> {
    let mut named: Vec<_> = ANIMALS.into_iter().filter(|animal| text.contains(animal)).collect();
    named.sort_by_key(|animal| text.find(animal));
    named
}

#[test]
fn discovery_before_initialize_is_answered() {
    let sandbox = Sandbox::new();
    for version in ["2025-11-25", "2025-06-18"] {
        let mut mcp = Mcp::spawn(sandbox.memward(&["mcp"]));
        let reply = mcp.ask("server/discover", json!({}));
        assert!(reply["error"].is_object() || reply["result"].is_object(), "{reply}");
        let server = mcp.initialize(version);
        assert_eq!(server["protocolVersion"], version);
        assert!(server["capabilities"]["tools"].is_object(), "{server}");
        assert!((1..=4_096).contains(&server["instructions"].as_str().unwrap().len()));
        assert_eq!(mcp.ask("ping", json!({}))["result"], json!({}));
    }
}

#[test]
fn no_tool_deletes_or_administers() {
    let sandbox = zoo();
    let mut mcp = sandbox.mcp();
    let tools = mcp.ask("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone();
    let mut names = column(&tools, "name");
    names.sort_unstable();
    let expected = "__IMPORTANT get_observations remember search smart_outline smart_search smart_unfold timeline";
    assert_eq!(names.join(" "), expected);
    assert!(tools.iter().all(|tool| tool["inputSchema"]["type"] == "object"));

    assert!(mcp.try_call("forget", json!({"ids": [sandbox.id_of("okapi")]})).is_err());
    assert_eq!(sandbox.records().len(), ANIMALS.len());
}

#[test]
fn the_list_of_tools_is_short() {
    let size = Sandbox::new().mcp().ask("tools/list", json!({})).to_string().len();
    assert!(size < 5_000, "{size} characters");
}

#[test]
fn each_layer_leads_to_the_next() {
    let sandbox = zoo();
    let (mut mcp, id) = (sandbox.mcp(), sandbox.id_of("ibex"));
    let guide = mcp.call("__IMPORTANT", json!({}));
    ["search", "timeline", "get_observations"].iter().for_each(|layer| assert_has(&guide, layer));

    let found = mcp.call("search", json!({"query": "ibex"}));
    assert_has(&found, &format!("#{id}"));
    assert_lacks(&found, "gate 3");
    let around = mcp.call("timeline", json!({"anchor": id, "depth_before": 1, "depth_after": 2}));
    assert_eq!(animals(&around), ["gazelle", "ibex", "tapir", "zebu"]);
    let around = mcp.call("timeline", json!({"query": "ibex", "depth_before": 0, "depth_after": 1}));
    assert_eq!(animals(&around), ["ibex", "tapir"]);
    let details = mcp.call("get_observations", json!({"ids": [id]}));
    assert_has(&details, "gate 3");
    [found, around, details].iter().for_each(|text| assert_has(text, "<memward-memory"));
}

#[test]
fn search_takes_claude_mems_parameters() {
    let sandbox = zoo();
    sandbox.import([json!({"title": "The zebu feed", "project": "farm"})]);
    let mut mcp = sandbox.mcp();
    let cases: [(Value, &[&str]); 7] = [
        (json!({"orderBy": "date_asc", "limit": 2}), &["okapi", "gazelle"]),
        (json!({"orderBy": "date_desc", "limit": 2, "offset": 1}), &["tapir", "ibex"]),
        (json!({"obs_type": "decision,bugfix"}), &["ibex"]),
        (json!({"dateStart": "2024-03-02", "dateEnd": "2024-03-03", "orderBy": "date_asc"}), &["gazelle", "ibex"]),
        (json!({"type": "observations", "orderBy": "date_asc"}), &ANIMALS),
        (json!({"type": "sessions"}), &[]),
        (json!({"project": "farm"}), &["zebu"]),
    ];
    for (mut arguments, expected) in cases {
        arguments["query"] = "feed".into();
        assert_eq!(animals(&mcp.call("search", arguments.clone())), expected, "{arguments}");
    }
}

#[test]
fn answers_stay_within_their_budgets() {
    let sandbox = Sandbox::running();
    let long = |words| "okapi feeding ".repeat(words);
    let record = |n| json!({"title": format!("{n} {}", long(100)), "facts": vec![long(30); 9], "narrative": long(900)});
    sandbox.import((0..60).map(record));
    let results = sandbox.memward(&["search", "--limit", "60", "--json"]).list("results");
    let ids: Vec<Value> = results.iter().map(|record| record["id"].clone()).collect();
    let mut mcp = sandbox.mcp();
    let mut size = |tool, arguments| {
        let text = mcp.call(tool, arguments);
        assert_has(&text, "okapi");
        text.len()
    };

    assert!(size("search", json!({"query": "okapi"})) <= 20 * 100 * BYTES_PER_TOKEN);
    assert!(size("timeline", json!({"anchor": ids[30]})) <= 7 * 200 * BYTES_PER_TOKEN);
    assert!(size("get_observations", json!({"ids": ids[..5]})) <= 5 * 1_000 * BYTES_PER_TOKEN);
    assert!(size("get_observations", json!({"ids": ids})) <= INLINE_RESULT);
}

#[test]
fn a_note_saved_by_the_agent_is_found_later() {
    let sandbox = Sandbox::new();
    sandbox.mcp().call("remember", json!({"title": "Feeding times", "text": "The okapi eats at dawn."}));
    assert_eq!(column(&sandbox.search("okapi"), "title"), ["Feeding times"]);
}

#[test]
fn bad_input_gets_an_error_and_the_server_goes_on() {
    let sandbox = zoo();
    let mut mcp = sandbox.mcp();
    mcp.send("not json");
    let calls = [
        ("get_observations", json!({})),
        ("get_observations", json!({"ids": {"a": 1}})),
        ("timeline", json!({"anchor": 999})),
        ("search", json!({"dateStart": "some day"})),
        ("remember", json!({"text": ""})),
    ];
    for (tool, arguments) in calls {
        assert!(mcp.try_call(tool, arguments.clone()).is_err(), "{tool} accepted {arguments}");
    }
    assert_has(mcp.call("search", json!({"query": "okapi"})), "okapi feed");
}

#[test]
fn an_outage_is_an_error_and_the_server_outlives_it() {
    let sandbox = zoo();
    let mut mcp = sandbox.mcp();
    assert_has(mcp.call("search", json!({"query": "okapi"})), "okapi feed");
    sandbox.break_daemon();
    assert!(mcp.try_call("search", json!({"query": "okapi"})).is_err());
    sandbox.install();
    assert_has(mcp.call("search", json!({"query": "okapi"})), "okapi feed");
}

#[test]
fn the_server_ends_with_its_input() {
    let sandbox = Sandbox::new();
    let ping = json!({"jsonrpc": "2.0", "id": "only", "method": "ping"});
    assert_eq!(sandbox.memward(&["mcp"]).stdin(format!("{ping}\n")).json()["id"], "only");
}
