//! `memward instructions`, and what `doctor` and the session start say of an ignored AGENTS.md.

use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Model, Sandbox, Step, assert_has, assert_lacks, column, files_under};

const SETTINGS: &str = "~/.claude/settings.json";

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(path, text)| drop(sandbox.write(path, text)));
    sandbox
}

fn shadowed() -> Sandbox {
    with_files(&[("AGENTS.md", "Use tabs."), ("CLAUDE.local.md", "Call me Sam.")])
}

fn report(sandbox: &Sandbox) -> Value {
    sandbox.memward(&["instructions", "--json"]).json()
}

/// The paths in `list`, from the project where they lie in it.
fn paths(sandbox: &Sandbox, list: &Value) -> Vec<String> {
    let shop = format!("{}/", sandbox.shop.display());
    column(list.as_array().unwrap(), "path").iter().map(|path| path.replace(&shop, "")).collect()
}

fn mode(name: &str) -> Value {
    json!({"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": name}}}})
}

fn transcripts(sandbox: &Sandbox) -> String {
    format!("~/.claude/projects/{}", sandbox.shop.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

fn fifo(path: PathBuf) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    nix::unistd::mkfifo(&path, nix::sys::stat::Mode::S_IRWXU).unwrap();
}

fn cases(managed: bool) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../fixtures/agents-md-cases.json")).unwrap();
    let is_managed =
        |case: &Value| case["settings_scope"] == "managed" || case["files"].to_string().contains("\"/etc/");
    all["cases"].as_array().unwrap().iter().filter(|case| is_managed(case) == managed).cloned().collect()
}

fn check(sandbox: &Sandbox, case: &Value) {
    let name = &case["name"];
    let place = |path: &str| sandbox.path(&path.replace("~/.claude/projects/-home-dev-shop", &transcripts(sandbox)));
    for (path, content) in case["files"].as_object().unwrap() {
        match content.as_str() {
            Some(text) => drop(sandbox.write(place(path).to_str().unwrap(), text)),
            None => symlink(content["symlink"].as_str().unwrap(), place(path)).unwrap(),
        }
    }
    let cwd = PathBuf::from(case["cwd"].as_str().unwrap().replace("/home/dev", sandbox.home.to_str().unwrap()));
    fs::create_dir_all(&cwd).unwrap();
    let mut command = sandbox.memward(&["instructions", "--json"]).cwd(cwd);
    match case["settings_scope"].as_str().unwrap() {
        "user" => drop(sandbox.write(SETTINGS, &case["settings"])),
        "project" => drop(sandbox.write(".claude/settings.json", &case["settings"])),
        "managed" => drop(sandbox.write("/etc/claude-code/managed-settings.json", &case["settings"])),
        "flag" => command = command.arg("--settings").arg(case["settings"].to_string()),
        other => panic!("{name} has the scope {other}"),
    }
    let approval = json!({"hasClaudeMdExternalIncludesApproved": case["external_imports_approved"]});
    sandbox.write("~/.claude.json", json!({"projects": {sandbox.shop.to_str().unwrap(): approval}}));

    let report = command.json();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let expected = |key| Vec::from_iter(list(&case[key]).iter().map(|path| place(path.as_str().unwrap())));
    let found = |files: &[Value]| Vec::from_iter(column(files, "path").into_iter().map(PathBuf::from));
    assert_eq!(found(&list(&report["loaded"])), expected("loaded_at_start"), "{name}");
    let mut later = list(&report["later"]);
    later.retain(|file| {
        let touched = list(&file["on"]).into_iter().find_map(|verb| case["action"][verb.as_str()?].as_str().map(place));
        touched.is_some_and(|touched| touched.starts_with(file["folder"].as_str().unwrap()))
    });
    assert_eq!(found(&later), expected("loaded_after_action"), "{name}");
    let listed = ["loaded", "later", "ignored"].map(|key| found(&list(&report[key]))).concat();
    for path in case["files"].as_object().unwrap().keys().filter(|path| path.ends_with("AGENTS.md")) {
        assert_eq!(listed.iter().filter(|file| **file == place(path)).count(), 1, "{name}: {path} in {report}");
    }
}

