//! `memward view`: its server from outside, and its page in a real browser.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use serde_json::json;

use crate::harness::{Request, Run, Sandbox, assert_has, assert_lacks, eventually, files_under, npm};

/// Runs the scenario of this name in `tests/viewer/scenarios.js`.
fn browse(sandbox: &Sandbox, scenario: &str) {
    let find = |names: &[&str]| {
        let path = std::env::var_os("PATH").unwrap();
        let found = std::env::split_paths(&path).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        found.into_iter().find(|path| path.exists()).expect("install Node.js and Chromium, or pass `-- --skip real_`")
    };
    let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/viewer/drive.js");
    let browser = find(&["chromium", "chromium-browser", "google-chrome"]);
    sandbox.run(find(&["node"])).arg(driver).arg(scenario).arg(npm::programs()).arg(browser).text();
}

struct Viewer {
    child: Child,
    port: u16,
    code: String,
}

impl Viewer {
    fn start(command: Run) -> Self {
        let mut child = command.into_command().stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut link = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut link).unwrap();
        let (port, code) = link.trim().strip_prefix("http://127.0.0.1:").unwrap().split_once("/#").unwrap();
        Self { child, port: port.parse().unwrap(), code: code.into() }
    }

    fn request(&self, line: &str) -> Request {
        Request::to_port(self.port, line)
    }

    fn sign_in(&self) -> String {
        self.request("POST /session").body(&self.code).send().json()["token"].as_str().unwrap().into()
    }

    fn interrupt(mut self) {
        kill(nix::unistd::Pid::from_raw(self.child.id() as i32), Signal::SIGINT).unwrap();
        assert!(self.child.wait().unwrap().success());
    }
}

#[test]
fn the_server_answers_only_its_own_page_with_its_own_token() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "Totals are kept in cents"]).text();
    let viewer = Viewer::start(sandbox.memward(&["view", "--no-open"]));
    let port = viewer.port;
    let stolen = viewer.request("POST /session").header("Origin", "http://127.0.0.1:1").body(&viewer.code).send();
    assert_eq!(stolen.status, 403);
    let token = viewer.sign_in();
    let feed = || viewer.request("GET /api/feed").bearer(&token);

    assert_has(feed().header("Origin", &format!("http://127.0.0.1:{port}")).send().body, "cents");
    for wrong in ["", &viewer.code, &sandbox.token("admin")] {
        assert_eq!(feed().bearer(wrong).send().status, 401);
    }
    for host in [format!("localhost:{port}"), format!("rebound.example:{port}"), "127.0.0.1".into()] {
        assert_eq!(feed().header("Host", &host).send().status, 403, "{host}");
    }
    for origin in ["null".into(), format!("http://localhost:{port}"), format!("http://127.0.0.1:{port}0")] {
        assert_eq!(feed().header("Origin", &origin).send().status, 403, "{origin}");
    }
    for (method, path, ..) in memward_daemon::route_table() {
        let line = format!("{method} {}", path.replace(['{', '}'], ""));
        assert_eq!(viewer.request(&line).bearer(&token).body("{}").send().status, 404, "{line}");
    }
    assert_eq!(sandbox.request("GET /v1/status").bearer(&token).send().status, 401);
    let widen = viewer.request("PATCH /api/settings").bearer(&token).body(json!({"listen": {"port": 4000}}));
    assert_eq!(widen.send().status, 403);

    let page = viewer.request("GET /settings").send();
    assert_has(&page.head, "default-src 'none'");
    assert_lacks(&page.head, "unsafe");
    assert_lacks(&page.head, "set-cookie");
    viewer.interrupt();
}

