//! How the model gets to the daemon, and what keeps it out.

use std::fs;

use serde_json::json;

use crate::harness::embeddings::{REVISION, model_folder};
use crate::harness::{Reply, Run, Sandbox, StandIn, assert_has, assert_lacks, files_under};

const POLICY: &str = "/etc/memward/policy.toml";

/// Answers as Hugging Face does, with a redirect to where the file is. `change` is given the network's whole response.
fn hub(change: fn(&mut Vec<u8>)) -> StandIn {
    let folder = model_folder();
    StandIn::new(move |request| {
        let name = request.path.rsplit('/').next().unwrap();
        if request.path.contains(REVISION) {
            return Reply::new(302, "text/plain", "").header("Location", &format!("/store/{name}"));
        }
        let content = fs::read(folder.join(name)).unwrap();
        let mut response = b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n".to_vec();
        response.extend(content);
        if name.ends_with(".onnx") {
            change(&mut response);
        }
        Reply::Raw(response)
    })
}

fn on(sandbox: &Sandbox, hub: &StandIn) -> Run {
    sandbox.memward(&["embeddings", "on"]).env("HF_ENDPOINT", hub.url())
}

#[track_caller]
fn assert_nothing_was_kept(sandbox: &Sandbox) {
    assert_eq!(sandbox.status()["embeddings"]["state"], "off");
    for file in files_under(&sandbox.root).iter().filter(|file| !file.starts_with(&sandbox.bin)) {
        let is_the_database = file.to_string_lossy().contains("memward.db");
        assert!(is_the_database || file.metadata().map_or(0, |found| found.len()) < 100_000, "{file:?}");
    }
}

#[test]
fn real_model_is_downloaded_only_after_a_plain_yes() {
    let sandbox = Sandbox::new();
    let hub = hub(|_| {});
    let unasked = on(&sandbox, &hub).exits(1);
    for part in ["all-MiniLM-L6-v2", "24 MB", "English", &hub.url()] {
        assert_has(&unasked.stdout, part);
    }
    assert_has(unasked.stderr, "--yes");
    on(&sandbox, &hub).terminal("\n").fails();
    assert_has(sandbox.memward(&["setup", "--yes"]).env("HF_ENDPOINT", hub.url()).text(), "memward embeddings on");
    assert_has(sandbox.memward(&["setup"]).env("HF_ENDPOINT", hub.url()).terminal("offline\n\n").text(), "24 MB");
    assert_eq!(hub.received().len(), 0);

    assert_has(on(&sandbox, &hub).terminal("y\n").text(), "is on");
    assert_has(on(&sandbox, &hub).text(), "already on");
    assert_eq!(hub.received().len(), 4);
}

#[test]
fn real_model_comes_through_a_proxy_when_setup_offers_it() {
    let sandbox = Sandbox::new();
    let proxy = hub(|_| {});
    let mirror = StandIn::new(|_| Reply::new(404, "text/plain", ""));
    let with_password = mirror.url().replace("//", "//me:hunter2@");
    let setup = sandbox.memward(&["setup"]).env("HF_ENDPOINT", with_password).env("http_proxy", proxy.url());
    assert_lacks(setup.terminal("offline\ny\n").text(), "hunter2");
    assert_eq!(sandbox.status()["embeddings"]["state"], "on");
    assert!(proxy.received()[0].path.starts_with(&mirror.url()));
    assert_eq!(mirror.received().len(), 0);
}

#[test]
fn real_model_that_is_cut_off_changed_or_padded_is_refused_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let changes: [fn(&mut Vec<u8>); 3] =
        [|response| response.truncate(9_000_000), |response| response[9_000_000] ^= 1, |response| response.push(0)];
    for change in changes {
        assert_has(on(&sandbox, &hub(change)).arg("--yes").fails(), "SHA-256");
    }
    let absent = StandIn::new(|_| Reply::new(404, "text/plain", ""));
    assert_has(on(&sandbox, &absent).arg("--yes").fails(), "404");
    assert_nothing_was_kept(&sandbox);
}

#[test]
fn a_folder_without_the_pinned_files_is_refused_with_their_address() {
    let sandbox = Sandbox::new();
    let from_here = || sandbox.memward(&["embeddings", "on", "--from", "."]).fails();
    assert_has(from_here(), &format!("{REVISION}/tokenizer.json"));
    sandbox.write("tokenizer.json", "{}");
    assert_has(from_here(), "SHA-256");
    assert_nothing_was_kept(&sandbox);
}

#[test]
fn the_daemon_checks_the_model_itself() {
    const TOTAL_BYTES: usize = 23_684_031;
    const PART_BYTES: usize = 600_000;
    let sandbox = Sandbox::new();
    sandbox.status();
    let send_zeros = |offset: usize, bytes: usize| {
        sandbox.admin("PUT /v1/embeddings").body(json!({"offset": offset, "base64": "AAAA".repeat(bytes / 3)})).send()
    };
    assert_eq!(send_zeros(3, 3).status, 409);
    let offsets = (0..TOTAL_BYTES).step_by(PART_BYTES);
    let last = offsets.map(|offset| send_zeros(offset, PART_BYTES.min(TOTAL_BYTES - offset))).collect::<Vec<_>>().pop();
    assert_has(last.unwrap().json(), "not the file that this daemon runs");
    assert_nothing_was_kept(&sandbox);
}

#[test]
fn real_model_is_taken_from_the_folder_that_a_policy_names_and_stopped_by_one_that_forbids_it() {
    let hub = hub(|_| {});
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    fs::write(POLICY, format!("rules.embeddings_folder = '{}'", model_folder().display())).unwrap();
    sandbox.import([json!({"title": super::DISPUTE})]);
    on(&sandbox, &hub).text();
    sandbox.flush();
    assert_eq!(sandbox.search(super::PARAPHRASE).len(), 1);

    fs::write(POLICY, "rules.no_embeddings = true").unwrap();
    assert_eq!(sandbox.search(super::PARAPHRASE).len(), 0);
    assert_has(on(&sandbox, &hub).arg("--yes").fails(), "administrator's policy");
    assert_eq!(sandbox.admin("PUT /v1/embeddings").body(json!({"offset": 0, "base64": ""})).send().status, 403);
    assert_eq!(hub.received().len(), 0);
}
