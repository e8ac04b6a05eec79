//! Tokens, their scopes and projects, and the limits on them.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks, eventually};

fn create(sandbox: &Sandbox, terms: &str) -> String {
    sandbox.memward(&["token", "create"]).args(terms.split(' ')).text().trim().into()
}

fn status(sandbox: &Sandbox, token: &str) -> u16 {
    sandbox.request("GET /v1/status").bearer(token).send().status
}

#[test]
fn every_route_needs_a_token_with_its_scope() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "A project exists"]).text();
    let tokens =
        ["capture", "read", "admin"].map(|scope| (scope, create(&sandbox, &format!("{scope}-only --scope {scope}"))));
    let held = create(&sandbox, "held --scope admin --project shop");
    for (method, path, needed, for_one_project) in memward_daemon::route_table() {
        let line = format!("{method} {}", path.replace(['{', '}'], ""));
        assert!([401, 429].contains(&sandbox.request(&line).body("{}").send().status), "{line}");
        let manages_access =
            method != "GET" && (path.starts_with("/v1/tokens") || ["/v1/key", "/v1/enrolment"].contains(&path));
        let is_the_owners = manages_access || path.starts_with("/v1/sync");
        let refused = |token| sandbox.request(&line).bearer(token).body("{}").send().status == 403;
        for (scope, token) in &tokens {
            assert_eq!(refused(token), is_the_owners || (*scope != needed && *scope != "admin"), "{line} with {scope}");
        }
        assert_eq!(refused(&held), !for_one_project, "{line}");
        // The table is the code's own word, so what may never be weak is stated here too.
        assert!(
            needed == "admin"
                || !(["DELETE", "PATCH", "PUT"].contains(&method) || path.contains("secret") || path.contains("lease")),
            "{line}"
        );
    }
}

#[test]
fn a_token_for_one_project_gets_nothing_of_another_on_any_route() {
    let sandbox = Sandbox::new();
    let other = sandbox.project("other");
    sandbox.memward(&["remember", "The shop sells okapi"]).text();
    let id = sandbox.memward(&["remember", "The other sells zebra", "--json"]).cwd(&other).json()["id"].clone();
    let token = create(&sandbox, "box --scope admin --project shop");
    let send = |line: &str, body| sandbox.request(line).bearer(&token).body(body).send();
    let event = json!({"id": "1", "folder": other, "session": "s", "agent": "a", "at": "2026-01-01T00:00:00Z", "action": {"kind": "prompt", "text": "planted"}});
    for (line, body, status) in [
        (format!("GET /v1/records/{id}"), json!(null), 404),
        (format!("GET /v1/timeline?anchor={id}"), json!(null), 404),
        ("GET /v1/search?query=zebra&project=other".into(), json!(null), 404),
        (format!("GET /v1/search?folder={}", other.display()), json!(null), 403),
        (format!("PATCH /v1/records/{id}"), json!({"title": "planted"}), 404),
        (format!("DELETE /v1/records/{id}"), json!(null), 404),
        ("DELETE /v1/projects/other".into(), json!(null), 404),
        ("POST /v1/recall".into(), json!({"project": "other", "moment": "start"}), 404),
        ("POST /v1/records".into(), json!({"text": "planted", "replaces": [id]}), 404),
        ("POST /v1/import".into(), json!({"records": [{"title": "planted", "project": "other"}]}), 404),
        ("POST /v1/events".into(), json!({"events": [event]}), 403),
    ] {
        assert_eq!(send(&line, body).status, status, "{line}");
    }
    for line in [
        "GET /v1/search?query=sells",
        "GET /v1/search",
        "GET /v1/export",
        "GET /v1/projects",
        "GET /v1/timeline?anchor=1",
    ] {
        let answer = send(line, json!(null)).body;
        assert!(answer.contains("shop") && !answer.contains("other"), "{line}: {answer}");
    }
    assert_eq!(
        send("POST /v1/forget", json!({"matching": {"query": "zebra"}, "confirmed": true})).json()["records"],
        0
    );
    assert_eq!(sandbox.records().len(), 2);
}

#[test]
fn a_token_is_stored_hashed_and_ends_when_revoked_rotated_or_expired() {
    let sandbox = Sandbox::new();
    let first = create(&sandbox, "ci --scope read");
    assert_lacks(
        sandbox.read("~/.memward/keys/token-hashes.json") + &sandbox.memward(&["token", "list"]).text(),
        &first[3..],
    );
    let second = sandbox.memward(&["token", "rotate", "ci"]).text();
    assert_eq!([status(&sandbox, &first), status(&sandbox, second.trim())], [401, 200]);
    sandbox.memward(&["token", "revoke", "ci"]).text();
    sandbox.stop_daemon();
    let brief = create(&sandbox, "brief --scope read --expires 2s");
    assert_eq!(status(&sandbox, second.trim()), 401);
    eventually("the token expires", || status(&sandbox, &brief) != 200);

    let old = sandbox.token("admin");
    sandbox.memward(&["token", "rotate", "admin"]).text();
    assert_eq!([status(&sandbox, &old), status(&sandbox, &sandbox.token("admin"))], [401, 200]);
}

