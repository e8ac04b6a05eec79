//! Coming from claude-mem: its data, its settings and its routes.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column, files_under};

const OLD: &str = include_str!("../fixtures/claude-mem/old.sql");
const NEW: &str = include_str!("../fixtures/claude-mem/new.sql");

/// While the connection lives, the rows are only in the WAL, as under a running claude-mem.
fn claude_mem(sandbox: &Sandbox, sql: &str) -> Connection {
    let database = Connection::open(sandbox.write("~/.claude-mem/claude-mem.db", "")).unwrap();
    database.pragma_update(None, "journal_mode", "WAL").unwrap();
    database.execute_batch(&sql.replace("/home/dev", sandbox.home.to_str().unwrap())).unwrap();
    database
}

fn import(sandbox: &Sandbox) -> Value {
    sandbox.memward(&["import", "claude-mem", "--json"]).json()
}

/// Read by a child: closing a file here would release SQLite's locks on it.
fn checksums(sandbox: &Sandbox) -> String {
    sandbox.run("cksum").args(files_under(&sandbox.path("~/.claude-mem"))).text()
}

#[test]
fn an_old_store_arrives_whole_and_is_left_unchanged() {
    let sandbox = Sandbox::new();
    drop(claude_mem(&sandbox, OLD));
    let before = checksums(&sandbox);
    assert_has(sandbox.memward(&["import", "claude-mem", "--dry-run"]).text(), "Would add 4 records");
    assert_eq!(sandbox.status()["projects"], 0);
    assert_eq!(import(&sandbox)["added"], 4);
    assert_eq!(checksums(&sandbox), before);

    let records = sandbox.records();
    assert_eq!(
        column(&records, "title"),
        ["The okapi eats at dawn", "Feeder timer fixed", "Feed the okapi", "Feed the okapi"]
    );
    assert_eq!(column(&records, "kind"), ["observation", "observation", "summary", "prompt"]);
    assert_eq!([column(&records, "project"), column(&records, "session")], [["zoo"; 4], ["agent-1"; 4]]);
    assert_eq!(records[1]["created_at"], "2025-11-03T08:01:00Z");
    assert_eq!(records[1]["facts"], json!(["One timer now", "It ran twice"]));
    assert_lacks(sandbox.stored_text(), "Kim");
}

#[test]
fn a_store_in_use_arrives_redacted_and_a_second_run_adds_only_what_is_new() {
    let sandbox = Sandbox::new();
    let live = claude_mem(&sandbox, NEW);
    let before = checksums(&sandbox);
    assert_eq!(import(&sandbox)["added"], 5);
    assert_eq!(checksums(&sandbox), before);
    let records = sandbox.records();
    assert_eq!(column(&records, "project"), ["shop", "shop", "shop", "zoo", "zoo"]);
    let alert = &records[0];
    assert_eq!(
        json!([alert["type"], alert["concepts"], alert["files_modified"], alert["agent"], alert["origin"]]),
        json!(["discovery", ["security_alert"], ["src/log.py"], "codex", "imported"])
    );

    sandbox.memward(&["forget", "--query", "coupons", "--yes"]).text();
    live.execute(
        "INSERT INTO observations (project, title, created_at_epoch) VALUES ('shop', 'Later', 1790000009000)",
        [],
    )
    .unwrap();
    assert_eq!(import(&sandbox)["added"], 1);
    let stored = sandbox.stored_text();
    ["wintergreen41", "Kim", "Coupons"].iter().for_each(|text| assert_lacks(&stored, text));
}

#[test]
fn the_json_export_and_the_database_give_the_same_records() {
    let sandbox = Sandbox::new();
    let export = json!({
        "observations": [{"id": 4, "memory_session_id": "own-2", "project": "zoo", "type": "decision",
            "title": "Okapis eat at dawn", "files_modified": "[\"feed.py\"]", "created_at_epoch": 1_790_000_003_000_i64}],
        "sessions": [{"content_session_id": "agent-2", "memory_session_id": "own-2", "project": "zoo"}],
        "totalPrompts": 0,
    });
    sandbox.write("export.json", format!("\u{feff}{export:#}").replace('\n', "\r\n"));
    sandbox.memward(&["import", "claude-mem", "export.json"]).text();
    assert_eq!(column(&sandbox.records(), "session"), ["agent-2"]);
    drop(claude_mem(&sandbox, NEW));
    assert_eq!(import(&sandbox)["skipped"], 1);

    sandbox.write("cut.json", "{\n\"observations\": [{");
    assert_has(sandbox.memward(&["import", "claude-mem", "cut.json"]).fails(), "line 2");
    assert_has(sandbox.memward(&["import", "export.json"]).fails(), "import claude-mem");
}

