//! Cursor and VS Code, with payloads that follow their documents, and payloads that nobody can read.

use serde_json::{Value, json};

use super::{agents_on_record, conversation};
use crate::harness::{Sandbox, assert_has, assert_lacks};

const CLOSING: &str = "The total ignored the quantity of okapi bundles, and now multiplies by it.";

fn with(mut payload: Value, shared: &Value) -> Value {
    payload.as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
    payload
}

/// Each of one turn's payloads, and whether Claude Code's hooks are sent it too.
fn cursors_turn(sandbox: &Sandbox) -> Vec<(Value, bool)> {
    let cart = sandbox.write("cart.py", "total = price * qty\n");
    let closing = json!({"role": "assistant", "message": {"content": [{"type": "text", "text": CLOSING}]}});
    let transcript = sandbox.write("~/.cursor/projects/shop/agent-transcripts/c/c.jsonl", format!("{closing}\n"));
    let shared = json!({
        "conversation_id": "c", "session_id": "c", "generation_id": "g", "cursor_version": "3.12.17", "cwd": "",
        "workspace_roots": [sandbox.shop], "user_email": "kim@example.com", "transcript_path": transcript,
    });
    let call = |id, name, input: Value, output: Value| json!({"hook_event_name": "postToolUse", "tool_use_id": id, "tool_name": name, "tool_input": input, "tool_output": output.to_string()});
    let edits = json!([{"old_string": "price", "new_string": "price * qty"}]);
    let payloads = [
        (json!({"hook_event_name": "sessionStart"}), true),
        (json!({"hook_event_name": "beforeSubmitPrompt", "prompt": "Fix the cart total"}), true),
        (call("t1", "Shell", json!({"command": "pytest"}), json!({"exitCode": 1, "output": "KeyError: 'qty'"})), true),
        (json!({"hook_event_name": "afterFileEdit", "file_path": cart, "edits": edits}), false),
        (call("t2", "Write", json!({"file_path": cart, "content": "total = price * qty\n"}), json!({})), true),
        (json!({"hook_event_name": "afterAgentResponse", "text": CLOSING}), false),
        (json!({"hook_event_name": "stop", "status": "completed"}), true),
    ];
    payloads.into_iter().map(|(payload, is_shared)| (with(payload, &shared), is_shared)).collect()
}

#[test]
fn cursor_is_stored_once_under_its_own_name_through_its_own_hooks_claude_codes_or_both() {
    let mut conversations = Vec::new();
    for owners in [&["cursor"][..], &["claude-code"], &["claude-code", "cursor"]] {
        let sandbox = Sandbox::running();
        for (payload, is_shared) in cursors_turn(&sandbox) {
            for owner in owners.iter().filter(|owner| is_shared || **owner == "cursor") {
                sandbox.memward(&["hook", owner]).cwd(&sandbox.home).stdin(payload.to_string()).text();
            }
        }
        assert_eq!(sandbox.captured(), if owners == ["claude-code"] { 5 } else { 6 });
        assert_eq!(agents_on_record(&sandbox), ["cursor"]);
        let [work] = &sandbox.records_of("observation")[..] else { panic!("{:#?}", sandbox.records()) };
        assert_eq!(
            json!([work["project"], work["files_modified"], work["exposed"]]),
            json!(["shop", ["cart.py"], null])
        );
        assert_lacks(sandbox.stored_text(), "kim@");
        conversations.push(conversation(&sandbox));

        let next = json!({"hook_event_name": "sessionStart", "conversation_id": "d", "cursor_version": "3", "workspace_roots": [sandbox.shop]});
        assert_has(&sandbox.hook(owners[0], &next)["additional_context"], "okapi bundles");
    }
    assert_eq!(conversations[0].len(), 3, "{conversations:#?}");
    assert_has(&conversations[0][1], "KeyError");
    assert!(conversations.iter().all(|other| *other == conversations[0]), "{conversations:#?}");
}

