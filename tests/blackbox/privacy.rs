//! Private text, secrets and credential files never reach the database.

use std::io::Read;
use std::os::unix::net::UnixListener;

use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks};

const PRIVATE: [&str; 6] = [
    "<private>okapi</private>",
    "<PRIVATE>okapi</Private>",
    "<private>a <private>okapi</private> okapi</private>",
    "<private>first line\nokapi\n</private>",
    "<private>okapi</private> and <private>okapi</private>",
    "<private>never closed, okapi",
];

/// Made-up secrets: the text that holds one, and the part of it that must not survive. They are put together
/// here so that secret scanners leave this file alone.
fn secrets() -> Vec<(String, String)> {
    let filler = |n: usize, length: usize| format!("Zq{n}x{}", "7Kp2Vw9Rt4Ym".repeat(10))[..length].to_owned();
    let shapes = [
        ("ghp_", 36, ""),
        ("sk-ant-api03-", 93, "AA"),
        ("AIza", 35, ""),
        ("sk_live_", 24, ""),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.", 43, ""),
        ("postgres://app:", 14, "@db.example/shop"),
        ("Authorization: Bearer ", 30, ""),
        ("mysql --password=", 14, ""),
        ("DB_PASSWORD=", 14, ""),
        ("{\"client_secret\": \"", 20, "\"}"),
        ("api_key: ", 20, ""),
        (concat!("-----BEGIN RSA PRIVATE", " KEY-----\n"), 64, ""),
    ];
    let build = |(n, (before, length, after))| (format!("{before}{}{after}", filler(n, length)), filler(n, 12));
    shapes.into_iter().enumerate().map(build).collect()
}

#[track_caller]
fn assert_redacted(sandbox: &Sandbox) {
    sandbox.flush();
    // The search index holds words in lower case.
    let stored = sandbox.stored_text().to_lowercase();
    for (n, (text, secret)) in secrets().iter().enumerate() {
        assert!(stored.contains(&format!("sample{n} ")), "the text around {text:?} is missing");
        assert!(!stored.contains(&secret.to_lowercase()), "{text:?} is stored");
    }
}

#[test]
fn private_text_is_stored_by_no_way_in() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["config", "set", "capture.shell", "full"]).text();
    let agent = sandbox.session("s");
    for private in PRIVATE {
        let text = |way: &str| format!("Public by {way} {private}");
        agent.prompt(&text("prompt"));
        agent.write("notes.md", &text("write"));
        agent.edit("notes.md", &text("old"), &text("edit"));
        agent.shell(&text("command"), &text("output"));
        agent.shell_fails("make", &text("failure"));
        agent.tool("mcp__tracker__find", json!({"filter": {"words": [text("input")]}}), json!(text("result")));
        agent.stop(&text("closing"));
        sandbox.memward(&["remember", &text("note")]).text();
        sandbox.mcp().call("remember", json!({"text": text("mcp")}));
        sandbox.import([json!({"title": text("import"), "facts": [text("fact")], "narrative": text("narrative")})]);
    }
    sandbox.flush();

    let stored = sandbox.stored_text();
    assert_lacks(&stored, "okapi");
    for way in ["prompt", "closing", "note", "mcp", "import", "fact"] {
        assert_has(&stored, &format!("Public by {way}"));
    }
}

#[test]
fn private_text_never_leaves_the_client() {
    let sandbox = Sandbox::running();
    sandbox.stop_daemon();
    let listener = UnixListener::bind(sandbox.state("run/daemon.sock")).unwrap();
    sandbox.session("s").prompt(&format!("Public words {}", PRIVATE.join(" ")));

    listener.set_nonblocking(true).unwrap();
    let mut sent = String::new();
    listener.accept().unwrap().0.read_to_string(&mut sent).unwrap();
    assert_has(&sent, "Public words");
    assert_lacks(&sent, "okapi");
}

#[test]
fn private_text_stays_private_when_a_long_event_is_cut() {
    let sandbox = Sandbox::running();
    let (public, private) = ("public ".repeat(10_000), "okapi ".repeat(30_000));
    sandbox.session("s").shell_fails("make", &format!("{public}<private>{private}</private> no such ibex"));

    let stored = sandbox.stored_text();
    assert_has(&stored, "no such ibex");
    assert!(!stored.contains("okapi"));
}

