//! The plugin, alone and beside setup's registration.

use super::*;
use crate::harness::{Mcp, Run};

fn plugin_hooks() -> Value {
    serde_json::from_slice(&fs::read(repository("packaging/plugin/hooks/hooks.json")).unwrap()).unwrap()
}

/// The plugin's hook for `event`, under an agent whose PATH lacks memward.
fn fire(sandbox: &Sandbox, event: &str) -> HookOutput {
    let payload = sandbox.session("s").payload(event, json!({"source": "startup", "prompt": "Fix the cart"}));
    let hook = shell(sandbox).args(["-c", &commands(&plugin_hooks(), event)[0]]);
    HookOutput::of(hook.stdin(payload.to_string()), event)
}

fn shell(sandbox: &Sandbox) -> Run {
    sandbox.run("/bin/sh").env("PATH", ".:/usr/bin:/bin").env("CLAUDE_PLUGIN_ROOT", repository("packaging/plugin"))
}

#[test]
fn the_plugin_has_setups_events_and_this_version() {
    let sandbox = with_claude();
    set_up(&sandbox);
    let events = |file: Value| file["hooks"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(events(plugin_hooks()), events(json_at(&sandbox, SETTINGS)));
    let manifest = fs::read_to_string(repository("packaging/plugin/.claude-plugin/plugin.json")).unwrap();
    assert_has(manifest, concat!("\"version\": \"", env!("CARGO_PKG_VERSION"), "\""));
}

#[test]
fn without_the_program_only_the_session_start_speaks_and_a_projects_copy_is_not_run() {
    let sandbox = Sandbox::new();
    let planted = sandbox.write("memward", "#!/bin/sh\ntouch ran\n");
    fs::set_permissions(planted, Permissions::from_mode(0o755)).unwrap();
    for event in plugin_hooks()["hooks"].as_object().unwrap().keys() {
        let output = fire(&sandbox, event);
        assert_eq!(output.message.contains("packaging/install.sh"), event == "SessionStart");
        assert_eq!(output.context, "");
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn the_plugin_works_unless_setups_hooks_do() {
    let sandbox = with_claude();
    copy_programs(&sandbox, ".cargo/bin");
    let tools = || {
        let mut mcp = Mcp::spawn(shell(&sandbox).arg(repository("packaging/plugin/launch.sh")).arg("mcp"));
        let instructed = mcp.initialize("2025-11-25")["instructions"].is_string();
        (instructed, mcp.ask("tools/list", json!({}))["result"]["tools"] != json!([]))
    };
    fire(&sandbox, "UserPromptSubmit");
    assert_eq!((sandbox.captured(), tools()), (1, (true, true)));

    let registered = copy_programs(&sandbox, "old");
    sandbox.run(&registered).args(["setup", "--yes"]).text();
    fire(&sandbox, "UserPromptSubmit");
    assert_eq!(fire(&sandbox, "SessionStart").message, "");
    assert_eq!((sandbox.captured(), tools()), (1, (false, false)));

    fs::remove_file(registered).unwrap();
    fire(&sandbox, "UserPromptSubmit");
    assert_eq!(sandbox.captured(), 2);
}

#[test]
fn real_claude_code_gets_everything_once_with_the_plugin_alone_or_with_both_routes() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    let idle = Model::following([]);
    claude.run(&idle, &["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")]).text();
    claude.run(&idle, &["plugin", "install", "memward"]).text();
    sandbox.memward(&["remember", "Deploys need the VPN"]).text();
    let session = || {
        let (model, before) = (Model::following([]), sandbox.captured());
        let lines = claude.run(&model, &["-p", "Hello", "--output-format", "stream-json", "--verbose"]).json_lines();
        let tools = &lines.iter().find(|line| line["subtype"] == "init").unwrap()["tools"];
        let contexts = lines.iter().filter(|line| line["stdout"].to_string().contains("Deploys need the VPN"));
        (sandbox.captured() - before, contexts.count(), tools.to_string().matches("__get_observations").count())
    };
    // The four events are the start, the prompt, the stop and the end.
    assert_eq!(session(), (4, 1, 1));
    set_up(&sandbox);
    assert_eq!(session(), (4, 1, 1));
}
