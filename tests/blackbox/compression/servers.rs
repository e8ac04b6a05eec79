//! Where real servers and systems depart from the common case.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{compression, one_turn, titles};
use crate::harness::provider::{KEY, chat, finding, success};
use crate::harness::{Reply, Sandbox, StandIn, assert_has, assert_lacks};

fn error(status: u16, message: &str) -> Reply {
    Reply::new(status, "application/json", json!({"error": {"message": message, "type": "invalid_request_error"}}))
}

#[test]
fn a_server_that_refuses_max_tokens_or_a_schema_is_asked_its_own_way_from_then_on() {
    let sandbox = Sandbox::new();
    let server = StandIn::new(|request| match request.json() {
        body if body["max_tokens"].is_u64() => error(400, "'max_tokens' is unsupported. Use 'max_completion_tokens'."),
        body if body["response_format"] != json!({"type": "json_object"}) => error(400, "No such response_format type"),
        _ => chat(&finding("Adapted")),
    });
    sandbox.use_provider("openai-compatible", &server.url());
    one_turn(&sandbox);
    one_turn(&sandbox);
    assert_has(sandbox.memward(&["flush"]).text(), "up to date");
    assert_has(titles(&sandbox), "Adapted");
    assert_eq!(server.received().len(), 4);
    assert!(server.received()[3].json()["max_completion_tokens"].is_u64());
}

#[test]
fn a_400_about_the_settings_keeps_the_batches_and_names_the_cause() {
    let sandbox = Sandbox::new();
    let mended = Arc::new(AtomicBool::new(false));
    let is_mended = Arc::clone(&mended);
    let _server = sandbox.provider(move |_| match is_mended.load(Ordering::SeqCst) {
        true => chat(&finding("At last")),
        false => error(400, &format!("Deployment small is retired for {KEY}\u{1b}[2J")),
    });
    one_turn(&sandbox);
    for _ in 0..5 {
        let said = sandbox.memward(&["flush"]).fails();
        assert_has(&said, "Deployment small is retired for [redacted]");
        assert_lacks(&said, "\u{1b}");
    }
    assert_has(sandbox.session("next").start().message, "Deployment small is retired");
    assert_lacks(sandbox.stored_text(), KEY);
    mended.store(true, Ordering::SeqCst);
    assert_has(sandbox.memward(&["flush"]).text(), "up to date");
    assert_has(titles(&sandbox), "At last");
}

#[test]
fn a_refusal_that_repeats_the_request_is_not_quoted() {
    let sandbox = Sandbox::new();
    let _server = sandbox.provider(|_| error(422, r"bad input: '[agent]\nFixed the cart total for gazelle bundles.'"));
    one_turn(&sandbox);
    let said = sandbox.memward(&["flush"]).fails();
    assert_has(&said, "status 422");
    assert_lacks(&said, "gazelle");
}

#[test]
fn flush_tells_once_of_a_batch_that_was_too_long() {
    let sandbox = Sandbox::new();
    let _server = sandbox.provider(|_| error(400, "This model's maximum context length is 512 tokens."));
    one_turn(&sandbox);
    let said = sandbox.memward(&["flush"]).text();
    assert_has(&said, "1 batch was given up");
    assert_has(&said, "too long");
    assert_lacks(&said, "up to date");
    assert_has(sandbox.memward(&["flush"]).text(), "up to date");
}

#[test]
fn a_batch_that_alone_is_refused_does_not_hold_up_the_others_for_ever() {
    let sandbox = Sandbox::new();
    let server = StandIn::new(|request| match request.body.contains("[agent]\\nFixed the cart") {
        true => error(400, "Blocked by rule 7"),
        false => chat(&finding("The other one")),
    });
    sandbox.use_provider("openai-compatible", &server.url());
    one_turn(&sandbox);
    sandbox.session("other").turn("Retry the mail", "src/mail.py", "The mailer retries twice.");
    let said = String::from_iter((0..5).map(|_| sandbox.memward(&["flush"]).outcome().stdout));
    assert_has(&said, "1 batch was given up");
    assert_has(titles(&sandbox), "The other one");
    assert_eq!(compression(&sandbox)["waiting"], 0);
}

#[test]
fn ollama_is_told_not_to_think() {
    let sandbox = Sandbox::new();
    let server = StandIn::new(|request| match request.json()["think"] == false {
        true => success("ollama", &finding("Answered")),
        false => Reply::json(json!({"message": {"content": "", "thinking": "Hm"}, "done_reason": "length"})),
    });
    sandbox.use_provider("ollama", &server.url());
    one_turn(&sandbox);
    sandbox.flush();
    assert_has(titles(&sandbox), "Answered");
}

#[test]
fn openrouters_404_for_its_data_policy_is_not_taken_for_an_unknown_model() {
    let sandbox = Sandbox::new();
    let server = StandIn::new(|_| error(404, "No endpoints found matching your data policy"));
    sandbox.use_provider("openrouter", &server.url());
    one_turn(&sandbox);
    let said = sandbox.memward(&["flush"]).fails();
    assert_has(&said, "no host for this model that fits the data policy");
    assert_eq!(compression(&sandbox)["waiting"], 1);
}

#[test]
fn root_certificates_are_read_through_links_out_of_etc() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    let server = StandIn::new(|_| chat(&finding("Over TLS")));
    let (url, authority) = server.behind_tls();
    let _ = fs::remove_dir_all("/etc/ssl/certs");
    fs::create_dir_all("/etc/ssl/certs").unwrap();
    symlink(sandbox.write("~/store/bundle.crt", authority), "/etc/ssl/certs/ca-certificates.crt").unwrap();
    sandbox.use_provider("openai-compatible", &url);
    one_turn(&sandbox);
    sandbox.flush();
    assert_has(titles(&sandbox), "Over TLS");
}

#[test]
fn a_linked_config_file_is_read_again_after_an_editor_replaces_it() {
    let sandbox = Sandbox::running();
    sandbox.stop_daemon();
    let target = sandbox.write("~/dotfiles/memward.toml", "compression.language = 'Dutch'");
    symlink(&target, sandbox.state("config.toml")).unwrap();
    sandbox.start_daemon();
    fs::rename(sandbox.write("~/dotfiles/draft", "compression.language = 'Welsh'"), &target).unwrap();
    assert_eq!(sandbox.admin("GET /v1/settings").send().json()["compression"]["language"], "Welsh");
}
