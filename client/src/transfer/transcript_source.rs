//! The lines of a past session, from a file or from an agent's database.

use std::io::{Cursor, Read};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use memward_agents::json::{self, Line};
use memward_agents::past::{Query, Transcript};
use serde_json::Value;

use crate::connection::launch;
use crate::worktree::open_regular;

/// A file that is one JSON value is held whole, so a larger one is not read.
const DOCUMENT_BYTES: u64 = 256 << 20;

pub fn lines(transcript: &Transcript, progress: &ProgressBar) -> Result<Box<dyn Iterator<Item = Line>>> {
    let open = |path| open_regular(path).map(|file| progress.wrap_read(file)).context("it cannot be read");
    Ok(match transcript {
        Transcript::Lines(path) => Box::new(json::lines(open(path)?)),
        Transcript::Document(path) => {
            let mut bytes = Vec::new();
            open(path)?.take(DOCUMENT_BYTES).read_to_end(&mut bytes)?;
            Box::new(std::iter::once(Line { number: 1, end: bytes.len() as u64, value: json::parse(&bytes) }))
        }
        Transcript::Rows(query) => Box::new(json::lines(progress.wrap_read(Cursor::new(printed_rows(query)?)))),
    })
}

pub fn select(query: &Query) -> Result<Vec<Value>> {
    Ok(json::lines(&printed_rows(query)?[..]).filter_map(|line| line.value).collect())
}

/// The client links no SQLite, so `memwardd` reads the database in a process of its own.
fn printed_rows(Query { database, sql, parameter }: &Query) -> Result<Vec<u8>> {
    let program = launch::daemon_program();
    let mut reader = Command::new(&program);
    reader.args(["read-rows", "--"]).arg(database).args([sql, parameter.as_str()]).env_clear().stdin(Stdio::null());
    let output = reader.output().with_context(|| format!("cannot run {}: install memward again", program.display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
