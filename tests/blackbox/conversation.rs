//! What is said in a session is kept word for word, and records are drawn from it.

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

const REMARK: &str = "The heron client retries on its own, so our wrapper multiplies the attempts.";
const PASSPHRASE: &str = "dummy pass phrase\n";

fn session_with_a_remark() -> Sandbox {
    let sandbox = Sandbox::running();
    let session = sandbox.session("s");
    session.prompt("The gateway keeps banning us");
    session.says("Let me look at the client.");
    session.says(REMARK);
    session.edit("client.py", "RETRIES = 3", "RETRIES = 0");
    session.stop("The gateway now gets one attempt for each payment.");
    sandbox.flush();
    sandbox
}

fn expire_raw_events(sandbox: &Sandbox) {
    let database = sandbox.database();
    database.execute_batch("DELETE FROM events; UPDATE turns SET emptied = 1").unwrap();
}

#[test]
fn a_remark_between_calls_is_found_with_its_speaker_and_what_was_said_around_it() {
    let sandbox = session_with_a_remark();
    expire_raw_events(&sandbox);
    let found = &sandbox.search("heron")[0];
    assert_eq!(found["kind"], "observation");
    assert_eq!(found["passage"], true);
    let shown = sandbox.memward(&["show", &found["id"].to_string()]).text();
    for part in ["the agent said", REMARK, "the user said", "keeps banning us", "one attempt for each payment"] {
        assert_has(&shown, part);
    }
    assert_lacks(sandbox.passages().concat(), "Let me look");
    assert_lacks(json!(sandbox.search("")), "heron");
}

#[test]
fn a_closing_message_is_found_once_as_the_record_that_quotes_it() {
    let found = session_with_a_remark()
        .memward(&["search", "payment", "--kind", "observation,passage", "--json"])
        .list("results");
    assert_eq!(column(&found, "title"), ["The gateway now gets one attempt for each payment"]);
    assert_eq!(found[0]["passage"], Value::Null);
}

#[test]
fn a_command_keeps_its_true_outcome_and_a_later_notification_settles_it() {
    let sandbox = Sandbox::running();
    let command = |input: &str, more: Value| {
        let mut call = json!({"kind": "tool", "name": "Bash", "class": "shell", "input": input});
        call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        call
    };
    let send = |id: &str, action: Value| assert_eq!(sandbox.deliver(&[sandbox.event("s", id, action)]).status, 200);
    send("1", json!({"kind": "prompt", "text": "Build the images"}));
    send("2", command("make image", json!({"ending": "background", "task": "b1"})));
    send("3", command("make serve", json!({"ending": "interrupted"})));
    send("4", command("ls -l", json!({})));
    send("5", json!({"kind": "turn_end", "message": ""}));
    assert_eq!(
        sandbox.passages()[1..],
        ["`make image` was sent to the background, and its outcome is not known.", "`make serve` was interrupted."]
    );
    send("6", json!({"kind": "prompt", "text": "And?"}));
    send("7", json!({"kind": "task_end", "task": "b1", "outcome": "failed"}));
    assert_eq!(sandbox.passages()[1], "`make image` failed.");
}

#[test]
fn a_chore_makes_no_observation_and_a_title_states_what_was_found() {
    let sandbox = Sandbox::running();
    let session = sandbox.session("s");
    session.prompt("commit this and open a PR");
    session.shell("git commit -am wip && gh pr create", "");
    session.stop("Committed as `4f2a9c1` and opened the pull request. All tests pass.");
    assert_eq!(sandbox.records_of("observation"), Vec::<serde_json::Value>::new());
    let closing = "All tests pass. Here is a summary:\n\n## Cause\n\nThe upload cap was 1024**2 bytes because of a stale default.\n\n- Raised it\n- Done";
    session.turn("uploads fail", "upload.py", closing);
    let observations = sandbox.records_of("observation");
    assert_eq!(column(&observations, "title"), ["The upload cap was 1024**2 bytes because of a stale default"]);
    assert_has(observations[0]["narrative"].as_str().unwrap(), closing);
}

#[test]
fn forgetting_takes_the_conversation_from_every_page_and_late_words_of_that_turn_stay_out() {
    let sandbox = session_with_a_remark();
    let mut late = sandbox.event(
        "s",
        "late",
        json!({"kind": "said", "speaker": "agent", "text": "The heron key is in the vault."}),
    );
    late["at"] = sandbox.records_of("passage")[1]["created_at"].clone();
    assert_has(String::from_utf8_lossy(&sandbox.decrypted_pages()), "multiplies");
    expire_raw_events(&sandbox);
    sandbox.memward(&["forget", "--query", "heron", "--yes"]).text();
    sandbox.deliver(&[late]);
    assert_eq!(sandbox.passages(), [""; 0]);
    let pages = String::from_utf8_lossy(&sandbox.decrypted_pages()).into_owned();
    assert!(!pages.contains("heron") && !pages.contains("multipli"));
}

