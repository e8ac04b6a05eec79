//! Which folders share a memory.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

fn work_on(sandbox: &Sandbox, folder: &Path, animal: &str) {
    let closing = format!("Fixed the {animal} export.");
    sandbox.session_in(animal, folder).turn(&format!("Fix the {animal} export"), "export.rs", &closing);
}

fn project_names(sandbox: &Sandbox) -> HashSet<String> {
    column(&sandbox.records(), "project").into_iter().map(String::from).collect()
}

#[test]
fn folders_with_similar_names_have_separate_memories() {
    let sandbox = Sandbox::running();
    let places = [("a/app", "okapi"), ("b/app", "gazelle"), ("x/a-b", "ibex"), ("x/a/b", "tapir")];
    let places = places.map(|(path, animal)| (sandbox.project(path), animal));
    places.iter().for_each(|(folder, animal)| work_on(&sandbox, folder, animal));
    assert_eq!(project_names(&sandbox).len(), 4);

    for (folder, own) in &places {
        let context = sandbox.session_in("next", folder).start().context;
        let found = sandbox.memward(&["search", "export"]).cwd(folder).text();
        for (_, animal) in &places {
            assert_eq!(context.contains(animal), animal == own, "{animal} in {folder:?}: {context}");
            assert_eq!(found.contains(animal), animal == own, "{animal} in {folder:?}: {found}");
        }
    }
}

#[test]
fn a_subfolder_a_worktree_and_a_symlink_share_the_roots_memory() {
    let sandbox = Sandbox::running();
    sandbox.write("src/deep/lib.rs", "");
    sandbox.git(&sandbox.shop, &["commit", "-q", "--allow-empty", "-m", "Start"]);
    sandbox.git(&sandbox.shop, &["worktree", "add", "-q", "-b", "faster-checkout", "../elsewhere"]);
    std::os::unix::fs::symlink(&sandbox.shop, sandbox.path("~/link")).unwrap();
    let places = [("~/shop", "okapi"), ("src/deep", "gazelle"), ("~/elsewhere", "ibex"), ("~/link", "tapir")];
    places.iter().for_each(|(path, animal)| work_on(&sandbox, &sandbox.path(path), animal));

    assert_eq!(project_names(&sandbox), HashSet::from(["shop".into()]));
    for (path, _) in places {
        let context = sandbox.session_in("next", &sandbox.path(path)).start().context;
        places.iter().for_each(|(_, animal)| assert_has(&context, animal));
    }
    for record in sandbox.records_of("observation") {
        let session = record["session"].as_str().unwrap();
        assert_eq!(record["branch"], if session == "ibex" { "faster-checkout" } else { "main" }, "{record}");
        let file = if session == "gazelle" { "src/deep/export.rs" } else { "export.rs" };
        assert_eq!(record["files_modified"], json!([file]), "{record}");
    }
}

#[test]
fn outside_git_the_project_is_the_launch_folder_wherever_the_agent_goes() {
    let sandbox = Sandbox::running();
    let (notes, drafts) = (sandbox.path("~/notes"), sandbox.path("~/notes/drafts"));
    fs::create_dir_all(&drafts).unwrap();
    let agent = sandbox.session_in("s", &notes);
    agent.prompt("Sort the drafts");
    agent.fire("UserPromptSubmit", json!({"prompt": "Now these", "prompt_id": "later", "cwd": drafts}));

    assert_eq!(column(&sandbox.records_of("prompt"), "project"), ["notes", "notes"]);
}

#[test]
fn commands_reach_other_projects_only_when_asked() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["remember", "The okapi feed is daily"]).cwd(sandbox.project("zoo")).text();

    assert_lacks(sandbox.memward(&["search", "feed"]).text(), "okapi");
    assert_lacks(sandbox.memward(&["export"]).text(), "okapi");
    assert_has(sandbox.memward(&["search", "feed", "--project", "zoo"]).text(), "okapi");
    assert_has(sandbox.memward(&["search", "feed", "--all-projects"]).text(), "okapi");
    assert_has(sandbox.memward(&["search", "feed", "--project", "zooo"]).fails(), "project");
}

#[test]
fn a_moved_or_cloned_repository_is_offered_its_memory_and_one_command_links_it() {
    let sandbox = Sandbox::new();
    sandbox.session("old").turn("Fix the export", "a.rs", "Fixed the okapi export.");
    sandbox.git(&sandbox.home, &["clone", "-q", "shop", "again"]);
    let follow_the_offer = |name: &str| {
        let folder = sandbox.path(&format!("~/{name}"));
        let agent = sandbox.session_in(name, &folder);
        let start = agent.start();
        assert_lacks(&start.context, "okapi");
        agent.turn("Feed it", "b.rs", &format!("Added the {name} gazelle."));
        sandbox.run("sh").args(["-c", start.message.split('`').nth(1).unwrap()]).cwd(&folder).text();
        let linked = sandbox.session_in("next", &folder).start();
        assert_has(&linked.context, "okapi");
        assert_has(&linked.context, &format!("{name} gazelle"));
        assert_lacks(&linked.message, "project link");
    };
    follow_the_offer("again");
    std::fs::remove_dir_all(sandbox.path("~/again")).unwrap();
    std::fs::rename(&sandbox.shop, sandbox.path("~/renamed")).unwrap();
    follow_the_offer("renamed");
}

#[test]
fn projects_are_renamed_and_merged_with_their_index() {
    let sandbox = Sandbox::new();
    let zoo = sandbox.project("zoo");
    sandbox.session("both").turn("Fix the export", "a.rs", "Fixed the export.");
    sandbox.session_in("both", &zoo).turn("Feed it", "b.rs", "Added the gazelle feeder.");
    sandbox.import((0..60).map(|n| json!({"title": format!("Okapi {n}"), "project": "zoo"})));
    let (before, held) = (
        sandbox.records().len() - sandbox.passages().len(),
        sandbox.memward(&["token", "create", "box", "--scope", "read", "--project", "zoo"]).text(),
    );
    assert_has(sandbox.memward(&["project", "rename", "zoo", "shop"]).fails(), "project merge");
    sandbox.memward(&["project", "rename", "zoo", "the park"]).text();
    assert_has(sandbox.memward(&["project", "merge", "the park", "shop"]).fails(), "--yes");
    sandbox.memward(&["project", "merge", "the park", "shop", "--yes"]).text();

    let projects = sandbox.memward(&["project", "list", "--json"]).list("projects");
    assert_eq!(projects, [json!({"name": "shop", "folders": [sandbox.shop, zoo], "records": before})]);
    assert_eq!(sandbox.memward(&["search", "okapi", "--limit", "99", "--json"]).list("results").len(), 60);
    assert_eq!(sandbox.request("GET /v1/search").bearer(held.trim()).send().status, 401);
    sandbox.memward(&["forget", "--query", "gazelle", "--yes"]).text();
    assert_lacks(sandbox.stored_text(), "gazel");
}
