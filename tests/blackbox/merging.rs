//! Merging one person's memories: batches through the routes of sync, and a later backup.

use std::cell::Cell;
use std::fs;
use std::ops::Deref;

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column, eventually};

struct Machine {
    sandbox: Sandbox,
    position: Cell<i64>,
}

impl Deref for Machine {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Machine {
    fn new() -> Self {
        Self { sandbox: Sandbox::running(), position: Cell::new(0) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let answer = self.admin(&format!("POST {path}")).body(body).send();
        assert_eq!(answer.status, 200, "{}", answer.body);
        answer.json()
    }

    fn page(&self) -> Value {
        self.admin(&format!("GET /v1/sync/changes?after={}", self.position.get())).send().json()
    }

    /// The batches of what has changed here since the last call.
    fn news(&self) -> Vec<Value> {
        let mut batches = Vec::new();
        loop {
            let page = self.page();
            self.position.set(page["through"].as_i64().unwrap());
            if page["batch"] != json!({}) {
                batches.push(page["batch"].clone());
            }
            if page["more"] == false {
                return batches;
            }
        }
    }

    #[track_caller]
    fn merge(&self, batches: &[Value]) -> Vec<Value> {
        batches.iter().map(|batch| self.post("/v1/sync", json!({"batch": batch}))).collect()
    }

    /// The batches as they would stay in a folder.
    fn sifted(&self, batches: &[Value]) -> Value {
        let sift = |batch: &Value| match self.post("/v1/sync/sift", batch.clone())["batch"].take() {
            Value::Null => batch.clone(),
            sifted => sifted,
        };
        batches.iter().map(sift).collect()
    }

    /// Every record and passage, without what each machine has its own way: their order and their project's name.
    fn memory(&self) -> Vec<Value> {
        let mut records = self.records();
        for record in &mut records {
            record["project"] = Value::Null;
            if let Some(replaced) = record.get_mut("replaces") {
                replaced.as_array_mut().unwrap().sort_by_key(Value::to_string);
            }
        }
        records.sort_by_key(|record| record["uid"].to_string());
        records
    }

    fn note(&self, text: &str) -> u64 {
        self.memward(&["remember", text, "--json"]).json()["id"].as_u64().unwrap()
    }

    #[track_caller]
    fn find(&self, query: &str) -> u64 {
        let found =
            self.memward(&["search", query, "--all-projects", "--kind", "observation", "--json"]).list("results");
        found.first().unwrap_or_else(|| panic!("nothing matches {query:?}"))["id"].as_u64().unwrap()
    }

    fn forget(&self, id: u64, options: &[&str]) {
        self.memward(&["forget", &id.to_string(), "--yes"]).args(options).text();
    }

    /// Has a session start in `folder`, which holds the repository with this remote and first commit.
    fn claim(&self, folder: &str, remote: &str, first_commit: &str) {
        let mut event = self.event(folder, folder, json!({"kind": "prompt", "text": format!("Work in {folder}")}));
        event["folder"] = folder.into();
        event["repository"] = json!({"remote": remote, "first_commit": first_commit});
        assert_eq!(self.deliver(&[event]).status, 200);
    }

    fn projects(&self) -> Vec<Value> {
        self.admin("GET /v1/projects").send().json()["projects"].as_array().unwrap().clone()
    }

    /// It stops the daemon, which the next command starts again.
    fn assert_holds_no(&self, word: &str) {
        assert_lacks(json!(self.records()), word);
        assert_lacks(self.stored_text(), word);
    }
}

/// Exchanges batches until all machines fall silent, and checks that they are then the same. Returns what was sent.
#[track_caller]
fn settle(machines: &[&Machine]) -> Vec<Value> {
    let mut sent = Vec::new();
    for _ in 0..6 {
        let news = Vec::from_iter(machines.iter().map(|machine| machine.news()));
        if news.iter().all(Vec::is_empty) {
            for machine in &machines[1..] {
                assert_eq!(machine.memory(), machines[0].memory());
            }
            return sent;
        }
        for (sender, batches) in news.into_iter().enumerate() {
            for (_, machine) in machines.iter().enumerate().filter(|(receiver, _)| *receiver != sender) {
                machine.merge(&batches);
            }
            sent.extend(batches);
        }
    }
    panic!("the machines go on answering each other");
}

fn work(machine: &Machine) {
    let agent = machine.session("s");
    agent.turn("Why are the totals wrong?", "cart.py", "The totals were wrong because okapi rounding is per line.");
    agent.turn("Now add the tax column", "export.py", "Added the gazelle tax column to the export.");
}

#[test]
fn everything_travels_once_and_in_any_order() {
    let a = Machine::new();
    let b = Machine::new();
    work(&a);
    let note = a.note("Deploys go through the staging branch");
    let mut sent = settle(&[&a, &b]);
    assert!(b.passages().iter().any(|passage| passage.contains("okapi rounding")));

    let copy = b.find("staging");
    b.amend(copy, json!({"text": "Deploys go through the release branch"}));
    a.amend(note, json!({"pinned": true}));
    b.amend(b.find("gazelle"), json!({"hidden": true}));
    a.amend(a.find("okapi"), json!({"promoted": true}));
    sent.extend(settle(&[&a, &b]));
    let merged = a.show(note);
    assert_eq!(merged["pinned"], true);
    assert_has(&merged["narrative"], "release branch");
    assert!(a.search("gazelle").is_empty());

    a.amend(note, json!({"pinned": false}));
    a.memward(&["remember", "Deploys are automatic", "--replaces", &note.to_string()]).terminal("").text();
    sent.extend(settle(&[&a, &b]));
    assert_eq!(b.show(copy)["superseded_by"], b.find("automatic"));

    let late = Machine::new();
    sent.reverse();
    late.merge(&sent);
    assert_eq!(late.memory(), a.memory());
    for merged in late.merge(&sent) {
        assert_eq!([&merged["added"], &merged["changed"], &merged["forgotten"]], [0, 0, 0]);
    }
}

#[test]
fn a_further_turn_sends_only_itself_and_asks_for_no_sifting() {
    let a = Machine::new();
    let b = Machine::new();
    a.import((0..1_200).map(|n| json!({"title": format!("Filler {n}")})));
    work(&a);
    let first = a.news();
    assert!(first.len() > 2);
    b.merge(&first);
    assert_eq!(b.status()["observations"], a.status()["observations"]);
    assert_eq!(b.news(), [] as [Value; 0]);

    let erasures = a.page()["erasures"].clone();
    a.session("s").turn("Rename the column", "export.py", "Renamed the column to ibex.");
    let news = json!(a.news()).to_string();
    assert_has(&news, "ibex");
    assert_lacks(&news, "Filler");
    assert!(news.len() < 8_000, "{news}");
    assert_eq!(a.page()["erasures"], erasures);
}

#[test]
fn two_corrections_of_one_record_lose_neither_and_either_can_then_be_forgotten() {
    let a = Machine::new();
    let b = Machine::new();
    let mut sent = Vec::new();
    for (topic, keeps_the_original) in [("deploys", true), ("builds", false)] {
        let note = a.note(&format!("The {topic} go through the staging branch"));
        sent.extend(settle(&[&a, &b]));
        b.amend(b.find("staging"), json!({"text": format!("The {topic} go through the ibex branch")}));
        a.amend(note, json!({"text": format!("The {topic} go through the tapir branch")}));
        sent.extend(settle(&[&a, &b]));
        let both = [a.find(&format!("{topic} ibex")), a.find(&format!("{topic} tapir"))];
        assert_ne!(both[0], both[1]);

        let count = a.records().len();
        a.forget(both.into_iter().find(|id| (*id == note) != keeps_the_original).unwrap(), &[]);
        sent.extend(settle(&[&a, &b]));
        assert_eq!(b.records().len(), count - 1);
    }
    assert_lacks(a.sifted(&sent), "staging");
}

#[test]
fn forgetting_wins_over_what_other_machines_did_meanwhile() {
    let a = Machine::new();
    let b = Machine::new();
    let c = Machine::new();
    work(&a);
    a.note("The Zorblax deal closes in May");
    let mut sent = settle(&[&a, &b, &c]);

    c.forget(c.find("Zorblax"), &[]);
    c.forget(c.find("okapi"), &[]);
    a.amend(a.find("Zorblax"), json!({"text": "The Zorblax deal closes in June", "pinned": true}));
    b.amend(b.find("Zorblax"), json!({"text": "The Zorblax deal is off"}));
    a.session("s").turn("Rename the column", "export.py", "Renamed the column to ibex.");
    let meanwhile = settle(&[&a, &b]);
    c.merge(&meanwhile);
    assert_lacks(json!(c.records()), "Zorblax");
    assert_lacks(json!(c.records()), "okapi");
    sent.extend(meanwhile);
    sent.extend(settle(&[&a, &b, &c]));

    let summaries = c.records_of("summary");
    assert_eq!(summaries.len(), 1);
    assert_has(&summaries[0], "ibex");
    assert_has(&summaries[0], "gazelle");
    assert!(b.merge(&sent).iter().any(|merged| merged["is_stale"] == true));
    let folder = b.sifted(&sent);
    let late = Machine::new();
    late.merge(folder.as_array().unwrap());
    assert_eq!(late.memory(), a.memory());
    for word in ["Zorblax", "okapi"] {
        assert_lacks(&folder, word);
    }
    for machine in [&a, &b, &c] {
        machine.assert_holds_no("Zorblax");
        machine.assert_holds_no("okapi");
    }
}

#[test]
fn one_record_a_summary_and_a_whole_project_are_forgotten_everywhere() {
    let a = Machine::new();
    let b = Machine::new();
    work(&a);
    let mut sent = settle(&[&a, &b]);
    b.forget(b.find("okapi"), &["--only"]);
    sent.extend(settle(&[&a, &b]));
    assert_has(json!(a.records()), "Why are the totals wrong?");
    assert_lacks(json!(a.records()), "okapi");
    assert_lacks(b.sifted(&sent), "okapi");

    let summary = b.memward(&["search", "--all-projects", "--kind", "summary", "--json"]).list("results");
    b.forget(summary[0]["id"].as_u64().unwrap(), &[]);
    sent.extend(settle(&[&a, &b]));
    assert!(a.records_of("summary").is_empty());
    a.session("s").turn("Rename the column", "export.py", "Renamed the column to ibex.");
    sent.extend(settle(&[&a, &b]));
    let summaries = json!(b.records_of("summary"));
    assert_has(&summaries, "ibex");
    assert_lacks(&summaries, "gazelle");

    assert_eq!(a.admin("DELETE /v1/projects/shop").send().status, 200);
    sent.extend(settle(&[&a, &b]));
    a.merge(&sent);
    assert!(b.records().is_empty());
    assert!(a.projects().is_empty());
    assert_lacks(a.sifted(&sent), "shop");
}

#[test]
fn what_goes_for_its_age_stays_on_a_machine_that_keeps_it_longer() {
    let a = Machine::new();
    let b = Machine::new();
    a.import([json!({"title": "The okapi is old", "created_at": "2020-01-01"})]);
    let sent = settle(&[&a, &b]);
    b.memward(&["config", "set", "retention.record_days", "30"]).text();
    b.stop_daemon();
    eventually("the record expires", || b.records().is_empty());
    a.merge(&b.news());
    assert_eq!(column(&a.records(), "title"), ["The okapi is old"]);
    assert_has(b.sifted(&sent), "okapi");
}

#[test]
fn projects_meet_only_when_remote_and_first_commit_both_agree() {
    let a = Machine::new();
    let b = Machine::new();
    a.claim("/a/shop", "aa", "11");
    a.claim("/a/fork", "bb", "11");
    a.claim("/a/blog", "cc", "22");
    b.claim("/b/store", "aa", "11");
    b.claim("/b/blog", "cc", "33");
    settle(&[&a, &b]);
    let counts = |machine: &Machine| {
        let projects = machine.projects();
        Vec::from_iter(projects.iter().map(|project| format!("{} {}", project["name"], project["records"])))
    };
    assert_eq!(counts(&b), [r#""blog" 1"#, r#""blog-2" 1"#, r#""fork" 1"#, r#""store" 2"#]);

    b.memward(&["project", "merge", "blog-2", "blog", "--yes"]).text();
    settle(&[&a, &b]);
    assert_eq!(counts(&a), [r#""blog" 2"#, r#""fork" 1"#, r#""shop" 2"#]);
}

#[test]
fn of_two_machines_rules_on_one_subject_the_later_stands() {
    let a = Machine::new();
    let b = Machine::new();
    a.note("The okapi note makes the project");
    settle(&[&a, &b]);
    b.memward(&["project", "link", "shop", "--yes"]).text();
    a.session("a").prompt("From now on, always use npm for installs.");
    b.session("b").prompt("From now on, always use pnpm for installs, not npm.");
    let later = b.rules();
    assert_has(json!(a.rules()), "use npm");
    settle(&[&a, &b]);
    assert_eq!(a.rules(), later);
    assert_eq!(b.rules(), later);
}

#[test]
fn two_records_that_were_made_to_replace_each_other_end_the_same() {
    let a = Machine::new();
    let b = Machine::new();
    a.import([json!({"uid": "x", "title": "The okapi way"}), json!({"uid": "y", "title": "The zebra way"})]);
    settle(&[&a, &b]);
    for (machine, uid, successor) in [(&a, "x", "y"), (&b, "y", "x")] {
        let mut line = machine.records().into_iter().find(|record| record["uid"] == uid).unwrap();
        line["replaced_by"] = successor.into();
        machine.post("/v1/import", json!({"own": true, "records": [line]}));
        assert_has(json!(machine.records()), "replaced_by");
    }
    settle(&[&a, &b]);
    assert_eq!(a.records().len(), 2);
}

#[test]
fn personal_notes_meet_in_one_project() {
    let a = Machine::new();
    let b = Machine::new();
    a.memward(&["remember", "--everywhere", "Answer in short sentences"]).terminal("").text();
    b.memward(&["remember", "--everywhere", "Indent with tabs"]).terminal("").text();
    settle(&[&a, &b]);
    assert_eq!(a.rules().len(), 2);
    assert_eq!(b.rules().len(), 2);
}

#[test]
fn a_batch_is_redacted_and_a_malformed_one_stores_nothing() {
    let a = Machine::new();
    let b = Machine::new();
    work(&a);
    let mut batch = a.news().remove(0);
    let secret = format!("ghp_{}", "aB3dE6gH9".repeat(4));

    for pointer in ["/turns/0/uid", "/turns/0/digest/json", "/records/0/project", "/records/0/revision/text/hash"] {
        let mut altered = batch.clone();
        *altered.pointer_mut(pointer).unwrap() = secret.clone().into();
        let answer = b.admin("POST /v1/sync").body(json!({"batch": altered, "state": "read"})).send();
        assert_eq!(answer.status, 400, "{pointer}");
    }
    assert!(b.records().is_empty());
    assert_eq!(b.admin("GET /v1/sync").send().json()["state"], Value::Null);

    batch["projects"][0]["name"] = secret.clone().into();
    batch["turns"][0]["branch"] = secret.clone().into();
    batch["records"][0]["revision"]["replaced_by"] = json!({"count": 1, "uid": secret});
    let batch = batch.to_string().replace("okapi", &secret);
    b.merge(&[serde_json::from_str(&batch).unwrap()]);
    assert_has(json!(b.records()), "rounding is per line");
    b.assert_holds_no(&secret);
}

#[test]
fn the_state_is_kept_until_sync_ends() {
    let machine = Machine::new();
    machine.post("/v1/sync", json!({"state": "the okapi key"}));
    assert_eq!(machine.admin("GET /v1/sync").send().json()["state"], "the okapi key");
    machine.post("/v1/sync", json!({"end": true}));
    assert_eq!(machine.admin("GET /v1/sync").send().json()["state"], Value::Null);
    machine.assert_holds_no("okapi");
}

#[test]
fn a_later_backup_merges_and_an_earlier_one_undoes_nothing() {
    let a = Machine::new();
    let b = Machine::new();
    work(&a);
    let deploys = a.note("Deploys go through the staging branch");
    let builds = a.note("Builds take an hour");
    let back_up = |name: &str| {
        fs::rename(a.back_up(), a.path(name)).unwrap();
        a.path(name)
    };
    let monday = back_up("~/monday.age");
    b.restore(&monday);

    a.forget(a.find("okapi"), &[]);
    a.amend(deploys, json!({"text": "Deploys go through the release branch", "pinned": true}));
    a.amend(a.find("gazelle"), json!({"hidden": true}));
    a.amend(builds, json!({"text": "Builds take a minute"}));
    b.amend(b.find("Builds"), json!({"text": "Builds take a day"}));
    let friday = back_up("~/friday.age");
    b.restore(&friday);
    b.assert_holds_no("okapi");

    let merged = b.memory();
    assert_lacks(json!(merged), "staging");
    assert_has(json!(merged), "Builds take a minute");
    assert_has(json!(merged), "Builds take a day");
    assert_eq!(b.show(b.find("release branch"))["pinned"], true);
    assert_eq!(b.records_of("summary").len(), 1);
    assert!(b.memward(&["search", "gazelle", "--all-projects", "--json"]).list("results").is_empty());
    b.restore(&monday);
    assert_eq!(b.memory(), merged);

    // A machine that began from a backup can go on by sync.
    settle(&[&a, &b]);
    assert_eq!(a.memory().len(), merged.len());
    b.assert_holds_no("okapi");
}
