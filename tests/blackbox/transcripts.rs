//! `import transcripts`.

use serde_json::{Value, json};

use crate::harness::provider::{chat, finding};
use crate::harness::{Model, Sandbox, Step, assert_has, assert_lacks, column};

/// One turn, with the oddities of real transcripts.
fn turn() -> Vec<Value> {
    let user = |content: Value| json!({"type": "user", "message": {"content": content}});
    let agent = |id: &str, block: Value| json!({"type": "assistant", "message": {"id": id, "content": [block]}});
    let edit = json!({"file_path": "src/cart.py", "old_string": "price", "new_string": "price * qty"});
    vec![
        json!({"type": "summary", "summary": "Bookkeeping"}),
        json!({"type": "user", "isMeta": true, "message": {"content": "Bookkeeping"}}),
        user(json!("<command-name>/model</command-name><command-args>Bookkeeping</command-args>")),
        user(
            json!([{"type": "image"}, {"type": "text", "text": "Fix the total <private>for Kim</private> with DB_PASSWORD=wintergreen41"}]),
        ),
        agent("m1", json!({"type": "text", "text": "The sum leaves out each item's quantity."})),
        agent("m1", json!({"type": "tool_use", "id": "t1", "name": "Edit", "input": edit})),
        json!({"type": "api-request-blob", "message": {"content": "Bookkeeping".repeat(100_000)}}),
        user(json!([{"type": "tool_result", "tool_use_id": "t1", "content": "Done"}])),
        agent("m2", json!({"type": "text", "text": "Fixed the cart total for okapi bundles."})),
        agent("m2", json!({"type": "text", "text": "The cause was a missing quantity."})),
    ]
}

/// Only the first line has a time, and the last has no newline.
fn save(sandbox: &Sandbox, session: &str, at: &str, mut lines: Vec<Value>) {
    for (number, line) in lines.iter_mut().enumerate() {
        (line["uuid"], line["sessionId"]) = (json!(format!("{at}-{number}")), json!(session));
        (line["cwd"], line["gitBranch"]) = (json!(sandbox.shop), json!("totals"));
    }
    lines[1]["timestamp"] = json!(at);
    let text = Vec::from_iter(lines.iter().map(Value::to_string)).join("\n");
    sandbox.write(&format!("~/.claude/projects/-shop/{session}.jsonl"), text.replacen('\n', "\n{\"cut\n\n", 1));
}

fn import(sandbox: &Sandbox) -> Value {
    sandbox.memward(&["import", "transcripts", "--json"]).json()
}

#[test]
fn a_past_session_becomes_records_with_its_own_time_once() {
    let sandbox = Sandbox::new();
    sandbox.write("src/cart.py", "changed since");
    sandbox.write("~/.claude/projects/-shop/empty.jsonl", "");
    save(&sandbox, "first", "2026-03-02T09:00:00Z", turn());
    save(&sandbox, "fork", "2026-03-02T09:00:00Z", turn());
    let rehearsed = sandbox.memward(&["import", "transcripts", "--dry-run"]).exits(0);
    assert_has(rehearsed.stdout, "Would add 4 events");
    assert_has(rehearsed.stderr, "first.jsonl, line 2");
    assert_eq!(sandbox.status()["projects"], 0);

    assert_eq!([&import(&sandbox)["added"], &import(&sandbox)["added"]], [4, 0]);
    let [work] = &sandbox.records_of("observation")[..] else { panic!("one observation is expected") };
    assert_has(&work["narrative"], "missing quantity");
    assert_has(&work["created_at"], "2026-03-02T09:00:00");
    assert_eq!(
        json!([work["files_modified"], work["branch"], work["file_hashes"]]),
        json!([["src/cart.py"], "totals", null])
    );
    let stored = sandbox.stored_text();
    ["Kim", "wintergreen41", "Bookkeeping"].iter().for_each(|text| assert_lacks(&stored, text));

    sandbox.memward(&["forget", "--project", "shop", "--yes"]).text();
    assert_eq!(import(&sandbox)["added"], 0);
}

#[test]
fn no_model_sees_a_transcript_unless_asked() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|_| chat(&finding("Totals ignored quantity")));
    let ago = |hours| (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours)).to_string();
    save(&sandbox, "one", &ago(2), turn());
    import(&sandbox);
    sandbox.flush();
    assert_eq!(server.received().len(), 0);

    save(&sandbox, "two", &ago(1), turn());
    sandbox.memward(&["import", "transcripts", "--compress"]).text();
    sandbox.flush();
    assert_eq!(server.received().len(), 1);
}

#[test]
fn what_was_excluded_or_paused_is_not_brought_in() {
    let sandbox = Sandbox::new();
    sandbox.session("paused").start();
    save(&sandbox, "paused", &jiff::Timestamp::now().to_string(), turn());
    assert_eq!(import(&sandbox)["added"], 0);

    sandbox.memward(&["pause"]).text();
    save(&sandbox, "unseen", &jiff::Timestamp::now().to_string(), turn());
    sandbox.memward(&["resume"]).text();
    assert_eq!(import(&sandbox)["added"], 0);

    save(&sandbox, "old", "2026-03-02T09:00:00Z", turn());
    sandbox.memward(&["config", "set", "capture.exclude", "~/shop"]).text();
    assert_eq!(import(&sandbox)["added"], 0);
}

