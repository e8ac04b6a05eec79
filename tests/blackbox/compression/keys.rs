//! Where a provider's key can go, and where it cannot.

use serde_json::json;

use super::{one_turn, titles};
use crate::harness::provider::{KEY, chat, finding};
use crate::harness::{Reply, Sandbox, StandIn, assert_has, assert_lacks};

#[test]
fn no_route_command_or_error_returns_a_key() {
    let sandbox = Sandbox::new();
    let _server = sandbox
        .provider(|_| Reply::new(401, "application/json", json!({"error": {"message": format!("{KEY} is wrong")}})));
    one_turn(&sandbox);
    for command in [
        "flush",
        "secret list",
        "secret list --json",
        "config list",
        "status --json",
        "doctor",
        "export",
        &format!("secret set anthropic {KEY}"),
    ] {
        assert_lacks(format!("{:?}", sandbox.memward(&Vec::from_iter(command.split(' '))).outcome()), KEY);
    }
    for route in ["/v1/settings", "/v1/settings/sources", "/v1/secrets", "/v1/secrets/openai-compatible"] {
        assert_lacks(sandbox.admin(&format!("GET {route}")).send().body, KEY);
    }
    assert_has(sandbox.memward(&["secret", "list"]).text(), "openai-compatible");
    assert_lacks(sandbox.stored_text(), KEY);
}

#[test]
fn a_changed_url_does_not_receive_the_key() {
    let sandbox = Sandbox::new();
    let (_first, second) = (sandbox.provider(|_| chat(&finding("First"))), StandIn::new(|_| chat(&finding("Second"))));
    sandbox.memward(&["config", "set", "compression.base_url", &format!("{}/v1", second.url())]).text();
    one_turn(&sandbox);
    assert_has(sandbox.memward(&["flush"]).fails(), "goes nowhere else");
    sandbox.database().execute("UPDATE provider_keys SET origin = ?1", [second.url()]).unwrap();
    sandbox.memward(&["flush"]).fails();
    assert!(second.received().is_empty());
}

#[test]
fn a_redirect_is_not_followed() {
    let (sandbox, elsewhere) = (Sandbox::new(), StandIn::new(|_| chat(&finding("Followed"))));
    let target = elsewhere.url();
    let _server = sandbox.provider(move |_| Reply::new(307, "text/plain", "").header("Location", &target));
    one_turn(&sandbox);
    assert_has(sandbox.memward(&["flush"]).fails(), "redirect");
    assert!(elsewhere.received().is_empty());
}

#[test]
fn plain_http_is_refused_off_loopback() {
    let sandbox = Sandbox::new();
    for url in [
        "http://provider.invalid/v1",
        "http://localhost.invalid",
        "http://localhost@provider.invalid",
        "https://me:pw@provider.invalid",
    ] {
        assert_has(sandbox.memward(&["config", "set", "compression.base_url", url]).fails(), "https://");
    }
}

#[test]
fn tls_needs_a_trusted_authority() {
    let (sandbox, server) = (Sandbox::new(), StandIn::new(|_| chat(&finding("Over TLS"))));
    let (url, authority) = server.behind_tls();
    sandbox.use_provider("openai-compatible", &url);
    one_turn(&sandbox);
    assert_has(sandbox.memward(&["flush"]).fails(), "certificate");
    assert!(server.received().is_empty());

    let roots = sandbox.write("~/roots.pem", authority);
    // A Mac takes its roots from the keychain, and ignores the variable.
    if cfg!(target_os = "linux") {
        sandbox.stop_daemon();
        sandbox.memward(&["daemon", "start"]).env("SSL_CERT_FILE", &roots).text();
        sandbox.flush();
        assert_has(titles(&sandbox), "Over TLS");
    }

    sandbox.memward(&["config", "set", "compression.ca_file", roots.to_str().unwrap()]).text();
    one_turn(&sandbox);
    sandbox.flush();
    assert_eq!(server.received().len(), 2);
}

#[test]
fn a_proxy_is_used_and_sees_only_the_host() {
    let (sandbox, proxy) = (Sandbox::new(), StandIn::new(|_| Reply::new(502, "text/plain", "")));
    sandbox.use_provider("openai-compatible", "https://provider.invalid");
    sandbox.stop_daemon();
    sandbox.memward(&["daemon", "start"]).env("HTTPS_PROXY", proxy.url()).text();
    sandbox.admin("POST /v1/compression/test").send();
    let seen = &proxy.received()[0];
    assert_eq!((seen.method.as_str(), seen.path.as_str()), ("CONNECT", "provider.invalid:443"));
    assert_lacks(format!("{seen:?}"), KEY);
}