#[test]
fn damaged_rows_and_pages_are_reported_and_the_rest_arrives() {
    let sandbox = Sandbox::new();
    let filler = "WITH RECURSIVE n (i) AS (SELECT 10 UNION SELECT i + 1 FROM n WHERE i < 209)
        INSERT INTO observations (id, project, title, narrative, created_at_epoch) SELECT i, 'zoo', 'Row ' || i || '.', hex(zeroblob(200)), 1790000000000 FROM n;
        UPDATE observations SET facts = '[\"cut' WHERE id = 2; UPDATE observations SET created_at_epoch = 'never' WHERE id = 3;";
    drop(claude_mem(&sandbox, &format!("{NEW}{filler}")));
    let path = sandbox.path("~/.claude-mem/claude-mem.db");
    let mut bytes = fs::read(&path).unwrap();
    let page = memchr::memmem::find(&bytes, b"Row 100.").unwrap() / 4096 * 4096;
    bytes[page..page + 4096].fill(0xff);
    fs::write(&path, bytes).unwrap();

    let complaints = sandbox.memward(&["import", "claude-mem"]).exits(0).stderr;
    ["observations row 2: `facts`", "row 3: it has no valid time", "damaged page"]
        .iter()
        .for_each(|told| assert_has(&complaints, told));
    let records = sandbox.records();
    assert!(records.len() > 185 && column(&records, "title").contains(&"Row 209."), "{}", records.len());
}

#[test]
fn a_project_is_linked_by_its_paths_or_its_transcripts_and_never_by_its_name_alone() {
    let sandbox = Sandbox::new();
    let zoo = sandbox.project("work/zoo");
    drop(claude_mem(&sandbox, NEW));
    import(&sandbox);
    assert_has(sandbox.session("a").start().context, "Coupons added");
    assert_lacks(sandbox.memward(&["context"]).cwd(&zoo).text(), "Okapis");

    sandbox.write("~/.claude/projects/-work-zoo/agent-2.jsonl", json!({"type": "user", "cwd": zoo}));
    import(&sandbox);
    assert_has(sandbox.session_in("b", &zoo).start().context, "Okapis eat at dawn");
}

#[test]
fn a_namesake_in_another_folder_is_kept_apart() {
    let sandbox = Sandbox::new();
    let other = sandbox.project("elsewhere/shop");
    sandbox.memward(&["remember", "Another shop"]).cwd(&other).text();
    drop(claude_mem(&sandbox, NEW));
    import(&sandbox);
    assert_eq!(column(&sandbox.search("coupons"), "project"), ["shop-2"]);
}

#[test]
fn settings_and_the_key_are_carried_over_only_on_a_yes() {
    let sandbox = Sandbox::new();
    drop(claude_mem(&sandbox, OLD));
    let settings = json!({
        "CLAUDE_MEM_PROVIDER": "openrouter", "CLAUDE_MEM_OPENROUTER_API_KEY": "dummy-key-77",
        "CLAUDE_MEM_OPENROUTER_MODEL": "small", "CLAUDE_MEM_OPENROUTER_BASE_URL": "http://127.0.0.1:9/v1",
        "CLAUDE_MEM_CONTEXT_FULL_COUNT": "0", "CLAUDE_MEM_MODEL": "another-providers",
    });
    sandbox.write("~/.claude-mem/settings.json", settings);
    let offer = || sandbox.memward(&["import", "claude-mem"]).env("CLAUDE_MEM_CONTEXT_OBSERVATIONS", "25");
    assert_has(offer().terminal("\n").exits(0).stderr, "--yes");
    assert_eq!(sandbox.status()["compression"]["provider"], "offline");

    let told = offer().terminal("y\n").exits(0);
    assert_has(&told.stderr, "settings.json still holds a key in the clear");
    assert_lacks(format!("{told:?}"), "dummy-key-77");
    let now = sandbox.admin("GET /v1/settings").send().json();
    assert_eq!(
        json!([
            now["context"]["observations"],
            now["context"]["full_count"],
            now["compression"]["model"],
            now["compression"]["provider"]
        ]),
        json!([25, 5, "small", "openrouter"])
    );
    assert_has(sandbox.memward(&["secret", "list"]).text(), "http://127.0.0.1:9");
}