#[test]
fn revocation_ends_a_request_that_is_in_progress() {
    let sandbox = Sandbox::new();
    let token = create(&sandbox, "ci --scope capture");
    let (mut stream, mut answer) = (UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap(), [0; 25]);
    write!(stream, "POST /v1/records HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n").unwrap();
    stream.read_exact(&mut answer).unwrap();
    assert_has(String::from_utf8_lossy(&answer), "100 Continue");
    sandbox.memward(&["token", "revoke", "ci"]).text();
    stream.read_exact(&mut answer).unwrap();
    assert_has(String::from_utf8_lossy(&answer), "401");
}

#[test]
fn a_strangers_flood_is_limited_locks_nobody_out_and_pushes_nothing_from_the_audit_log() {
    let sandbox = Sandbox::new();
    let token = create(&sandbox, "ci --scope read");
    let _idle = Vec::from_iter((0..520).map(|_| UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap()));
    let flood = Vec::from_iter((0..300).map(|_| status(&sandbox, "mw_wrong")));
    assert!(flood[0] == 401 && flood.contains(&429));
    assert_eq!(status(&sandbox, &token), 200);
    let log = sandbox.memward(&["audit"]).text();
    assert_has(&log, "created the token ci");
    assert!(log.contains("refusal") && log.lines().count() < 10, "{log}");
}

#[test]
fn a_token_over_its_rate_is_refused_and_others_are_not() {
    let sandbox = Sandbox::new();
    let token = create(&sandbox, "ci --scope read");
    let mut stream = UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap();
    let (mut writer, requests) = (
        stream.try_clone().unwrap(),
        format!("GET /v1/none HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n").repeat(8_000),
    );
    std::thread::spawn(move || {
        writer.write_all(requests.as_bytes()).and_then(|()| writer.shutdown(std::net::Shutdown::Write))
    });
    let mut answers = String::new();
    stream.read_to_string(&mut answers).unwrap();
    assert!(answers.contains("HTTP/1.1 429"));
    assert_eq!(status(&sandbox, &sandbox.token("agent")), 200);
}

#[test]
fn slow_headers_and_slow_bodies_are_timed_out() {
    let sandbox = Sandbox::running();
    let body = format!(
        "POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nContent-Length: 9\r\n\r\n{{",
        sandbox.token("agent")
    );
    let streams = ["GET /v1/status HTTP/1.1\r\nHo", &body].map(|start| {
        let mut stream = UnixStream::connect(sandbox.state("run/daemon.sock")).unwrap();
        stream
            .set_read_timeout(Some(crate::harness::PATIENCE))
            .and_then(|()| stream.write_all(start.as_bytes()))
            .map(|()| stream)
            .unwrap()
    });
    let [_, to_body] = streams.map(|stream| std::io::read_to_string(stream).unwrap());
    assert_has(to_body, "408");
}

#[test]
fn containers_of_two_projects_that_share_a_path_and_ids_do_not_touch_each_other() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        sandbox.memward(&["remember", "It exists", "--project", name]).text();
        let token = create(&sandbox, &format!("{name} --scope capture --project {name}"));
        let event = json!({"id": "1", "folder": "/workspace", "session": "s", "agent": "x", "at": "2026-01-01T00:00:00Z", "action": {"kind": "prompt", "text": format!("Fix okapi {name}")}});
        assert_eq!(
            sandbox.request("POST /v1/events").bearer(&token).body(json!({"events": [event]})).send().json()["stored"],
            1
        );
    }
    assert_eq!(sandbox.records_of("prompt").len(), 2);
}

#[test]
fn a_token_ends_with_its_project_whether_that_is_forgotten_or_lost_in_a_restore() {
    let sandbox = Sandbox::running();
    sandbox.stop_daemon();
    let backup = std::fs::read(sandbox.state("data/memward.db")).unwrap();
    let [lost, forgotten] = ["lost", "forgotten"].map(|name| {
        sandbox.memward(&["remember", "It exists", "--project", name]).text();
        create(&sandbox, &format!("{name} --scope read --project {name}"))
    });
    sandbox.admin("DELETE /v1/projects/forgotten").send();
    assert_eq!([status(&sandbox, &lost), status(&sandbox, &forgotten)], [200, 401]);
    sandbox.stop_daemon();
    std::fs::write(sandbox.state("data/memward.db"), backup).unwrap();
    sandbox.memward(&["remember", "This project gets the same id"]).text();
    assert_eq!(status(&sandbox, &lost), 401);
}
