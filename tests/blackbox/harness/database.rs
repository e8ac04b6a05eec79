//! What is really stored, as opposed to what the API shows.

use std::fmt::Write;

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::{Sandbox, run::parse};

impl Sandbox {
    /// Stops the daemon, which holds the file exclusively, and opens the database with its key.
    pub fn database(&self) -> Connection {
        self.stop_daemon();
        let key = parse(&self.read("~/.memward/keys/database.json"));
        let database = Connection::open(self.state("data/memward.db")).unwrap();
        database.pragma_update(None, "key", format!("x'{}'", key["key"].as_str().unwrap())).unwrap();
        database
    }

    /// All text and blobs in all tables, the search index included. Stops the daemon.
    pub fn stored_text(&self) -> String {
        let database = self.database();
        let mut tables =
            database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0").unwrap();
        let mut text = String::new();
        for table in tables.query_map([], |row| row.get::<_, String>(0)).unwrap() {
            let mut select = database.prepare(&format!("SELECT * FROM \"{}\"", table.unwrap())).unwrap();
            let columns = select.column_count();
            let mut rows = select.query([]).unwrap();
            while let Some(row) = rows.next().unwrap() {
                for column in 0..columns {
                    if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = row.get_ref_unwrap(column) {
                        writeln!(text, "{}", String::from_utf8_lossy(bytes)).unwrap();
                    }
                }
            }
        }
        text
    }
}
