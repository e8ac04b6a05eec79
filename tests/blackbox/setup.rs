//! `setup` and `uninstall`. The other ways to get started are in the modules below.

mod demo;
mod doctor;
mod install;
mod managed;
mod plugin;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{HookOutput, Model, Sandbox, Step, assert_has, assert_lacks, files_under};

const SETTINGS: &str = "~/.claude/settings.json";
const STATE: &str = "~/.claude.json";
const PROOF: &str = "came back";

/// A home in which Claude Code has been used.
fn with_claude() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("~/.claude")).unwrap();
    sandbox
}

fn set_up(sandbox: &Sandbox) -> String {
    sandbox.memward(&["setup", "--yes"]).text()
}

fn json_at(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

fn commands(hooks: &Value, event: &str) -> Vec<String> {
    let handlers =
        hooks["hooks"][event].as_array().unwrap().iter().flat_map(|group| group["hooks"].as_array().unwrap());
    handlers.map(|handler| handler["command"].as_str().unwrap().to_owned()).collect()
}

/// A second copy of the binaries, in a folder under the home.
fn copy_programs(sandbox: &Sandbox, folder: &str) -> PathBuf {
    let folder = sandbox.home.join(folder);
    fs::create_dir_all(&folder).unwrap();
    for name in crate::harness::PROGRAMS {
        fs::hard_link(sandbox.bin.join(name), folder.join(name)).unwrap();
    }
    folder.join("memward")
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn setup_registers_hooks_the_server_and_only_the_read_only_tools() {
    let sandbox = with_claude();
    assert_has(set_up(&sandbox), PROOF);
    let (settings, program) = (json_at(&sandbox, SETTINGS), sandbox.bin.join("memward"));
    let events = "SessionStart UserPromptSubmit PostToolUse PostToolUseFailure Stop SessionEnd SubagentStart \
                  SubagentStop PostCompact";
    for event in events.split(' ') {
        assert_eq!(commands(&settings, event), [format!("{} hook claude-code", program.display())]);
    }
    let allowed = "__IMPORTANT search timeline get_observations smart_search smart_outline smart_unfold".split(' ');
    let allowed = Vec::from_iter(allowed.map(|tool| format!("mcp__memward__{tool}")));
    assert_eq!(settings["permissions"]["allow"], json!(allowed));
    let server = json!({"command": program, "args": ["mcp"]});
    assert_eq!(json_at(&sandbox, STATE)["mcpServers"]["memward"], server);
}

#[test]
fn only_our_own_entries_change_and_uninstall_restores_the_rest() {
    let sandbox = with_claude();
    let theirs = [
        "echo memward hook claude-code",
        "/opt/memward-notify hook claude-code",
        "true;/opt/memward hook claude-code",
        "/opt/memward hook claude-code | tee /tmp/log",
    ];
    let handlers = theirs.map(|command| json!({"type": "command", "command": command}));
    let settings = json!({
        "model": "opus",
        "hooks": {"Stop": [{"hooks": handlers}], "Notification": []},
        "permissions": {"deny": ["WebFetch"], "allow": ["Bash(memward status)"]},
        "env": {"B": "1", "A": "2"},
    });
    let settings = format!("{settings:#}\n");
    let state = r#"{
  "lastCost": 0.10000000000000000555,
  "history": ["cut short \ud83d"],
  "mcpServers": {
    "memward-docs": {
      "command": "docs"
    }
  }
}"#;
    sandbox.write(SETTINGS, &settings);
    sandbox.write(STATE, state);

    set_up(&sandbox);
    let stop = commands(&json_at(&sandbox, SETTINGS), "Stop");
    assert_eq!((&stop[..4], stop.len()), (&theirs.map(String::from)[..], 5));

    let written = || [SETTINGS, STATE].map(|path| sandbox.path(path).metadata().unwrap().modified().unwrap());
    let first = written();
    assert_has(set_up(&sandbox), "already");
    assert_eq!(written(), first);

    sandbox.memward(&["uninstall"]).text();
    assert_eq!([sandbox.read(SETTINGS), sandbox.read(STATE)], [&settings, state]);
}

#[test]
fn a_linked_dotfile_keeps_its_link_mode_byte_order_mark_and_layout() {
    let sandbox = with_claude();
    let original = "\u{feff}{\r\n\t\"model\": \"opus\"\r\n}\r\n";
    let real = sandbox.write("~/dotfiles/claude.json", original);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(SETTINGS)).unwrap();
    set_up(&sandbox);
    assert!(sandbox.path(SETTINGS).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_has(sandbox.read(SETTINGS), "\u{feff}{\r\n\t\"model\": \"opus\",\r\n\t\"hooks\": {\r\n\t\t\"SessionStart\"");
    sandbox.memward(&["uninstall"]).text();
    assert_eq!(sandbox.read(SETTINGS), original);
}

#[test]
fn a_file_that_setup_does_not_understand_stops_it_before_any_write() {
    for (path, other, content) in [
        (SETTINGS, STATE, "{\"model\": \"opus\",}"),
        (SETTINGS, STATE, "[]"),
        (SETTINGS, STATE, r#"{"hooks": {"Stop": "say done"}}"#),
        (STATE, SETTINGS, "{\"mcpServers\": "),
        (STATE, SETTINGS, r#"{"mcpServers": {"memward": {"command": "npx", "args": ["other"]}}}"#),
    ] {
        let sandbox = with_claude();
        let file = sandbox.write(path, content);
        let error = sandbox.memward(&["setup", "--yes"]).fails();
        assert_has(&error, file.to_str().unwrap());
        assert_has(&error, "left alone");
        assert_eq!(sandbox.read(path), content);
        assert!(!sandbox.path(other).exists());
    }
}

#[test]
fn a_moved_program_takes_over_the_entries_and_odd_paths_stay_text() {
    let sandbox = with_claude();
    set_up(&sandbox);
    let moved = copy_programs(&sandbox, "it's \"my\" $(touch ran) bin");
    let home = sandbox.home.join("mem'ory `touch ran`");
    sandbox.run(&moved).args(["setup", "--yes"]).env("MEMWARD_HOME", &home).text();

    let [command] = &commands(&json_at(&sandbox, SETTINGS), "UserPromptSubmit")[..] else { panic!("not one hook") };
    let payload = sandbox.session("s").payload("UserPromptSubmit", json!({"prompt": "Fix the cart"}));
    HookOutput::of(sandbox.run("sh").args(["-c", command]).stdin(payload.to_string()), "UserPromptSubmit");
    assert_eq!(sandbox.memward(&["status", "--json"]).env("MEMWARD_HOME", &home).json()["events"]["captured"], 1);
    assert!(!sandbox.path("ran").exists());
    let server = &json_at(&sandbox, STATE)["mcpServers"]["memward"];
    assert_eq!((&server["command"], &server["env"]), (&json!(moved), &json!({"MEMWARD_HOME": home})));
}

#[test]
fn claude_config_dir_holds_both_files() {
    let sandbox = Sandbox::new();
    let setup = sandbox.memward(&["setup", "--yes", "--agent", "claude-code"]);
    setup.env("CLAUDE_CONFIG_DIR", sandbox.path("~/work")).text();
    assert_has(sandbox.read("~/work/settings.json"), "hook claude-code");
    assert_has(sandbox.read("~/work/.claude.json"), "mcpServers");
    assert!(!sandbox.path("~/.claude").exists() && !sandbox.path(STATE).exists());
}

#[test]
fn nothing_is_written_without_a_yes() {
    let sandbox = with_claude();
    let before = files_under(&sandbox.root);
    assert_has(sandbox.memward(&["setup", "--dry-run", "--yes"]).text(), "hook claude-code");
    assert_has(sandbox.memward(&["setup"]).stdin_left_open().fails(), "--yes");
    sandbox.memward(&["setup"]).terminal("n\n").fails();
    assert_eq!(files_under(&sandbox.root), before);
    assert_has(sandbox.memward(&["setup"]).terminal("y\n\noffline\n\n").text(), PROOF);
}

#[test]
fn with_no_agent_setup_says_so_and_its_proof_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let output = sandbox.memward(&["setup", "--yes"]).env("PATH", &sandbox.bin).text();
    assert_has(&output, "No agent");
    assert_has(&output, PROOF);
    let status = sandbox.status();
    assert_eq!([&status["events"]["captured"], &status["projects"]], [0, 0]);
    assert_eq!(status["last_injection_at"], Value::Null);
    assert!(sandbox.records().is_empty() && !sandbox.path("~/.claude").exists());
}

#[test]
fn the_proof_spares_a_project_that_holds_the_temporary_folder() {
    let sandbox = Sandbox::new();
    sandbox.session("s").turn("Fix the cart", "cart.py", "Fixed the cart total.");
    let records = sandbox.records();
    assert_has(sandbox.memward(&["setup", "--yes"]).env("TMPDIR", &sandbox.shop).text(), PROOF);
    assert_eq!(sandbox.records(), records);
}

#[test]
fn the_proof_fails_with_the_remedy_when_nothing_can_go_in() {
    let sandbox = Sandbox::new();
    sandbox.memward(&["pause"]).text();
    let outcome = sandbox.memward(&["setup", "--yes"]).exits(1);
    assert_has(outcome.stderr, "memward resume");
    assert_lacks(outcome.stdout, PROOF);
}

#[test]
fn uninstall_stops_the_daemon_and_keeps_the_memory() {
    let sandbox = with_claude();
    set_up(&sandbox);
    sandbox.memward(&["remember", "Deploys need the VPN"]).text();
    assert_has(sandbox.memward(&["uninstall"]).text(), "--purge");
    assert!(sandbox.daemons().is_empty());
    assert_lacks(sandbox.read(SETTINGS) + &sandbox.read(STATE), "memward");
    assert_eq!(sandbox.search("VPN").len(), 1);
}

#[test]
fn uninstall_does_the_rest_when_one_file_is_malformed() {
    let sandbox = with_claude();
    set_up(&sandbox);
    sandbox.write(STATE, "{");
    assert_has(sandbox.memward(&["uninstall"]).fails(), ".claude.json");
    assert_lacks(sandbox.read(SETTINGS), "memward");
    assert!(sandbox.daemons().is_empty());
}

#[test]
fn purge_asks_first_and_removes_only_memwards_files() {
    let sandbox = with_claude();
    set_up(&sandbox);
    assert_has(sandbox.memward(&["uninstall", "--purge"]).stdin_left_open().fails(), "--yes");
    sandbox.memward(&["uninstall", "--purge"]).terminal("\n").fails();
    assert!(sandbox.state("data/memward.db").exists());

    let theirs = ["~/.memward/data/sales.csv", "~/.memward/notes.txt"].map(|path| sandbox.write(path, "mine"));
    sandbox.memward(&["uninstall", "--purge", "--yes"]).text();
    assert_eq!(files_under(&sandbox.state("")), [&[sandbox.state("data")], &theirs[..]].concat());

    theirs.iter().for_each(|path| fs::remove_file(path).unwrap());
    sandbox.memward(&["uninstall", "--purge", "--yes"]).text();
    assert!(!sandbox.state("").exists());

    let foreign = sandbox.write("config.toml", "[site]");
    sandbox.memward(&["uninstall", "--purge", "--yes"]).env("MEMWARD_HOME", &sandbox.shop).text();
    assert!(foreign.exists());
}

#[test]
fn real_claude_code_may_read_memory_unasked_but_not_write_it() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    set_up(&sandbox);
    let model = Model::following([
        Step::Call("mcp__memward__search", json!({"query": "cart"})),
        Step::Call("mcp__memward____IMPORTANT", json!({})),
        Step::Call("mcp__memward__remember", json!({"text": "Deploys need the VPN"})),
    ]);
    let arguments = ["-p", "Look it up", "--permission-mode", "default", "--output-format", "json"];
    let denied = claude.run(&model, &arguments).list("permission_denials");
    assert_eq!(denied.iter().map(|call| &call["tool_name"]).collect::<Vec<_>>(), ["mcp__memward__remember"]);
}