#[test]
fn every_observed_case_is_predicted() {
    cases(false).iter().for_each(|case| check(&Sandbox::new(), case));
}

#[test]
fn every_observed_case_with_an_organisations_files_is_predicted() {
    if Sandbox::on_own_machine().is_none() {
        return;
    }
    for case in cases(true) {
        // This is the thread's private /etc.
        let _ = fs::remove_dir_all("/etc/claude-code");
        check(&Sandbox::new(), &case);
    }
}

#[test]
fn an_ignored_file_comes_with_its_cause_and_a_fix_that_works() {
    let sandbox = shadowed();
    let before = files_under(&sandbox.home);
    let ignored = &report(&sandbox)["ignored"][0];
    assert_eq!(ignored["caused_by"], json!([sandbox.path("CLAUDE.local.md")]));
    assert_has(&ignored["reason"], "CLAUDE.local.md");
    assert_has(sandbox.memward(&["instructions"]).text(), "fix: add the line `@AGENTS.md` to CLAUDE.local.md");
    assert_eq!(files_under(&sandbox.home), before, "it needs no daemon and writes nothing");
    sandbox.write("CLAUDE.local.md", "@AGENTS.md");
    assert_eq!(report(&sandbox)["ignored"], json!([]));
}

#[test]
fn settings_are_traced_to_their_file_and_idle_ones_pointed_out() {
    let sandbox = shadowed();
    let file = sandbox.write("~/elsewhere/settings.json", format!("\u{feff}{}", mode("claude-md")));
    sandbox.write(".claude/settings.json", mode("claude-md-and-agents-md"));
    sandbox.write(".claude/settings.local.json", "{");
    let run = sandbox.memward(&["instructions", "--json"]);
    let report = run.env("CLAUDE_CONFIG_DIR", file.parent().unwrap()).json();
    assert_eq!(report["mode"]["name"], "claude-md");
    assert_eq!(report["ignored"][0]["setting"]["file"], json!(file));
    assert_has(&report["warnings"], "no effect in a project's settings");
    assert_has(&report["warnings"], "settings.local.json is left out");
    assert_has(sandbox.memward(&["instructions", "--settings", "gone.json"]).fails(), "no such file");
}

#[test]
fn a_client_that_is_too_old_is_named_as_the_cause() {
    let sandbox = with_files(&[("AGENTS.md", "Use tabs.")]);
    let install = |version: &str| {
        // Written by a child: a file open for writing here leaks into other threads' forks (ETXTBSY).
        let script = format!("#!/bin/sh\necho '{version} (Claude Code)'\n");
        sandbox.run("tee").arg(sandbox.bin.join("claude")).stdin(script).text();
        fs::set_permissions(sandbox.bin.join("claude"), Permissions::from_mode(0o755)).unwrap();
        report(&sandbox)
    };
    assert_eq!(install("2.1.281")["warnings"], json!([]));
    assert_has(&install("2.1.277")["warnings"], "Bedrock");
    let old = install("2.1.99");
    assert_eq!((&old["loaded"], &old["ignored"][0]["cause"]), (&json!([]), &json!("client-too-old")));
    assert_has(sandbox.memward(&["doctor"]).outcome().stdout, "claude update");
}

