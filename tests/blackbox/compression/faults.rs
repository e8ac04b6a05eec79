//! A provider that fails, limits, or costs too much.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::Signal;
use serde_json::json;

use super::{compression, one_turn, titles};
use crate::harness::provider::{chat, finding};
use crate::harness::{Reply, Sandbox, StandIn, assert_has, assert_lacks, eventually};

fn status_line(sandbox: &Sandbox) -> String {
    sandbox.session("next").start().message
}

#[test]
fn the_cap_holds_across_a_restart_and_memory_goes_on_offline() {
    let sandbox = Sandbox::new();
    let server = StandIn::new(|request| {
        let usage = json!({"prompt_tokens": request.body.len() / 4, "completion_tokens": 500});
        Reply::json(
            json!({"choices": [{"message": {"content": finding("Paid for")}, "finish_reason": "stop"}], "usage": usage}),
        )
    });
    sandbox.use_provider("openai-compatible", &server.url());
    sandbox.memward(&["config", "set", "compression.daily_tokens", "20000"]).text();
    for turn in 0..50 {
        let event = |n: usize, action| json!({"id": format!("{turn}.{n}"), "folder": sandbox.shop, "session": "s", "agent": "test", "at": jiff::Timestamp::now(), "action": action});
        let calls = (0..99).map(|n| {
            event(n, json!({"kind": "tool", "name": "Bash", "class": "shell", "input": format!("make target{n}")}))
        });
        let end = event(
            99,
            json!({"kind": "turn_end", "message": format!("Built release candidate zebra{turn} from source.")}),
        );
        assert_eq!(
            sandbox.admin("POST /v1/events").body(json!({"events": Vec::from_iter(calls.chain([end]))})).send().status,
            200
        );
        if turn == 25 {
            sandbox.memward(&["flush"]).fails();
            sandbox.signal_daemon(Signal::SIGKILL);
            sandbox.start_daemon();
        }
    }
    assert_has(sandbox.memward(&["flush"]).fails(), "compression.daily_tokens");
    let billed: usize = server.received().iter().map(|request| request.body.len() / 4 + 500).sum();
    assert!((1..=20_000).contains(&billed), "{billed}");
    assert_eq!(compression(&sandbox)["tokens_today"], billed);
    assert_eq!(sandbox.status()["events"], json!({"captured": 5000, "pending": 0, "spooled": 0}));
    assert!(!sandbox.search("zebra49").is_empty());
    assert_has(status_line(&sandbox), "cap of 20000");
}

#[test]
fn a_fenced_answer_is_salvaged() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|_| chat(&format!("Here it is:\n```json\n{}\n```", finding("Salvaged"))));
    one_turn(&sandbox);
    sandbox.flush();
    assert_has(titles(&sandbox), "Salvaged");
    assert_eq!(server.received().len(), 1);
}

#[test]
fn a_useless_answer_is_retried_once_and_then_the_offline_records_stay() {
    let replies: [fn() -> Reply; 5] = [
        || chat("I looked at the log and it seems fine."),
        || chat(&finding("Cut off")[..60]),
        || Reply::json(json!({"choices": [{"message": {"content": finding("Cut off")}, "finish_reason": "length"}]})),
        || Reply::new(200, "application/json", "{\"choices\": [{\"mess"),
        || Reply::new(200, "text/html", "<html><h1>It works</h1></html>"),
    ];
    for reply in replies {
        let sandbox = Sandbox::new();
        let server = sandbox.provider(move |_| reply());
        one_turn(&sandbox);
        sandbox.flush();
        assert_eq!((server.received().len(), &compression(&sandbox)["waiting"]), (2, &json!(0)));
        assert_eq!(titles(&sandbox), "Fixed the cart total for gazelle bundles");
    }
}

