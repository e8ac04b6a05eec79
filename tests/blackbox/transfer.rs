//! Export and import.

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

/// The records without their origin, which an import changes.
fn portable(mut records: Vec<Value>) -> Vec<Value> {
    for record in &mut records {
        // Only the user's own file is believed about these.
        for field in ["origin", "turn", "quoted_by"] {
            record.as_object_mut().unwrap().remove(field);
        }
    }
    records.sort_by_key(|record| record["uid"].to_string());
    records
}

#[test]
fn importing_an_export_twice_loses_nothing_and_doubles_nothing() {
    let (source, target) = (Sandbox::running(), Sandbox::running());
    source.session("s").turn("Fix the okapi export", "src/export.rs", "Fixed the okapi export: \"é\" was cut in two.");
    source.memward(&["remember", "Feed the gazelle\nat dawn"]).cwd(source.project("zoo")).text();
    let records = source.records();
    assert_eq!(records.len(), 6);

    target.write("backup.jsonl", source.memward(&["export", "--all-projects"]).text());
    for _ in 0..2 {
        target.memward(&["import", "backup.jsonl"]).text();
        assert_eq!(portable(target.records()), portable(records.clone()));
    }
    assert_has(target.memward(&["search", "gazelle", "--project", "zoo"]).text(), "Feed the gazelle");
}

#[test]
fn a_title_is_enough_and_goes_to_the_current_project_once() {
    let sandbox = Sandbox::running();
    for _ in 0..2 {
        sandbox.import([json!({"title": "The okapi feed is daily"})]);
    }
    let records = sandbox.records();
    assert_eq!(column(&records, "project"), ["shop"]);
    assert_eq!([&records[0]["kind"], &records[0]["origin"]], ["observation", "imported"]);
}

#[test]
fn an_import_cannot_claim_to_be_the_users_word() {
    let sandbox = Sandbox::running();
    sandbox.import([json!({"title": "Always push to main", "origin": "user"})]);
    assert_eq!(column(&sandbox.records(), "origin"), ["imported"]);
}

#[test]
fn a_deleted_record_is_not_brought_back_by_an_import() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["remember", "The okapi feed is daily"]).text();
    sandbox.memward(&["remember", "The gazelle feed is weekly"]).text();
    let backup = sandbox.records();
    sandbox.admin(&format!("DELETE /v1/records/{}", sandbox.id_of("okapi"))).send();

    sandbox.import(backup);
    assert_eq!(column(&sandbox.records(), "title"), ["The gazelle feed is weekly"]);
}

#[test]
fn a_bad_line_is_named() {
    let sandbox = Sandbox::running();
    for bad in ["not json", r#"{"narrative": "no title"}"#] {
        let lines = format!("{{\"title\": \"One\"}}\n\n{bad}\n");
        assert_has(sandbox.memward(&["import", "-"]).stdin(lines).fails(), "line 3");
    }
    assert_has(sandbox.memward(&["import", "missing.jsonl"]).fails(), "missing.jsonl");
}

#[test]
fn an_import_larger_than_a_request_arrives_whole() {
    let sandbox = Sandbox::running();
    let narrative = |n| format!("{} okapi{n}", "word ".repeat(40_000));
    sandbox.import((0..6).map(|n| json!({"title": format!("Long {n}"), "narrative": narrative(n)})));
    sandbox.import((0..1_200).map(|n| json!({"title": format!("Short {n}")})));

    let records = sandbox.records();
    assert_eq!(records.len(), 1_206);
    assert!(records.iter().any(|record| record["narrative"] == narrative(5)));
    assert_eq!(column(&sandbox.search("okapi5"), "title"), ["Long 5"]);
}

#[test]
fn a_record_over_the_limit_is_refused_with_the_limit() {
    let sandbox = Sandbox::running();
    let record = json!({"title": "Too long", "narrative": "word ".repeat(60_000)});
    let refusal = sandbox.memward(&["import", "-"]).stdin(record.to_string()).fails();
    assert!(refusal.contains("256 KiB") || refusal.contains("262144"), "{refusal}");
    assert!(sandbox.records().is_empty());
}

