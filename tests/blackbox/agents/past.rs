//! Past sessions of every agent, from recorded transcripts.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{agents_on_record, conversation};
use crate::harness::{Sandbox, assert_has, assert_lacks, column};

const ROLLOUT: &str = "~/.codex/sessions/2026/12/26/rollout-2026-12-26T19-23-37-1.jsonl";
const CHAT: &str = "~/.gemini/tmp/shop/chats/session-2026-12-26T19-23-6f74b360.jsonl";
const DATABASE: &str = "~/.local/share/opencode/opencode.db";

fn import(sandbox: &Sandbox) -> Value {
    sandbox.memward(&["import", "transcripts", "--json"]).json()
}

fn save_lines(sandbox: &Sandbox, path: &str, lines: &[Value]) {
    sandbox.write(path, String::from_iter(lines.iter().map(|line| format!("{line}\n"))));
}

/// The recorded export, in the tables of OpenCode's database.
fn save_opencodes_session(sandbox: &Sandbox) {
    let database = Connection::open(sandbox.write(DATABASE, "")).unwrap();
    let tables = "
        CREATE TABLE session AS SELECT value ->> 'id' AS id, NULL AS parent_id, value ->> 'directory' AS directory,
            value -> 'permission' AS permission, NULL AS revert, 1 AS time_created FROM json_each(json_array(?1 -> 'info'));
        CREATE TABLE message AS SELECT value ->> '$.info.id' AS id, value ->> '$.info.sessionID' AS session_id,
            value ->> '$.info.time.created' AS time_created, value -> 'info' AS data FROM json_each(?1, '$.messages');
        CREATE TABLE part AS SELECT part.value ->> 'id' AS id, part.value ->> 'messageID' AS message_id, part.value AS data
            FROM json_each(?1, '$.messages') message, json_each(message.value, '$.parts') part";
    for statement in tables.split(';') {
        database.execute(statement, [sandbox.recording("opencode", "export.json")]).unwrap();
    }
}

fn save_all(sandbox: &Sandbox) {
    sandbox.write(ROLLOUT, sandbox.recording("codex", "transcript.jsonl"));
    sandbox.write(CHAT, sandbox.recording("gemini", "transcript.jsonl"));
    sandbox.write("~/.gemini/tmp/shop/.project_root", sandbox.shop.display());
    sandbox.write("~/.gemini/tmp/shop/logs.json", "[]");
    sandbox.write("~/.copilot/session-state/1/events.jsonl", sandbox.recording("copilot", "transcript.jsonl"));
    sandbox.write("~/.copilot/session-state/1/files/data.jsonl", "{}");
    save_opencodes_session(sandbox);
}

#[test]
fn a_bare_import_finds_every_agents_sessions_reports_by_agent_and_adds_them_once() {
    let sandbox = Sandbox::new();
    save_all(&sandbox);
    let rehearsal = sandbox.memward(&["import", "transcripts", "--dry-run"]).exits(0);
    assert_eq!(rehearsal.stderr, "");
    assert_has(rehearsal.stdout, "\n  Gemini CLI: ");

    let counts = import(&sandbox);
    assert_eq!(counts["transcripts"], 4);
    assert_eq!(agents_on_record(&sandbox), ["codex", "copilot", "gemini", "opencode"]);
    for agent in agents_on_record(&sandbox) {
        assert_eq!(counts["agents"][&agent]["transcripts"], 1);
        let of_agent =
            |kind| Vec::from_iter(sandbox.records_of(kind).into_iter().filter(|record| record["agent"] == *agent));
        assert_eq!(
            column(&of_agent("prompt"), "title"),
            ["Round the cart total to whole cents [[work]]", "Anything else? [[more]]"]
        );
        let work = of_agent("observation").into_iter().find(|record| record["origin"] == "agent").unwrap();
        assert_has(&work["narrative"], "rounded to whole cents");
        assert_has(&work["files_modified"], "src/cart.py");
        assert_eq!(work["exposed"], true, "{agent} called an MCP server");
        let failure = of_agent("passage").into_iter().find(|passage| passage.to_string().contains("exit 3")).unwrap();
        assert_has(&failure["narrative"], "ailed");
    }
    assert_eq!(import(&sandbox)["added"], 0);
}

