//! `memward view`: its server from outside, and its page in a real browser.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use serde_json::json;

use crate::harness::provider::{chat, finding};
use crate::harness::{Request, Run, Sandbox, assert_has, assert_lacks, eventually, files_under, npm};

fn installed(names: &[&str]) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let applications = ["Chromium", "Google Chrome", "Firefox"]
        .map(|name| PathBuf::from(format!("/Applications/{name}.app/Contents/MacOS")));
    let folders = std::env::split_paths(&path).chain(applications);
    let mut found = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    found.find(|path| path.exists()).unwrap_or_else(|| panic!("install {}, or pass `-- --skip real_`", names[0]))
}

fn script(sandbox: &Sandbox, name: &str) -> Run {
    sandbox.run(installed(&["node"])).arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/viewer").join(name))
}

/// Runs the scenario of this name in `tests/viewer`.
fn browse(sandbox: &Sandbox, scenario: &str) {
    let browser = installed(&["chromium", "chromium-browser", "google-chrome", "Chromium", "Google Chrome"]);
    script(sandbox, "drive.js").arg(scenario).arg(npm::programs()).arg(browser).text();
}

/// An agent's closing message of a real one's length, with headings, a table, lists and code.
const CLOSING_MESSAGE: &str = include_str!("../viewer/closing-message.txt");
const REQUEST: &str =
    "Customers get two receipts for one order. Fix it. From now on always use pnpm in this repository.";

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
    let widen =
        viewer.request("PATCH /api/settings").bearer(&token).body(json!({"key": "listen.port", "typed": "4000"}));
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
    let _server = sandbox.provider(|_| chat(&finding("Unused")));
    browse(&sandbox, "settings_are_changed_and_a_key_is_set");
    assert_lacks(sandbox.memward(&["config", "get", "capture.skip_tools"]).text(), "Bash");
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

#[test]
fn real_browser_long_records_rules_and_sessions_are_read() {
    let sandbox = Sandbox::new();
    let agent = sandbox.session("receipts");
    agent.prompt(REQUEST);
    agent.edit("mail/worker.py", "send()", "claim() and send()");
    agent.shell("pytest tests/mail", "12 passed");
    agent.stop(CLOSING_MESSAGE);
    agent.turn("Add the claim to the changelog", "CHANGES.md", "The changelog now tells of the claim.");
    sandbox.flush();
    let proposal = json!({"rule": "Use table tests for parsers", "quote": "I much prefer table tests here"});
    let _server = sandbox.provider(move |_| chat(&json!({"observations": [], "preferences": [proposal]}).to_string()));
    sandbox.session("tests").turn("hm, I much prefer table tests here, can you redo it?", "a_test.py", "Rewrote them.");
    sandbox.flush();
    browse(&sandbox, "long_records_rules_and_sessions_are_read");
    assert_has(sandbox.session("next").start().context, "Always use bun");
}

#[test]
fn real_browser_a_slip_of_the_hand_erases_nothing() {
    let sandbox = Sandbox::new();
    let aged = |title: &str, days: i64| json!({"title": title, "created_at": jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)});
    sandbox.import([aged("An ancient note", 4_000), aged("A note of last month", 30)]);
    let elsewhere = sandbox.memward(&["import", "-"]).cwd(sandbox.project("blog"));
    elsewhere.stdin(aged("A note on the blog", 30).to_string()).text();
    for provider in ["anthropic", "gemini"] {
        sandbox.memward(&["secret", "set", provider]).stdin("dummy-key-0123").text();
    }
    browse(&sandbox, "a_slip_of_the_hand_erases_nothing");
    let kept = json!(sandbox.records());
    assert_has(&kept, "A note of last month");
    assert_has(&kept, "A note on the blog");
    let keys = sandbox.memward(&["secret", "list"]).text();
    assert_has(&keys, "gemini");
    assert_lacks(&keys, "anthropic");
}