#[test]
fn vs_codes_calls_are_its_own_work_and_are_stored_once_through_either_agents_hooks() {
    for owners in [&["claude-code"][..], &["copilot", "claude-code"]] {
        let sandbox = Sandbox::running();
        let cart = sandbox.write("cart.py", "total = price * qty\n");
        let path = "~/.config/Code/User/workspaceStorage/1/GitHub.copilot-chat/transcripts/v.jsonl";
        let shared = json!({"session_id": "v", "cwd": sandbox.shop, "transcript_path": sandbox.path(path)});
        let fire = |payload: Value| {
            let payload = with(with(payload, &shared), &json!({"timestamp": jiff::Timestamp::now()}));
            owners.iter().for_each(|owner| drop(sandbox.hook(owner, &payload)));
        };
        let call = |name: &str, input: Value, response: &str| {
            fire(
                json!({"hook_event_name": "PostToolUse", "tool_use_id": name, "tool_name": name, "tool_input": input, "tool_response": response}),
            );
        };
        fire(json!({"hook_event_name": "SessionStart", "source": "new"}));
        fire(json!({"hook_event_name": "UserPromptSubmit", "prompt": "Fix the cart total"}));
        call("read_file", json!({"filePath": cart}), "total = price");
        call("run_in_terminal", json!({"command": "pytest"}), "KeyError: 'qty'\n\nCommand exited with code 1");
        call("replace_string_in_file", json!({"filePath": cart, "oldString": "price", "newString": "price * qty"}), "");
        let closing = json!({"type": "assistant.message", "id": "m", "timestamp": jiff::Timestamp::now(), "data": {"content": CLOSING}});
        sandbox.write(path, format!("{closing}\n"));
        fire(json!({"hook_event_name": "Stop"}));

        assert_eq!(sandbox.captured(), 7);
        assert_eq!(agents_on_record(&sandbox), ["vscode"]);
        let [work] = &sandbox.records_of("observation")[..] else { panic!("{:#?}", sandbox.records()) };
        assert_eq!(
            json!([work["origin"], work["files_modified"], work["exposed"]]),
            json!(["agent", ["cart.py"], null])
        );
        assert_has(&work["narrative"], "okapi bundles");
        assert_has(&conversation(&sandbox)[1], "KeyError");
    }
}

#[test]
fn a_payload_that_cannot_be_read_is_counted_and_doctor_says_so_until_setup_is_run() {
    let sandbox = Sandbox::running();
    let doctor = || sandbox.memward(&["doctor"]).outcome().stdout;
    let session = sandbox.session("s");
    session.fire("PreToolUse", json!({"tool_name": "Read"}));
    assert_lacks(doctor(), "could not be read");

    session.fire("EventOfTomorrow", json!({"prompt": "okapi"}));
    session.fire("PostToolUse", json!({"toolName": "Read"}));
    session.hook().stdin("okapi").text();
    sandbox.hook("claude-code", &json!({"cursor_version": "9", "event": "okapi"}));
    assert_has(doctor(), "Claude Code: 3 hook payloads could not be read");
    assert_has(doctor(), "Cursor: 1 hook payload could not be read");
    assert_lacks(sandbox.read("~/.memward/run/unreadable"), "okapi");

    sandbox.memward(&["setup", "--yes"]).text();
    assert_lacks(doctor(), "could not be read");
}

#[test]
fn cursor_is_given_its_context_once_when_setup_has_registered_both_its_hooks_and_claude_codes() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["setup", "--yes", "--agent", "claude-code", "--agent", "cursor"]).text();
    sandbox.memward(&["remember", "Deploys need the VPN"]).text();
    let (start, _) = cursors_turn(&sandbox).remove(0);
    assert_eq!(sandbox.hook("claude-code", &start), Value::Null);
    assert_has(&sandbox.hook("cursor", &start)["additional_context"], "Deploys need the VPN");
}

#[test]
fn an_agent_without_memward_is_only_a_warning_to_somebody_who_has_the_plugin() {
    let sandbox = Sandbox::running();
    sandbox.write("~/.claude/settings.json", json!({"enabledPlugins": {"memward@memward": true}}));
    sandbox.write("~/.cursor/argv.json", "{}");
    assert_has(sandbox.memward(&["doctor"]).text(), "Cursor: memward is not registered");
}
