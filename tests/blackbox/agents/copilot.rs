//! Copilot CLI's recorded payloads, and edits that come without their file.

use serde_json::{Value, json};

use super::{agents_on_record, conversation};
use crate::harness::{Sandbox, assert_has, assert_lacks};

const TRANSCRIPT: &str = "~/.copilot/session-state/aeae198a-6828-4b4a-a8ea-a07bccfa53d5/events.jsonl";

fn replay(sandbox: &Sandbox, owner: &str, names: &str) -> Vec<Value> {
    let fire = |name| {
        let hook = sandbox.memward(&["hook", owner]).env("COPILOT_CLI", "1");
        let printed = hook.stdin(sandbox.recorded_payload("copilot", name).to_string()).text();
        serde_json::from_str(&printed).unwrap_or_default()
    };
    names.split(' ').map(fire).collect()
}

#[test]
fn a_turn_has_its_edits_its_true_outcomes_and_its_closing_message_whichever_hook_it_reaches() {
    for owner in ["copilot", "claude-code", "codex"] {
        let sandbox = Sandbox::running();
        sandbox.write("src/cart.py", "def total(prices):\n    return round(sum(prices))\n");
        let calls = "PostToolUse.Read PostToolUse.Edit PostToolUse.Write PostToolUse.Bash PostToolUse.Bash.2 \
                     PostToolUseFailure.Read PostToolUse.Grep";
        let subagent = "SubagentStart UserPromptSubmit.subagent Stop.subagent SubagentStop PostToolUse.Agent";
        replay(&sandbox, owner, &format!("SessionStart.new UserPromptSubmit {calls} {subagent}"));
        let closing = "The total is now rounded to whole cents, because the bank refuses fractions.";
        let line = json!({"type": "assistant.message", "id": "m", "timestamp": jiff::Timestamp::now(), "data": {"content": closing}});
        sandbox.write(TRANSCRIPT, format!("{line}\n"));
        replay(&sandbox, owner, "Stop SessionEnd");

        assert_eq!(agents_on_record(&sandbox), ["copilot"]);
        assert_eq!(sandbox.records_of("prompt").len(), 1, "the subagent's task is not the user's prompt");
        let [work] = &sandbox.records_of("observation")[..] else { panic!("{:#?}", sandbox.records()) };
        assert_has(&work["narrative"], "bank refuses fractions");
        assert_eq!(json!([work["files_modified"], work["exposed"]]), json!([["src/cart.py", "NOTES.md"], null]));
        let said = conversation(&sandbox).join("\n");
        assert_has(&said, "subagent: The cart has one function.");
        assert_has(said.lines().find(|line| line.contains("exit 3")).unwrap(), "ailed");
        assert_lacks(sandbox.stored_text(), "shellId");
    }
}

#[test]
fn a_resumed_session_is_given_its_start_again() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["remember", "Deploys need the okapi VPN"]).text();
    for answer in replay(&sandbox, "copilot", "SessionStart.new SessionStart.resume") {
        assert_has(&answer["additionalContext"], "okapi VPN");
    }
}

#[test]
fn an_agent_that_copilots_shell_starts_keeps_its_own_name() {
    let sandbox = Sandbox::running();
    sandbox.session("s").env("COPILOT_CLI", "1").turn("Fix the cart", "cart.py", "Fixed the cart, which lost items.");
    assert_eq!(agents_on_record(&sandbox), ["claude-code"]);
}

/// The same replacement in `notes.md`, as each agent reports it that leaves out the file as it was.
fn edit_with_each_agent(sandbox: &Sandbox, old: &str, new: &str) {
    let path = sandbox.path("notes.md");
    let mut copilots = sandbox.recorded_payload("copilot", "PostToolUse.Edit");
    copilots["tool_input"] = json!({"path": path, "old_str": old, "new_str": new});
    sandbox.hook("copilot", &copilots);

    let input = json!({"filePath": path, "oldString": old, "newString": new});
    let root = json!({"id": "ses_1", "directory": sandbox.shop});
    sandbox
        .hook("opencode", &json!({"event": "tool", "root": root, "part": {"tool": "edit", "state": {"input": input}}}));
    let fields =
        json!({"timestamp": "now", "tool_name": "replace_string_in_file", "tool_input": input, "tool_response": ""});
    sandbox.hook("claude-code", &sandbox.session("code").payload("PostToolUse", fields));

    let input = json!({"file_path": path, "old_string": old, "new_string": new});
    let cursors = json!({
        "hook_event_name": "afterFileEdit", "conversation_id": "c", "generation_id": old, "workspace_roots": [sandbox.shop],
        "file_path": path, "edits": [input],
    });
    sandbox.hook("cursor", &cursors);
    sandbox.session("claude").tool("Edit", input, json!({}));
}

#[test]
fn an_edit_without_its_file_keeps_out_private_text_and_secrets_and_keeps_the_rest() {
    let sandbox = Sandbox::running();
    let secret = "env:\n  - name: DB_PASSWORD\n    value: okapis\n";
    sandbox.write("notes.md", format!("Ships weekly\n<private>\nKim is leaving in May\n</private>\n{secret}"));
    edit_with_each_agent(&sandbox, "Kim is staying", "Kim is leaving in May");
    edit_with_each_agent(&sandbox, "Kim earns a lot", "");
    edit_with_each_agent(&sandbox, "Kim is ill", "Kim is well, and the edit failed");
    edit_with_each_agent(&sandbox, "gazelle", "okapis");
    edit_with_each_agent(&sandbox, "Ships daily", "Ships weekly");

    assert_eq!(sandbox.captured(), 25);
    let stored = sandbox.stored_text();
    assert_eq!(stored.matches("+Ships weekly").count(), 5);
    for withheld in ["Kim", "gazelle", "okapis"] {
        assert_lacks(&stored, withheld);
    }
}
