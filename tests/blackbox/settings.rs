//! Where settings come from, and what happens to wrong ones.

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks};

fn served(sandbox: &Sandbox) -> Value {
    sandbox.admin("GET /v1/settings").send().json()
}

#[test]
fn the_defaults_need_no_file() {
    let sandbox = Sandbox::running();
    let settings = served(&sandbox);
    assert_eq!(settings["context"]["observations"], 50);
    assert_eq!(settings["context"]["full_count"], 5);
    assert_eq!(settings["capture"]["shell"], "commands");
    assert_eq!(sandbox.memward(&["config", "get", "context.observations"]).text().trim(), "50");
}

#[test]
fn the_environment_beats_the_api_which_beats_the_file() {
    let sandbox = Sandbox::running();
    sandbox.import((0..20).map(|n| json!({"title": format!("Finding okapi{n:02}")})));
    let check = |variables: &[(&str, &str)], expected: usize| {
        let get = sandbox.memward(&["config", "get", "context.observations"]);
        let get = variables.iter().fold(get, |get, (name, value)| get.env(name, value));
        assert_eq!(get.text().trim(), expected.to_string());
        let agent = variables.iter().fold(sandbox.session("s"), |agent, (name, value)| agent.env(name, value));
        let context = agent.start().context;
        assert_eq!((0..20).filter(|n| context.contains(&format!("okapi{n:02}"))).count(), expected, "{context}");
    };

    sandbox.write("~/.memward/config.toml", "[context]\nobservations = 12\n");
    check(&[], 12);
    assert_eq!(sandbox.admin("PATCH /v1/settings").body(json!({"context": {"observations": 9}})).send().status, 200);
    check(&[], 9);
    check(&[("CLAUDE_MEM_CONTEXT_OBSERVATIONS", "7")], 7);
    check(&[("CLAUDE_MEM_CONTEXT_OBSERVATIONS", "7"), ("MEMWARD_CONTEXT_OBSERVATIONS", "3")], 3);
    sandbox.stop_daemon();
    check(&[], 9);
    assert_has(sandbox.read("~/.memward/config.toml"), "12");
}

#[test]
fn a_capture_setting_saved_through_the_api_reaches_the_hooks() {
    let sandbox = Sandbox::running();
    assert_eq!(sandbox.admin("PATCH /v1/settings").body(json!({"capture": {"shell": "off"}})).send().status, 200);
    let agent = sandbox.session("s");
    agent.shell("make okapi", "");
    agent.prompt("Feed the gazelle");

    let stored = sandbox.stored_text();
    assert_has(&stored, "gazelle");
    assert_lacks(&stored, "okapi");
}

#[test]
fn the_list_shows_each_values_source() {
    let sandbox = Sandbox::running();
    sandbox.write("~/.memward/config.toml", "[context]\nobservations = 12\n");
    let list = sandbox.memward(&["config", "list"]).env("MEMWARD_CONTEXT_FULL_COUNT", "2").text().to_lowercase();
    let line = |key| list.lines().find(|line| line.contains(key)).unwrap_or_else(|| panic!("no {key} in {list}"));
    assert!(["file", "config.toml"].iter().any(|source| line("context.observations").contains(source)), "{list}");
    assert!(["env", "memward_context"].iter().any(|source| line("context.full_count").contains(source)), "{list}");
    assert_has(line("capture.shell"), "default");
}

#[test]
fn a_value_that_is_set_takes_effect_and_spares_the_users_comments() {
    let sandbox = Sandbox::running();
    sandbox.write("~/.memward/config.toml", "# Small screens\n[context]\nfull_count = 1\n");
    sandbox.memward(&["config", "set", "context.observations", "8"]).text();

    assert_eq!(served(&sandbox)["context"]["observations"], 8);
    assert_eq!(served(&sandbox)["context"]["full_count"], 1);
    assert_has(sandbox.read("~/.memward/config.toml"), "# Small screens");
}

#[test]
fn a_wrong_key_or_value_is_refused_with_what_is_allowed() {
    let sandbox = Sandbox::running();
    let wrong = [
        ("context.observations", "0", "200"),
        ("context.observations", "201", "200"),
        ("context.full_count", "many", "20"),
        ("capture.shell", "all", "commands"),
        ("context.observation", "5", "context.observations"),
    ];
    for (key, value, allowed) in wrong {
        let refusal = sandbox.memward(&["config", "set", key, value]).outcome();
        assert_ne!(refusal.code, Some(0));
        assert_has(&refusal.stderr, key);
        assert_has(&refusal.stderr, allowed);
    }

    let half_wrong = json!({"context": {"full_count": 2, "observations": 201}});
    let response = sandbox.admin("PATCH /v1/settings").body(half_wrong).send();
    assert!([400, 422].contains(&response.status), "{response:?}");
    assert_has(&response.body, "context.observations");
    assert_eq!(served(&sandbox)["context"]["observations"], 50);
    assert_eq!(served(&sandbox)["context"]["full_count"], 5);
}

