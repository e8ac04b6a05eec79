//! A project is known by its repository, in each layout that git has. All of them are made by the real git.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{HookOutput, OTHER_USER, Sandbox, assert_has, assert_lacks, column};

const BILLING: &str = "https://example.com/acme/billing.git";

fn commit(sandbox: &Sandbox, folder: &Path, message: &str) {
    sandbox.git(folder, &["commit", "-q", "--allow-empty", "-m", message]);
}

/// Makes a repository under the home, with a first commit of its own.
fn repository(sandbox: &Sandbox, name: &str, remote: &str) -> PathBuf {
    let folder = sandbox.project(name);
    sandbox.git(&folder, &["remote", "add", "origin", remote]);
    commit(sandbox, &folder, remote);
    folder
}

fn clone(sandbox: &Sandbox, from: &str, to: &str, remote: &str) -> PathBuf {
    sandbox.git(&sandbox.home, &["clone", "-q", from, to]);
    let folder = sandbox.home.join(to);
    sandbox.git(&folder, &["remote", "set-url", "origin", remote]);
    folder
}

fn worktree(sandbox: &Sandbox, path: &str) -> PathBuf {
    let folder = sandbox.path(path);
    sandbox.git(&sandbox.shop, &["worktree", "add", "-q", folder.to_str().unwrap()]);
    folder
}

fn work_on(sandbox: &Sandbox, folder: &Path, animal: &str) {
    let closing = format!("Fixed the {animal} export.");
    sandbox.session_in(animal, folder).turn(&format!("Fix the {animal} export"), "export.rs", &closing);
}

fn start(sandbox: &Sandbox, folder: &Path) -> HookOutput {
    sandbox.flush();
    sandbox.session_in(&format!("next-{}", fastrand::u64(..)), folder).start()
}

/// Checks that the folder is not given the animal's memory until the command in the status line has been run.
#[track_caller]
fn assert_offered(sandbox: &Sandbox, folder: &Path, animal: &str) {
    let before = start(sandbox, folder);
    assert_lacks(&before.context, animal);
    let command = before.message.split('`').nth(1).unwrap_or_else(|| panic!("no offer in {before:?}"));
    sandbox.run("sh").args(["-c", command]).cwd(folder).text();
    let after = start(sandbox, folder);
    assert_has(&after.context, animal);
    assert_lacks(&after.message, "`");
}

/// The latest remote and first commit that the folder's project is known by.
fn identity(sandbox: &Sandbox, folder: &Path) -> Value {
    sandbox.session_in("look", folder).prompt("Look around");
    let projects = sandbox.memward(&["project", "list", "--json"]).list("projects");
    let project = projects.iter().find(|project| project["folders"] == json!([folder])).unwrap();
    project["repositories"].as_array().and_then(|known| known.last()).cloned().unwrap_or_default()
}

fn observation(sandbox: &Sandbox, session: &str) -> Value {
    sandbox.records_of("observation").into_iter().find(|record| record["session"] == session).unwrap()
}

#[test]
fn clones_are_known_alike_however_the_remote_is_spelled_and_no_credential_is_kept() {
    let sandbox = Sandbox::running();
    let first = repository(&sandbox, "billing", BILLING);
    let known = identity(&sandbox, &first);
    assert!(known["remote"].is_string() && known["first_commit"].is_string(), "{known}");

    commit(&sandbox, &first, "Later");
    sandbox.git(&first, &["config", "--global", "url.git@example.com:.insteadOf", "ex:"]);
    let spellings = ["git@example.com:Acme/billing", "https://dev:quokka@example.com/acme/billing/", "ex:acme/billing"];
    for (number, remote) in spellings.into_iter().enumerate() {
        let folder = clone(&sandbox, "billing", &format!("clone{number}"), remote);
        sandbox.git(&folder, &["checkout", "-q", "--orphan", "pages"]);
        commit(&sandbox, &folder, "A history of its own");
        sandbox.git(&folder, &["gc", "-q"]);
        assert_eq!(identity(&sandbox, &folder), known, "{remote}");
    }
    assert_lacks(sandbox.stored_text(), "quokka");
    assert_lacks(sandbox.stored_text(), "example.com");

    sandbox.git(&sandbox.home, &["clone", "-q", "--depth=1", &format!("file://{}", first.display()), "shallow"]);
    assert_eq!(identity(&sandbox, &sandbox.path("~/shallow"))["first_commit"], Value::Null);
}

