//! Every released command, flag, setting, MCP tool and printed JSON field is still there. The functions that observe
//! this build also made the record of 0.1.0, by observing its programs.

use serde_json::{Value, json};

use super::facts::{Direction, Facts, REQUIRES, add, add_schema, assert_kept, items, members};
use crate::harness::{Sandbox, released};

/// Each is run with `--json` on the released home, in this order. A word such as `#rule` stands for that record's id.
const PRINTING_COMMANDS: &[&str] = &[
    "project link shop",
    "flush",
    "status",
    "doctor",
    "search --limit 200",
    "search Redis",
    "timeline #rule",
    "show #rule #edited #external #approved #exposed #pinned #superseded #summary",
    "context",
    "instructions",
    "remember Invoices",
    "edit #successor --title Postgres",
    "unpin #pinned",
    "pin #pinned",
    "approve #external",
    "export",
    "export --output memory.jsonl",
    "import memory.jsonl",
    "import transcripts",
    "import claude-mem",
    "forget #mistaken_rule --yes",
    "project list",
    "project rename zoo park",
    "project merge park shop --yes",
    "config get context.observations",
    "config list",
    "secret list",
    "token create ci --scope read --project shop --expires 30d",
    "token rotate ci",
    "token list",
    "audit",
];

/// The help of a command shows these only if the command uses them, so each is tried. Its words stand beside its fact.
const SHARED_FLAGS: [(&str, &str); 3] =
    [("--all-projects", "--all-projects"), ("--json", "--json"), ("--project=shop", "--project VALUE")];

fn commands() -> Facts {
    let sandbox = Sandbox::new();
    let mut facts = Facts::new();
    add_command(&mut facts, &sandbox, &["memward"]);
    add_command(&mut facts, &sandbox, &["memwardd"]);
    facts
}

/// Reads the short help of `command`, and that of each command below it.
fn add_command(facts: &mut Facts, sandbox: &Sandbox, command: &[&str]) {
    let run = || sandbox.run(sandbox.bin.join(command[0])).args(&command[1..]);
    let help = run().arg("-h").text();
    let subject = command.join(" ");
    for (words, fact) in SHARED_FLAGS {
        // An unknown flag is refused before the help is printed.
        if run().args([words, "-h"]).outcome().code == Some(0) {
            add(facts, &subject, fact);
        }
    }
    let mut heading = "";
    let mut position = 0;
    for line in help.lines() {
        if let Some(usage) = line.strip_prefix("Usage: ") {
            for flag in usage.split(' ').filter(|word| word.starts_with("--")) {
                add(facts, &subject, format!("{REQUIRES}{flag}"));
            }
        }
        let Some(entry) = line.strip_prefix("  ") else {
            heading = line;
            continue;
        };
        let term = entry.trim_start().split("  ").next().unwrap();
        let repeats = if term.ends_with("...") { "..." } else { "" };
        if heading == "Commands:" && term != "help" {
            add(facts, &subject, format!("command {term}"));
            add_command(facts, sandbox, &[command, &[term]].concat());
        } else if heading == "Arguments:" {
            position += 1;
            add(facts, &subject, format!("argument {position}"));
            if !repeats.is_empty() {
                add(facts, &subject, format!("argument {position}{repeats}"));
            }
            if term.starts_with('<') {
                add(facts, &subject, format!("{REQUIRES}argument {position}"));
            }
        } else if term.starts_with('-') {
            let value = if term.contains('<') { " VALUE" } else { "" };
            for flag in term.split([',', ' ']).filter(|word| word.starts_with('-')) {
                add(facts, &subject, format!("{flag}{value}{repeats}"));
            }
        }
    }
}

fn settings() -> Facts {
    let mut facts = Facts::new();
    for setting in Sandbox::new().memward(&["config", "list", "--json"]).list("settings") {
        let key = setting["key"].as_str().unwrap();
        let form = &setting["form"];
        add(&mut facts, key, format!("kind {}", form["kind"].as_str().unwrap()));
        for name in items(&form["names"]).filter_map(Value::as_str) {
            add(&mut facts, key, format!("value {name}"));
        }
        for bound in ["least", "most"].iter().filter_map(|bound| form.get(bound)) {
            add(&mut facts, key, format!("bound {bound}"));
        }
        if setting["writable"] == true {
            add(&mut facts, key, "writable by the API");
        }
    }
    facts
}

