//! A container that follows the recipe of `memward container` has its project's memory, and no other. It takes root.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Container, HookOutput, Mcp, OTHER_USER, Sandbox, assert_has, assert_lacks, column};

fn container_of(host: &Sandbox) -> Container<'_> {
    host.container(&host.memward(&["container"]).text())
}

/// Sends a Claude Code payload through the hook command that `setup` has registered in the container.
#[track_caller]
fn fire(host: &Sandbox, container: &Container, session: &str, event: &str, fields: Value) -> HookOutput {
    let settings: Value =
        serde_json::from_slice(&fs::read(container.home.join(".claude/settings.json")).unwrap()).unwrap();
    let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
    let payload = host.session_in(session, Path::new("/workspace")).payload(event, fields);
    HookOutput::of(container.run(&["sh", "-c", command]).stdin_at_hand(payload.to_string()), event)
}

fn set_up(container: &Container) -> String {
    container.memward(&["setup", "--yes", "--agent", "claude-code"]).text()
}

fn edit(file: &str) -> Value {
    let input = json!({"file_path": format!("/workspace/{file}"), "old_string": "a()", "new_string": "b()"});
    json!({"tool_name": "Edit", "tool_input": input, "tool_response": {}})
}

#[test]
fn a_container_shares_its_projects_memory_with_the_host_and_sees_no_other() {
    let Some(host) = Sandbox::on_own_machine() else { return };
    host.memward(&["remember", "The shop deploys from the okapi branch"]).terminal("").text();
    host.git(&host.shop, &["commit", "-q", "--allow-empty", "-m", "Start"]);
    host.git(&host.shop, &["remote", "add", "origin", "git@example.com:acme/shop.git"]);
    let blog = host.project("blog");
    let secret =
        host.memward(&["remember", "The gazelle blog is secret", "--json"]).cwd(&blog).json()["id"].to_string();
    host.memward(&["remember", "Call me the gazelle", "--everywhere"]).terminal("").text();
    let container = container_of(&host);
    container.run(&["ls", host.home.to_str().unwrap()]).exits(2);

    let before = host.records();
    assert_has(
        set_up(&container),
        "on this container's host. It answers, and lets this token record and read the project shop",
    );
    assert_has(container.memward(&["doctor"]).text(), "the daemon runs on this container's host");
    assert_eq!((host.records(), host.captured()), (before, 0));

    let start = fire(&host, &container, "s", "SessionStart", json!({"source": "startup"}));
    assert_has(&start.context, "okapi branch");
    assert_lacks(&start.context, "gazelle");
    fire(&host, &container, "s", "UserPromptSubmit", json!({"prompt": "Fix the cart"}));
    fire(&host, &container, "s", "PostToolUse", edit("cart.py"));
    fire(
        &host,
        &container,
        "s",
        "Stop",
        json!({"last_assistant_message": "Fixed the cart, which dropped ibex coupons."}),
    );
    assert_has(host.session("on the host").start().context, "ibex coupons");
    assert_eq!(host.show(host.id_of("ibex"))["files_modified"], json!(["cart.py"]));

    let mut mcp = Mcp::spawn(container.memward(&["mcp"]));
    mcp.initialize("2025-11-25");
    assert_has(mcp.call("search", json!({"query": "ibex"})), "coupons");
    assert_eq!(container.memward(&["search", "gazelle", "--all-projects", "--json"]).list("results"), [Value::Null; 0]);
    assert_lacks(container.memward(&["show", &secret]).outcome().stdout, "gazelle");
    container.memward(&["search", "--project", "blog"]).fails();
    assert_has(container.memward(&["export"]).fails(), "run this command on its host");
    let tokens = host.memward(&["token", "list", "--json"]).list("tokens");
    let own = tokens.iter().find(|token| token["project"] == "shop").unwrap();
    assert_eq!(own["scopes"], json!(["capture", "read"]));
    assert_eq!(container.run(&["ls", "/run/memward-host"]).text(), "daemon.sock\npauses\ntoken\n");
    assert_eq!(
        column(&host.memward(&["project", "list", "--json"]).list("projects"), "name"),
        ["blog", "personal/everywhere", "shop"]
    );
}

