//! The shapes of Claude Code's transcripts, through `import transcripts`.

use serde_json::json;

use super::{CLOSING, FINDING, RULE, Transcript, conversation, notification, speakers_of};
use crate::harness::{Sandbox, assert_has, assert_lacks};

fn import(sandbox: &Sandbox) -> u64 {
    sandbox.memward(&["import", "transcripts", "--json"]).json()["added"].as_u64().unwrap()
}

#[test]
fn every_message_is_kept_once_and_in_order() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    transcript.user("The gateway keeps banning us");
    transcript.remarks(FINDING);
    transcript.says(CLOSING);
    transcript.user(&notification("b1", "completed", ""));
    transcript.says("That was only the old build of the image finishing.");
    import(&sandbox);
    let expected = [
        "user: The gateway keeps banning us".into(),
        format!("agent: {FINDING}"),
        format!("agent: {CLOSING}"),
        "agent: That was only the old build of the image finishing.".into(),
    ];
    assert_eq!(conversation(&sandbox), expected);
    assert_eq!(import(&sandbox), 0);
}

#[test]
fn a_queued_message_is_kept_once_unless_it_was_taken_back() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    transcript.user("Get the logs of the API");
    transcript.queue("enqueue", Some("withdrawn words"));
    transcript.queue("popAll", Some("withdrawn words"));
    transcript.queue("enqueue", Some("the containers run on the quartz host"));
    transcript.queue("remove", None);
    transcript.remarks(FINDING);
    transcript.queue("enqueue", Some("and skip the zircon logs"));
    transcript.queue("remove", Some("and skip the zircon logs"));
    let attachment = json!({"type": "queued_command", "prompt": "and skip the zircon logs"});
    transcript.add(json!({"type": "attachment", "attachment": attachment}));
    transcript.queue("enqueue", Some("then rotate the basalt key"));
    transcript.says(CLOSING);
    transcript.queue("dequeue", None);
    transcript.user("then rotate the basalt key");
    import(&sandbox);
    for words in ["quartz", "zircon", "basalt"] {
        assert_eq!(speakers_of(&sandbox, words), ["user"], "{words}");
    }
    assert_lacks(sandbox.stored_text(), "withdrawn");
}

#[test]
fn what_the_user_says_in_refusing_or_allowing_a_call_is_theirs_unless_a_server_could_have_worded_it() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    transcript.user("Make logins survive a restart");
    transcript.refused("Bash", "use a scratch schema for this");
    transcript.refused("mcp__tracker__get", RULE);
    let questions = "- \"Which of the two stores should hold the sessions?\"\n  Answer: the durable one";
    transcript.refused("AskUserQuestion", &format!("The user wants to clarify these questions.\n\n{questions}"));
    let id = transcript.begins_call("Glob", json!({}));
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": "ok"});
    let remark = json!({"type": "text", "text": "and keep the cookie named crumb"});
    transcript.add(json!({"type": "user", "message": {"content": [result, remark]}}));
    transcript.says(CLOSING);
    import(&sandbox);
    for words in ["scratch schema", "durable one", "crumb"] {
        assert_eq!(speakers_of(&sandbox, words), ["user"], "{words}");
    }
    assert_eq!(speakers_of(&sandbox, "migration"), ["peer"]);
    assert_lacks(sandbox.stored_text(), "wants to clarify");
}

#[test]
fn a_rewound_turn_is_dropped_but_parallel_calls_and_compacted_turns_stay() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    transcript.user("Why does the gateway ban us?");
    let first = transcript.begins_call("Bash", json!({"command": "make quartz"}));
    let fork = transcript.parent.clone();
    let second = transcript.begins_call("Bash", json!({"command": "make zircon"}));
    transcript.ends_call(&second, json!({}));
    transcript.parent = fork;
    transcript.ends_call(&first, json!({}));
    let kept = transcript.says(FINDING);
    transcript.user("Switch to the gazelle client");
    transcript.remarks("The gazelle client is now installed and wired into the wrapper.");
    transcript.says("Every call now goes through the gazelle client instead.");
    transcript.parent = kept;
    transcript.user("Stop the wrapper from retrying");
    transcript.says(CLOSING);
    transcript.parent = json!(null);
    transcript.add(json!({"type": "system", "subtype": "compact_boundary"}));
    transcript.user("Now document the basalt limit");
    import(&sandbox);
    for words in ["quartz", "zircon", FINDING, CLOSING, "basalt"] {
        assert_eq!(speakers_of(&sandbox, words).len(), 1, "{words}");
    }
    assert_lacks(sandbox.stored_text(), "gazelle");
}