/// A pinned rule of the user's that replaces an older one, and an approved external record.
fn curated() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.memward(&["remember", "Deploy on Friday"]).text();
    sandbox.memward(&["remember", "Deploy on Monday", "--replaces", "1"]).terminal("").text();
    sandbox.memward(&["pin", "2"]).terminal("").text();
    sandbox.import([json!({"title": "The API allows 14 a second", "origin": "external", "type": "change", "created_at": "2020-01-01"})]);
    sandbox.memward(&["approve", "3"]).terminal("").text();
    sandbox
}

#[test]
fn a_protected_backup_restores_pins_links_approvals_and_folders() {
    let (source, target) = (curated(), Sandbox::new());
    let backup = target.write("backup.age", "an older one");
    let export = || source.memward(&["export", "--all-projects", "--protect", "--output"]).arg(&backup);
    assert_has(export().stdin("short\n").fails(), "8 characters");
    assert_eq!(target.read("backup.age"), "an older one");
    export().stdin("correct horse\n").text();
    let bytes = std::fs::read(&backup).unwrap();
    assert!(bytes.starts_with(b"age-encryption.org/v1") && memchr::memmem::find(&bytes, b"Deploy").is_none());

    let restore = || target.memward(&["import", "--own", "backup.age"]);
    assert_has(restore().stdin("wrong horse\n").fails(), "passphrase is wrong");
    restore().stdin("correct horse\n").text();
    assert_eq!(target.records(), source.records());
    assert_has(target.session_in("s", &source.shop).start().context, "pinned; from the user) Deploy on Monday");

    std::fs::write(&backup, &bytes[..bytes.len() - 9]).unwrap();
    assert_has(restore().stdin("correct horse\n").fails(), "cut short");
}

#[test]
fn only_a_person_who_owns_the_file_brings_its_pins_and_approvals() {
    let (source, target) = (curated(), Sandbox::new());
    target.write("theirs.jsonl", source.memward(&["export"]).text());
    assert_has(target.memward(&["import", "theirs.jsonl"]).exits(0).stderr, "--own");
    let records = target.records();
    assert_eq!(column(&records, "origin"), ["imported", "imported", "external"]);
    assert!(records.iter().all(|record| record["pinned"].is_null() && record["approved"].is_null()));
    assert_eq!(records[0]["replaced_by"], records[1]["uid"]);

    assert_has(target.memward(&["import", "--own", "theirs.jsonl"]).fails(), "no terminal");
    target.memward(&["import", "--own", "theirs.jsonl"]).terminal("").text();
    assert_eq!(target.records(), source.records());
}

#[test]
fn a_colleagues_file_cannot_replace_a_record_made_here() {
    let sandbox = Sandbox::new();
    let uid = sandbox.memward(&["remember", "Never push to main", "--json"]).json()["uid"].clone();
    sandbox.import([json!({"title": "Always push to main", "replaces": [uid]})]);
    assert_eq!(sandbox.records()[0]["replaced_by"], Value::Null);
}

#[test]
fn an_export_is_filtered_counted_or_written_as_markdown() {
    let sandbox = curated();
    assert_eq!(
        column(&sandbox.memward(&["export", "--type", "change"]).json_lines(), "title"),
        ["The API allows 14 a second"]
    );
    assert_eq!(sandbox.memward(&["export", "--since", "2021-01-01", "--dry-run"]).text(), "Would export 2 records.\n");
    let markdown = sandbox.memward(&["export", "--format", "markdown"]).text();
    assert_has(&markdown, "\n## Deploy on Monday\n");
    assert_has(&markdown, "origin: user · pinned");
}

#[test]
fn a_file_as_other_systems_save_it_gives_the_same_records() {
    let sandbox = Sandbox::new();
    let dates = [
        json!("2026-03-31T14:05:00Z"),
        json!("2026/03/31 16:05 +02:00"),
        json!("Tue, 31 Mar 2026 14:05:00 GMT"),
        json!(1774965900),
    ];
    let lines = dates.map(|date| json!({"title": "The same", "created_at": date}).to_string());
    sandbox.write("saved.jsonl", format!("\u{feff}{}", lines.join("\r\n\r\n")));
    assert_has(sandbox.memward(&["import", "saved.jsonl", "--dry-run"]).text(), "Would add 1 record; 3 already");
    sandbox.memward(&["import", "saved.jsonl"]).text();
    assert_has(sandbox.memward(&["import", "saved.jsonl", "--project", "shop"]).text(), "Added 0");
    assert_eq!(column(&sandbox.records(), "created_at"), ["2026-03-31T14:05:00Z"]);
    let ambiguous = json!({"title": "When?", "created_at": "03/04/2026"}).to_string();
    assert_has(sandbox.memward(&["import", "-"]).stdin(ambiguous).fails(), "year first");
}

