//! Strict JSON. Members stay raw text until they are edited. A round trip through `Value` would respell numbers, and
//! would refuse the half emoji that JavaScript leaves behind when it cuts a string.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::value::RawValue;

struct Member {
    name: String,
    /// The value as it is spelt in the file.
    raw: String,
}

pub fn get(text: &str, key: &str) -> Result<Value> {
    match members(text)?.iter().find(|member| member.name == key) {
        Some(member) => Ok(serde_json::from_str(&member.raw)?),
        None => Ok(Value::Null),
    }
}

pub fn set(text: &str, key: &str, value: &Value) -> Result<String> {
    let indent = indentation(text);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let raw = pretty(value, indent)?.replace('\n', &format!("{newline}{indent}"));

    let mut members = members(text)?;
    match members.iter().position(|member| member.name == key) {
        Some(index) if value.is_null() => {
            members.remove(index);
        }
        Some(index) => members[index].raw = raw,
        None => members.push(Member { name: key.into(), raw }),
    }
    let line = |Member { name, raw }| format!("{newline}{indent}{}: {raw}", Value::String(name));
    let lines = Vec::from_iter(members.into_iter().map(line));
    let last_break = if lines.is_empty() { "" } else { newline };
    let end = text.rsplit_once('}').map_or(newline, |(_, end)| end);
    Ok(format!("{{{}{last_break}}}{end}", lines.join(",")))
}

/// The file's own step of indentation, or two spaces.
fn indentation(text: &str) -> &str {
    let mut before_keys = text.lines().filter_map(|line| Some(line.split_once('"')?.0));
    before_keys.find(|indent| !indent.is_empty() && indent.trim_matches([' ', '\t']).is_empty()).unwrap_or("  ")
}

fn pretty(value: &Value, indent: &str) -> Result<String> {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(indent.as_bytes())))?;
    Ok(String::from_utf8(bytes)?)
}

fn members(text: &str) -> serde_json::Result<Vec<Member>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut members = Vec::from_iter(serde_json::from_str::<HashMap<String, &RawValue>>(text)?);
    // Each raw value borrows from the text, so addresses give the file's order.
    members.sort_by_key(|(_, raw)| raw.get().as_ptr());
    Ok(members.into_iter().map(|(name, raw)| Member { name, raw: raw.get().into() }).collect())
}