#[test]
fn a_container_is_told_of_its_own_last_session_although_a_person_worked_on_the_host_before() {
    let Some(host) = Sandbox::on_own_machine() else { return };
    host.session("on the host").turn("Fix the tax of the okapi", "tax.py", "Fixed the tax.");
    host.session("on the host").end();
    let container = container_of(&host);
    set_up(&container);
    fire(&host, &container, "s", "UserPromptSubmit", json!({"prompt": "Fix the cart of the gazelle"}));
    fire(&host, &container, "s", "PostToolUse", edit("cart.py"));
    fire(&host, &container, "s", "SessionEnd", json!({"reason": "other"}));
    let context = container.memward(&["context"]).text();
    assert_has(context.split_once("Last session:").unwrap().1, "Request: Fix the cart of the gazelle");
}

#[test]
fn a_container_outlasts_the_daemon_and_is_told_what_to_mend_on_the_host() {
    let Some(host) = Sandbox::on_own_machine() else { return };
    let mut container = container_of(&host);
    set_up(&container);
    host.stop_daemon();
    let start = fire(&host, &container, "s", "SessionStart", json!({"source": "startup"}));
    assert_has(start.message, "run `memward daemon start` there");
    host.start_daemon();
    assert_has(container.memward(&["flush"]).text(), "Delivered 1 spooled event");

    let first = host.memward(&["container", "--json"]).json();
    host.memward(&["token", "revoke", first["token_name"].as_str().unwrap()]).text();
    assert_has(container.memward(&["status"]).fails(), "run `memward container` on its host");
    assert_eq!(host.memward(&["container", "--json"]).json(), first);
    assert_has(container.memward(&["status"]).text(), "on this container's host");

    container.options = container.options.replace("--user 0:0", &format!("--user {OTHER_USER}:0"));
    host.run("chown").args(["-R", &OTHER_USER.to_string()]).arg(&container.home).text();
    assert_has(container.memward(&["status"]).fails(), "run the container as uid 0");

    host.memward(&["uninstall", "--purge", "--yes"]).text();
    assert!(!host.state("").exists());
}

#[test]
fn the_hosts_pause_and_exclusions_hold_in_a_container() {
    let Some(host) = Sandbox::on_own_machine() else { return };
    host.write("vault/plan.txt", "");
    host.memward(&["config", "set", "capture.exclude", "~/shop/vault"]).text();
    let container = container_of(&host);
    set_up(&container);
    fire(&host, &container, "s", "PostToolUse", edit("vault/okapi.txt"));
    host.memward(&["pause"]).text();
    fire(&host, &container, "s", "UserPromptSubmit", json!({"prompt": "Fix the okapi"}));
    assert_has(container.memward(&["resume"]).fails(), "paused on this container's host");
    host.memward(&["resume"]).text();
    fire(&host, &container, "s", "UserPromptSubmit", json!({"prompt": "Fix the gazelle"}));
    host.flush();
    assert_has(host.stored_text(), "gazelle");
    assert_lacks(host.stored_text(), "okapi");

    host.memward(&["config", "set", "capture.exclude", "~/shop"]).text();
    assert_has(host.memward(&["container"]).fails(), "capture.exclude");
}

#[test]
#[cfg(target_os = "linux")]
fn the_lines_for_devcontainer_json_mount_the_same_and_do_not_name_the_home() {
    let host = Sandbox::new();
    assert_has(host.memward(&["container"]).cwd(&host.home).fails(), "has all memory");
    let printed = host.memward(&["container"]).text();
    let members = printed.split("\n\n").nth(2).unwrap();
    assert_lacks(members, host.home.to_str().unwrap());
    let members = members.replace("${localEnv:HOME}", host.home.to_str().unwrap());
    let devcontainer: Value = serde_json::from_str(&format!("{{{members}}}")).unwrap();
    let mounts = devcontainer["mounts"].as_array().unwrap();
    assert_eq!(mounts.len(), 3);
    for mount in mounts {
        assert_has(&printed, &format!("--mount {} ", mount.as_str().unwrap()));
    }
    host.stop_daemon();
    let start = Vec::from_iter(devcontainer["initializeCommand"].as_array().unwrap().iter().filter_map(Value::as_str));
    host.run(start[0]).args(&start[1..]).text();
    assert!(host.is_listening());
}