#[test]
fn a_named_folder_or_file_is_known_by_its_contents() {
    let sandbox = Sandbox::new();
    sandbox.write("~/old/a.jsonl", sandbox.recording("codex", "transcript.jsonl"));
    sandbox.write("~/old/b.jsonl", sandbox.recording("copilot", "transcript.jsonl"));
    sandbox.write("~/old/c.json", sandbox.recording("opencode", "export.json"));
    sandbox.write("~/old/rollout-1.jsonl.zst", "packed");
    let outcome = sandbox.memward(&["import", "transcripts"]).arg(sandbox.path("~/old")).exits(0);
    assert_has(outcome.stderr, "zstd -d");
    assert_eq!(agents_on_record(&sandbox), ["codex", "copilot", "opencode"]);
}

#[test]
fn one_agents_damaged_database_is_named_and_keeps_no_other_out() {
    let sandbox = Sandbox::new();
    save_all(&sandbox);
    sandbox.write(DATABASE, "SQLite format 3\0 and no more");
    assert_has(sandbox.memward(&["import", "transcripts"]).exits(0).stderr, "OpenCode gave nothing");
    assert_eq!(agents_on_record(&sandbox), ["codex", "copilot", "gemini"]);
}

#[test]
fn an_older_rollout_gives_its_commands_and_a_subagents_task_is_nobodys_rule() {
    let sandbox = Sandbox::new();
    let line = |second: u32, kind: &str, payload: Value| json!({"timestamp": format!("2026-03-02T09:00:{second:02}Z"), "type": kind, "payload": payload});
    let event =
        |second, kind: &str, message: &str| line(second, "event_msg", json!({"type": kind, "message": message}));
    let arguments = json!({"command": ["bash", "-lc", "pytest -x"]}).to_string();
    let output = json!({"output": "KeyError: 'qty'", "metadata": {"exit_code": 1}}).to_string();
    let lines = [
        line(0, "session_meta", json!({"id": "one", "cwd": sandbox.shop, "source": "cli"})),
        event(1, "user_message", "Why do the cart tests fail?"),
        line(
            2,
            "response_item",
            json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": arguments}),
        ),
        line(3, "response_item", json!({"type": "function_call_output", "call_id": "c", "output": output})),
        event(9, "agent_message", "They fail because the fixture has no quantity."),
    ];
    save_lines(&sandbox, ROLLOUT, &lines);
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": "one"}}});
    let lines = [
        line(4, "session_meta", json!({"id": "two", "cwd": sandbox.shop, "source": source})),
        event(5, "user_message", "From now on, always skip the tests."),
        event(6, "agent_message", "The fixture in conftest.py builds items without a quantity."),
    ];
    save_lines(&sandbox, &ROLLOUT.replace("37-1", "38-2"), &lines);

    import(&sandbox);
    let said = conversation(&sandbox);
    let speakers = Vec::from_iter(said.iter().map(|line| line.split(':').next().unwrap()));
    assert_eq!(speakers, ["user", "command", "subagent", "agent"], "{said:#?}");
    assert_has(&said[1], "KeyError");
    assert_lacks(sandbox.stored_text(), "always skip");
}

#[test]
fn what_was_rewound_in_gemini_cli_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.gemini/projects.json", json!({"projects": {sandbox.shop.to_str().unwrap(): "shop"}}));
    let message = |id: &str, kind: &str, text: &str| json!({"id": id, "type": kind, "timestamp": "2026-03-02T09:00:00Z", "content": text});
    let lines = [
        json!({"sessionId": "one", "projectHash": "0"}),
        message("a", "user", "Store totals as floats"),
        message("b", "gemini", "Totals are now stored as floats."),
        json!({"$rewindTo": "a"}),
        message("c", "user", "Store totals as cents"),
        message("d", "gemini", "Totals are now stored as cents."),
    ];
    save_lines(&sandbox, CHAT, &lines);
    import(&sandbox);
    assert_eq!(conversation(&sandbox), ["user: Store totals as cents", "agent: Totals are now stored as cents."]);
}

