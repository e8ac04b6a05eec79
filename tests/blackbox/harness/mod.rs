//! What the tests stand on: a scratch home, ways to talk to memward, and stand-ins for what it talks to.

mod api;
mod claude;
mod clients;
mod clock;
mod container;
mod database;
pub mod embeddings;
mod machine;
mod mcp;
mod model;
pub mod npm;
mod processes;
pub mod provider;
mod release;
pub mod released;
mod run;
mod sandbox;
mod session;
mod stand_in;
mod tls;
mod volume;

pub use api::{Request, Response};
pub use claude::Claude;
pub use clock::Clock;
pub use container::Container;
pub use machine::OTHER_USER;
pub use mcp::Mcp;
pub use model::{Model, Step};
pub use run::{Outcome, Run};
pub use sandbox::{PROGRAMS, Sandbox, files_under};
pub use session::{HookOutput, Session};
pub use stand_in::{Received, Reply, StandIn};
pub use volume::Volume;

use std::time::{Duration, Instant};

/// How long anything may take before it counts as hung. No test measures speed, so this is generous.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for something that happens in the background.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Asserts that `text` (a string or a JSON value) contains `part`, and shows the text if not.
#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `text` (a string or a JSON value) does not contain `part`, and shows the text if it does.
#[track_caller]
pub fn assert_lacks(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// The text under `key` in each of `records`.
#[track_caller]
pub fn column<'a>(records: &'a [serde_json::Value], key: &str) -> Vec<&'a str> {
    records.iter().map(|record| record[key].as_str().unwrap_or_else(|| panic!("no {key} in {record}"))).collect()
}
