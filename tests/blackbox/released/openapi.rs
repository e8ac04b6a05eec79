//! Every released route is still there, with its parameters, its body and its answer. The daemon's own tests hold
//! `docs/openapi.json` to the routes that it serves.

use serde_json::Value;

use super::facts::{Direction, Facts, REQUIRES, add, add_schema, assert_kept, items, members};
use crate::harness::released;

fn routes(document: &Value) -> Facts {
    let mut facts = Facts::new();
    for (path, operations) in members(&document["paths"]) {
        for (method, operation) in members(operations) {
            add_route(&mut facts, &format!("{} {path}", method.to_uppercase()), operation, document);
        }
    }
    facts
}

fn add_route(facts: &mut Facts, route: &str, operation: &Value, document: &Value) {
    add(facts, route, format!("security {}", operation["security"]));
    for parameter in items(&operation["parameters"]) {
        let name = parameter["name"].as_str().unwrap();
        add(facts, route, format!("parameter {name} in {}", parameter["in"]));
        if parameter["required"] == true {
            add(facts, route, format!("{REQUIRES}{name}"));
        }
        add_schema(facts, &format!("{route} {name}"), &parameter["schema"], document, Direction::Input);
    }
    for (media_type, body) in members(&operation["requestBody"]["content"]) {
        add(facts, route, format!("body of {media_type}"));
        add_schema(facts, &format!("{route} body"), &body["schema"], document, Direction::Input);
    }
    for (status, response) in members(&operation["responses"]) {
        add(facts, route, format!("answer {status}"));
        let shared = response["$ref"].as_str().and_then(|reference| document.pointer(&reference[1..]));
        for (media_type, body) in members(&shared.unwrap_or(response)["content"]) {
            add(facts, route, format!("answer {status} of {media_type}"));
            add_schema(facts, &format!("{route} answer {status}"), &body["schema"], document, Direction::Output);
        }
    }
}

#[test]
fn every_route_is_still_there() {
    let now = serde_json::from_str(include_str!("../../../docs/openapi.json")).unwrap();
    assert_kept(&routes(&released::json("openapi.json")), &routes(&now));
}
