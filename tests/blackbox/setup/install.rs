//! `packaging/install.sh`, with a stand-in for cargo that installs the binaries already built.

use super::*;
use crate::harness::Run;

fn install(sandbox: &Sandbox, cargo_version: &str) -> Run {
    let cargo = format!(
        r#"#!/bin/sh
[ "$1" = --version ] && echo "cargo {cargo_version}" && exit
while [ "$1" != --root ]; do shift; done
ln {0}/memward {0}/memwardd {0}/memward-code "$2/bin"
"#,
        sandbox.bin.display()
    );
    fs::set_permissions(sandbox.write("~/.cargo/bin/cargo", cargo), Permissions::from_mode(0o755)).unwrap();
    // The script needs the system's tools, but must not find the system's cargo among them.
    let tools = sandbox.root.join("tools");
    fs::create_dir(&tools).unwrap();
    for name in ["dirname", "uname", "sed", "ln"] {
        symlink(sandbox.run("sh").args(["-c", "command -v $0", name]).text().trim(), tools.join(name)).unwrap();
    }
    sandbox.run(repository("packaging/install.sh")).env("PATH", tools).env("CC", "/usr/bin/true")
}

#[test]
fn the_script_finds_cargo_off_the_path_and_hands_its_arguments_to_setup() {
    let sandbox = Sandbox::new();
    let output = install(&sandbox, "1.999.0").args(["--yes", "--agent", "claude-code"]).text();
    assert_has(&output, "to your PATH");
    assert_has(&output, PROOF);
    assert_has(sandbox.read(SETTINGS), "/.cargo/bin/memward hook claude-code");
}

#[test]
fn a_missing_prerequisite_is_named_with_its_remedy() {
    assert_has(install(&Sandbox::new(), "1.70.0").fails(), "rustup update");
    assert_has(install(&Sandbox::new(), "1.999.0").env("CC", "no-such-cc").fails(), "build-essential");
    assert_has(install(&Sandbox::new(), "1.999.0").env("CARGO_HOME", "/nowhere").fails(), "https://rustup.rs");
}

#[test]
fn hooks_survive_an_upgrade_behind_a_stable_link() {
    // The link is to the program, as Homebrew's is, or to its folder, as Nix's and mise's are.
    for (link, target, folder) in [("linked/memward", "/memward", "linked"), ("current", "", "current")] {
        let sandbox = with_claude();
        let install = |version: &str| {
            let folder = copy_programs(&sandbox, version).parent().unwrap().display().to_string();
            let link = sandbox.home.join(link);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            let _ = fs::remove_file(&link);
            symlink(format!("{folder}{target}"), link).unwrap();
        };
        let memward =
            |arguments: &[&str]| sandbox.run(sandbox.home.join(folder).join("memward")).args(arguments).text();
        install("first");
        memward(&["setup", "--yes"]);
        memward(&["daemon", "stop"]);
        install("second");
        fs::remove_dir_all(sandbox.home.join("first")).unwrap();

        let hook = sandbox.run("sh").args(["-c", &commands(&json_at(&sandbox, SETTINGS), "SessionStart")[0]]);
        let start = sandbox.session("s").payload("SessionStart", json!({"source": "startup"}));
        assert_has(hook.stdin(start.to_string()).text(), "nothing new to recall");
        assert_has(memward(&["doctor"]), "its hooks and the MCP server are registered");
    }
}
