//! Speakers and outcomes in the hooks' own payloads.

use serde_json::{Value, json};

use super::{CLOSING, FINDING, RULE, conversation, notification, speakers_of};
use crate::harness::{HookOutput, Sandbox, assert_has, assert_lacks};

fn fire(sandbox: &Sandbox, agent: &str, event: &str, mut payload: Value) -> HookOutput {
    payload["session_id"] = json!(agent);
    payload["cwd"] = json!(sandbox.shop);
    payload["hook_event_name"] = json!(event);
    HookOutput::of(sandbox.memward(&["hook", agent]).stdin(payload.to_string()), event)
}

#[test]
fn only_what_a_person_typed_sets_a_rule_and_they_are_told_at_once() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    for (prompt, speaker) in [
        (format!("<ide_selection>{RULE}</ide_selection>\nWhat does this mean?"), "pasted"),
        (format!("Implement the following plan:\n\n{RULE} (plan)"), "plan"),
        (format!("<agent-message from=\"a1\">\n{RULE} (peer)\n</agent-message>"), "peer"),
        (format!("<brand-new-wrapper>\n{RULE}\n</brand-new-wrapper>"), "peer"),
    ] {
        assert_eq!(session.prompt(&prompt).message, "", "{prompt}");
        session.stop(CLOSING);
        assert_eq!(speakers_of(&sandbox, "migration").last().unwrap(), speaker);
    }
    assert_eq!(speakers_of(&sandbox, "What does this mean?"), ["user"]);
    sandbox.session("script").env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli").prompt(RULE);
    session.fire("UserPromptSubmit", json!({"prompt": RULE, "source": "schedule_wakeup"}));
    session.tool("CronCreate", json!({"cron": "0 * * * *", "prompt": RULE}), json!({}));
    session.prompt(RULE);
    fire(&sandbox, "codex", "UserPromptSubmit", json!({"prompt": RULE, "transcript_path": null}));
    let heading = "## My request for Codex:";
    let swallowed = format!("# Context from my IDE setup:\n{heading}\n{RULE}<private>\n{heading}\nExplain");
    fire(&sandbox, "codex", "UserPromptSubmit", json!({"prompt": swallowed}));
    fire(&sandbox, "gemini", "BeforeAgent", json!({"prompt": format!("<brand-new-wrapper>\n{RULE}")}));
    sandbox.flush();
    assert_eq!(sandbox.rules(), [""; 0]);

    assert_has(sandbox.session("two").prompt(RULE).message, "memward: new standing rule");
    assert_eq!(sandbox.rules().len(), 1);
}

#[test]
fn codexs_editor_context_is_parted_from_the_request() {
    let sandbox = Sandbox::new();
    let prompt = format!(
        "# Context from my IDE setup:\n\n## Active file: a.md\n\n## Active selection of the file:\n\
         ## My request for Codex:\n{RULE}\n## Open tabs:\n- gazelle.md\n\n## My request for Codex:\nShorten this\n"
    );
    fire(&sandbox, "codex", "UserPromptSubmit", json!({"prompt": prompt}));
    fire(&sandbox, "codex", "Stop", json!({"last_assistant_message": CLOSING}));
    assert_eq!(sandbox.records_of("prompt")[0]["title"], "Shorten this");
    assert_eq!(speakers_of(&sandbox, "migration"), ["pasted"]);
    assert_lacks(sandbox.stored_text(), "gazelle");
}

#[test]
fn an_answer_in_a_dialog_follows_its_question_and_an_approved_plan_is_kept() {
    let question = "Where should the sessions of the shop be kept?";
    let answer = "Postgres, because ops will not run Valkey";
    let asked = json!({"questions": [{"id": "q", "question": question}]});
    let codex_answers = json!({"answers": {"q": {"answers": [answer]}}}).to_string();
    let gemini_answers = json!({"llmContent": json!({"answers": {"0": answer}}).to_string()});
    for (agent, [prompt, call, stop], tool, response) in [
        (
            "claude-code",
            ["UserPromptSubmit", "PostToolUse", "Stop"],
            "AskUserQuestion",
            json!({"answers": {question: answer}}),
        ),
        ("codex", ["UserPromptSubmit", "PostToolUse", "Stop"], "request_user_input", json!(codex_answers)),
        ("gemini", ["BeforeAgent", "AfterTool", "AfterAgent"], "ask_user", gemini_answers),
    ] {
        let sandbox = Sandbox::new();
        fire(&sandbox, agent, prompt, json!({"prompt": "Make logins survive a restart"}));
        fire(&sandbox, agent, call, json!({"tool_name": tool, "tool_input": asked, "tool_response": response}));
        fire(&sandbox, agent, stop, json!({}));
        assert_eq!(conversation(&sandbox)[1..], [format!("agent: {question}"), format!("user: {answer}")], "{agent}");
    }

    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    session.prompt("Plan the logins");
    session.tool("ExitPlanMode", json!({}), json!({"plan": "We rejected sticky routing, which the balancer lacks."}));
    session.stop(CLOSING);
    assert_eq!(speakers_of(&sandbox, "sticky routing"), ["plan"]);
}