fn tools() -> Facts {
    let sandbox = Sandbox::new();
    let listing = sandbox.mcp().ask("tools/list", json!({}));
    let mut facts = Facts::new();
    for tool in items(&listing["result"]["tools"]) {
        let schema = &tool["inputSchema"];
        add_schema(&mut facts, tool["name"].as_str().unwrap(), schema, schema, Direction::Input);
    }
    facts
}

fn printed_fields() -> Facts {
    let sandbox = Sandbox::released();
    sandbox.write("CLAUDE.md", "@docs/style.md");
    sandbox.write("docs/style.md", "Indent with tabs.");
    sandbox.write("AGENTS.md", "Indent with spaces.");
    sandbox.write("src/CLAUDE.md", "Keep functions short.");
    sandbox.write("~/.claude/projects/-shop/empty.jsonl", "");
    let claude_mem = rusqlite::Connection::open(sandbox.write("~/.claude-mem/claude-mem.db", "")).unwrap();
    claude_mem.execute_batch(&include_str!("../../fixtures/claude-mem/old.sql").replace("zoo", "farm")).unwrap();

    let mut facts = Facts::new();
    for command in PRINTING_COMMANDS {
        let words = command.split(' ').map(|word| match word.strip_prefix('#') {
            Some(role) => released::id(role).to_string(),
            None => word.into(),
        });
        // `doctor` fails here, where no agent is set up, and prints its findings all the same.
        let outcome = sandbox.memward(&[]).args(words).arg("--json").terminal("").outcome();
        assert!(!outcome.stdout.is_empty(), "{command}: {outcome:?}");
        for value in serde_json::Deserializer::from_str(&outcome.stdout).into_iter() {
            add_fields(&mut facts, command, "", &value.unwrap());
        }
    }
    facts
}

fn add_fields(facts: &mut Facts, command: &str, path: &str, value: &Value) {
    for item in items(value) {
        add_fields(facts, command, &format!("{path}[]"), item);
    }
    for (name, field) in members(value) {
        let path = format!("{path}.{name}");
        add(facts, command, &path);
        let type_name = match field {
            Value::Null => continue,
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        add(facts, command, format!("{path}: {type_name}"));
        add_fields(facts, command, &path, field);
    }
}

fn recorded(part: &str) -> Facts {
    serde_json::from_value(released::json("interface.json")[part].take()).unwrap()
}

#[test]
fn every_command_and_flag_is_still_there() {
    assert_kept(&recorded("commands"), &commands());
}

#[test]
fn every_setting_is_still_there_and_takes_its_values() {
    let mut released = recorded("settings");
    // A range may grow, so its released ends are looked for inside it.
    let sandbox = Sandbox::new();
    for (key, facts) in &mut released {
        for fact in facts.extract_if(.., |fact| fact.starts_with("bound ")) {
            let bound = fact.trim_start_matches("bound ");
            let now = sandbox.memward(&["config", "get", key, "--json"]).json()["form"].take();
            let allowed = now["least"].as_u64().unwrap()..=now["most"].as_u64().unwrap();
            assert!(allowed.contains(&bound.parse().unwrap()), "{key} no longer takes {bound}");
        }
    }
    assert_kept(&released, &settings());
}

#[test]
fn every_mcp_tool_and_parameter_is_still_there() {
    assert_kept(&recorded("tools"), &tools());
}

#[test]
fn every_printed_json_field_is_still_there() {
    assert_kept(&recorded("printed"), &printed_fields());
}

#[test]
#[ignore = "it writes a fixture, and needs the programs of 0.1.0 in MEMWARD_TEST_BINARIES"]
fn record() {
    assert!(std::env::var_os("MEMWARD_TEST_BINARIES").is_some(), "name the folder of the released programs");
    assert_eq!(Sandbox::new().memward(&["--version"]).text().trim(), "memward 0.1.0");
    let all = json!({"commands": commands(), "settings": settings(), "tools": tools(), "printed": printed_fields()});
    std::fs::write(released::fixture("interface.json"), format!("{all:#}\n")).unwrap();
}
