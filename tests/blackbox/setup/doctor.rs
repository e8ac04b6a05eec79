//! `memward doctor`.

use super::*;
use crate::harness::Run;

/// The remedies of the findings at `level`, each after its check's name and its detail.
fn findings(doctor: Run, level: &str) -> String {
    let outcome = doctor.args(["doctor", "--json"]).outcome();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(outcome.code, Some(checks.iter().any(|check| check["status"] == "fail").into()));
    let at_level = checks.iter().filter(|check| check["status"] == level);
    at_level.map(|check| format!("{}: {}\n", check["name"].as_str().unwrap(), check["message"])).collect()
}

#[test]
fn doctor_tells_what_is_configured_from_what_was_observed() {
    let sandbox = with_claude();
    assert_has(findings(sandbox.memward(&[]), "fail"), "memward setup");
    set_up(&sandbox);
    assert_eq!(findings(sandbox.memward(&[]), "fail"), "");
    assert_has(findings(sandbox.memward(&[]), "warn"), "no event has arrived");

    sandbox.session("first").turn("Fix the cart", "cart.py", "Fixed the cart total.");
    sandbox.flush();
    sandbox.session("second").start();
    assert_eq!(findings(sandbox.memward(&[]), "warn"), "");
    assert_has(sandbox.memward(&["doctor"]).text(), "context was last injected");
}

#[test]
fn each_broken_link_fails_with_its_remedy() {
    fn edit(sandbox: &Sandbox, change: fn(&mut Value)) {
        let mut settings = json_at(sandbox, SETTINGS);
        change(&mut settings);
        sandbox.write(SETTINGS, settings);
    }
    fn open(path: PathBuf) {
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    type Damage = fn(&Sandbox);
    let cases: [(Damage, &str, &str); 12] = [
        (|s| fs::remove_file(s.bin.join("memwardd")).unwrap(), "programs:", "install.sh"),
        (|s| fs::remove_file(s.bin.join("memward-code")).unwrap(), "programs:", "install.sh"),
        (|s| open(s.state("keys")), "home:", "chmod"),
        (|s| open(s.state("keys/database.json")), "home:", "chmod"),
        (|s| drop(s.write("~/.memward/config.toml", "[context]\nobservations = 0")), "settings:", "1 to 200"),
        (|s| drop(s.write("~/.memward/tokens/agent", format!("mw_{}", "0".repeat(64)))), "tokens:", "token"),
        (|s| edit(s, |settings| settings["disableAllHooks"] = true.into()), "agents:", "disableAllHooks"),
        (|s| drop(s.write(".claude/settings.json", r#"{"disableAllHooks": true}"#)), "agents:", "shop/.claude"),
        (|s| edit(s, |settings| settings["hooks"]["Stop"] = json!([])), "agents:", "memward setup"),
        (|s| drop(s.write(STATE, "{}")), "agents:", "MCP server"),
        (|s| drop(s.write(SETTINGS, "{")), "agents:", "correct it"),
        (
            |s| {
                let old = copy_programs(s, "old");
                s.run(&old).args(["setup", "--yes"]).text();
                fs::remove_file(old).unwrap();
            },
            "agents:",
            "old/memward",
        ),
    ];
    for (damage, check, remedy) in cases {
        let sandbox = with_claude();
        set_up(&sandbox);
        damage(&sandbox);
        let failures = findings(sandbox.memward(&[]), "fail");
        assert!(failures.lines().any(|line| line.starts_with(check) && line.contains(remedy)), "{remedy}: {failures}");
    }
}

#[test]
fn a_daemon_that_cannot_start_is_reported_with_the_events_that_wait() {
    let sandbox = with_claude();
    set_up(&sandbox);
    sandbox.stop_daemon();
    fs::remove_file(sandbox.state("keys/database.json")).unwrap();
    sandbox.session("s").prompt("Fix the cart");
    assert_has(findings(sandbox.memward(&[]), "fail"), "database.json");
    assert_has(findings(sandbox.memward(&[]), "warn"), "1 event");
}

#[test]
fn a_pause_and_settings_without_effect_are_pointed_out() {
    let sandbox = with_claude();
    set_up(&sandbox);
    sandbox.memward(&["pause"]).text();
    sandbox.write("~/.memward/config.toml", "[context]\nobservations = 10\n");
    let doctor = sandbox.memward(&[]).env("MEMWARD_CONTEXT_OBSERVATIONS", "20").env("MEMWARD_CONTEXT_SIZE", "hidden");
    let warnings = findings(doctor.env("CLAUDE_MEM_CONTEXT_OBSERVATIONS", "30"), "warn");
    for part in ["memward resume", "context.observations", "MEMWARD_CONTEXT_SIZE", "CLAUDE_MEM_CONTEXT_OBSERVATIONS"] {
        assert_has(&warnings, part);
    }
    assert_lacks(&warnings, "hidden");
}
