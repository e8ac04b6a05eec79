//! Setup, doctor and uninstall with Copilot CLI, OpenCode and Cursor.

use serde_json::Value;

use crate::harness::{Sandbox, assert_has, assert_lacks};

const PLUGIN: &str = "~/.config/opencode/plugins/memward.js";
const COPILOTS_HOOKS: &str = "~/.copilot/hooks/memward.json";

#[test]
fn their_entries_stay_and_uninstall_leaves_the_files_as_they_were() {
    let sandbox = Sandbox::new();
    let files = [
        ("~/.copilot/mcp-config.json", "{\n  \"mcpServers\": {\n    \"docs\": { \"command\": \"docs\" }\n  }\n}\n"),
        ("~/.config/opencode/opencode.jsonc", "{\n  // mine\n  \"theme\": \"dark\",\n}\n"),
        (
            "~/.cursor/hooks.json",
            "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [\n      { \"command\": \"say done\" }\n    ]\n  }\n}\n",
        ),
    ];
    for (path, text) in files {
        sandbox.write(path, text);
    }
    let home = sandbox.path("~/my \"memory\" $HOME");
    let memward = |arguments: &[&str]| sandbox.memward(arguments).env("MEMWARD_HOME", &home).text();
    memward(&["setup", "--yes"]);
    assert_eq!(memward(&["setup", "--yes"]).matches("is already set up").count(), 3);
    assert_eq!(memward(&["doctor"]).matches("are registered").count(), 3);
    assert_has(sandbox.read(files[1].0), "\"environment\"");
    assert!(!sandbox.path("~/.config/opencode/opencode.json").exists());
    let cursors: Value = serde_json::from_str(&sandbox.read(files[2].0)).unwrap();
    assert_has(&cursors["hooks"]["stop"][1]["command"], "hook cursor");

    memward(&["uninstall"]);
    for (path, text) in files {
        assert_eq!(sandbox.read(path), text);
    }
    assert!(!sandbox.path(PLUGIN).exists() && !sandbox.path(COPILOTS_HOOKS).exists());
    assert_lacks(sandbox.read("~/.cursor/mcp.json"), "memward");
}

#[test]
fn somebody_elses_plugin_of_the_same_name_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(PLUGIN, "export const Mine = 1;\n");
    assert_has(sandbox.memward(&["setup", "--yes"]).fails(), "somebody else's plugin");
    sandbox.memward(&["uninstall"]).text();
    assert_eq!(sandbox.read(PLUGIN), "export const Mine = 1;\n");
}

#[test]
fn doctor_fails_for_an_outdated_plugin_and_for_hooks_that_are_switched_off() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["setup", "--yes", "--agent", "opencode", "--agent", "copilot"]).text();
    sandbox.write(PLUGIN, sandbox.read(PLUGIN).replace("chat.message", "chat.old"));
    sandbox.write("~/.copilot/settings.json", "// mine\n{\"disableAllHooks\": true}");
    let report = sandbox.memward(&["doctor"]).exits(1).stdout;
    assert_has(&report, "memward.js needs a plugin that runs");
    assert_has(&report, "Copilot CLI runs no hook");
}

#[test]
fn setup_ends_by_offering_the_past_sessions_and_imports_none_unasked() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.copilot/session-state/1/events.jsonl", sandbox.recording("copilot", "transcript.jsonl"));
    let said = sandbox.memward(&["setup", "--yes"]).text();
    assert_has(&said, "past sessions of Copilot CLI");
    assert_has(said.lines().last().unwrap(), "memward import transcripts");
    assert_eq!(sandbox.records().len(), 0);

    let said = sandbox.memward(&["setup", "--agent", "cursor"]).terminal("y\n\n\n\n").text();
    assert_has(said, "Copilot CLI: ");
    assert_has(sandbox.stored_text(), "rounded to whole cents");
}