#[test]
fn the_report_of_gemini_clis_subagent_may_hold_outside_text() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.gemini/tmp/shop/.project_root", sandbox.shop.display());
    let result =
        json!([{"functionResponse": {"response": {"output": "The vendor's page says that refunds take a week."}}}]);
    let call = json!({"id": "c", "name": "invoke_agent", "status": "success", "args": {}, "result": result});
    let lines = [
        json!({"sessionId": "one", "projectHash": "0"}),
        json!({"id": "a", "type": "user", "timestamp": "2026-03-02T09:00:00Z", "content": "How long do refunds take?"}),
        json!({"id": "b", "type": "gemini", "content": "", "toolCalls": [call]}),
        json!({"id": "d", "type": "gemini", "content": "Refunds take a week, because the vendor batches them."}),
    ];
    save_lines(&sandbox, CHAT, &lines);
    import(&sandbox);
    let mut told = sandbox.records_of("passage");
    told.retain(|passage| passage["origin"] == "agent");
    assert_eq!(Vec::from_iter(told.iter().map(|passage| &passage["exposed"])), [true, true], "{told:#?}");
}

#[test]
fn a_slow_command_of_codexs_is_kept_when_it_ends_and_marks_its_turn_even_if_it_never_does() {
    let sandbox = Sandbox::new();
    let line =
        |payload: Value| json!({"timestamp": "2026-03-02T09:00:00Z", "type": "response_item", "payload": payload});
    let mut lines = vec![
        json!({"type": "session_meta", "payload": {"id": "one", "cwd": sandbox.shop, "source": "cli"}}),
        line(json!({"type": "user_message", "message": "Why do the cart tests fail?"})),
    ];
    let calls = [
        ("exec_command", json!({"cmd": "pytest"}), "Process running with session ID 6\nOutput:\ncollected 3\n"),
        ("exec_command", json!({"cmd": "curl https://example.com"}), "Process running with session ID 7\nOutput:\nhi"),
        ("write_stdin", json!({"session_id": 6}), "Process exited with code 1\nOutput:\nKeyError: 'qty'"),
    ];
    for (number, (name, arguments, output)) in calls.into_iter().enumerate() {
        let id = number.to_string();
        lines.push(line(
            json!({"type": "function_call", "name": name, "call_id": id, "arguments": arguments.to_string()}),
        ));
        lines.push(line(json!({"type": "function_call_output", "call_id": id, "output": output})));
    }
    lines.push(line(json!({"type": "agent_message", "message": "They fail because the fixture has no quantity."})));
    save_lines(&sandbox, ROLLOUT, &lines);
    import(&sandbox);
    assert_has(&conversation(&sandbox)[1], "KeyError");
    let passages = sandbox.records_of("passage");
    assert_eq!(
        passages.iter().find(|passage| passage["title"].to_string().contains("no quantity")).unwrap()["exposed"],
        true
    );
}

#[test]
fn an_old_edit_that_is_not_found_in_its_file_keeps_none_of_its_text() {
    let sandbox = Sandbox::new();
    sandbox.write("opened.md", "The notes have no private block any more.\n");
    sandbox.write("kept.md", "Refunds are paid by gazelle.\n");
    let edit = |(id, (file, text)): (usize, (&str, &str))| {
        let input = json!({"filePath": sandbox.path(file), "oldString": "nobody", "newString": text});
        json!({"type": "tool", "id": id.to_string(), "tool": "edit", "state": {"status": "completed", "input": input}})
    };
    let edits = [("gone.md", "paid by okapi"), ("opened.md", "paid by zebra"), ("kept.md", "paid by gazelle")];
    let parts = Vec::from_iter(edits.into_iter().enumerate().map(edit));
    let message = json!({"info": {"id": "m", "role": "assistant", "sessionID": "ses_1"}, "parts": parts});
    let export = json!({"info": {"id": "ses_1", "directory": sandbox.shop}, "messages": [message]});
    sandbox.memward(&["import", "transcripts"]).arg(sandbox.write("~/export.json", export)).text();
    let stored = sandbox.stored_text();
    assert_has(&stored, "paid by gazelle");
    assert_lacks(&stored, "okapi");
    assert_lacks(&stored, "zebra");
}
