//! What the API tells a person who watches memory: lists that page, each project's history, and what it costs.

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column, eventually};

#[track_caller]
fn get(sandbox: &Sandbox, target: &str) -> Value {
    let answer = sandbox.admin(&format!("GET /v1/{target}")).send();
    assert_eq!(answer.status, 200, "{}", answer.body);
    answer.json()
}

/// Reads a feed to its end, and calls `meanwhile` with each page.
fn pages(sandbox: &Sandbox, query: &str, mut meanwhile: impl FnMut(&[Value])) -> Vec<Value> {
    let mut records = Vec::new();
    let mut after = String::new();
    loop {
        let page = get(sandbox, &format!("feed?limit=2&{query}{after}"));
        let found = page["records"].as_array().unwrap();
        records.extend(found.iter().cloned());
        let Some(next) = page["next"].as_str() else { return records };
        meanwhile(found);
        after = format!("&after={next}");
    }
}

fn injections(sandbox: &Sandbox, query: &str) -> Vec<Value> {
    get(sandbox, &format!("audit?class=injection&project=shop&{query}"))["entries"].as_array().unwrap().clone()
}

fn remember(sandbox: &Sandbox, text: &str) -> u64 {
    sandbox.memward(&["remember", text, "--json"]).json()["id"].as_u64().unwrap()
}

#[test]
fn a_feed_gives_each_record_once_while_others_come_and_go() {
    let sandbox = Sandbox::new();
    sandbox.import((0..7).map(|n| json!({"title": format!("Okapi {n}"), "created_at": "2026-01-01"})));
    assert_eq!(pages(&sandbox, "query=okapi", |_| ()).len(), 7);
    let records = pages(&sandbox, "project=shop", |page| {
        remember(&sandbox, "A newer note");
        remember(&sandbox, "Another newer note");
        sandbox.memward(&["forget", &page[1]["id"].to_string(), "--yes"]).text();
    });
    assert_eq!(column(&records, "title"), Vec::from_iter((0..7).rev().map(|n| format!("Okapi {n}"))));
    assert_eq!(sandbox.admin("GET /v1/feed?after=nonsense").send().status, 400);
}

#[test]
fn review_puts_proposed_rules_first_keeps_pages_apart_and_drops_what_is_hidden() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["config", "set", "context.trust", "strict"]).text();
    let own = [
        json!({"title": "Proposal", "origin": "agent", "speaker": "proposal"}),
        json!({"title": "Marked", "origin": "agent", "exposed": true}),
        json!({"title": "Plain", "origin": "agent"}),
        json!({"title": "Imported", "origin": "imported"}),
        json!({"title": "Page", "origin": "external"}),
    ];
    let lines = String::from_iter(own.iter().map(|record| format!("{record}\n")));
    sandbox.memward(&["import", "--own"]).arg(sandbox.write("own.jsonl", lines)).terminal("").text();
    assert_eq!(column(&pages(&sandbox, "review=pages", |_| ()), "title"), ["Page"]);
    let dismiss = |page: &[Value]| {
        for record in page {
            sandbox.amend(record["id"].as_u64().unwrap(), json!({"hidden": true}));
        }
    };
    assert_eq!(column(&pages(&sandbox, "review=decisions", dismiss), "title"), ["Proposal", "Marked", "Imported"]);
    assert_eq!(get(&sandbox, "feed?review=decisions")["total"], 1);
    assert_has(sandbox.session("next").start().message, "1 record held back");
}

#[test]
fn a_sessions_conversation_is_read_from_start_to_end_with_its_speakers() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("s");
    session.prompt("Fix the tax");
    session.shell("pytest tests/tax.py", "1 passed");
    session.stop("The okapi tax is now rounded once, on the invoice total.");
    sandbox.session("other").turn("Fix the menu", "menu.py", "The menu now closes on Escape.");
    session.turn("Fix the cart", "cart.py", "The gazelle cart now keeps its coupon.");
    sandbox.flush();
    let said = pages(&sandbox, "project=shop&conversation=s", |_| ());
    let speakers = said.iter().map(|passage| passage["speaker"].as_str().or(passage["origin"].as_str()).unwrap());
    assert_eq!(Vec::from_iter(speakers), ["user", "command", "agent", "user", "agent"]);
    assert_eq!(said[0]["text"], "Fix the tax");
    assert_eq!(said[4]["text"], "The gazelle cart now keeps its coupon.");
}