#[test]
fn real_browser_only_the_chosen_records_are_hidden_approved_or_forgotten() {
    let sandbox = Sandbox::new();
    let agent = sandbox.session("receipts");
    agent.prompt(REQUEST);
    for page in ["junk.example/forgotten", "junk.example/dismissed", "docs.example/useful"] {
        agent.tool("WebFetch", json!({"url": format!("https://{page}")}), json!({"result": "A page on sending mail."}));
    }
    agent.edit("mail/worker.py", "send()", "claim() and send()");
    agent.stop(CLOSING_MESSAGE);
    let chores = sandbox.session("chores");
    for n in 0..30 {
        let closing_message = format!("Renamed the helper of module{n}, since its old name hid what it does.");
        chores.turn(&format!("Chore {n}: rename a helper"), &format!("module{n}.py"), &closing_message);
    }
    sandbox.flush();
    browse(&sandbox, "only_the_chosen_records_are_hidden_approved_or_forgotten");
    let rules = sandbox.rules().join("\n");
    assert_has(&rules, "pnpm");
    assert_has(&rules, "Receipts were sent twice");
    assert_lacks(json!(sandbox.records()), "junk.example/forgotten");
}

#[test]
fn real_browser_corrections_are_kept_and_reach_the_next_session() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "Queue receipts in Redis", "--type", "decision"]).text();
    let replaced = sandbox.id_of("Redis").to_string();
    sandbox.memward(&["remember", "Receipts go through the database's own queue", "--replaces", &replaced]).text();
    sandbox.session("receipts").turn(REQUEST, "mail/worker.py", CLOSING_MESSAGE);
    sandbox.flush();
    let _server = sandbox.provider(|n| match n {
        0 => chat(&finding("Totals ignored the quantity")),
        _ => chat(r#"{"observations": []}"#),
    });
    sandbox.session("totals").turn("Fix the cart total", "src/cart.py", "Fixed the cart total for bundles.");
    sandbox.flush();
    browse(&sandbox, "corrections_are_kept_and_reach_the_next_session");
    let context = sandbox.session("next").start().context;
    for correction in ["The claim expires after an hour.", "five times", "Bundles count as one item."] {
        assert_has(&context, correction);
    }
    assert_lacks(&context, "three times");
    assert_lacks(&context, "Redis");
}

#[test]
fn real_browser_a_project_has_its_own_figures_and_history() {
    let sandbox = Sandbox::new();
    sandbox.import([
        json!({"title": "Deploys run on Friday", "type": "decision", "narrative": "The shop is quiet then."}),
        json!({"title": "Totals are kept in cents", "type": "decision", "narrative": "Floats lost a cent."}),
    ]);
    let blog = sandbox.project("blog");
    sandbox.memward(&["remember", "Posts are written in Markdown"]).cwd(&blog).text();
    let agent = sandbox.session("early");
    agent.start();
    agent.fire("SubagentStart", json!({"agent_id": "a1", "agent_type": "general-purpose"}));
    for (folder, name, count) in [(&sandbox.shop, "later", 24), (&blog, "elsewhere", 510)] {
        for n in 0..count {
            let session = format!("{name}-{n}");
            let given = json!({"folder": folder, "session": session, "moment": "prompt", "shown": [], "listed": [], "bytes": 400});
            assert_eq!(sandbox.admin("POST /v1/injections").body(given).send().status, 200);
        }
    }
    let mut mcp = sandbox.mcp();
    mcp.call("search", json!({"query": "cents"}));
    mcp.call("get_observations", json!({"ids": [sandbox.id_of("cents"), sandbox.id_of("Friday")]}));
    browse(&sandbox, "a_project_has_its_own_figures_and_history");
}

#[test]
fn real_browser_the_page_follows_the_clock_and_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"title": "An evening note", "created_at": "2026-03-04T22:30:00Z"})]);
    browse(&sandbox, "the_page_follows_the_clock_and_the_terminal");
}

#[test]
fn real_browser_a_long_feed_has_each_row_once_and_keeps_the_place() {
    let sandbox = Sandbox::new();
    sandbox.import((0..450).map(|n| json!({"title": format!("Note {n}."), "created_at": "2026-03-04"})));
    browse(&sandbox, "a_long_feed_has_each_row_once_and_keeps_the_place");
}

#[test]
fn real_browser_firefox_reads_corrects_and_forgets() {
    let sandbox = Sandbox::new();
    sandbox.session("receipts").turn(REQUEST, "mail/worker.py", CLOSING_MESSAGE);
    sandbox.import([json!({"title": "A mistaken note"})]);
    sandbox.flush();
    script(&sandbox, "firefox.js").arg(npm::pinned_in("viewer")).arg(installed(&["firefox-esr", "firefox"])).text();
    let kept = json!(sandbox.records());
    assert_has(&kept, "Checked in Firefox.");
    assert_lacks(&kept, "A mistaken note");
}