#[test]
fn the_first_commit_is_learned_when_it_is_made_and_a_long_history_is_read_in_steps() {
    let sandbox = Sandbox::running();
    assert_eq!(identity(&sandbox, &sandbox.shop), Value::Null);
    commit(&sandbox, &sandbox.shop, "Start");
    let known = identity(&sandbox, &sandbox.shop)["first_commit"].clone();
    assert!(known.is_string());

    let one = "commit refs/heads/main\ncommitter dev <dev@example.com> 0 +0000\ndata 0\n";
    let history = format!("{one}from refs/heads/main^0\n{}", one.repeat(6_000));
    sandbox.run("git").args(["fast-import", "--quiet"]).stdin(history).text();
    let long = clone(&sandbox, "shop", "long", BILLING);
    assert_eq!(identity(&sandbox, &long)["first_commit"], Value::Null);
    let second_step = identity(&sandbox, &long)["first_commit"].clone();
    // On a busy machine a step may run out of time, and is then taken again.
    let later_step = identity(&sandbox, &long)["first_commit"].clone();
    assert!(second_step == known || later_step == known, "{later_step}");
}

#[test]
fn reading_a_repository_runs_nothing_from_it() {
    let sandbox = Sandbox::running();
    let witness = sandbox.path("~/ran");
    let program = sandbox.write("bin/git", format!("#!/bin/sh\necho ran >> {}\n", witness.display()));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    commit(&sandbox, &sandbox.shop, "Start");
    let program = program.to_str().unwrap();
    for (key, value) in [
        ("core.repositoryformatversion", "1"),
        ("extensions.partialClone", "origin"),
        ("remote.origin.url", sandbox.home.to_str().unwrap()),
        ("remote.origin.uploadpack", program),
        ("core.pager", program),
        ("core.fsmonitor", program),
    ] {
        sandbox.git(&sandbox.shop, &["config", key, value]);
    }
    // A partial clone fetches a commit that it lacks.
    sandbox.write(".git/refs/heads/main", "1".repeat(40));

    let path = format!("{}:{}:/usr/bin:/bin", sandbox.path("bin").display(), sandbox.bin.display());
    sandbox.session("s").env("PATH", &path).prompt("Look around");
    assert_eq!(sandbox.captured(), 1);
    assert!(!witness.exists());

    sandbox.run("git").args(["rev-list", "HEAD"]).outcome();
    assert!(witness.exists(), "git itself would have run it");
}

#[test]
fn repositories_that_take_turns_at_one_path_each_keep_their_memory() {
    let sandbox = Sandbox::running();
    let game = "https://example.com/other/game.git";
    repository(&sandbox, "billing", BILLING);
    repository(&sandbox, "game", game);
    let folder = sandbox.path("~/workspace");
    let mount = |name: &str, remote: &str| {
        let _ = fs::remove_dir_all(&folder);
        clone(&sandbox, name, "workspace", remote);
    };
    mount("billing", BILLING);
    work_on(&sandbox, &folder, "okapi");
    sandbox.flush();

    mount("game", game);
    assert_lacks(sandbox.memward(&["search", "export"]).cwd(&folder).text(), "okapi");
    let first_start = start(&sandbox, &folder);
    assert_lacks(&first_start.context, "okapi");
    assert_lacks(&first_start.message, "project link");
    sandbox.session_in("okapi", &folder).turn("Fix the ibex export", "export.rs", "Fixed the ibex export.");
    assert_has(start(&sandbox, &folder).context, "ibex");

    mount("billing", "git@example.com:acme/billing");
    let context = start(&sandbox, &folder).context;
    assert_has(&context, "okapi");
    assert_lacks(&context, "ibex");

    // A link must not take along the project that was last seen at the path.
    sandbox.import([json!({"title": "The tapir level", "project": "arcade"})]);
    fs::remove_dir_all(&folder).unwrap();
    repository(&sandbox, "workspace", "https://example.com/other/arcade.git");
    sandbox.memward(&["project", "link", "arcade"]).cwd(&folder).text();
    let context = start(&sandbox, &folder).context;
    assert_has(&context, "tapir");
    assert_lacks(&context, "okapi");
}