#[test]
fn a_login_prompt_a_bad_key_or_no_credit_drops_nothing_and_the_user_is_told() {
    type Case = (fn() -> Reply, &'static str);
    let cases: [Case; 5] = [
        (|| chat("Not logged in · Please run /login"), "secret set"),
        (|| Reply::new(200, "text/html", "<form><input type=\"password\"></form>"), "secret set"),
        (
            || Reply::new(400, "application/json", json!({"error": {"details": [{"reason": "API_KEY_INVALID"}]}})),
            "secret set",
        ),
        (|| Reply::new(402, "application/json", "{}"), "billing"),
        (
            || {
                Reply::new(
                    429,
                    "application/json",
                    json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}),
                )
            },
            "billing",
        ),
    ];
    for (refusal, remedy) in cases {
        let (sandbox, mended) = (Sandbox::new(), Arc::new(AtomicBool::new(false)));
        let seen = Arc::clone(&mended);
        let _server =
            sandbox.provider(move |_| if seen.load(Ordering::SeqCst) { chat(&finding("At last")) } else { refusal() });
        one_turn(&sandbox);
        (0..3).for_each(|_| assert_has(sandbox.memward(&["flush"]).fails(), remedy));
        sandbox.stop_daemon();
        assert_has(status_line(&sandbox), remedy);
        assert_has(sandbox.memward(&["doctor"]).exits(1).stdout, remedy);

        mended.store(true, Ordering::SeqCst);
        sandbox.flush();
        assert_has(titles(&sandbox), "At last");
        assert_lacks(status_line(&sandbox), remedy);
    }
}

#[test]
fn after_a_limit_or_an_overload_it_resumes_unaided() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|n| match n {
        0 => Reply::new(429, "application/json", "{}").header("Retry-After", "1"),
        1 => Reply::json(json!({"error": {"code": 502, "message": "upstream"}})),
        _ => chat(&finding("Resumed")),
    });
    one_turn(&sandbox);
    eventually("the batch is compressed", || titles(&sandbox).contains("Resumed"));
    assert_eq!(server.received().len(), 3);
}

#[test]
fn a_long_retry_after_is_obeyed_by_flush_and_across_a_restart() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|_| Reply::new(429, "application/json", "{}").header("Retry-After", "3600"));
    one_turn(&sandbox);
    sandbox.memward(&["flush"]).fails();
    sandbox.stop_daemon();
    assert_has(sandbox.memward(&["flush"]).fails(), "limiting requests");
    assert_eq!(server.received().len(), 1);
}

#[test]
fn a_batch_in_flight_at_a_kill_is_retried() {
    let sandbox = Sandbox::new();
    let server = sandbox.provider(|n| if n == 0 { Reply::Hang } else { chat(&finding("Second try")) });
    one_turn(&sandbox);
    eventually("the call is made", || server.received().len() == 1);
    let during = compression(&sandbox);
    assert!(during["oldest_pending_at"].is_string() && during["last_success_at"].is_null(), "{during}");
    sandbox.signal_daemon(Signal::SIGKILL);
    sandbox.flush();
    assert_has(titles(&sandbox), "Second try");
    let after = compression(&sandbox);
    assert!(after["oldest_pending_at"].is_null() && after["last_success_at"].is_string(), "{after}");
    // Nobody knows what the first call cost, so its reservation stands.
    assert_eq!(after["tokens_today"], during["tokens_today"].as_u64().unwrap() + 150);
}

#[test]
fn old_raw_events_expire_and_their_records_stay() {
    let sandbox = Sandbox::running();
    let action =
        json!({"kind": "tool", "name": "Read", "class": "read", "output": "raw zebra text", "files": {"old.py": null}});
    let end = json!({"kind": "turn_end", "message": "The old importer is slow because it reads every row twice."});
    let mut events = [sandbox.event("s", "1", action), sandbox.event("s", "2", end)];
    events[0]["at"] = "2020-01-01T00:00:00Z".into();
    events[1]["at"] = "2020-01-01T00:01:00Z".into();
    assert_eq!(sandbox.deliver(&events).status, 200);
    sandbox.flush();
    assert_has(titles(&sandbox), "reads every row twice");
    assert_lacks(sandbox.stored_text(), "raw zebra text");
}