#[test]
fn the_browser_is_given_a_private_file_and_never_the_link() {
    let sandbox = Sandbox::new();
    for opener in ["xdg-open", "open"] {
        let script = "printf '#!/bin/sh\\necho \"$@\" > ~/draft && mv ~/draft ~/opened' > \"$0\" && chmod +x \"$0\"";
        sandbox.run("sh").args(["-c", script]).arg(sandbox.bin.join(opener)).text();
    }
    let viewer = Viewer::start(sandbox.memward(&["view"]));
    eventually("a browser is opened", || sandbox.path("~/opened").exists());
    let file = sandbox.state("run/view.html");
    assert_eq!(Path::new(sandbox.read("~/opened").trim()), file);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);

    let page = std::fs::read_to_string(&file).unwrap();
    let code = page.split(['#', '"']).find(|part| part.len() == 32).unwrap();
    assert!(viewer.request("POST /session").body(code).send().json()["token"].is_string());
    assert!(!file.exists());
    viewer.interrupt();
}

#[test]
fn the_demo_opens_on_sample_memory_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let before = files_under(&sandbox.root);
    let viewer = Viewer::start(sandbox.memward(&["demo", "--view", "--no-open"]));
    let feed = viewer.request("GET /api/feed?query=receipts").bearer(&viewer.sign_in()).send();
    assert_has(feed.body, "a queue of their own");
    viewer.interrupt();
    assert_eq!(files_under(&sandbox.root), before);
    assert!(sandbox.daemons().is_empty());
}

#[test]
fn real_browser_a_link_signs_in_once() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "Totals are kept in cents"]).text();
    browse(&sandbox, "a_link_signs_in_once");
}

#[test]
fn real_browser_a_hooks_record_arrives_live() {
    browse(&Sandbox::new(), "a_hooks_record_arrives_live");
}

#[test]
fn real_browser_search_and_filters_are_kept_in_the_address() {
    let sandbox = Sandbox::new();
    sandbox.import([
        json!({"title": "Webhooks are deduplicated", "type": "decision", "narrative": "The provider retries for three days."}),
        json!({"title": "Fixed the webhook signature", "type": "bugfix"}),
    ]);
    sandbox.import((0..300).map(|n| json!({"title": format!("Routine change {n}")})));
    browse(&sandbox, "search_and_filters_are_kept_in_the_address");
}

#[test]
fn real_browser_a_long_list_goes_on_past_rows_that_share_a_time() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"title": "The oldest note", "created_at": "2026-03-01"})]);
    sandbox.import((0..1_550).map(|n| json!({"title": format!("Note {n}"), "created_at": "2026-03-04"})));
    browse(&sandbox, "a_long_list_goes_on_past_rows_that_share_a_time");
}

#[test]
fn real_browser_records_are_approved_corrected_pinned_and_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.import([
        json!({"title": "The mail service allows 14 a second", "origin": "external"}),
        json!({"title": "Deploys run on Friday"}),
        json!({"title": "A mistaken note"}),
    ]);
    browse(&sandbox, "records_are_approved_corrected_pinned_and_forgotten");
    let [approved, corrected] = &sandbox.records()[..] else { panic!("one record is forgotten") };
    assert_eq!(approved["approved"], true);
    assert_eq!(
        json!([corrected["title"], corrected["origin"], corrected["pinned"]]),
        json!(["Deploys run on Monday", "imported", true])
    );
}

#[test]
fn real_browser_settings_are_changed_and_a_key_is_set() {
    let sandbox = Sandbox::new();
    browse(&sandbox, "settings_are_changed_and_a_key_is_set");
    assert_eq!(sandbox.memward(&["config", "get", "context.observations"]).text().trim(), "12");
    assert_has(sandbox.memward(&["secret", "list"]).text(), "anthropic");
}

#[test]
fn real_browser_markup_is_shown_as_text_in_every_view() {
    let (sandbox, markup) = (Sandbox::new(), "<img src=x onerror=alert(1)><b id=planted>bold</b>");
    sandbox.import([json!({
        "title": markup, "narrative": format!("See {markup}"), "concepts": [markup], "files_read": [markup],
        "agent": markup, "branch": markup, "session": markup,
    })]);
    sandbox.session("reader").start();
    browse(&sandbox, "markup_is_shown_as_text_in_every_view");
}

#[test]
fn real_browser_locked_stopped_and_disconnected_are_shown() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "Totals are kept in cents"]).text();
    sandbox.memward(&["key", "passphrase"]).stdin("correct horse battery\n").text();
    browse(&sandbox, "locked_stopped_and_disconnected_are_shown");
}
