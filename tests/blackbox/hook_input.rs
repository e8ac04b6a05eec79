//! A hook never harms the agent: `HookOutput::of` holds each of these to exit 0 and strict JSON or nothing.

use serde_json::json;

use crate::harness::{HookOutput, Sandbox, assert_has, assert_lacks};

#[test]
fn garbage_is_neither_an_error_nor_an_event() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    let deep = "[".repeat(100_000);
    let inputs: [&[u8]; 9] = [
        b"",
        b"not json",
        b"null",
        b"[1, 2]",
        b"{}",
        b"\xff\xfe\x00\x01",
        br#"{"hook_event_name": "PostToolUse", "session_id": "s", "tool_na"#,
        br#"{"hook_event_name": 7, "session_id": [], "cwd": {}}"#,
        deep.as_bytes(),
    ];
    for input in inputs {
        assert_eq!(HookOutput::of(agent.hook().stdin(input), "").context, "");
    }
    agent.fire("AnEventOfTheFuture", json!({}));
    assert_eq!(sandbox.captured(), 0);
}

#[test]
fn wrong_usage_of_the_hook_does_not_block_the_agent() {
    let sandbox = Sandbox::running();
    for args in [&["hook"][..], &["hook", "no-such-agent"], &["hook", "claude-code", "--no-such-flag"]] {
        HookOutput::of(sandbox.memward(args).stdin("{}"), "");
    }
    sandbox.memward(&["search", "--no-such-flag"]).exits(2);
}

#[test]
fn a_hook_ends_though_stdin_is_never_closed() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    HookOutput::of(agent.hook().stdin("{\"hook_event_name\":").stdin_left_open(), "");
    assert_eq!(sandbox.captured(), 0);
}

#[test]
fn input_over_the_limit_is_dropped() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    let payload = agent.payload("UserPromptSubmit", json!({"prompt": "PADDING"})).to_string();
    HookOutput::of(agent.hook().stdin(payload.replace("PADDING", &"x".repeat(65 << 20))), "UserPromptSubmit");
    assert_eq!(sandbox.captured(), 0);
}

#[test]
fn a_small_edit_of_a_huge_file_is_stored_small() {
    let sandbox = Sandbox::running();
    let file = sandbox.path("big.txt");
    let input = json!({"file_path": file, "old_string": "gazelle", "new_string": "okapi"});
    let response = json!({"filePath": file, "originalFile": "an untouched line\n".repeat(150_000)});
    sandbox.session("s").tool("Edit", input, response);

    assert_eq!(sandbox.captured(), 1);
    let stored = sandbox.stored_text();
    assert_has(&stored, "big.txt");
    assert_lacks(&stored, "untouched");
}

#[test]
fn a_prompt_larger_than_a_request_is_cut_rather_than_lost() {
    let sandbox = Sandbox::running();
    sandbox.session("s").prompt(&format!("Explain the okapi log: {}", "日本語\u{1} ".repeat(120_000)));

    let prompts = sandbox.records_of("prompt");
    assert_has(&prompts[0], "okapi");
    assert!(prompts[0]["narrative"].as_str().unwrap().len() <= 32 << 10);
}

#[test]
fn half_a_surrogate_pair_does_not_lose_the_event() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    // JavaScript writes this escape when it cuts a string in the middle of an emoji.
    let payload = agent.payload("UserPromptSubmit", json!({"prompt": "Explain the okapi CUT"})).to_string();
    HookOutput::of(agent.hook().stdin(payload.replace("CUT", r"\ud83d")), "UserPromptSubmit");
    assert_has(json!(sandbox.records_of("prompt")), "okapi");
}

#[test]
fn a_home_that_cannot_be_made_is_reported_at_session_start() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.memward", "a file in the folder's place");
    let agent = sandbox.session("s");
    assert_eq!(agent.start().message.lines().count(), 1);
    assert_eq!(agent.edit("a.rs", "a", "b").message, "");
}

#[test]
fn an_event_is_kept_when_the_agents_folder_is_gone() {
    let sandbox = Sandbox::running();
    sandbox.session("s").fire("UserPromptSubmit", json!({"prompt": "Go on", "cwd": sandbox.path("removed/build")}));
    assert_eq!(sandbox.records_of("prompt")[0]["project"], "shop");
}
