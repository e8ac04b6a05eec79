//! `import transcripts --compress`.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{compression, nothing, prompts, titles};
use crate::harness::provider::{chat, finding};
use crate::harness::{Reply, Sandbox, assert_has, assert_lacks, eventually};

/// A session with one turn for each word.
pub fn save_session(sandbox: &Sandbox, days_ago: i64, words: &[&str]) {
    let mut messages = Vec::new();
    for word in words {
        let answer = format!("The {word} export was slow because it read every row, and now it is paged.");
        messages.push(("user", json!({"content": format!("Why is the {word} export slow?")})));
        messages.push(("assistant", json!({"id": word, "content": [{"type": "text", "text": answer}]})));
    }
    let began = Timestamp::now() - SignedDuration::from_hours(24 * days_ago);
    let mut lines = String::new();
    for (minutes, (kind, message)) in (0..).zip(messages) {
        let at = began + SignedDuration::from_mins(minutes);
        let uuid = format!("{days_ago}-{minutes}");
        let line = json!({"type": kind, "message": message, "uuid": uuid, "sessionId": words[0], "cwd": sandbox.shop, "timestamp": at});
        lines += &format!("{line}\n");
    }
    sandbox.write(&format!("~/.claude/projects/-shop/{}.jsonl", words[0]), lines);
}

#[test]
fn it_first_says_the_cost_and_then_sends_the_newest_session_first() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|_| nothing());
    save_session(&sandbox, 400, &["alpaca", "bison"]);
    save_session(&sandbox, 90, &["coyote", "dingo"]);
    let cost =
        sandbox.memward(&["import", "transcripts", "--compress", "--dry-run", "--json"]).json()["compression"].take();
    assert_eq!((&cost["requests"], &cost["days"]), (&json!(4), &json!(1)));
    let declined = sandbox.memward(&["import", "transcripts", "--compress"]).terminal("\n").outcome();
    assert_has(format!("{declined:?}"), "nothing was changed");
    assert_eq!((sandbox.captured(), server.received().len()), (0, 0));

    let said = sandbox.memward(&["import", "transcripts", "--compress"]).text();
    assert_has(said.lines().next().unwrap(), &format!("4 requests and {} tokens: 1 day at the cap", cost["tokens"]));
    eventually("every turn is sent", || server.received().len() == 4);
    for (prompt, word) in prompts(&server).iter().zip(["coyote", "dingo", "alpaca", "bison"]) {
        assert_has(prompt, &format!("[user]\nWhy is the {word}"));
    }
    let bytes: usize = server.received().iter().map(|request| request.body.len()).sum();
    assert!((bytes / 4..bytes).contains(&(cost["tokens"].as_u64().unwrap() as usize)), "{cost} for {bytes} bytes");
}

#[test]
fn old_turns_wait_for_the_provider_through_upkeep_and_go_after_live_work() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|n| chat(&finding(&format!("Finding {n}"))));
    sandbox.memward(&["config", "set", "compression.daily_tokens", "0"]).text();
    save_session(&sandbox, 400, &["alpaca"]);
    sandbox.memward(&["import", "transcripts", "--compress"]).text();
    super::one_turn(&sandbox);
    assert_has(sandbox.memward(&["flush"]).fails(), "cap of 0");
    // A daemon does its upkeep as it starts.
    sandbox.stop_daemon();
    assert_eq!(compression(&sandbox)["waiting"], 2);

    sandbox.memward(&["config", "set", "compression.daily_tokens", "100000"]).text();
    assert_has(sandbox.memward(&["flush"]).text(), "up to date");
    assert_has(&prompts(&server)[0], "gazelle");
    assert_has(&prompts(&server)[1], "alpaca");
    assert_has(titles(&sandbox), "Finding 1");
}

#[test]
fn an_import_that_no_provider_takes_expires_in_the_end_and_flush_says_so() {
    let sandbox = Sandbox::new();
    let _server = sandbox.provider(|_| Reply::new(401, "application/json", "{}"));
    save_session(&sandbox, 400, &["alpaca"]);
    sandbox.memward(&["import", "transcripts", "--compress"]).text();
    sandbox.memward(&["flush"]).fails();
    sandbox.stop_daemon();
    sandbox.database().execute("UPDATE turns SET compress_asked_at = started_at", []).unwrap();
    eventually("the batch has expired", || compression(&sandbox)["waiting"] == 0);
    let said = sandbox.memward(&["flush"]).text();
    assert_has(&said, "retention.event_days");
    assert_lacks(&said, "up to date");
}

#[test]
fn what_a_newer_session_overturned_does_not_come_back_with_the_older_ones_answer() {
    let sandbox = Sandbox::new();
    let every_id = Vec::from_iter(1..50);
    let _server = sandbox.provider(move |n| {
        let title = ["Paging was the wrong cure", "Paging cures the export"][n];
        chat(&json!({"observations": [{"title": title, "replaces": every_id}]}).to_string())
    });
    save_session(&sandbox, 9, &["alpaca"]);
    save_session(&sandbox, 2, &["bison"]);
    sandbox.memward(&["import", "transcripts", "--compress"]).text();
    sandbox.flush();
    assert_has(titles(&sandbox), "Paging cures the export");
    let start = sandbox.memward(&["context"]).text();
    assert_has(&start, "Paging was the wrong cure");
    assert_lacks(&start, "Paging cures the export");
}
