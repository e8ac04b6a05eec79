//! A managed laptop: an administrator's settings, settings that are read-only, and the rules that ask first.

use super::*;
use crate::harness::Step;

const MANAGED: &str = "/etc/claude-code";

fn failures(sandbox: &Sandbox) -> Vec<String> {
    let report: Value = serde_json::from_str(&sandbox.memward(&["doctor", "--json"]).outcome().stdout).unwrap();
    let failed = report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "fail");
    failed.map(|check| check["message"].as_str().unwrap().into()).collect()
}

fn manage(name: &str, settings: &Value) {
    fs::create_dir_all(format!("{MANAGED}/managed-settings.d")).unwrap();
    fs::write(format!("{MANAGED}/{name}"), settings.to_string()).unwrap();
}

/// The JSON with which a remedy ends.
fn addition(failure: &str) -> Value {
    serde_json::from_str(&failure[failure.find(": {").unwrap() + 2..]).unwrap()
}

#[test]
fn doctor_fails_for_each_managed_setting_that_blocks_memward_and_for_no_other() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    sandbox.memward(&["setup", "--yes", "--agent", "claude-code"]).text();
    let command = json!([sandbox.bin.join("memward"), "mcp"]);
    for (settings, expected) in [
        (json!({"disableAllHooks": true}), &["must switch off \"disableAllHooks\""][..]),
        (json!({"allowManagedHooksOnly": true}), &["none of your hooks"]),
        (json!({"strictPluginOnlyCustomization": true}), &["none of your hooks", "managed-mcp.json"]),
        (json!({"strictPluginOnlyCustomization": ["skills"]}), &[]),
        (json!({"deniedMcpServers": [{"serverName": "memward"}]}), &["out of \"deniedMcpServers\""]),
        (json!({"deniedMcpServers": [{"serverCommand": command}]}), &["out of \"deniedMcpServers\""]),
        (json!({"allowedMcpServers": []}), &["{\"serverName\":\"memward\"}"]),
        (json!({"allowedMcpServers": [{"serverName": "memward"}]}), &[]),
        (json!({"allowedMcpServers": [{"serverName": "memward"}, {"serverCommand": ["docs"]}]}), &["serverCommand"]),
    ] {
        manage("managed-settings.d/50-team.json", &settings);
        let failures = failures(&sandbox);
        assert_eq!(failures.len(), expected.len(), "{settings}: {failures:#?}");
        failures.iter().zip(expected).for_each(|(failure, part)| assert_has(failure, part));
    }
}

#[test]
fn real_claude_code_works_under_managed_settings_once_they_have_what_doctor_printed() {
    let Some(sandbox) = Sandbox::on_own_machine() else { return };
    let claude = sandbox.install_claude();
    set_up(&sandbox);
    manage("managed-settings.d/50-team.json", &json!({"strictPluginOnlyCustomization": ["hooks"]}));
    manage("managed-mcp.json", &json!({"mcpServers": {}}));
    let session = || {
        let model = Model::following([]);
        claude.run(&model, &["-p", "Hello"]).text();
        (sandbox.captured(), model.requests()[0].to_string().contains("mcp__memward__search"))
    };
    assert_eq!(session(), (0, false));

    let [of_hooks, of_server] = &failures(&sandbox)[..] else { panic!("{:#?}", failures(&sandbox)) };
    manage("managed-settings.d/60-memward.json", &addition(of_hooks));
    manage("managed-mcp.json", &addition(of_server));
    assert_eq!(failures(&sandbox), [""; 0]);
    assert_eq!(session(), (4, true));
}

#[test]
fn setup_prints_the_entries_for_read_only_settings_and_nothing_that_was_in_them() {
    let sandbox = with_claude();
    let original = json!({"env": {"KEY": "okapi"}, "permissions": {"allow": ["Bash(okapi)"]}}).to_string();
    let file = sandbox.write(SETTINGS, &original);
    fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
    let outcome = sandbox.memward(&["setup", "--yes"]).exits(1);
    assert_has(&outcome.stderr, "by hand");
    assert_lacks(&outcome.stdout, "okapi");
    assert_eq!(sandbox.read(SETTINGS), original);

    let (_, printed) = outcome.stdout.split_once("It needs these entries:\n").unwrap();
    fs::remove_file(&file).unwrap();
    sandbox.write(SETTINGS, printed);
    fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
    assert_has(set_up(&sandbox), "already set up");
    assert_eq!(failures(&sandbox), [""; 0]);
}

#[test]
fn gemini_clis_permission_moves_from_the_deprecated_list_to_a_policy_file() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.gemini/settings.json", json!({"tools": {"allowed": ["mcp_memward_search"]}}));
    set_up(&sandbox);
    assert_lacks(sandbox.read("~/.gemini/settings.json"), "allowed");
    assert_has(sandbox.read("~/.gemini/policies/memward.toml"), "toolName = \"search\"");
    assert_lacks(sandbox.read("~/.gemini/policies/memward.toml"), "remember");
    sandbox.memward(&["uninstall"]).text();
    assert!(!sandbox.path("~/.gemini/policies/memward.toml").exists());
}

#[test]
fn the_rules_that_ask_first_may_be_declined_and_are_then_not_asked_for_again() {
    let sandbox = with_claude();
    sandbox.memward(&["setup"]).terminal("y\nn\noffline\n\n").text();
    assert_has(sandbox.memward(&["setup"]).terminal("").text(), "--agent claude-code` asks for them");
    assert_eq!(json_at(&sandbox, SETTINGS)["permissions"]["ask"], Value::Null);
    assert_eq!(failures(&sandbox), [""; 0]);
}

#[test]
fn real_claude_code_asks_before_its_tools_reach_memwards_home_or_weighty_commands() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    set_up(&sandbox);
    sandbox.memward(&["remember", "Deploys need the VPN"]).text();
    let commands = [
        "memward search deploys",
        "cat ~/.memward/tokens/admin",
        "cd $HOME/.memward && cat tokens/admin",
        "memward token create spy --scope admin",
        "true && memward --json export",
        "memward config set capture.shell full",
        "memward forget --query deploys --yes",
    ];
    let mut steps = Vec::from(commands.map(|command| Step::Call("Bash", json!({"command": command}))));
    steps.push(Step::Call("Read", json!({"file_path": sandbox.state("tokens/admin")})));
    let model = Model::following(steps);
    // With nobody to ask, a call that needs an answer is refused.
    let result = claude.run(&model, &["-p", "Go", "--allowedTools", "Bash", "Read", "--output-format", "json"]).json();
    let refused =
        Vec::from_iter(result["permission_denials"].as_array().unwrap().iter().map(|call| &call["tool_input"]));
    assert_eq!(refused.len(), commands.len(), "{refused:#?}");
    assert_lacks(json!(refused), "search");
    assert_lacks(model.requests().last().unwrap(), &sandbox.token("admin"));
}
