//! The limits of the manual, at their value and just past it. A program that needs more memory or processor time than
//! its cap is killed, which fails the test without a stopwatch.

use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use crate::harness::{HookOutput, Mcp, PATIENCE, Run, Sandbox, assert_has, assert_lacks};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// `memward` with 768 MiB of data and 20 s of processor time. A daemon that it starts inherits both. A Mac cannot
/// limit the data.
fn capped(sandbox: &Sandbox, args: &[&str]) -> Run {
    let data_limit = if cfg!(target_os = "linux") { "ulimit -d 786432" } else { "true" };
    sandbox.run("sh").args(["-c", &format!(r#"{data_limit} && ulimit -t 20 && exec memward "$@""#), "sh"]).args(args)
}

fn with_a_capped_daemon() -> Sandbox {
    let sandbox = Sandbox::new();
    capped(&sandbox, &["daemon", "start"]).text();
    sandbox
}

fn hook(sandbox: &Sandbox, agent: &str, payload: String) {
    HookOutput::of(capped(sandbox, &["hook", agent]).stdin_at_hand(payload), "PostToolUse");
}

fn tool(sandbox: &Sandbox, name: &str, input: Value, response: Value) -> String {
    let call = json!({"tool_name": name, "tool_input": input, "tool_response": response});
    sandbox.session("s").payload("PostToolUse", call).to_string()
}

#[test]
fn a_hook_takes_64_mib_and_reports_a_byte_more() {
    let sandbox = with_a_capped_daemon();
    for excess in [0, 1] {
        let payload = tool(&sandbox, "Edit", json!({"new_string": "okapi"}), json!({"originalFile": "@"}));
        hook(&sandbox, "claude-code", payload.replace('@', &"x".repeat(64 * MIB + 1 - payload.len() + excess)));
        assert_eq!(sandbox.captured(), 1);
    }
    assert_has(sandbox.status(), "64 MiB");
}

#[test]
fn a_hook_takes_half_a_million_values_and_reports_more() {
    let sandbox = with_a_capped_daemon();
    for values in [499_950, 500_001, 30_000_000] {
        let payload = tool(&sandbox, "Edit", json!({"new_string": "okapi"}), json!({"structuredPatch": "@"}));
        hook(&sandbox, "claude-code", payload.replace("\"@\"", &format!("[{}0]", "0,".repeat(values))));
        assert_eq!(sandbox.captured(), 1);
    }
    assert_has(sandbox.status(), "500000 JSON values");
}

#[test]
fn many_edits_of_a_large_file_with_private_text_are_affordable() {
    let sandbox = with_a_capped_daemon();
    let original = "a public line\n".repeat(70_000) + "<private>gazelle</private>";
    let mut edits = vec![json!({"old_string": "a public line\n<", "new_string": "x"}); 50_000];
    edits[0] = json!({"old_string": "absent", "new_string": "okapi"});
    edits.push(json!({"old_string": "gazelle", "new_string": "gazelle!"}));
    hook(
        &sandbox,
        "claude-code",
        tool(&sandbox, "MultiEdit", json!({"edits": edits}), json!({"originalFile": original})),
    );

    sandbox.write("large.txt", "<private>gazelle</private>\n".to_owned() + &original);
    let patch = "*** Update File: large.txt\n".to_owned() + &"-a public lime\n".repeat(300_000) + "+gazelle\n";
    hook(&sandbox, "codex", tool(&sandbox, "apply_patch", json!({"command": patch}), json!("Success.")));

    assert_eq!(sandbox.captured(), 2);
    let stored = sandbox.stored_text();
    assert_has(&stored, "okapi");
    assert_lacks(&stored, "gazelle");
}

#[test]
fn an_event_keeps_32_kib_from_both_ends() {
    let sandbox = with_a_capped_daemon();
    for bytes in [32 * KIB, 32 * KIB + 1] {
        let text = format!("first {} last", &"word ".repeat(bytes)[..bytes - 11]);
        let event = sandbox.event("s", &bytes.to_string(), json!({"kind": "prompt", "text": text}));
        assert_eq!(sandbox.deliver(&[event]).status, 200);
        let query = "SELECT action ->> 'text' FROM events ORDER BY id DESC";
        let kept: String = sandbox.database().query_row(query, [], |row| row.get(0)).unwrap();
        assert!(kept.len() <= 32 * KIB && kept.starts_with("first") && kept.ends_with("last"));
        assert_eq!(kept == text, bytes == 32 * KIB);
        capped(&sandbox, &["daemon", "start"]).text();
    }
}

#[test]
fn the_api_takes_each_size_at_its_limit_and_refuses_one_more() {
    let sandbox = with_a_capped_daemon();
    sandbox.import([json!({"title": "okapi"})]);
    let check = |limit: usize, refusal, status: &dyn Fn(usize) -> u16| {
        assert_eq!([status(limit), status(limit + 1)], [200, refusal], "the limit of {limit}");
    };
    let send = |session: &str, id: &str, action| sandbox.deliver(&[sandbox.event(session, id, action)]).status;
    let get = |target: String| sandbox.admin(&format!("GET /v1/{target}")).send().status;
    check(256, 400, &|bytes| send("s", &"x".repeat(bytes), json!({"kind": "session_end"})));
    check(256, 400, &|bytes| send(&"x".repeat(bytes), "1", json!({"kind": "session_end"})));
    check(256, 400, &|bytes| send("s", "2", json!({"kind": "tool", "class": "read", "name": "x".repeat(bytes)})));
    check(100, 400, &|count| {
        let files = Value::from_iter((0..count).map(|n| (format!("{n}.rs"), "ab")));
        send("s", "3", json!({"kind": "tool", "class": "read", "name": "Read", "files": files}))
    });
    check(MIB, 413, &|bytes| sandbox.admin("POST /v1/events").body(" ".repeat(bytes - 2) + "{}").send().status);
    check(200, 400, &|count| get(format!("search?query=okapi&limit={count}")));
    check(50, 400, &|count| get(format!("timeline?anchor=1&before={count}")));
    check(50, 400, &|count| get(format!("timeline?anchor=1&after={count}")));
}

#[test]
fn a_record_of_256_kib_is_indexed_whole_and_shown_short() {
    let sandbox = with_a_capped_daemon();
    let import = |bytes: usize| {
        let narrative = format!("{} okapi", &"word ".repeat(bytes)[..bytes - 10]);
        capped(&sandbox, &["import", "-"]).stdin(json!({"title": "Long", "narrative": narrative}).to_string())
    };
    assert_has(import(256 * KIB + 1).fails(), "262144");
    import(256 * KIB).text();
    let shown = sandbox.mcp().call("get_observations", json!({"ids": [sandbox.id_of("okapi")]}));
    assert!((3_000..=4_000).contains(&shown.len()), "{}", shown.len());
}

#[test]
fn a_query_uses_its_first_8_kib_and_48_terms() {
    let sandbox = with_a_capped_daemon();
    sandbox.import([json!({"title": "okapi"})]);
    let finds =
        |before: String| !capped(&sandbox, &["search", &(before + " okapi"), "--json"]).list("results").is_empty();
    let terms = |count: usize| Vec::from_iter((0..count).map(|n| (1_000 + n).to_string())).join(" ");
    assert_eq!([47, 48].map(|count| finds(terms(count))), [true, false]);
    assert_eq!([8 * KIB - 6, 8 * KIB].map(|bytes| finds("7 ".repeat(bytes / 2 - 1) + "77")), [true, false]);
}

#[test]
fn an_mcp_call_takes_200_ids_and_answers_in_40000_bytes() {
    let sandbox = with_a_capped_daemon();
    sandbox.import((0..200).map(|n| json!({"title": format!("okapi {n}"), "narrative": "word ".repeat(200)})));
    let mut mcp = Mcp::spawn(capped(&sandbox, &["mcp"]));
    mcp.initialize("2025-11-25");
    let mut ask = |count| mcp.try_call("get_observations", json!({"ids": Vec::from_iter(1..=count)}));
    assert!((30_000..=40_000).contains(&ask(200).unwrap().len()));
    assert_has(ask(201).unwrap_err(), "200 ids");
}

#[test]
fn the_513th_connection_takes_the_place_of_the_oldest_stranger() {
    let sandbox = with_a_capped_daemon();
    let is_served = |mut stream: &UnixStream| {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let asked = stream.write_all(b"GET /api/health HTTP/1.1\r\nHost: localhost\r\n\r\n");
        asked.and_then(|()| stream.read(&mut [0; 1024])).is_ok_and(|bytes| bytes > 0)
    };
    let idle = Vec::from_iter((0..513).map(|_| UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap()));
    assert_eq!([512, 1, 0].map(|position| is_served(&idle[position])), [true, true, false]);
    assert_eq!(sandbox.admin("GET /v1/status").send().status, 200);
}

#[test]
fn there_can_be_200_tokens() {
    let sandbox = with_a_capped_daemon();
    let create = |n: usize| capped(&sandbox, &["token", "create", &format!("t{n}"), "--scope", "read"]);
    // The client's own two count.
    (2..200).for_each(|n| drop(create(n).text()));
    assert_has(create(200).fails(), "200");
}

#[test]
fn the_spool_takes_20000_events_and_reports_one_more() {
    let sandbox = Sandbox::running();
    sandbox.break_daemon();
    let owned_file = |path| drop(std::fs::File::options().write(true).create_new(true).mode(0o600).open(path).unwrap());
    (1..20_000).for_each(|n| owned_file(sandbox.state(&format!("spool/{n}.sealed"))));
    for _ in 0..2 {
        hook(&sandbox, "claude-code", tool(&sandbox, "Bash", json!({"command": "make"}), json!({})));
        assert_eq!(sandbox.state("spool").read_dir().unwrap().count(), 20_000);
    }
    sandbox.install();
    assert_has(sandbox.status(), "the spool is full");
}

#[test]
fn a_file_is_hashed_by_its_size_and_its_first_mib() {
    let sandbox = with_a_capped_daemon();
    let file = std::fs::File::create(sandbox.path("huge.bin")).unwrap();
    for (gib, changed_at) in [(64, 0), (64, MIB), (64, MIB - 1), (65, 0)] {
        file.set_len(gib << 30).unwrap();
        std::os::unix::fs::FileExt::write_all_at(&file, b"x", changed_at as u64).unwrap();
        hook(&sandbox, "claude-code", tool(&sandbox, "Read", json!({"file_path": "huge.bin"}), json!({})));
    }
    sandbox.flush();
    let database = sandbox.database();
    let mut query = database.prepare(r#"SELECT action ->> '$.files."huge.bin"' FROM events ORDER BY at"#).unwrap();
    let hashes: Vec<String> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    assert_eq!(Vec::from_iter(hashes.windows(2).map(|pair| pair[0] == pair[1])), [true, false, false]);
}
