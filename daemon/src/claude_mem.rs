//! `memwardd read-claude-mem`: prints the rows of claude-mem's database, for the client, which links no SQLite.
//!
//! It is a program of its own that ends when it has read the file. The running daemon never does this.

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags, config::DbConfig, types::ValueRef};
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
    let database = open(path).with_context(unreadable)?;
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

/// Read-only is not enough to leave the folder as it is: SQLite would make a WAL and its index, and write to that.
fn open(path: &Path) -> Result<Connection> {
    let path = path.canonicalize()?;
    let beside = |suffix: &str| Path::new(&format!("{}{suffix}", path.display())).exists();
    let mode = match (beside("-wal"), beside("-shm")) {
        (false, _) => "immutable=1",
        (true, true) => "readonly_shm=1",
        // Nothing has it open. Without locks, and in exclusive mode, the index is kept in memory.
        (true, false) => "vfs=unix-none",
    };
    let name =
        percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), percent_encoding::NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let database = Connection::open_with_flags(format!("file:{name}?{mode}"), flags)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.pragma_update(None, "locking_mode", if mode.starts_with("vfs") { "EXCLUSIVE" } else { "NORMAL" })?;
    // One transaction, so that all four tables are of one moment.
    database.execute_batch("PRAGMA trusted_schema = OFF; BEGIN")?;
    Ok(database)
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
