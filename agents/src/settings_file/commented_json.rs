//! JSON with comments. Only the values that differ are written again, so the comments around the rest stay.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

/// Gemini CLI strips the comments and parses the rest strictly. OpenCode also takes a comma after the last item.
#[derive(PartialEq)]
enum TrailingCommas {
    Refused,
    Allowed,
}

fn parse(text: &str, trailing_commas: TrailingCommas) -> Result<(CstRootNode, CstObject)> {
    let options = ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: trailing_commas == TrailingCommas::Allowed,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let root = CstRootNode::parse(text, &options)?;
    let object = root.object_value_or_create().context("it holds another kind of value")?;
    Ok((root, object))
}

pub fn get(text: &str, key: &str) -> Result<Value> {
    member(text, key, TrailingCommas::Refused)
}

pub fn get_lenient(text: &str, key: &str) -> Result<Value> {
    member(text, key, TrailingCommas::Allowed)
}

fn member(text: &str, key: &str, trailing_commas: TrailingCommas) -> Result<Value> {
    let (_root, object) = parse(text, trailing_commas)?;
    Ok(object.get(key).and_then(|member| member.to_serde_value()).unwrap_or_default())
}

pub fn set(text: &str, key: &str, value: &Value) -> Result<String> {
    let (root, object) = parse(text, TrailingCommas::Allowed)?;
    set_member(&object, key, Some(value).filter(|value| !value.is_null()));
    Ok(root.to_string())
}

fn set_member(object: &CstObject, key: &str, value: Option<&Value>) {
    match (object.get(key), value) {
        (None, None) => {}
        (None, Some(value)) => {
            object.append(key, input(value));
        }
        (Some(member), None) => member.remove(),
        (Some(member), Some(value)) => {
            let is_updated = member.value().is_some_and(|node| update(&node, value));
            if !is_updated {
                member.set_value(input(value));
            }
        }
    }
}

/// Changes `node` in place to equal `wanted`. Returns false if it has to be replaced instead.
fn update(node: &CstNode, wanted: &Value) -> bool {
    if node.to_serde_value().as_ref() == Some(wanted) {
        return true;
    }
    if let Some((object, members)) = node.as_object().zip(wanted.as_object()) {
        let present = object.properties().into_iter().filter_map(|member| member.decoded_name());
        for name in present.chain(members.keys().cloned()) {
            set_member(&object, &name, members.get(&name));
        }
        return true;
    }
    if let Some((array, items)) = node.as_array().zip(wanted.as_array()) {
        update_array(&array, items);
        return true;
    }
    false
}

/// Keeps the elements that are wanted where they stand, and appends the missing ones.
fn update_array(array: &CstArray, wanted: &[Value]) {
    let mut missing = Vec::from_iter(wanted);
    for element in array.elements() {
        match missing.iter().position(|item| element.to_serde_value().as_ref() == Some(item)) {
            Some(index) => {
                missing.remove(index);
            }
            None => element.remove(),
        }
    }
    for item in missing {
        array.append(input(item));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