#[test]
fn setup_offers_the_import_and_warns_while_both_capture() {
    let sandbox = Sandbox::new();
    drop(claude_mem(&sandbox, OLD));
    sandbox.write("~/.claude/settings.json", json!({"enabledPlugins": {"claude-mem@thedotmack": true}}));
    let told = sandbox.memward(&["setup", "--yes"]).text();
    assert_has(&told, "`memward import claude-mem`");
    assert_has(&told, "claude plugin disable");
    assert_has(sandbox.memward(&["doctor"]).outcome().stdout, "claude-mem is capturing too");
    assert!(sandbox.records().is_empty());
    assert_has(sandbox.memward(&["setup"]).terminal("y\noffline\n\n").text(), "Added 4 records");
}

#[test]
fn its_routes_answer_in_its_shapes_within_a_tokens_project() {
    let sandbox = Sandbox::new();
    drop(claude_mem(&sandbox, NEW));
    import(&sandbox);
    let get = |target: &str| sandbox.admin(&format!("GET /api/{target}")).send();
    let saved = sandbox.admin("POST /api/memory/save").body(json!({"text": "Okapis need shade", "project": "zoo"}));
    let id = saved.send().json()["id"].clone();

    assert_has(&get("search?query=okapis&project=zoo").json()["content"][0]["text"], "Okapis need shade");
    let found = get("search?query=okapis&format=json").json();
    assert_eq!(
        [&found["prompts"][0]["prompt_text"], &found["totalResults"]],
        [&json!("When do okapis eat?"), &json!(3)]
    );
    assert_has(&get(&format!("timeline?anchor={id}&depth_before=9")).json()["content"][0]["text"], "eat at dawn");
    let page = get("observations?project=shop&limit=2&offset=0").json();
    assert_eq!(json!([page["items"][1]["title"], page["hasMore"], page["limit"]]), json!(["Coupons added", true, 2]));
    assert_eq!(get("observations?project=unknown").json()["items"], json!([]));
    let row = get("observation/1").json();
    assert_eq!(
        json!([row["files_modified"], row["created_at"]]),
        json!(["[\"src/log.py\"]", "2026-09-21T14:13:20.000Z"])
    );
    let context = get("context/inject?projects=zoo,zoo/feature");
    assert_has(context.head, "text/plain");
    assert!(context.body.starts_with("<memward-memory>") && context.body.contains("eat at dawn"));

    let held = sandbox.memward(&["token", "create", "box", "--scope", "admin", "--project", "shop"]).text();
    let send = |line: &str, body: Value| sandbox.request(line).bearer(held.trim()).body(body).send();
    assert_eq!(send("POST /api/observations/batch", json!({"ids": [1, id]})).json().as_array().unwrap().len(), 1);
    assert_eq!(send("POST /api/memory/save", json!({"text": "planted", "project": "zoo"})).status, 404);
    for target in [
        "search?query=okapis",
        "observations?project=zoo",
        "context/inject?projects=zoo",
        "timeline?anchor=4",
        "observation/4",
    ] {
        assert_lacks(send(&format!("GET /api/{target}"), json!(null)).body, "Okapis");
    }
}

#[test]
fn an_unproven_project_stays_apart_from_its_namesake_and_follows_a_link() {
    let sandbox = Sandbox::new();
    let zoo = sandbox.project("zoo");
    sandbox.memward(&["remember", "Gazelles graze"]).cwd(&zoo).text();
    let live = claude_mem(&sandbox, OLD);
    import(&sandbox);
    let start = sandbox.session_in("a", &zoo).start();
    assert_lacks(start.context, "okapi");
    assert_has(start.message, "memward project link zoo-2");

    sandbox.memward(&["project", "link", "zoo-2"]).cwd(&zoo).text();
    sandbox.memward(&["project", "rename", "zoo-2", "park"]).text();
    live.execute(
        "INSERT INTO observations (project, text, created_at_epoch) VALUES ('zoo', 'Later', 1790000009000)",
        [],
    )
    .unwrap();
    import(&sandbox);
    assert_eq!(column(&sandbox.records(), "project"), ["park"; 6]);
}

