//! Who may ask the daemon for what.

use serde_json::json;

use crate::harness::{Response, Sandbox, assert_has, assert_lacks};

const ROUTES: [&str; 7] = [
    "GET /v1/status",
    "GET /v1/search?query=okapi&project=shop",
    "GET /v1/records/1",
    "DELETE /v1/records/1",
    "GET /v1/settings",
    "PATCH /v1/settings",
    "POST /v1/events",
];

#[track_caller]
fn assert_problem(response: &Response, status: u16) {
    assert_eq!(response.status, status, "{response:?}");
    assert_has(&response.head, "content-type: application/problem+json");
    let problem = response.json();
    assert_eq!(problem["status"], status);
    assert!(problem["title"].is_string(), "{problem}");
    assert_lacks(&response.body, "okapi");
}

fn with_a_record() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "The okapi feed is daily"]).text();
    let path = format!("/v1/records/{}", sandbox.id_of("okapi"));
    (sandbox, path)
}

#[test]
fn the_health_check_needs_no_token_and_says_nothing_more() {
    let sandbox = Sandbox::running();
    let response = sandbox.request("GET /api/health").send();
    assert_eq!((response.status, response.json()), (200, json!({"status": "ok"})));
    assert_lacks(response.head, env!("CARGO_PKG_VERSION"));
}

#[test]
fn every_other_route_needs_the_right_token() {
    let (sandbox, _) = with_a_record();
    let token = sandbox.token("admin");
    let wrong = ["", "okapi", &token[..token.len() - 1], &format!("{token}0")];
    for route in ROUTES {
        assert_problem(&sandbox.request(route).send(), 401);
        assert_problem(&sandbox.request(route).header("Authorization", &format!("Basic {token}")).send(), 401);
        for token in wrong {
            assert_problem(&sandbox.request(route).bearer(token).send(), 401);
        }
    }
    assert_problem(&sandbox.request(&format!("GET /v1/status?token={token}")).send(), 401);
    assert_eq!(sandbox.admin("GET /v1/status").send().json()["observations"], 1);
}

#[test]
fn the_agents_token_reads_but_neither_deletes_nor_configures() {
    let (sandbox, record) = with_a_record();
    let agent = |line: &str| sandbox.request(line).bearer(&sandbox.token("agent"));
    assert_problem(&agent(&format!("DELETE {record}")).send(), 403);
    assert_problem(&agent("PATCH /v1/settings").body(json!({"context": {"observations": 9}})).send(), 403);

    assert_has(agent(&format!("GET {record}")).send().body, "okapi");
    assert_has(&agent("GET /v1/search?query=feed&project=shop").send().json()["results"][0]["title"], "okapi");
}

#[test]
fn the_admin_token_deletes() {
    let (sandbox, record) = with_a_record();
    let response = sandbox.admin(&format!("DELETE {record}")).send();
    assert!((200..300).contains(&response.status), "{response:?}");
    assert_problem(&sandbox.admin(&format!("GET {record}")).send(), 404);
    assert!(sandbox.search("okapi").is_empty());
}

#[test]
fn any_origin_is_refused_even_with_the_token() {
    let (sandbox, _) = with_a_record();
    for origin in ["https://okapi.example", "http://localhost", "null"] {
        for route in ROUTES.into_iter().chain(["GET /api/health", "OPTIONS /v1/status"]) {
            let response = sandbox.admin(route).header("Origin", origin).send();
            assert_problem(&response, 403);
            assert_lacks(response.head, "access-control-allow");
        }
    }
}

#[test]
fn a_foreign_host_is_refused_even_with_the_token() {
    let sandbox = Sandbox::running();
    for host in ["okapi.example", "localhost.okapi.example", "127.0.0.1.okapi.example", "localhost:80@okapi.example"] {
        assert_problem(&sandbox.admin("GET /v1/status").header("Host", host).send(), 403);
    }
    for host in ["localhost", "127.0.0.1"] {
        assert_eq!(sandbox.admin("GET /v1/status").header("Host", host).send().status, 200);
    }
}

#[test]
fn what_does_not_exist_is_404() {
    let sandbox = Sandbox::running();
    assert_problem(&sandbox.admin("GET /v1/okapi").send(), 404);
    assert_problem(&sandbox.admin("GET /v1/records/999").send(), 404);
}

#[test]
fn a_body_over_the_limit_is_refused() {
    let sandbox = Sandbox::running();
    let padding = "okapi ".repeat(200_000);
    assert_problem(&sandbox.admin("POST /v1/events").body(json!({"text": padding})).send(), 413);
    // The announcement is enough: the daemon does not wait for a gigabyte.
    assert_problem(&sandbox.admin("POST /v1/events").header("Content-Length", "1000000000").send(), 413);
    assert_problem(&sandbox.admin("POST /v1/events").chunked_body(&padding).send(), 413);
    assert_eq!(sandbox.captured(), 0);
}

#[test]
fn a_malformed_request_is_refused_without_being_quoted() {
    let sandbox = Sandbox::running();
    let requests = [
        sandbox.admin("POST /v1/events").body("okapi"),
        sandbox.admin("POST /v1/events").body(json!("okapi")),
        sandbox.admin("POST /v1/events").body(json!({"events": "okapi", "session": ["okapi"]})),
        sandbox.admin("PATCH /v1/settings").body(json!({"context": {"observations": "okapi"}})),
        sandbox.admin("GET /v1/search?query=a&limit=okapi"),
        sandbox.admin("GET /v1/records/okapi"),
    ];
    for request in requests {
        let response = request.send();
        assert!([400, 404, 422].contains(&response.status), "{response:?}");
        assert_problem(&response, response.status);
    }
}

#[test]
fn silent_connections_do_not_hold_up_others() {
    let sandbox = Sandbox::running();
    let connect = |_| std::os::unix::net::UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap();
    let _silent: Vec<_> = (0..20).map(connect).collect();
    assert_eq!(sandbox.admin("GET /v1/status").send().status, 200);
}
