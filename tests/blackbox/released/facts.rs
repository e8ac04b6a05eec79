//! An interface as short statements, so that one comparison serves commands, routes, settings, tools and JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// A fact that starts so is a demand on the caller. It may be dropped, but not added to a released subject.
pub const REQUIRES: &str = "requires ";

/// What holds of each subject: of `memward search`, for example, `--limit VALUE`.
pub type Facts = BTreeMap<String, BTreeSet<String>>;

pub fn add(facts: &mut Facts, subject: &str, fact: impl Into<String>) {
    facts.entry(subject.into()).or_default().insert(fact.into());
}

/// What would break a program that was written against `released`.
pub fn breaks(released: &Facts, now: &Facts) -> Vec<String> {
    let mut breaks = Vec::new();
    for (subject, before) in released {
        let after = now.get(subject).cloned().unwrap_or_default();
        for fact in before.difference(&after).filter(|fact| !fact.starts_with(REQUIRES)) {
            breaks.push(format!("{subject} has lost {fact}"));
        }
        for fact in after.difference(before).filter(|fact| fact.starts_with(REQUIRES)) {
            breaks.push(format!("{subject} now {fact}"));
        }
    }
    breaks
}

#[track_caller]
pub fn assert_kept(released: &Facts, now: &Facts) {
    assert!(!released.is_empty(), "nothing is known of the released interface");
    let breaks = breaks(released, now);
    assert!(breaks.is_empty(), "the released interface is broken:\n{}", breaks.join("\n"));
}

/// The items of a JSON array, or none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The members of a JSON object, or none.
pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// The caller sends it, so a required field is a demand.
    Input,
    /// The caller reads it, so a required field is a promise.
    Output,
    /// It is one of several shapes, and what it requires does not hold of the others.
    Alternative,
}

/// Adds the types, values and fields that a JSON Schema allows. References are looked up in `document`.
pub fn add_schema(facts: &mut Facts, subject: &str, schema: &Value, document: &Value, direction: Direction) {
    if let Some(reference) = schema["$ref"].as_str() {
        add_schema(facts, subject, document.pointer(&reference[1..]).unwrap(), document, direction);
    }
    for part in items(&schema["allOf"]) {
        add_schema(facts, subject, part, document, direction);
    }
    for shape in items(&schema["oneOf"]).chain(items(&schema["anyOf"])) {
        add_schema(facts, subject, shape, document, Direction::Alternative);
    }
    for name in items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str) {
        if name != "null" || direction == Direction::Input {
            add(facts, subject, format!("type {name}"));
        }
    }
    for value in items(&schema["enum"]).chain(schema.get("const")) {
        add(facts, subject, format!("value {value}"));
    }
    for name in items(&schema["required"]).filter_map(Value::as_str) {
        match direction {
            Direction::Input => add(facts, subject, format!("{REQUIRES}{name}")),
            Direction::Output => add(facts, subject, format!("always {name}")),
            Direction::Alternative => {}
        }
    }
    for (name, field) in members(&schema["properties"]) {
        add(facts, subject, format!("field {name}"));
        add_schema(facts, &format!("{subject}.{name}"), field, document, direction);
    }
    for element in ["items", "additionalProperties"].iter().filter_map(|keyword| schema.get(keyword)) {
        add_schema(facts, &format!("{subject}[]"), element, document, direction);
    }
}

#[test]
fn additions_pass_while_removals_and_new_demands_fail() {
    let of = |schema: Value| {
        let mut facts = Facts::new();
        add_schema(&mut facts, "tool", &schema, &Value::Null, Direction::Input);
        facts
    };
    let released = of(serde_json::json!({"properties": {"query": {}}, "required": ["query"]}));
    let grown = of(serde_json::json!({"properties": {"query": {}, "limit": {}}}));
    let renamed = of(serde_json::json!({"properties": {"words": {}}, "required": ["words"]}));
    assert_eq!(breaks(&released, &grown), [""; 0]);
    assert_eq!(breaks(&released, &renamed), ["tool has lost field query", "tool now requires words"]);
}