#[test]
fn the_conversation_lasts_as_long_as_the_records() {
    let sandbox = Sandbox::running();
    let old = |id: &str, second: u8, action: Value| {
        let mut event = sandbox.event("s", id, action);
        event["at"] = format!("2020-01-01T00:00:0{second}Z").into();
        event
    };
    let said = json!({"kind": "said", "speaker": "agent", "text": REMARK});
    sandbox.deliver(&[old("1", 1, json!({"kind": "prompt", "text": "Why the bans?"})), old("2", 2, said)]);
    assert_has(sandbox.passages().concat(), REMARK);
    sandbox.memward(&["config", "set", "retention.record_days", "30"]).text();
    assert_eq!(sandbox.passages(), [""; 0]);
    assert_lacks(sandbox.stored_text(), "heron");
}

#[test]
fn an_export_for_sharing_leaves_the_conversation_out_unless_asked() {
    let sandbox = session_with_a_remark();
    for arguments in [
        &["export"][..],
        &["export", "--all-projects", "--since", "2020-01-01"],
        &["export", "--all-projects", "--format", "markdown"],
    ] {
        assert_lacks(sandbox.memward(arguments).text(), "heron");
    }
    assert_has(sandbox.memward(&["export", "--kind", "passage"]).text(), REMARK);
}

#[test]
fn a_backup_restores_the_conversation_in_its_turns() {
    let old = session_with_a_remark();
    let backup = old.path("~/memory.age");
    old.memward(&["export", "--all-projects", "--protect", "--output"]).arg(&backup).stdin(PASSPHRASE).text();
    let new = Sandbox::running();
    new.memward(&["import", "--own"]).arg(&backup).stdin(PASSPHRASE).text();
    assert_eq!(new.records(), old.records());
    new.memward(&["forget", "--query", "payment", "--all-projects", "--yes"]).text();
    assert_eq!(new.passages(), [""; 0]);
}

#[test]
fn a_better_extractor_draws_the_records_again_and_moves_no_pin_or_correction() {
    let sandbox = Sandbox::running();
    let session = sandbox.session("s");
    for name in ["alpha", "bravo", "delta"] {
        session.turn("Tune the next queue", "queue.py", &format!("The {name} queue now drains in batches of ten."));
    }
    sandbox.flush();
    let [plain, pinned, corrected] = ["alpha", "bravo", "delta"].map(|name| sandbox.id_of(name).to_string());
    sandbox.memward(&["pin", &pinned]).terminal("").text();
    sandbox.memward(&["edit", &corrected, "--text", "The delta queue drains one by one."]).terminal("").text();
    expire_raw_events(&sandbox);
    let as_an_earlier_extractor = "UPDATE state SET value = 1 WHERE name = 'extractor';
        UPDATE bodies SET content = json_set(content, '$.concepts', json('[\"earlier\"]')) WHERE content ->> 'kind' = 'observation'";
    sandbox.database().execute_batch(as_an_earlier_extractor).unwrap();

    sandbox.flush();
    let shown = sandbox.memward(&["show", &plain, &pinned, &corrected, "--json"]).list("records");
    let are_untouched = Vec::from_iter(shown.iter().map(|record| record["concepts"] == json!(["earlier"])));
    assert_eq!(are_untouched, [false, true, true]);
    assert_eq!(shown[0]["files_modified"], json!(["queue.py"]));
    assert_eq!(shown[1]["pinned"], true);
    assert_eq!(sandbox.records_of("observation").len(), 3);
}

#[test]
fn an_agent_can_read_all_of_a_long_text_in_parts() {
    let sandbox = Sandbox::running();
    let lines = Vec::from_iter((0..400).map(|number| format!("Step {number:03} of the régime is checked.")));
    let id = sandbox.memward(&["remember", &lines.join("\n"), "--json"]).json()["id"].clone();
    let mut mcp = sandbox.mcp();
    let mut read = mcp.call("get_observations", json!({"ids": [id]}));
    let mut part = read.clone();
    while let Some((_, rest)) = part.split_once("with offset ") {
        let offset: usize = rest.split(' ').next().unwrap().parse().unwrap();
        part = mcp.call("get_observations", json!({"ids": [id], "offset": offset}));
        read += &part;
    }
    assert!((0..400).all(|number| read.contains(&format!("{number:03}"))));
}