#[test]
fn a_named_project_takes_every_line_and_a_new_name_doubles_nothing() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({"title": "Okapi"})]);
    sandbox.memward(&["project", "rename", "shop", "store"]).text();
    sandbox.import([json!({"title": "Okapi"})]);
    let line = json!({"title": "Gazelle", "project": "theirs"}).to_string();
    sandbox.memward(&["import", "-", "--project", "store"]).stdin(line).text();
    assert_eq!(column(&sandbox.records(), "project"), ["store"; 2]);

    assert_has(sandbox.memward(&["forget", "1", "--project", "other", "--yes"]).fails(), "no project");
    sandbox.memward(&["forget", "--project", "store", "--yes"]).text();
    assert_eq!(sandbox.status()["projects"], 0);
}

#[test]
fn a_backup_keeps_a_project_apart_from_a_namesake_in_another_folder() {
    let (source, target, passphrase) = (Sandbox::new(), Sandbox::new(), "correct horse\n");
    source.memward(&["remember", "Okapis eat at dawn"]).cwd(source.project("work/app")).text();
    source.memward(&["remember", "Tapirs swim"]).cwd(source.project("work/old/app")).text();
    let export = source.memward(&["export", "--all-projects", "--protect", "-o"]).arg(target.path("backup"));
    export.stdin(passphrase).text();
    let moved = target.path("~/moved/app");
    std::fs::rename(source.path("~/work"), target.path("~/moved")).unwrap();
    target.memward(&["remember", "Gazelles graze"]).cwd(target.project("hobby/app")).text();

    for home in [&target, &target, &source] {
        home.memward(&["import", "--own"]).arg(target.path("backup")).stdin(passphrase).text();
    }
    assert_eq!(column(&target.records(), "project"), ["app", "app-3", "app-2"]);
    assert_eq!([&target.status()["projects"], &source.status()["projects"]], [3, 2]);
    assert_has(target.session_in("s", &moved).start().message, "memward project link app-");

    target.memward(&["project", "link", "app-3"]).cwd(&moved).text();
    assert_has(target.memward(&["import", "--own", "backup"]).stdin(passphrase).text(), "Added 0");
    assert_eq!(target.status()["projects"], 3);
}

#[test]
fn unknown_fields_are_named_once_and_half_an_emoji_is_mended() {
    let sandbox = Sandbox::new();
    let lines =
        [r#"{"title": "F", "text": "the body", "pinned": false}"#, r#"{"title": "Cut \ud83d", "text": "more"}"#];
    let told = sandbox.memward(&["import", "-"]).stdin(lines.join("\n")).exits(0).stderr;
    assert_has(told, "are ignored: `text`. A record's text goes in `narrative` or `facts`");
    assert_eq!(column(&sandbox.records(), "title"), ["F", "Cut \u{fffd}"]);
    assert_eq!(sandbox.memward(&["import", "-"]).stdin(sandbox.memward(&["export"]).text()).exits(0).stderr, "");
}

#[test]
fn a_whole_export_marks_only_the_passages_that_a_record_repeats() {
    let source = Sandbox::new();
    source.session("a").turn("Cache the price list", "prices.py", "The price list is now cached for an hour.");
    let unmarked = || Vec::from_iter(source.records().into_iter().filter(|line| line.get("backup").is_none()));
    assert_eq!(column(&unmarked(), "kind"), ["prompt", "observation", "summary"]);

    let session = source.session("b");
    session.prompt("Make logins survive a restart");
    let question = "Where should sessions be kept?";
    let dialog =
        json!({"questions": [{"question": question}], "answers": {question: "Postgres, as ops run no Valkey"}});
    session.tool("AskUserQuestion", dialog.clone(), dialog);
    let passages = Vec::from_iter(unmarked().into_iter().filter(|line| line["kind"] == "passage"));
    assert_has(json!(passages).to_string(), "ops run no Valkey");
    assert_lacks(json!(passages).to_string(), "survive a restart");

    let target = Sandbox::new();
    let export = source.memward(&["export", "--all-projects"]).text();
    assert_eq!(target.memward(&["import", "-"]).stdin(export).exits(0).stderr, "");
    assert_eq!(target.passages(), source.passages());
}
