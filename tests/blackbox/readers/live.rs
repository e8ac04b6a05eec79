//! The hook reads the new part of the transcript at the end of a turn.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{CLOSING, FINDING, Transcript, conversation, speakers_of};
use crate::harness::{HookOutput, Sandbox, Session, assert_has, assert_lacks, eventually, files_under};

const REQUEST: &str = "The gateway keeps banning us";

fn stop(session: &Session, transcript: &Path) {
    session.fire("Stop", json!({"last_assistant_message": CLOSING, "transcript_path": transcript}));
}

/// A whole turn, in the hooks and in the transcript.
fn turn(session: &Session, transcript: &mut Transcript, remark: &str) {
    session.prompt(REQUEST);
    transcript.user(REQUEST);
    transcript.remarks(remark);
    transcript.says(CLOSING);
    stop(session, &transcript.path());
}

#[test]
fn a_session_gives_the_same_conversation_live_and_imported() {
    let live = Sandbox::new();
    let session = live.session("one");
    let mut transcript = Transcript::new(&live);
    session.start();
    session.prompt(REQUEST);
    transcript.user(REQUEST);
    transcript.remarks(&format!("{FINDING}<private>The account is Gazelle Ltd.</private>"));
    transcript.refused("Bash", "use a scratch schema for this");
    transcript.queue("enqueue", Some("the containers run on the quartz host"));
    transcript.queue("remove", None);
    transcript.says(CLOSING);
    stop(&session, &transcript.path());
    turn(&session, &mut transcript, "The limit of the gateway is nine attempts in a minute.");
    let heard = conversation(&live);
    assert_eq!(heard.len(), 8, "{heard:#?}");

    live.memward(&["import", "transcripts"]).text();
    assert_eq!(conversation(&live), heard);
    let past = Sandbox::new();
    past.memward(&["import", "transcripts"]).arg(transcript.path()).text();
    assert_eq!(conversation(&past), heard);

    assert_lacks(live.stored_text(), "Gazelle");
    for file in files_under(&live.state("")) {
        assert_lacks(String::from_utf8_lossy(&fs::read(file).unwrap_or_default()), "okapi");
    }
}

#[test]
fn a_transcript_that_lags_is_read_when_it_has_caught_up() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    let mut transcript = Transcript::new(&sandbox);
    session.start();
    session.prompt(REQUEST);
    transcript.user(REQUEST);
    transcript.says(FINDING);
    sandbox.write(&transcript.file, sandbox.read(&transcript.file) + "{\"type\": \"assis");
    stop(&session, &transcript.path());
    assert_eq!(speakers_of(&sandbox, FINDING), [""; 0]);

    transcript.calls("Glob", json!({}), json!({}));
    transcript.says(CLOSING);
    session.fire("SessionEnd", json!({"transcript_path": transcript.path()}));
    assert_eq!(speakers_of(&sandbox, FINDING), ["agent"]);
    assert_eq!(speakers_of(&sandbox, CLOSING), ["agent"]);
}

#[test]
fn only_a_regular_file_beneath_the_agents_folder_is_read() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    let mut elsewhere = Transcript::at(&sandbox, "~/elsewhere/one.jsonl");
    let folder = sandbox.path("~/.claude/projects");
    fs::create_dir_all(&folder).unwrap();
    session.start();
    session.prompt(REQUEST);
    elsewhere.remarks(FINDING);
    symlink(elsewhere.path(), folder.join("link.jsonl")).unwrap();
    symlink(sandbox.path("~/elsewhere"), folder.join("linked")).unwrap();
    sandbox.run("mkfifo").arg(folder.join("pipe.jsonl")).text();
    stop(&session, &elsewhere.path());
    for name in ["link.jsonl", "linked/one.jsonl", "../../elsewhere/one.jsonl", "pipe.jsonl", "missing.jsonl", ""] {
        stop(&session, &folder.join(name));
    }
    fs::hard_link(elsewhere.path(), folder.join("one.jsonl")).unwrap();
    stop(&session, &folder.join("one.jsonl"));
    assert_eq!(speakers_of(&sandbox, CLOSING), ["agent"]);
    assert_eq!(speakers_of(&sandbox, FINDING), [""; 0]);

    fs::remove_file(elsewhere.path()).unwrap();
    stop(&session, &folder.join("one.jsonl"));
    assert_eq!(speakers_of(&sandbox, FINDING), ["agent"]);
}

