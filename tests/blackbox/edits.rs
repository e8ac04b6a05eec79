//! What is a secret in a file is a secret in an edit of that file, whichever agent makes it.

use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has, assert_lacks};

/// In each, only the text around `@` shows that it is a secret.
const FILES: [&str; 6] = [
    "env:\n  - name: DB_PASSWORD\n    value: @\n",
    "const apiKey =\n  \"@\";\n",
    "<key>API_KEY</key>\n<string>@</string>\n",
    "variable \"db_password\" {\n  type = string\n  description = \"For the shop\"\n  sensitive = true\n  nullable = false\n  default = \"@\"\n}\n",
    "data:\n  user: ann\n  dsn: @\nkind: Secret\n",
    "user: CHANGEME\npassword: @\n",
];
/// These have no digit and are short, so nothing but their place gives them away.
const OLD: &str = "gazelle";
const NEW: &str = "okapis";

fn fire(sandbox: &Sandbox, agent: &str, event: &str, tool: &str, input: Value, response: Value) {
    let mut payload = sandbox.session("s").payload("PostToolUse", json!({"tool_name": tool}));
    payload["hook_event_name"] = event.into();
    payload["tool_input"] = input;
    payload["tool_response"] = response;
    sandbox.memward(&["hook", agent]).stdin(payload.to_string()).text();
}

fn stored_diffs(sandbox: &Sandbox) -> Vec<String> {
    sandbox.flush();
    let database = sandbox.database();
    let mut select = database.prepare("SELECT action ->> 'input' FROM events ORDER BY id").unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_secret_is_known_by_its_place_in_every_kind_of_edit() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    for template in FILES {
        let old = template.replace('@', OLD);
        let new = template.replace('@', NEW);
        let file = sandbox.write("settings.txt", &new);
        let value = json!({"file_path": file, "old_string": OLD, "new_string": NEW});
        let whole = json!({"file_path": file, "content": new});
        agent.tool("Edit", value.clone(), json!({"originalFile": old}));
        agent.tool("Write", whole.clone(), json!({"originalFile": old}));
        agent.tool("Write", whole.clone(), json!({}));
        let display = json!({"returnDisplay": {"originalContent": old}});
        fire(&sandbox, "gemini", "AfterTool", "replace", value, display.clone());
        fire(&sandbox, "gemini", "AfterTool", "write_file", whole, display);
        let line = template.lines().find(|line| line.contains('@')).unwrap();
        let patch =
            format!("*** Update File: settings.txt\n@@\n-{}\n+{}\n", line.replace('@', OLD), line.replace('@', NEW));
        fire(&sandbox, "codex", "PostToolUse", "apply_patch", json!({"command": patch}), json!("Success."));
    }
    let diffs = stored_diffs(&sandbox);
    assert_eq!(diffs.len(), 6 * FILES.len());
    for diff in diffs {
        assert_has(&diff, "[redacted]");
        assert_lacks(&diff, OLD);
        assert_lacks(&diff, NEW);
    }
}

#[test]
fn a_secret_in_one_place_of_an_edit_goes_from_all_and_the_context_is_not_kept() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    let file = sandbox.path("settings.txt");
    let original = json!({"originalFile": "colour: ochre\nuser: CHANGEME\npassword: CHANGEME\nnote: TODO\n"});
    let everywhere = json!({"file_path": file, "old_string": "CHANGEME", "new_string": NEW, "replace_all": true});
    agent.tool("Edit", everywhere, original.clone());
    let edits = [("note", "secret"), ("TODO", NEW), ("ochre", "vermilion2x")];
    let edits = edits.map(|(old, new)| json!({"old_string": old, "new_string": new}));
    agent.tool("MultiEdit", json!({"file_path": file, "edits": edits}), original);

    let diffs = stored_diffs(&sandbox);
    assert_eq!(diffs[0], "-[redacted]\n+[redacted]\n");
    assert_has(&diffs[1], "-ochre\n+vermilion2x\n");
    assert_lacks(&diffs[1], NEW);
}

#[test]
fn an_edit_of_an_unknown_file_loses_what_could_be_a_secret() {
    let sandbox = Sandbox::running();
    let agent = sandbox.session("s");
    let input =
        |old: &str, new: &str| json!({"file_path": sandbox.path("gone.txt"), "old_string": old, "new_string": new});
    agent.tool("Edit", input("swordfish", "connect(host, \"Xk2fLq7B\")"), json!({}));
    let error = "String to replace not found in file.\nString: Xk2fLq7B";
    agent
        .fire("PostToolUseFailure", json!({"tool_name": "Edit", "tool_input": input("Xk2fLq7B", "a"), "error": error}));
    let patch = "*** Update File: gone.txt\n@@\n+  value: swordfish\n";
    fire(&sandbox, "codex", "PostToolUse", "apply_patch", json!({"command": patch}), json!("Success."));

    assert_eq!(sandbox.captured(), 3);
    let stored = sandbox.stored_text();
    assert_has(&stored, "connect(host");
    assert_lacks(&stored, "swordfish");
    assert_lacks(&stored, "Xk2fLq7B");
}

#[test]
fn a_change_deep_in_a_large_file_is_found_and_judged() {
    let sandbox = Sandbox::running();
    let filler = String::from_iter((0..100_000).map(|n| format!("line {n}\n")));
    let version =
        |secret: &str, colour: &str| format!("{filler}- name: TOKEN\n  value: {secret}\ncolour: {colour}\n{filler}");
    let input = json!({"file_path": sandbox.path("large.txt"), "content": version(NEW, "red")});
    sandbox.session("s").tool("Write", input, json!({"originalFile": version(OLD, "ochre")}));
    assert_eq!(stored_diffs(&sandbox), ["-  value: [redacted]\n-colour: ochre\n+  value: [redacted]\n+colour: red\n"]);
}
