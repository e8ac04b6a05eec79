//! The daemon's log: its starts, stops and faults, and never any content.

use memward_config::{Home, owned};
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

/// The size at which the log becomes the old log.
const FILE_BYTES: u64 = 128 * 1024;

static FILES: OnceLock<[PathBuf; 2]> = OnceLock::new();

/// Keeps later lines in a file too, where no journal takes standard error.
pub fn keep_in(home: &Home) {
    FILES.get_or_init(|| home.logs());
}

/// A log that cannot be written must not stop memory, and whoever started the daemon may be gone.
pub fn line(text: impl std::fmt::Display) {
    line_to_stderr(&text);
    if let Some([current, old]) = FILES.get() {
        if current.metadata().is_ok_and(|file| file.len() > FILE_BYTES) {
            let _ = std::fs::rename(current, old);
        }
        if let Ok(mut file) = owned::append(current) {
            let _ = writeln!(file, "{:.0} {text:#}", jiff::Timestamp::now());
        }
    }
}

/// This is for when the home is being deleted, which a new file in it would make fail.
pub fn line_to_stderr(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{text:#}");
}