#[test]
fn a_project_goes_on_when_its_folder_becomes_a_repository_or_its_remote_changes() {
    let sandbox = Sandbox::running();
    let folder = sandbox.path("~/billing");
    fs::create_dir(&folder).unwrap();
    work_on(&sandbox, &folder, "okapi");
    repository(&sandbox, "billing", BILLING);
    assert_has(start(&sandbox, &folder).context, "okapi");
    sandbox.git(&folder, &["remote", "set-url", "origin", "https://example.org/new/name"]);
    assert_has(start(&sandbox, &folder).context, "okapi");
}

#[test]
fn a_history_that_is_started_over_is_offered_its_memory() {
    let sandbox = Sandbox::running();
    commit(&sandbox, &sandbox.shop, "Start");
    work_on(&sandbox, &sandbox.shop, "okapi");
    fs::remove_dir_all(sandbox.path(".git")).unwrap();
    commit(&sandbox, &sandbox.project("shop"), "Start over");
    assert_offered(&sandbox, &sandbox.shop, "okapi");
}

#[test]
fn a_second_folder_that_claims_a_remote_gains_nothing_unasked() {
    let sandbox = Sandbox::running();
    work_on(&sandbox, &repository(&sandbox, "billing", BILLING), "okapi");
    let second = clone(&sandbox, "billing", "second", "git@example.com:acme/billing");
    start(&sandbox, &second);
    assert_offered(&sandbox, &second, "okapi");
}

#[test]
fn a_repository_of_dotfiles_does_not_join_the_folders_of_the_home() {
    let sandbox = Sandbox::running();
    sandbox.git(&sandbox.home, &["init", "-q"]);
    sandbox.write("~/acme/a", "");
    sandbox.write("~/thesis/a", "");
    work_on(&sandbox, &sandbox.home, "ibex");
    work_on(&sandbox, &sandbox.path("~/acme"), "okapi");

    for folder in [sandbox.path("~/thesis"), sandbox.shop.clone()] {
        let elsewhere = start(&sandbox, &folder);
        assert_eq!(elsewhere.message, "memward: nothing new to recall here");
    }
    assert_has(start(&sandbox, &sandbox.path("~/acme")).context, "okapi");
    assert_has(start(&sandbox, &sandbox.home).context, "ibex");
}

#[test]
fn a_submodule_has_one_memory_in_all_worktrees_and_is_offered_its_parents() {
    let sandbox = Sandbox::running();
    let library = repository(&sandbox, "library", BILLING);
    let submodule = ["-c", "protocol.file.allow=always", "submodule", "-q"];
    sandbox.git(&sandbox.shop, &[&submodule[..], &["add", library.to_str().unwrap(), "vendor/lib"]].concat());
    commit(&sandbox, &sandbox.shop, "Start");
    let second = worktree(&sandbox, "~/second");
    sandbox.git(&second, &[&submodule[..], &["update", "--init"]].concat());
    work_on(&sandbox, &sandbox.shop, "okapi");
    work_on(&sandbox, &sandbox.path("vendor/lib"), "ibex");

    assert_eq!(observation(&sandbox, "ibex")["files_modified"], json!(["export.rs"]));
    assert_has(start(&sandbox, &second.join("vendor/lib")).context, "ibex");
    assert_offered(&sandbox, &second.join("vendor/lib"), "okapi");
}

#[test]
fn a_start_above_several_repositories_and_a_start_in_one_are_offered_each_other() {
    let sandbox = Sandbox::running();
    let code = sandbox.path("~/code");
    let api = sandbox.project("code/api");
    work_on(&sandbox, &sandbox.project("code/web"), "ibex");
    assert_has(start(&sandbox, &code).message, "memward project link web");

    work_on(&sandbox, &code, "okapi");
    assert_offered(&sandbox, &api, "okapi");
}

#[test]
fn the_worktrees_of_a_bare_clone_share_a_memory_that_is_named_after_their_folder() {
    let sandbox = Sandbox::running();
    commit(&sandbox, &sandbox.shop, "Start");
    sandbox.git(&sandbox.home, &["clone", "-q", "--bare", "shop", "store/.bare"]);
    sandbox.write("~/store/.git", "gitdir: ./.bare\n");
    let store = sandbox.path("~/store");
    sandbox.git(&store, &["worktree", "add", "-q", "main"]);
    sandbox.git(&store, &["worktree", "add", "-q", "other"]);
    work_on(&sandbox, &store.join("main"), "okapi");

    for folder in [store.join("other"), store] {
        let start = start(&sandbox, &folder);
        assert_has(start.context, "okapi");
        assert_has(start.message, "for store");
    }
}