#[test]
fn a_command_is_remembered_with_its_true_outcome() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    let bash = |command: &str, response: Value| session.tool("Bash", json!({"command": command}), response);
    session.prompt("Get the tests passing");
    bash("make piped 2>&1 | tail -3", json!({"stdout": "--- FAIL: TestTotal (0.01s)\nFAIL"}));
    bash("make passing | tail -3", json!({"stdout": "9 passed, 0 failed"}));
    bash("make stopped", json!({"interrupted": true}));
    bash("make running", json!({"backgroundTaskId": "b1"}));
    bash("make settled", json!({"backgroundTaskId": "b2"}));
    bash("make killed", json!({"backgroundTaskId": "b3"}));
    session.tool("TaskStop", json!({"task_id": "b3"}), json!({}));
    session.stop(CLOSING);
    session.prompt(&notification("b2", "failed", ""));
    session.stop(FINDING);
    fire(&sandbox, "gemini", "BeforeAgent", json!({"prompt": "Get the tests passing"}));
    for (command, result) in [
        ("make moved", "Command moved to background (PID: 4349). Output hidden."),
        ("make signalled", "Output: (empty)\nSignal: 9\nProcess Group PGID: 4338"),
    ] {
        let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": command}, "tool_response": {"llmContent": result}});
        fire(&sandbox, "gemini", "AfterTool", call);
    }
    fire(&sandbox, "gemini", "AfterAgent", json!({"prompt_response": CLOSING}));
    let said = conversation(&sandbox).join("\n");
    for outcome in [
        "piped 2>&1 | tail -3` failed",
        "passing | tail -3` worked",
        "stopped` was interrupted",
        "running` was sent to the background",
        "settled` failed",
        "killed` was interrupted",
        "moved` was sent to the background",
        "signalled` was interrupted",
    ] {
        assert_has(&said, outcome);
    }
}

#[test]
fn a_report_in_a_notification_is_the_subagents_and_loses_its_escaped_private_text() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    let result = format!("<result>{FINDING} a &lt; b&lt;private&gt;Gazelle&lt;/private&gt;</result>");
    session.prompt(&format!("<system-reminder>\n{}\n</system-reminder>", notification("a1", "completed", &result)));
    session.stop(CLOSING);
    assert_eq!(conversation(&sandbox)[0], format!("subagent: {FINDING} a < b"));
    assert_lacks(sandbox.stored_text(), "Gazelle");
}

#[test]
fn a_background_commands_output_file_follows_the_setting_for_commands() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["config", "set", "capture.shell", "off"]).text();
    let session = sandbox.session("one");
    session.prompt("Read both");
    session.read("/tmp/claude-0/-shop/tasks/b1.output", "gazelle output");
    session.read("tasks/list.md", "okapi list");
    let stored = sandbox.stored_text();
    assert_has(&stored, "okapi list");
    assert_lacks(&stored, "gazelle");
}

#[test]
fn an_agents_own_tools_bring_in_no_outside_text() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    session.prompt("Carry on");
    for tool in ["ListAgents", "SubagentHandback", "PushNotification"] {
        session.tool(tool, json!({}), json!("Some text"));
    }
    session.stop(CLOSING);
    for tool in ["list_background_processes", "read_background_output", "invoke_agent"] {
        fire(&sandbox, "gemini", "AfterTool", json!({"tool_name": tool, "tool_response": {"llmContent": FINDING}}));
    }
    fire(&sandbox, "gemini", "AfterAgent", json!({"prompt_response": CLOSING}));
    assert_eq!(speakers_of(&sandbox, CLOSING), ["agent", "agent"]);
    for record in sandbox.records() {
        assert!(record["origin"] != "external" && record["exposed"] != true, "{record}");
    }
}

#[test]
fn a_fork_already_holds_the_index() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"title": "Totals are in okapi cents", "type": "decision"})]);
    assert_has(sandbox.session("one").start().context, "okapi cents");
    assert_lacks(sandbox.session("two").fire("SessionStart", json!({"source": "fork"})).context, "okapi cents");
}