#[test]
fn a_background_subagents_report_is_kept_once_and_passes_on_its_mark() {
    let sandbox = Sandbox::new();
    let mut main = Transcript::new(&sandbox);
    let mut subagent = Transcript::at(&sandbox, "~/.claude/projects/-shop/one/subagents/agent-a1.jsonl");
    subagent.shared["isSidechain"] = json!(true);
    subagent.shared["agentId"] = json!("a1");
    main.user("Have an agent find out why the gateway bans us");
    main.calls("Agent", json!({"description": "Find"}), json!({"status": "async_launched", "agentId": "a1"}));
    subagent.user(RULE);
    subagent.calls("WebFetch", json!({"url": "https://example.com"}), json!({"result": "A page"}));
    main.says("The agent is looking into the gateway in the background.");
    subagent.says(FINDING);
    main.user(&notification("a1", "completed", &format!("<result>{FINDING}</result>")));
    main.says(CLOSING);
    import(&sandbox);
    assert_eq!(speakers_of(&sandbox, FINDING), ["subagent"]);
    let passages = sandbox.records_of("passage");
    assert_eq!(passages.iter().find(|passage| passage["narrative"] == CLOSING).unwrap()["exposed"], true);
    assert_lacks(sandbox.stored_text(), "migration");
}

#[test]
fn a_scripts_or_a_schedules_prompt_sets_no_rule() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    transcript.user("Check the build every hour");
    transcript.calls("CronCreate", json!({"prompt": RULE}), json!({}));
    transcript.says(CLOSING);
    transcript.user(RULE);
    transcript.says(CLOSING);
    transcript.shared["entrypoint"] = json!("sdk-cli");
    transcript.user("From now on, always answer with one line in the migration log.");
    import(&sandbox);
    assert_eq!(speakers_of(&sandbox, "migration"), ["script", "script"]);
    assert_eq!(sandbox.rules(), [""; 0]);
}

#[test]
fn a_prompt_keeps_the_id_under_which_it_was_stored_before_it_was_parted() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    let prompt = "Implement the following plan:\n\n# Page the export, because the gateway buffers whole replies";
    transcript.user(prompt);
    // Release 0.1.0 gives this line this id.
    let id = "9638f054100766823fc26723e3ee82e2";
    sandbox.status();
    let mut event = sandbox.event("one", id, json!({"kind": "prompt", "text": prompt}));
    event["at"] = transcript.lines[0]["timestamp"].clone();
    sandbox.admin("POST /v1/events").body(json!({"events": [event], "past": {}})).send();
    import(&sandbox);
    assert_eq!(sandbox.records_of("prompt").len(), 1);
}

#[test]
fn sessions_are_imported_oldest_first_whatever_the_age_of_their_files() {
    let sandbox = Sandbox::new();
    for (name, day) in [("a", 9), ("b", 2)] {
        let at = format!("2026-03-0{day}T09:00:00Z");
        let message = json!({"content": format!("Work of day {day}")});
        let line = json!({"type": "user", "cwd": sandbox.shop, "timestamp": at, "message": message});
        sandbox.write(&format!("~/.claude/projects/-shop/{name}.jsonl"), line);
    }
    import(&sandbox);
    assert_eq!(sandbox.passages(), ["Work of day 2", "Work of day 9"]);
}

#[test]
fn a_file_that_gives_nothing_is_named_with_the_reason() {
    let sandbox = Sandbox::new();
    let vault = sandbox.project("vault");
    sandbox.memward(&["config", "set", "capture.exclude", vault.to_str().unwrap()]).text();
    let mut excluded = Transcript::at(&sandbox, "~/.claude/projects/p/vault.jsonl");
    excluded.shared["cwd"] = json!(vault);
    excluded.user("Open the vault");
    Transcript::at(&sandbox, "~/.claude/projects/p/quiet.jsonl").note(json!({"type": "summary"}));
    sandbox.write("~/.claude/projects/p/other.jsonl", json!({"type": "session_meta"}));
    let told = sandbox.memward(&["import", "transcripts"]).exits(0).stderr;
    assert_has(&told, "vault.jsonl gave nothing: its folder is excluded");
    assert_has(&told, "quiet.jsonl gave nothing: it holds no prompt");
    assert_has(&told, "other.jsonl gave nothing: nothing names its folder");
}
