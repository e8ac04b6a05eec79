//! What release 0.1.0 wrote. `tests/fixtures/0.1.0/README.md` describes it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Sandbox, run::parse};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0").join(name)
}

pub fn json(name: &str) -> Value {
    parse(&std::fs::read_to_string(fixture(name)).unwrap())
}

/// What the home holds, as 0.1.0 printed it.
pub fn contents() -> Value {
    json("contents.json")
}

/// The id of the record that plays `role`, such as `rule` or `external`.
#[track_caller]
pub fn id(role: &str) -> u64 {
    contents()["ids"][role].as_u64().unwrap_or_else(|| panic!("no record is the {role}"))
}

impl Sandbox {
    /// A sandbox with the home that 0.1.0 wrote. No daemon has opened it yet, and three events wait in its spool.
    pub fn released() -> Self {
        let sandbox = Self::new();
        let unpack = sandbox.run("tar").args(["--no-same-owner", "-xpzf"]).arg(fixture("home.tar.gz"));
        unpack.cwd(&sandbox.home).text();
        sandbox
    }

    /// Adds copies of one record to the released database, so that each step of the upgrade takes a while.
    pub fn pad_released(&self) {
        let rule = id("rule");
        let copies = format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3000)
             INSERT INTO records (uid, project_id, created_at, maker, kind, type, headline, origin, exposed, approved,
                                  pinned, dead_end, unfinished, file_hashes)
             SELECT 'copy' || n, project_id, created_at, maker, kind, type, headline, origin, 0, 0, 0, 0, 0, file_hashes
             FROM records, numbers WHERE id = {rule};
             INSERT INTO bodies SELECT id, content FROM records, bodies WHERE uid GLOB 'copy*' AND record_id = {rule};"
        );
        self.database().execute_batch(&copies).unwrap();
    }

    /// Gives the sandbox's project the memory of the released `shop`, whose own folder is gone. This starts the
    /// daemon and delivers the spool.
    pub fn link_released_project(&self) {
        self.memward(&["project", "link", "shop"]).text();
    }
}