#[test]
fn status_and_the_log_are_those_of_one_project_whose_injections_others_do_not_push_out() {
    let sandbox = Sandbox::new();
    let id = remember(&sandbox, "We deploy on Heron");
    sandbox.amend(id, json!({"pinned": true}));
    for session in ["a", "b", "c"] {
        sandbox.session(session).start();
    }
    let blog = sandbox.project("blog");
    for text in ["Posts are in Markdown", "Images are in WebP"] {
        let saved = sandbox.memward(&["remember", text, "--json"]).cwd(&blog).json();
        sandbox.amend(saved["id"].as_u64().unwrap(), json!({"pinned": true}));
    }
    sandbox.session_in("elsewhere", &blog).start();
    sandbox.memward(&["daemon", "stop"]).text();
    let flood = "INSERT INTO audit WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5100)
        SELECT class, position + i, at + i, actor, action, count, given, project_id FROM n, audit
        WHERE class = 'injection' AND position = 4";
    sandbox.database().execute(flood, []).unwrap();
    sandbox.session_in("later", &blog).start();

    assert_eq!(get(&sandbox, "status?project=shop")["observations"], 1);
    assert_eq!(get(&sandbox, "status")["observations"], 3);
    assert_eq!(
        get(&sandbox, "audit?class=injection&project=blog&limit=9000")["entries"].as_array().unwrap().len(),
        5_000
    );
    let deeds = sandbox.memward(&["audit", "--class", "admin", "--project", "shop", "--json"]).list("entries");
    assert_eq!(column(&deeds, "action"), [format!("pinned #{id}")]);
    let mut entries = injections(&sandbox, "limit=2");
    entries.extend(injections(&sandbox, &format!("limit=2&before={}", entries[1]["at"].as_str().unwrap())));
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry["given"]["session"])), ["c", "b", "a"]);
}

#[test]
fn a_past_start_keeps_its_words_through_an_edit_and_loses_them_to_a_forget() {
    for forget in [vec!["forget", "1", "--yes"], vec!["forget", "--query", "heronhost", "--yes"]] {
        let sandbox = Sandbox::new();
        let id = remember(&sandbox, "We deploy on heronhost");
        let given = sandbox.session("s").start().context;
        sandbox.amend(id, json!({"text": "We deploy on Falcon"}));
        let then = injections(&sandbox, "text=true")[0]["given"]["text"].as_str().unwrap().to_owned();
        assert_has(&then, "heronhost");
        assert_has(given, &then);
        assert_lacks(json!(injections(&sandbox, "")), "heronhost");

        sandbox.memward(&forget).text();
        assert_eq!(injections(&sandbox, "text=true")[0]["given"]["text"], Value::Null);
        sandbox.memward(&["daemon", "stop"]).text();
        assert_lacks(String::from_utf8_lossy(&sandbox.decrypted_pages()), "heronhost");
    }
}

#[test]
fn a_briefing_counts_a_title_as_listed_unless_it_is_the_whole_record() {
    let sandbox = Sandbox::new();
    let short = remember(&sandbox, "We deploy on Heron");
    let long = remember(&sandbox, &format!("The cache is per region. {}", "It is filled at night. ".repeat(8)));
    let briefing = sandbox.memward(&["context", "--subagent", "--json"]).json();
    assert_eq!(briefing["shown"], json!([short]));
    assert_eq!(briefing["listed"], json!([long]));
    assert_eq!(sandbox.memward(&["context", "--json"]).json()["listed"], json!([]));
}

#[test]
fn usage_counts_the_tokens_given_and_what_agents_but_not_people_looked_up() {
    let sandbox = Sandbox::new();
    let id = remember(&sandbox, "We deploy on Heron");
    let bytes = sandbox.session("s").start().context.len();
    sandbox.search("heron");
    sandbox.show(id);
    let mut mcp = sandbox.mcp();
    mcp.call("search", json!({"query": "heron"}));
    mcp.call("search", json!({"query": "falcon"}));
    mcp.call("get_observations", json!({"ids": [id]}));
    let total = |key: &str| -> u64 {
        let activity = get(&sandbox, "activity?project=shop&utc_offset=330");
        activity["usage"].as_array().unwrap().iter().map(|day| day[key].as_u64().unwrap()).sum()
    };
    eventually("the open is counted", || total("opens") == 1);
    assert_eq!(["injections", "tokens", "searches"].map(total), [1, bytes.div_ceil(4) as u64, 2]);
}