#[test]
fn what_was_said_in_a_pause_or_in_an_excluded_folder_is_not_read_afterwards() {
    let sandbox = Sandbox::new();
    let vault = sandbox.project("vault");
    sandbox.memward(&["config", "set", "capture.exclude", vault.to_str().unwrap()]).text();
    let session = sandbox.session("one");
    let mut transcript = Transcript::new(&sandbox);
    session.start();
    session.prompt(REQUEST);
    transcript.user(REQUEST);
    sandbox.memward(&["pause"]).text();
    transcript.remarks("The gazelle account was closed because of its unpaid invoices.");
    sandbox.memward(&["resume"]).text();
    transcript.shared["cwd"] = json!(vault);
    transcript.remarks("The gazelle vault holds the contracts of all our suppliers.");
    transcript.shared["cwd"] = json!(sandbox.shop);
    transcript.remarks(FINDING);
    stop(&session, &transcript.path());

    sandbox.memward(&["config", "set", "capture.exclude", "~/shop"]).text();
    turn(&session, &mut transcript, "The gazelle merger is planned for the end of the year.");
    sandbox.memward(&["config", "set", "capture.exclude", vault.to_str().unwrap()]).text();
    session.fire("SessionEnd", json!({"transcript_path": transcript.path()}));
    turn(&session, &mut transcript, "The limit of the gateway is nine attempts in a minute.");
    assert_eq!(speakers_of(&sandbox, FINDING), ["agent"]);
    assert_eq!(speakers_of(&sandbox, "nine attempts"), ["agent"]);
    assert_lacks(sandbox.stored_text(), "gazelle");
}

#[test]
fn a_process_that_is_switched_off_gives_nothing_and_leaves_nothing_for_a_later_one() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    let session = sandbox.session("one");
    session.start();
    turn(&session, &mut transcript, FINDING);
    sandbox.flush();
    let captured = sandbox.captured();

    let off = sandbox.session("one").env("MEMWARD_OFF", "1");
    let given = off.start();
    assert_eq!([given.context, given.message], ["", ""]);
    turn(&off, &mut transcript, "The gazelle account was closed because of its unpaid invoices.");
    assert_eq!(sandbox.captured(), captured);

    session.fire("SessionStart", json!({"source": "resume", "transcript_path": transcript.path()}));
    turn(&session, &mut transcript, "The limit of the gateway is nine attempts in a minute.");
    assert_eq!(speakers_of(&sandbox, "nine attempts"), ["agent"]);
    assert_lacks(sandbox.stored_text(), "gazelle");
}

#[test]
fn remarks_that_fill_more_than_one_request_all_arrive() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("one");
    let mut transcript = Transcript::new(&sandbox);
    session.start();
    session.prompt(REQUEST);
    for number in 0..110 {
        transcript.says(&format!("The okapi shard number {number} holds a stale copy of the index."));
    }
    transcript.says(CLOSING);
    // A busy machine may need more than one hook for them.
    eventually("every remark is stored", || {
        stop(&session, &transcript.path());
        speakers_of(&sandbox, "okapi shard").len() == 110
    });
}

fn codex(sandbox: &Sandbox, event: &str, mut payload: Value) {
    payload["session_id"] = json!("one");
    payload["turn_id"] = json!("t1");
    payload["cwd"] = json!(sandbox.shop);
    payload["hook_event_name"] = json!(event);
    payload["transcript_path"] = json!(sandbox.path("~/.codex/sessions/rollout.jsonl"));
    HookOutput::of(sandbox.memward(&["hook", "codex"]).stdin(payload.to_string()), event);
}

#[test]
fn codexs_rollout_gives_the_exit_code_and_marks_a_hosted_search() {
    let sandbox = Sandbox::new();
    codex(&sandbox, "UserPromptSubmit", json!({"prompt": REQUEST}));
    let items = [
        json!({"type": "WebSearch", "id": "w1", "query": "gateway limits"}),
        json!({"type": "CommandExecution", "id": "c1", "exit_code": 3}),
    ];
    let lines = items.map(|item| {
        let payload = json!({"type": "item_completed", "turn_id": "t1", "item": item});
        json!({"timestamp": Timestamp::now().to_string(), "type": "event_msg", "payload": payload}).to_string()
    });
    sandbox.write("~/.codex/sessions/rollout.jsonl", lines.join("\n"));
    let call = json!({"tool_name": "Bash", "tool_use_id": "c1", "tool_input": {"command": "./probe"}});
    codex(&sandbox, "PostToolUse", call);
    codex(&sandbox, "Stop", json!({"last_assistant_message": CLOSING}));
    assert_has(conversation(&sandbox).join("\n"), "`./probe` failed");
    let passages = sandbox.records_of("passage");
    assert_eq!(passages.iter().find(|passage| passage["narrative"] == CLOSING).unwrap()["exposed"], true);
}
