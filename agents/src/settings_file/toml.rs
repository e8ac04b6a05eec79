//! TOML. Only the values that differ are written again, so the comments around the rest stay.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike, ser::ValueSerializer};

pub fn get(text: &str, key: &str) -> Result<Value> {
    // The parser's whole message quotes the line, where a key could stand.
    let mut tree: Value = toml_edit::de::from_str(text).map_err(|cause| anyhow!("{}", cause.message()))?;
    Ok(tree[key].take())
}

pub fn set(text: &str, key: &str, value: &Value) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    set_member(document.as_table_mut(), key, &get(text, key)?, value)?;
    let edited = document.to_string();
    Ok(if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

fn set_member(table: &mut dyn TableLike, key: &str, before: &Value, after: &Value) -> Result<()> {
    if before == after {
        return Ok(());
    }
    if after.is_null() {
        table.remove(key);
        return Ok(());
    }
    let Value::Object(members) = after else {
        table.insert(key, after.serialize(ValueSerializer::new())?.into());
        return Ok(());
    };
    if !table.contains_key(key) {
        let mut fresh = Table::new();
        fresh.set_implicit(true);
        table.insert(key, Item::Table(fresh));
    }
    let inner =
        table.get_mut(key).and_then(Item::as_table_like_mut).ok_or_else(|| anyhow!("`{key}` is not a table"))?;
    let removed = before.as_object().into_iter().flat_map(Map::keys).filter(|name| !members.contains_key(*name));
    for name in removed.chain(members.keys()) {
        set_member(inner, name, &before[name], &after[name])?;
    }
    Ok(())
}