#[test]
fn real_claude_codes_transcripts_add_what_the_hooks_did_not_see() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    let work = |file: &str, message: &str| {
        let write = Step::Call("Write", json!({"file_path": sandbox.path(file), "content": "x = 1"}));
        let model = Model::following([write, Step::Say(message.into())]);
        claude.run(&model, &["-p", "Do the next task", "--permission-mode", "acceptEdits"]).text();
    };
    work("okapi.py", "Added the okapi feeder.");
    sandbox.memward(&["setup", "--yes"]).text();
    work("gazelle.py", "Added the gazelle feeder.");

    let tally = json!({"transcripts": 2, "added": 3, "skipped": 3});
    let counts = json!({"transcripts": 2, "added": 3, "skipped": 3, "damaged": 0, "agents": {"claude-code": tally}});
    assert_eq!(import(&sandbox), counts);
    let observations = sandbox.records_of("observation");
    assert_eq!(column(&observations, "title"), ["Added the gazelle feeder", "Added the okapi feeder"]);
    assert_eq!(observations[1]["files_modified"], json!(["okapi.py"]));
}

#[test]
fn a_session_that_another_import_brought_is_not_doubled() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"title": "Fixed the total", "session": "one", "created_at": "2026-03-02T09:05:00Z"})]);
    save(&sandbox, "one", "2026-03-02T09:00:00Z", turn());
    assert_eq!(import(&sandbox)["added"], 0);
}

#[test]
fn private_text_in_a_compaction_summary_stays_out() {
    let sandbox = Sandbox::new();
    let summary = "<private>Notes. Summary: Kim is leaving</private> The okapi work goes on.";
    let line = json!({"type": "user", "isCompactSummary": true, "message": {"content": summary}});
    save(&sandbox, "one", "2026-03-02T09:00:00Z", vec![json!({}), line]);
    assert_eq!(import(&sandbox)["added"], 1);
    assert_lacks(sandbox.stored_text(), "Kim");
}

#[test]
fn what_was_forgotten_stays_so_after_a_restore() {
    let (sandbox, passphrase) = (Sandbox::new(), "correct horse\n");
    save(&sandbox, "one", "2026-03-02T09:00:00Z", turn());
    import(&sandbox);
    sandbox.import([json!({"title": "An okapi note"})]);
    sandbox.memward(&["forget", "--query", "okapi", "--yes"]).text();
    sandbox.memward(&["export", "--all-projects", "--protect", "-o", "backup"]).stdin(passphrase).text();
    sandbox.memward(&["uninstall", "--purge", "--yes"]).text();

    sandbox.memward(&["import", "--own", "backup"]).stdin(passphrase).text();
    import(&sandbox);
    sandbox.import([json!({"title": "An okapi note"})]);
    assert_lacks(sandbox.stored_text(), "okapi");
}

fn says(role: &str, content: impl Into<Value>) -> Value {
    json!({"type": role, "message": {"content": content.into()}})
}

#[test]
fn a_prompt_that_is_only_an_image_starts_a_turn() {
    let (sandbox, mut lines) = (Sandbox::new(), turn());
    lines.push(says("user", json!([{"type": "image"}])));
    lines.push(says("assistant", "That screenshot shows the login page."));
    save(&sandbox, "one", "2026-03-02T09:00:00Z", lines);
    import(&sandbox);
    assert_has(&sandbox.records_of("observation")[0]["narrative"], "missing quantity");
}

#[test]
fn what_the_user_typed_while_the_agent_worked_is_a_prompt() {
    let (sandbox, mut lines) = (Sandbox::new(), turn());
    for (mode, prompt) in [("prompt", "Never use floats <private>for Kim</private>"), ("task-notification", "Done")] {
        let attachment = json!({"type": "queued_command", "commandMode": mode, "prompt": prompt});
        lines.insert(8, json!({"type": "attachment", "attachment": attachment}));
    }
    save(&sandbox, "one", "2026-03-02T09:00:00Z", lines);
    import(&sandbox);
    let [_, queued] = &sandbox.records_of("prompt")[..] else { panic!("two prompts are expected") };
    assert_has(&queued["title"], "Never use floats");
    assert_lacks(sandbox.stored_text(), "Kim");
}

#[test]
fn a_slash_command_is_a_prompt_only_if_the_model_answered_it() {
    let sandbox = Sandbox::new();
    let command =
        |name: &str| says("user", format!("<command-name>{name}</command-name><command-args>cart</command-args>"));
    let lines = vec![
        command("/usage"),
        says("user", "<local-command-stdout>Nothing yet</local-command-stdout>"),
        command("/review"),
        json!({"type": "user", "isMeta": true, "message": {"content": "The skill's text"}}),
        says("assistant", "Looking at the cart."),
        command("/rename"),
        json!({"type": "system", "subtype": "local_command", "content": "Renamed"}),
        says("assistant", "The cart is sound."),
        command("/doctor"),
    ];
    save(&sandbox, "one", "2026-03-02T09:00:00Z", lines);
    import(&sandbox);
    assert_eq!(column(&sandbox.records_of("prompt"), "title"), ["/review cart"]);
}