#[test]
fn an_edit_inside_a_private_block_is_not_stored() {
    let sandbox = Sandbox::running();
    let file = sandbox.write("notes.md", "<private>\nthe okapi is ill\nvet on Friday\n</private>\n");
    let input = json!({"file_path": file, "old_string": "the okapi is well", "new_string": "the okapi is ill"});
    let original = "<private>\nthe okapi is well\nvet on Friday\n</private>\n";
    sandbox.session("s").tool("Edit", input, json!({"filePath": file, "originalFile": original}));

    let stored = sandbox.stored_text();
    assert_has(&stored, "notes.md");
    assert_lacks(&stored, "okapi");
}

#[test]
fn secrets_that_arrive_by_hook_are_redacted() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["config", "set", "capture.shell", "full"]).text();
    let agent = sandbox.session("s");
    for (n, (text, _)) in secrets().iter().enumerate() {
        agent.prompt(&format!("Use sample{n} \n{text}"));
        agent.edit("src/settings.py", "pass", text);
        agent.shell(text, text);
        agent.shell_fails("make", text);
        agent.tool("mcp__tracker__find", json!({"query": text}), json!([{"type": "text", "text": text}]));
        agent.stop(&format!("Configured it.\n{text}"));
    }
    assert_redacted(&sandbox);
}

#[test]
fn secrets_that_arrive_through_the_spool_are_redacted() {
    let sandbox = Sandbox::running();
    sandbox.break_daemon();
    let texts: Vec<_> = secrets().iter().enumerate().map(|(n, (text, _))| format!("sample{n} \n{text}")).collect();
    sandbox.session("s").prompt(&texts.join("\n"));
    sandbox.install();
    assert_redacted(&sandbox);
}

#[test]
fn secrets_in_saved_notes_are_redacted() {
    let sandbox = Sandbox::running();
    let mut mcp = sandbox.mcp();
    for (n, (text, _)) in secrets().iter().enumerate() {
        sandbox.memward(&["remember", &format!("Use sample{n} \n{text}")]).text();
        mcp.call("remember", json!({"title": text, "text": text}));
    }
    assert_redacted(&sandbox);
}

#[test]
fn secrets_in_any_field_of_an_import_are_redacted() {
    let sandbox = Sandbox::running();
    sandbox.import(secrets().iter().enumerate().flat_map(|(n, (text, _))| {
        [
            json!({"title": format!("sample{n} {text}"), "facts": [text], "narrative": text, "files_read": [text]}),
            json!({"kind": "summary", "title": "A session", "request": text, "learned": text, "next_steps": text}),
        ]
    }));
    sandbox.import([json!({"title": "Labels", "session": secrets()[0].0, "branch": secrets()[0].0})]);
    assert_redacted(&sandbox);
}

#[test]
fn hashes_ids_and_ordinary_code_are_left_alone() {
    let sandbox = Sandbox::running();
    let lines = [
        "Reverted in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Order 123e4567-e89b-12d3-a456-426614174000 is stuck",
        "token = lexer.next()",
        "let password = read_password()?;",
        "See https://example.com:8443/docs/keys",
    ];
    sandbox.session("s").prompt(&lines.join("\n"));
    let prompt = &sandbox.records_of("prompt")[0];
    lines.iter().for_each(|line| assert_has(prompt, line));
}

#[test]
fn the_contents_of_credential_files_are_never_captured() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["config", "set", "capture.shell", "full"]).text();
    let agent = sandbox.session("s");
    // No pattern would take this for a secret; only the file's name can protect it.
    let content = "REGION=okapi";
    let env_files = [".env", "api/.env.production", "prod.env.local", "terraform.tfstate.backup", "secrets/db.txt"];
    for path in env_files.into_iter().chain(["deploy/server.key", "../.ssh/id_ed25519", "../.aws/credentials"]) {
        agent.read(path, content);
        agent.write(path, content);
        agent.edit(path, content, "REGION=okapi-west");
        agent.shell(&format!("cat {path}"), content);
        agent.shell(&format!("echo {content} >> {path}"), "");
        agent.shell_fails(&format!("cat \"{path}\" && false"), content);
        let hits = format!("src/main.rs:4:REGION\n{path}:1:{content}\n{path}-2-ZONE=okapi");
        agent.tool("Grep", json!({"pattern": "REGION"}), json!({"mode": "content", "content": hits}));
        agent.shell("grep -rn REGION .", &hits);
        let one_file = json!({"mode": "content", "content": format!("1:{content}")});
        agent.tool("Grep", json!({"pattern": "REGION", "path": path}), one_file);
    }
    agent.shell("cat src/environment.rs", "REGION=gazelle");

    let stored = sandbox.stored_text();
    assert_has(&stored, "REGION=gazelle");
    assert_lacks(&stored, "okapi");
}
