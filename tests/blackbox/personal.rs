//! A personal note leads every project's sessions. Only a person makes one, and no token that is held to a project sees it.

use serde_json::json;

use crate::harness::{Sandbox, assert_has, assert_lacks};

const NOTE: &str = "Answer in British English, as the okapi style guide does";
const PERSONAL: &str = "personal/everywhere";

fn with_note() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let saved = sandbox.memward(&["remember", NOTE, "--everywhere", "--json"]).terminal("").json();
    (sandbox, saved["id"].to_string())
}

#[test]
fn a_personal_note_is_given_and_found_in_every_project_until_it_is_forgotten() {
    let (sandbox, id) = with_note();
    let blog = sandbox.project("blog");
    assert_has(sandbox.memward(&["context"]).cwd(&blog).text(), NOTE);
    assert_has(sandbox.session_in("b", &blog).start().context, NOTE);
    assert_has(sandbox.session("s").start().context, "for every project");
    assert_eq!(sandbox.rules(), [NOTE]);
    assert_eq!(sandbox.id_of("okapi").to_string(), id);

    sandbox.memward(&["forget", &id, "--yes"]).text();
    assert_lacks(sandbox.session_in("b2", &blog).start().context, "okapi");
    assert_lacks(sandbox.stored_text(), "okapi");
}

#[test]
fn only_a_person_makes_or_changes_a_personal_note() {
    let (sandbox, id) = with_note();
    assert_has(sandbox.memward(&["remember", "gazelle", "--everywhere"]).fails(), "only a person");
    assert_has(sandbox.memward(&["remember", "gazelle", "--project", PERSONAL]).fails(), "only a person");
    assert_has(sandbox.memward(&["edit", &id, "--text", "gazelle"]).fails(), "only a person");
    sandbox.memward(&["remember", "gazelle", "--replaces", &id]).fails();
    sandbox.import([json!({"title": "gazelle", "project": PERSONAL, "origin": "user"})]);
    sandbox.memward(&["import", "-", "--project", PERSONAL]).stdin(r#"{"title": "gazelle", "origin": "user"}"#).fails();
    sandbox.session("s").start();
    for change in [["merge", "shop", PERSONAL], ["rename", "shop", PERSONAL], ["link", PERSONAL, "."]] {
        assert_has(sandbox.memward(&["project"]).args(change).terminal("y\n").fails(), "personal notes");
    }
    assert_eq!(sandbox.rules(), [NOTE]);
    assert_lacks(sandbox.stored_text(), "gazelle");
}

#[test]
fn a_token_that_is_held_to_a_project_sees_no_personal_note() {
    let (sandbox, id) = with_note();
    sandbox.memward(&["remember", "The shop has a gazelle"]).terminal("").text();
    let token = sandbox.memward(&["token", "create", "ci", "--scope", "admin", "--project", "shop"]).text();
    let folder = sandbox.shop.display();
    for route in ["search", "rules", "export", "feed"] {
        let answer = sandbox.request(&format!("GET /v1/{route}?folder={folder}")).bearer(token.trim()).send();
        assert_has(&answer.body, "gazelle");
        assert_lacks(&answer.body, "okapi");
    }
    assert_eq!(sandbox.request(&format!("GET /v1/records/{id}")).bearer(token.trim()).send().status, 404);
    sandbox.memward(&["token", "create", "other", "--scope", "read", "--project", PERSONAL]).fails();
}

#[test]
fn a_backup_restores_a_personal_note() {
    let (sandbox, _) = with_note();
    let other = Sandbox::new();
    other.memward(&["remember", "Prefer tabs", "--everywhere"]).terminal("").text();
    assert_has(other.restore(&sandbox.back_up()), "personal/everywhere: every project");
    assert_eq!(other.rules(), ["Prefer tabs", NOTE]);
}
