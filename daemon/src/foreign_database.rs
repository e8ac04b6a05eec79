//! Another program's SQLite database, read for the client, which links no SQLite.
//!
//! That is done by a process of its own, which ends when it has read the file. The running daemon never does this.

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags, config::DbConfig};
use std::io::{BufWriter, Write};
use std::path::Path;

/// `memwardd read-rows`: prints the first column of each row, which is a text, on a line of its own.
pub fn print_rows(path: &Path, query: &str, parameter: &str) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut print = || -> Result<()> {
        let database = open(path)?;
        let mut select = database.prepare(query)?;
        let mut rows = select.query([parameter])?;
        while let Some(row) = rows.next()? {
            out.write_all(row.get_ref(0)?.as_bytes()?)?;
            writeln!(out)?;
        }
        Ok(out.flush()?)
    };
    print().with_context(|| format!("cannot read {}", path.display()))
}

/// Read-only is not enough to leave the folder as it is: SQLite would make a WAL and its index, and write to that.
pub fn open(path: &Path) -> Result<Connection> {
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
    // One transaction, so that all tables are of one moment.
    database.execute_batch("PRAGMA trusted_schema = OFF; BEGIN")?;
    Ok(database)
}
