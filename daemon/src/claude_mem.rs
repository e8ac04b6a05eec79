//! `memwardd read-claude-mem`: prints the rows of claude-mem's database.

use crate::foreign_database;
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, types::ValueRef};
use serde_json::{Map, Value, json};
use std::io::{BufWriter, Write};
use std::path::Path;

const TABLES: [&str; 4] = ["sdk_sessions", "observations", "session_summaries", "user_prompts"];
/// This column can hold `<private>` text, and `user_prompts` has the same prompt without.
const UNWANTED_COLUMN: &str = "user_prompt";
/// How many ids in a row may be unreadable before the rest of a table is given up.
const LONGEST_GAP: u32 = 5_000;

/// A line is `{"table", "row"}`, or `{"table", "damage"}` for rows that cannot be read.
pub fn print_rows(path: &Path) -> Result<()> {
    let unreadable = || format!("cannot read {} as claude-mem's database", path.display());
    let database = foreign_database::open(path).with_context(unreadable)?;
    let has = |table: &str| {
        let found = "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = ?1";
        database.query_row(found, [table], |row| row.get::<_, bool>(0)).with_context(unreadable)
    };
    ensure!(has("observations")?, "{} has no table of observations: name claude-mem.db", path.display());
    let mut out = BufWriter::new(std::io::stdout().lock());
    for table in TABLES {
        if has(table)? {
            print_table(&database, table, &mut out)?;
        }
    }
    Ok(out.flush()?)
}

fn print_table(database: &Connection, table: &str, out: &mut impl Write) -> Result<()> {
    let mut select = database.prepare(&format!("SELECT rowid, * FROM {table} WHERE rowid > ?1 ORDER BY rowid"))?;
    let names = Vec::from_iter(select.column_names().map(String::from));
    let mut last = 0_i64;
    let mut gap = 0;
    // After a damaged page, each later id is tried until one leads to a sound page.
    while gap < LONGEST_GAP {
        let mut rows = select.query([last.saturating_add(gap.into())])?;
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(()),
                Err(_) if gap > 0 => break,
                Err(cause) => {
                    let damage = format!("the rows after {last} are on a damaged page ({cause})");
                    writeln!(out, "{}", json!({"table": table, "damage": damage}))?;
                    break;
                }
            };
            last = row.get(0)?;
            gap = 0;
            let columns = names.iter().enumerate().skip(1).filter(|(_, name)| *name != UNWANTED_COLUMN);
            let columns = Map::from_iter(columns.map(|(at, name)| (name.clone(), value(row.get_ref_unwrap(at)))));
            writeln!(out, "{}", json!({"table": table, "row": columns}))?;
        }
        gap += 1;
    }
    let damage = format!("no row after {last} can be read, so the whole rest of the table is lost");
    Ok(writeln!(out, "{}", json!({"table": table, "damage": damage}))?)
}

fn value(stored: ValueRef) -> Value {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}