#[test]
fn the_api_cannot_choose_a_destination_or_a_listener() {
    let sandbox = Sandbox::running();
    let before = served(&sandbox);
    let changes = [
        ("compression", "provider", json!("claude")),
        ("compression", "base_url", json!("http://127.0.0.1:9/v1")),
        ("listen", "port", json!(37_777)),
    ];
    for (section, key, value) in changes {
        let refusal = if before[section].get(key).is_some() { 403 } else { 400 };
        assert_eq!(sandbox.admin("PATCH /v1/settings").body(json!({section: {key: value}})).send().status, refusal);
    }
    assert_eq!(served(&sandbox), before);
}

#[test]
fn a_broken_file_is_reported_at_session_start() {
    let sandbox = Sandbox::running();
    sandbox.write("~/.memward/config.toml", "[context]\nobservations = 999\n");
    assert_has(sandbox.session("s").start().message, "context.observations");
    sandbox.write("~/.memward/config.toml", "[context\n");
    let message = sandbox.session("s").start().message;
    assert_has(&message, "config.toml");
    assert_eq!(message.lines().count(), 1, "{message}");
}

#[test]
fn no_setting_is_read_from_the_working_tree() {
    let sandbox = Sandbox::new();
    for path in ["config.toml", ".memward/config.toml", "memward.toml"] {
        sandbox.write(path, "[context]\nobservations = 3\n");
    }
    sandbox.write(".env", "MEMWARD_CONTEXT_OBSERVATIONS=3\n");
    assert_eq!(sandbox.memward(&["config", "get", "context.observations"]).text().trim(), "50");
}

/// The value and the source that `config list` shows under one variable.
fn shown(sandbox: &Sandbox, key: &str, variable: &str, value: &str) -> (Value, Value) {
    let settings = sandbox.memward(&["config", "list", "--json"]).env(variable, value).list("settings");
    let setting = settings.iter().find(|setting| setting["key"] == key).unwrap();
    (setting["value"].clone(), setting["source"].clone())
}

#[test]
fn a_variable_tightens_a_trust_or_capture_setting_and_never_loosens_one() {
    let sandbox = Sandbox::running();
    let (_, environment) = shown(&sandbox, "context.full_count", "MEMWARD_CONTEXT_FULL_COUNT", "2");
    let over_default = shown(&sandbox, "capture.shell", "MEMWARD_CAPTURE_SHELL", "full");
    assert_eq!(over_default, (json!("full"), environment.clone()));

    sandbox.write(
        "~/.memward/config.toml",
        "context.trust = 'strict'\n[capture]\nshell = 'commands'\nskip_tools = ['Read']\n\
         trusted_servers = ['wiki', 'docs']\nexclude = ['/hr']\n",
    );
    let file = json!("config.toml");
    for (key, variable, given, value, source) in [
        ("context.trust", "MEMWARD_CONTEXT_TRUST", "marked", json!("strict"), &file),
        ("capture.shell", "MEMWARD_CAPTURE_SHELL", "full", json!("commands"), &file),
        ("capture.shell", "MEMWARD_CAPTURE_SHELL", "off", json!("off"), &environment),
        ("capture.skip_tools", "MEMWARD_CAPTURE_SKIP_TOOLS", "[]", json!(["Read"]), &file),
        ("capture.skip_tools", "CLAUDE_MEM_SKIP_TOOLS", "Glob", json!(["Read", "Glob"]), &environment),
        ("capture.trusted_servers", "MEMWARD_CAPTURE_TRUSTED_SERVERS", "docs,wiki,web", json!(["wiki", "docs"]), &file),
        ("capture.trusted_servers", "MEMWARD_CAPTURE_TRUSTED_SERVERS", "docs,web", json!(["docs"]), &environment),
        ("capture.exclude", "MEMWARD_CAPTURE_EXCLUDE", "/pay", json!(["/hr", "/pay"]), &environment),
    ] {
        assert_eq!(shown(&sandbox, key, variable, given), (value, source.clone()), "{variable}={given}");
    }
}

#[test]
fn a_hooks_variable_cannot_record_what_a_saved_setting_keeps_out() {
    let sandbox = Sandbox::running();
    sandbox.memward(&["config", "set", "capture.shell", "off"]).text();
    let agent = sandbox.session("s").env("MEMWARD_CAPTURE_SHELL", "full");
    agent.shell("make okapi", "");
    agent.prompt("Feed the gazelle");

    let stored = sandbox.stored_text();
    assert_has(&stored, "gazelle");
    assert_lacks(&stored, "okapi");
}

#[test]
fn a_value_that_only_looks_right_is_refused_with_what_is_allowed() {
    let sandbox = Sandbox::running();
    let before = sandbox.admin("GET /v1/settings").send().body;
    for (section, name, value, remedy) in [
        ("compression", "daily_tokens", "off", "a whole number from 0"),
        ("context", "observations", "all", "a whole number from"),
        ("capture", "skip_tools", "Bash Edit", "with commas between them"),
    ] {
        assert_has(sandbox.memward(&["config", "set", &format!("{section}.{name}"), value]).fails(), remedy);
        let refusal = sandbox.admin("PATCH /v1/settings").body(json!({section: {name: value}})).send();
        assert_eq!(refusal.status, 400);
        assert_has(refusal.body, remedy);
    }
    assert_eq!(sandbox.admin("GET /v1/settings").send().body, before);
}