#[test]
fn a_git_file_gains_nothing_by_naming_another_projects_directory() {
    let sandbox = Sandbox::running();
    let library = repository(&sandbox, "library", BILLING);
    sandbox.git(&sandbox.shop, &["-c", "protocol.file.allow=always", "submodule", "add", library.to_str().unwrap()]);
    sandbox.git(&sandbox.home, &["clone", "-q", "--bare", "library", "store/.bare"]);
    sandbox.write("~/store/.git", "gitdir: ./.bare\n");
    for folder in ["~/shop", "~/shop/library", "~/store"] {
        sandbox.memward(&["remember", "The okapi feed is daily"]).cwd(sandbox.path(folder)).text();
    }
    for named in ["shop/.git", "shop/.git/modules/library", "store/.bare"] {
        sandbox.write("~/archive/.git", format!("gitdir: ../{named}\n"));
        assert_lacks(start(&sandbox, &sandbox.path("~/archive")).context, "okapi");
    }
}

#[test]
fn a_worktree_is_offered_its_memory_after_it_or_its_repository_has_moved() {
    let sandbox = Sandbox::running();
    commit(&sandbox, &sandbox.shop, "Start");
    work_on(&sandbox, &sandbox.shop, "okapi");
    fs::rename(worktree(&sandbox, "~/before"), sandbox.path("~/after")).unwrap();
    sandbox.write("~/after/src/a.rs", "");
    assert_offered(&sandbox, &sandbox.path("~/after/src"), "okapi");

    // One that lies inside its repository needs no link.
    fs::rename(worktree(&sandbox, "trees/fix"), sandbox.path("trees/moved")).unwrap();
    work_on(&sandbox, &sandbox.path("trees/moved"), "ibex");
    let record = observation(&sandbox, "ibex");
    assert_eq!(record["project"], "shop");
    assert_eq!(record["branch"], "fix");
    assert_eq!(record["files_modified"], json!(["export.rs"]));

    let left_behind = worktree(&sandbox, "~/left");
    fs::rename(&sandbox.shop, sandbox.path("~/renamed")).unwrap();
    fs::create_dir(&sandbox.shop).unwrap();
    assert_offered(&sandbox, &left_behind, "okapi");
}

#[test]
fn a_session_stays_with_its_project_after_its_worktree_is_removed() {
    let sandbox = Sandbox::running();
    commit(&sandbox, &sandbox.shop, "Start");
    let work_and_remove = |animal: &str, path: &str| {
        let folder = worktree(&sandbox, path);
        let agent = sandbox.session_in(animal, &folder);
        agent.prompt(&format!("Fix the {animal} export"));
        sandbox.git(&sandbox.shop, &["worktree", "remove", folder.to_str().unwrap()]);
        let edit = json!({"tool_name": "Write", "tool_input": {"file_path": folder.join("a.rs"), "content": "a()"}});
        let stop = json!({"last_assistant_message": format!("Fixed the {animal} export.")});
        for (event, fields) in [("PostToolUse", edit), ("Stop", stop)] {
            agent.hook().cwd(&sandbox.home).stdin(agent.payload(event, fields).to_string()).text();
        }
    };
    for (animal, path) in [("okapi", "~/beside"), ("ibex", ".claude/worktrees/inside")] {
        work_and_remove(animal, path);
        assert_eq!(observation(&sandbox, animal)["files_modified"], json!(["a.rs"]));
    }
    assert_eq!(column(&sandbox.memward(&["project", "list", "--json"]).list("projects"), "name"), ["shop"]);

    sandbox.memward(&["config", "set", "capture.exclude", "~/shop"]).text();
    work_and_remove("tapir", "~/private");
    assert_lacks(json!(sandbox.records()), "tapir");
}

#[test]
fn another_users_repository_joins_no_folders_until_git_is_told_that_it_is_safe() {
    if !nix::unistd::geteuid().is_root() {
        return eprintln!("skipped: giving a folder to a second user needs root");
    }
    let sandbox = Sandbox::running();
    let shared = repository(&sandbox, "shared", BILLING);
    sandbox.write("~/shared/mine/a", "");
    std::os::unix::fs::chown(shared.join(".git"), Some(OTHER_USER), None).unwrap();
    work_on(&sandbox, &shared, "okapi");

    assert_eq!(identity(&sandbox, &shared)["first_commit"], Value::Null, "git is not run on it");
    assert_offered(&sandbox, &shared.join("mine"), "okapi");
}
