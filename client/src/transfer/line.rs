//! One line of a file that is imported.

use super::backup;
use super::batches::CheckedRecord;
use anyhow::{Context, Result, anyhow, ensure};
use memward_protocol::transfer::Portable;
use memward_protocol::{limits, text};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{BufRead, Read};

/// An export spells out control characters, at six bytes each.
const LINE_BYTES: usize = 6 * limits::LONE_RECORD_REQUEST_BYTES;
const FIELD_NAME_BYTES: usize = 40;

pub enum Line {
    Blank,
    Record { checked: Box<CheckedRecord>, unknown_fields: Vec<String> },
    Backup(backup::Line),
}

/// `None` at the end of the file.
pub fn read(input: &mut impl BufRead) -> Result<Option<Line>> {
    let mut bytes = Vec::new();
    let mut limited = input.take(LINE_BYTES as u64);
    limited.read_until(b'\n', &mut bytes).context("the file is damaged or cut short from here on")?;
    if bytes.is_empty() { Ok(None) } else { parse(&bytes).map(Some) }
}

fn parse(line: &[u8]) -> Result<Line> {
    ensure!(!line.starts_with(b"SQLite format 3"), "this is a database: use `memward import claude-mem FILE`");
    ensure!(line.len() < LINE_BYTES, "a record may have {} bytes: split it", limits::RECORD_BYTES);
    let line = std::str::from_utf8(line).ok().filter(|line| !line.contains('\0'));
    let line = line.context("it is not UTF-8: save the file in that encoding")?.trim_start_matches('\u{feff}').trim();
    if line.is_empty() {
        return Ok(Line::Blank);
    }
    if line.starts_with(backup::MARK) && !line.starts_with(backup::CONVERSATION_MARK) {
        return serde_json::from_str(line).map(Line::Backup).context("this backup is of a newer memward: install that");
    }
    ensure!(!line.contains('\r'), "its lines end in a carriage return alone: save the file with LF or CRLF");
    ensure!(
        line.starts_with('{') && line.len() > 1,
        "each line must be one whole JSON object, as `memward export` and `jq -c` write them \
         (for claude-mem's export, use `memward import claude-mem FILE`)"
    );
    let has_too_many_values = memward_agents::json::has_too_many_values(line.as_bytes());
    ensure!(!has_too_many_values, "a record may have {} bytes: split it", limits::RECORD_BYTES);
    let given = memward_agents::json::parse(line.as_bytes()).unwrap_or_default();
    // Only the text gives a fault its column, and only `given` has half an emoji mended.
    let record = match serde_json::from_str(line) {
        Err(cause) if cause.is_syntax() && given.is_object() => Portable::deserialize(&given),
        parsed => parsed,
    };
    let record = record.map_err(|cause| anyhow!(cause.to_string().replace(" at line 1 ", " at ")))?;
    let unknown_fields = unknown_fields(&given, &record);
    Ok(Line::Record { checked: Box::new(CheckedRecord::new(record)?), unknown_fields })
}

/// The fields that hold something and would not be exported again, quoted for a message.
fn unknown_fields(given: &Value, record: &Portable) -> Vec<String> {
    let kept = json!(record);
    let empty = [Value::Null, json!(false), json!([]), json!({})];
    let fields = given.as_object().into_iter().flatten();
    let lost = fields.filter(|(name, value)| kept.get(name).is_none() && *name != "backup" && !empty.contains(value));
    lost.map(|(name, _)| format!("`{}`", text::shorten(&text::one_line(name), FIELD_NAME_BYTES))).collect()
}
