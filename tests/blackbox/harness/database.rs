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

    /// Checks the structure, each page's authenticity and every reference. Stops the daemon.
    #[track_caller]
    pub fn assert_intact(&self) {
        let database = self.database();
        let findings = |check: &str| -> Vec<String> {
            let mut statement = database.prepare(&format!("PRAGMA {check}")).unwrap();
            statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
        };
        assert_eq!(findings("integrity_check"), ["ok"]);
        assert_eq!(findings("cipher_integrity_check"), [""; 0]);
        assert_eq!(findings("foreign_key_check"), [""; 0]);
    }

    /// The size of a file under `~/.memward`, or 0 if there is none.
    pub fn size_of(&self, path: &str) -> u64 {
        self.state(path).metadata().map_or(0, |file| file.len())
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

impl Sandbox {
    /// Every page of the database and every frame of its WAL, in use or not, decrypted without SQLite's help.
    pub fn decrypted_pages(&self) -> Vec<u8> {
        use aes::cipher::{BlockDecrypt, KeyInit};
        // SQLCipher 4: AES-256-CBC, with the IV and the HMAC in the last 80 bytes, and the salt in the file's first 16.
        const PAGE: usize = 4096;
        let file: serde_json::Value = serde_json::from_str(&self.read("~/.memward/keys/database.json")).unwrap();
        let cipher = aes::Aes256::new_from_slice(&hex::decode(file["key"].as_str().unwrap()).unwrap()).unwrap();
        let [database, wal] =
            ["data/memward.db", "data/memward.db-wal"].map(|name| std::fs::read(self.state(name)).unwrap_or_default());
        let frames = wal.get(32..).unwrap_or_default().chunks_exact(24 + PAGE).map(|frame| &frame[24..]);
        let mut plain = Vec::new();
        for page in database.chunks_exact(PAGE).chain(frames) {
            let (blocks, iv) = (page[..PAGE - 80].chunks(16), &page[PAGE - 80..PAGE - 64]);
            for (block, previous) in blocks.clone().zip([iv].into_iter().chain(blocks)) {
                let mut block = aes::Block::from(<[u8; 16]>::try_from(block).unwrap());
                cipher.decrypt_block(&mut block);
                plain.extend(block.iter().zip(previous).map(|(byte, mask)| byte ^ mask));
            }
        }
        plain
    }
}