#[test]
fn odd_files_give_a_sane_answer() {
    let sandbox = with_files(&[
        ("AGENTS.md", "\u{feff}@a.md\r\n@pipe.md\r\n"),
        ("a.md", "@AGENTS.md @a.md"),
        ("CLAUDE.local.md", "\u{feff}\r\n"),
        ("x\n  forged\u{1b}[2J/AGENTS.md", "x"),
        (".gitignore", "build/"),
        ("build/AGENTS.md", "x"),
        (SETTINGS, r#"{"claudeMdExcludes": ["[", 7], "pluginConfigs": [], "enabledPlugins": 1}"#),
    ]);
    let pipes = [
        "CLAUDE.md",
        "pipe.md",
        "sub/.gitignore",
        ".claude/settings.json",
        &format!("{}/s.jsonl", transcripts(&sandbox)),
    ];
    pipes.iter().for_each(|path| fifo(sandbox.path(path)));
    File::create(sandbox.path(".claude/CLAUDE.md")).unwrap().set_len(8 << 30).unwrap();
    fs::create_dir(sandbox.path(".claude/rules")).unwrap();
    symlink(".", sandbox.path(".claude/rules/loop")).unwrap();
    let not_utf8 = sandbox.shop.join(Path::new(std::ffi::OsStr::from_bytes(b"y\xff")));
    // Some file systems refuse such a name.
    let odd_names = 1 + usize::from(
        fs::create_dir(&not_utf8).and_then(|()| fs::write(not_utf8.join("AGENTS.md"), b"\xff")).is_ok(),
    );

    let report = report(&sandbox);
    assert_eq!(paths(&sandbox, &report["loaded"]), ["AGENTS.md", "a.md"]);
    assert_eq!(paths(&sandbox, &report["ignored"]), ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "pipe.md"]);
    assert_eq!(paths(&sandbox, &report["later"]).len(), odd_names);
    assert_has(sandbox.memward(&["instructions"]).text(), r"x\n  forged\u{1b}[2J/AGENTS.md");
}

#[test]
fn the_witness_is_this_folders_last_session_that_reached_the_model() {
    let sandbox = with_files(&[("AGENTS.md", "Use tabs.")]);
    let line = |cwd: &Path, sidechain: bool, file: &str| {
        let attachment = json!({"type": "instructions", "files": [{"path": sandbox.path(file)}]});
        json!({"type": "attachment", "cwd": cwd, "isSidechain": sidechain, "attachment": attachment})
    };
    let write = |name: &str, text: String| sandbox.write(&format!("{}/{name}.jsonl", transcripts(&sandbox)), text);
    let (own, subagents) = (line(&sandbox.shop, false, "AGENTS.md"), line(&sandbox.shop, true, "other.md"));
    let wanted = write("a", format!("not json\n{}\n{own}\n{subagents}\n{{\"type\":", "x".repeat(33 << 20)));
    write("b", line(&sandbox.home, false, "other.md").to_string());
    write("c", json!({"type": "user", "cwd": sandbox.shop}).to_string());
    let session = &report(&sandbox)["last_session"];
    assert_eq!((&session["transcript"], &session["differences"]), (&json!(wanted), &json!([])));
}

#[test]
fn doctor_warns_of_a_shadowed_file() {
    let sandbox = shadowed();
    let checks = sandbox.memward(&["doctor", "--json"]).list("checks");
    let check = checks.iter().find(|check| check["name"] == "instructions").unwrap();
    assert_eq!(check["status"], "warn");
    assert_has(&check["message"], "ignores AGENTS.md, because CLAUDE.local.md takes its place: add the line");
}

#[test]
fn real_claude_code_loads_what_was_predicted() {
    let sandbox = with_files(&[
        ("~/.claude/CLAUDE.md", "@~/mine.md"),
        ("~/mine.md", "Be brief."),
        ("AGENTS.md", "Use tabs. @docs/style.md"),
        ("docs/style.md", "No globals."),
        (".claude/rules/z.md", "Z."),
        (".claude/rules/deep/a.md", "A."),
        (".claude/rules/m.md", "M."),
        (".claude/rules/text.md", "---\npaths:\n  - \"**/*.txt\"\n---\nWrap lines."),
        ("a/AGENTS.md", "Test first."),
        ("a/b/CLAUDE.md", "Go slowly."),
        ("a/b/f.txt", "text"),
    ]);
    let model = Model::following([Step::Call("Read", json!({"file_path": sandbox.path("a/b/f.txt")}))]);
    sandbox.install_claude().run(&model, &["-p", "Read it"]).text();
    let report = report(&sandbox);
    let session = &report["last_session"];
    assert_eq!(paths(&sandbox, &session["loaded"]), paths(&sandbox, &report["loaded"]));
    let [mut seen, mut predicted] = [&session["later"], &report["later"]].map(|list| paths(&sandbox, list));
    seen.sort();
    predicted.sort();
    assert_eq!((seen.len(), &seen), (3, &predicted));
    assert_eq!((&session["differences"], &report["client"]["version"]), (&json!([]), &session["version"]));
    assert_has(&model.requests()[0], "No globals.");
    assert_has(sandbox.memward(&["instructions"]).text(), "agrees");
}