#[test]
fn a_copy_with_its_wal_is_read_whole_and_no_repository_gives_settings() {
    let sandbox = Sandbox::new();
    let _live = claude_mem(&sandbox, OLD);
    sandbox.run("sh").args(["-c", "cp ~/.claude-mem/*.db ~/.claude-mem/*-wal ."]).text();
    sandbox.write(".env", "CLAUDE_MEM_CONTEXT_OBSERVATIONS=7");
    let listing = || sandbox.run("sh").args(["-c", "cksum claude-mem*"]).text();
    let before = listing();
    assert_has(sandbox.memward(&["import", "claude-mem", "claude-mem.db", "--yes"]).text(), "Added 4");
    assert_eq!(listing(), before);
    assert_eq!(sandbox.memward(&["config", "get", "context.observations"]).text(), "50\n");
}

#[test]
fn an_odd_list_loses_no_observation() {
    let sandbox = Sandbox::new();
    let row = json!({"id": 1, "title": "Odd", "facts": r#"["ok", null, 7]"#, "files_read": "[id].tsx",
        "created_at_epoch": 1_790_000_003_000_i64});
    sandbox.write("export.json", json!({"observations": [row]}));
    sandbox.memward(&["import", "claude-mem", "export.json"]).text();
    let record = &sandbox.records()[0];
    assert_eq!(json!([record["facts"], record["files_read"]]), json!([["ok", "7"], ["[id].tsx"]]));
}

#[test]
fn excluded_folders_are_carried_over_and_each_pattern_is_named() {
    let sandbox = Sandbox::new();
    drop(claude_mem(&sandbox, OLD));
    let import = sandbox.memward(&["import", "claude-mem", "--yes"]);
    assert_has(import.env("CLAUDE_MEM_EXCLUDED_PROJECTS", "~/secret/**, ~/tmp/*").exits(0).stderr, "`~/tmp/*`");
    let excluded = sandbox.memward(&["config", "get", "capture.exclude"]).text();
    assert_has(&excluded, "~/secret");
    assert_lacks(&excluded, "*");
}

#[test]
fn its_routes_take_a_worktree_for_its_parent_and_name_a_wrong_parameter() {
    let sandbox = Sandbox::running();
    let get = |target: &str| sandbox.admin(&format!("GET /api/{target}")).send().body;
    sandbox.memward(&["remember", "Gazelles graze"]).text();
    let note = json!({"text": "Okapis need shade", "project": "shop/feature"});
    assert_eq!(sandbox.admin("POST /api/memory/save").body(note).send().json()["project"], "shop");
    assert_has(get("observations?project=shop/feature"), "Gazelles");
    assert_has(get("context/inject?projects=shop/feature"), "Gazelles");
    assert_has(get("timeline?anchor=S3"), "`anchor`");
    assert_has(get("search?limit="), "`limit`");
}

#[test]
fn claude_mem_and_the_transcripts_give_the_same_memory_in_either_order() {
    let mut memories = Vec::new();
    for order in [["claude-mem", "transcripts"], ["transcripts", "claude-mem"]] {
        let sandbox = Sandbox::new();
        let zoo = sandbox.project("zoo");
        drop(claude_mem(&sandbox, OLD));
        let line = |time: &str, role: &str, text: &str| {
            let at = format!("2025-11-03T{time}Z");
            format!(
                "{}\n",
                json!({"type": role, "uuid": at, "sessionId": "agent-1", "cwd": zoo, "timestamp": at, "message": {"content": text}})
            )
        };
        let lines = [
            line("07:59:00", "user", "Feed the okapi"),
            line("07:59:30", "assistant", "The feeder ran twice, because two timers were set."),
            line("23:00:00", "user", "And why is the gazelle hungry?"),
            line("23:00:30", "assistant", "The gazelle is hungry because its feeder is jammed."),
        ];
        sandbox.write("~/.claude/projects/-zoo/agent-1.jsonl", lines.concat());
        for source in order {
            sandbox.memward(&["import", source]).text();
        }
        let describe = |record: &Value| format!("{} {} {}", record["project"], record["kind"], record["title"]);
        let mut memory = Vec::from_iter(sandbox.records().iter().map(describe));
        memory.sort();
        memories.push(memory);
    }
    assert_eq!(memories[0], memories[1]);
    let count = |start: &str| memories[0].iter().filter(|line| line.starts_with(&format!("\"zoo\" {start}"))).count();
    assert_eq!(
        [count("\"prompt\" \"Feed"), count("\"prompt\" \"And why"), count("\"passage\"")],
        [1, 1, 4],
        "{memories:#?}"
    );
}
