//! Choosing a provider in `setup`.

use crate::harness::provider::{KEY, chat, finding, refusal};
use crate::harness::{Reply, Sandbox, StandIn, assert_has, assert_lacks};

pub fn setting(sandbox: &Sandbox, name: &str) -> String {
    sandbox.memward(&["config", "get", &format!("compression.{name}")]).text().trim().into()
}

#[test]
fn setup_says_where_text_goes_and_what_it_costs_and_tests_the_choice_with_one_call() {
    let sandbox = Sandbox::new();
    let server =
        StandIn::new(|request| refusal("openai-compatible", request).unwrap_or_else(|| chat(&finding("Sample"))));
    let typed = format!("openai-compatible\n{}/v1\nsmall\n{KEY}\n\n", server.url());
    let said = sandbox.memward(&["setup"]).terminal(&typed).text();
    assert_has(&said, &format!("go, redacted, to {}/v1", server.url()));
    assert_has(&said, "A typical session takes about");
    assert_has(&said, "small answered");
    assert_lacks(sandbox.memward(&["setup"]).terminal("").text(), "A small model");
    assert_eq!(server.received().len(), 1);
    assert!(sandbox.records().is_empty());
}

#[test]
fn after_a_failed_test_call_nothing_stays_on_unless_the_person_says_so() {
    let sandbox = Sandbox::new();
    let server = StandIn::new(|_| Reply::new(401, "application/json", "{}"));
    let typed = |keep| format!("openai-compatible\n{}/v1\nsmall\n{KEY}\n{keep}\n\n", server.url());
    sandbox.memward(&["setup"]).terminal(&typed("")).fails();
    assert_eq!(setting(&sandbox, "provider"), "offline");
    assert_lacks(sandbox.read("~/.memward/config.toml"), "base_url");
    assert_lacks(sandbox.memward(&["secret", "list"]).text(), "openai-compatible");

    sandbox.memward(&["setup"]).terminal(&typed("y")).text();
    assert_eq!(setting(&sandbox, "provider"), "openai-compatible");

    assert_has(sandbox.memward(&["setup", "--yes", "--provider", "openai-compatible"]).fails(), "not switched on");
    assert_eq!(setting(&sandbox, "provider"), "offline");
    super::one_turn(&sandbox);
    sandbox.flush();
    assert_eq!(server.received().len(), 3);
}

#[test]
fn a_proxy_is_saved_with_its_exceptions_and_they_are_applied() {
    let sandbox = Sandbox::new();
    let proxy = StandIn::new(|_| Reply::new(502, "text/plain", ""));
    let server = StandIn::new(|_| chat(&finding("Sample")));
    // memward does not take this way of writing the address for loopback, which it never sends to a proxy.
    let (url, authority) = server.behind_tls();
    sandbox.use_provider("openai-compatible", &url.replace("localhost", "127.1"));
    let setup = sandbox.memward(&["setup", "--yes"]).env("SSL_CERT_FILE", sandbox.write("~/roots.pem", authority));
    setup.env("HTTPS_PROXY", proxy.url()).env("no_proxy", ".corp.example, 127.0.0.0/8").text();
    assert_eq!(setting(&sandbox, "no_proxy"), ".corp.example,127.0.0.0/8");
    sandbox.stop_daemon();
    super::one_turn(&sandbox);
    sandbox.flush();
    assert_eq!((proxy.received().len(), server.received().len()), (0, 1));

    sandbox.memward(&["config", "set", "compression.no_proxy", ".corp.example"]).text();
    sandbox.admin("POST /v1/compression/test").send();
    assert_eq!((proxy.received().len(), server.received().len()), (1, 1));
}