#[test]
fn real_claude_code_started_with_other_settings_shows_as_a_difference() {
    let (sandbox, both) = (shadowed(), mode("claude-md-and-agents-md").to_string());
    sandbox.install_claude().run(&Model::following([]), &["-p", "Hello", "--settings", &both]).text();
    let difference = json!({"path": sandbox.path("AGENTS.md"), "loaded": true, "changed_since": false});
    assert_eq!(report(&sandbox)["last_session"]["differences"], json!([difference]));
    assert_has(sandbox.memward(&["instructions"]).text(), "AGENTS.md was loaded then, but would not be now");
    assert_lacks(sandbox.memward(&["instructions", "--settings", &both]).text(), "differs");
}

#[test]
fn real_claude_code_is_followed_through_a_resumed_session() {
    let sandbox = with_files(&[("AGENTS.md", "Use tabs."), (".claude/rules/r.md", "Test first.")]);
    let (claude, model) = (sandbox.install_claude(), Model::following([]));
    claude.run(&model, &["-p", "Hello"]).text();
    sandbox.write("CLAUDE.local.md", "Call me Sam.");
    assert_eq!(paths(&sandbox, &report(&sandbox)["last_session"]["differences"]), ["CLAUDE.local.md", "AGENTS.md"]);
    claude.run(&model, &["-p", "Again", "--continue"]).text();
    assert_eq!(paths(&sandbox, &report(&sandbox)["last_session"]["loaded"]), [".claude/rules/r.md", "CLAUDE.local.md"]);
}

#[test]
fn the_session_start_tells_the_user_once_for_each_cause() {
    let sandbox = shadowed();
    let first = sandbox.session("1").start();
    assert_has(&first.message, "ignores AGENTS.md, because CLAUDE.local.md");
    assert_lacks(&first.context, "AGENTS.md");
    assert_lacks(sandbox.session("2").start().message, "AGENTS.md");
    fs::remove_file(sandbox.path("CLAUDE.local.md")).unwrap();
    sandbox.write(".claude/settings.json", json!({"enabledPlugins": {"agents-md@builtin": false}}));
    assert_has(sandbox.session("3").start().message, "is false in .claude/settings.json");
    assert!(sandbox.read("~/.memward/run/told").chars().all(|c| c.is_ascii_hexdigit() || c == '\n'));
    sandbox.memward(&["uninstall", "--purge", "--yes"]).text();
    assert!(!sandbox.state("").exists());
}

#[test]
fn the_session_start_is_silent_where_nothing_is_lost_or_the_user_chose_it() {
    let ways: [fn(&Sandbox); 4] = [
        |s| drop(s.write("CLAUDE.md", "@AGENTS.md")),
        |s| symlink("AGENTS.md", s.path("CLAUDE.md")).unwrap(),
        |s| drop(s.write(SETTINGS, mode("claude-md"))),
        |s| drop(s.write(SETTINGS, json!({"enabledPlugins": {"agents-md@builtin": false}}))),
    ];
    for way in ways {
        let sandbox = shadowed();
        way(&sandbox);
        assert_lacks(sandbox.session("s").start().message, "AGENTS.md");
    }
}
