//! Strict JSON. Members stay raw text until they are edited. A round trip through `Value` would respell numbers, and
//! would refuse the half emoji that JavaScript leaves behind when it cuts a string.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::value::RawValue;

pub fn get(text: &str, key: &str) -> Result<Value> {
    let member = members(text)?.into_iter().find(|(name, _)| name == key);
    Ok(member.map_or(Ok(Value::Null), |(_, raw)| serde_json::from_str(&raw))?)
}

pub fn set(text: &str, key: &str, value: &Value) -> Result<String> {
    let mut indents = text.lines().filter_map(|line| Some(line.split_once('"')?.0));
    let indent =
        indents.find(|indent| !indent.is_empty() && indent.trim_matches([' ', '\t']).is_empty()).unwrap_or("  ");
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut raw = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut raw, PrettyFormatter::with_indent(indent.as_bytes())))?;
    let raw = String::from_utf8(raw)?.replace('\n', &format!("{newline}{indent}"));

    let mut members = members(text)?;
    match members.iter().position(|(name, _)| name == key) {
        Some(index) if value.is_null() => drop(members.remove(index)),
        Some(index) => members[index].1 = raw,
        None => members.push((key.to_owned(), raw)),
    }
    let lines =
        Vec::from_iter(members.iter().map(|(key, raw)| format!("{newline}{indent}{}: {raw}", Value::from(&**key))));
    let last_break = if lines.is_empty() { "" } else { newline };
    let end = text.rsplit_once('}').map_or(newline, |(_, end)| end);
    Ok(format!("{{{}{last_break}}}{end}", lines.join(",")))
}

fn members(text: &str) -> serde_json::Result<Vec<(String, String)>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut members: Vec<_> = serde_json::from_str::<HashMap<String, &RawValue>>(text)?.into_iter().collect();
    // Each raw value borrows from the text, so addresses give the file's order.
    members.sort_by_key(|(_, raw)| raw.get().as_ptr());
    Ok(members.into_iter().map(|(key, raw)| (key, raw.get().to_owned())).collect())
}
